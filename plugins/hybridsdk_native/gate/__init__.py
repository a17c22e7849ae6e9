"""The `native` gate backend: a statevector simulator for one circuit at many parameter rows."""

import functools
from typing import Any

import numpy as np
import psutil
from pydantic import Field, PositiveInt

from hybridsdk.plugin import (
    BackendOptions,
    Bits,
    Complexes,
    Floats,
    GateBackend,
    GateCapabilities,
    HHLShortcut,
    SampleRequest,
    Shortcut,
    StateRequest,
    Template,
    draw_bits,
    spans,
    split_measurements,
    thread_count,
    thread_map,
)
from hybridsdk_native.gate.passes import simulate
from hybridsdk_native.gate.program import compile_circuit
from hybridsdk_native.hhl import hhl_outcome

# A pair of states, a thread's working copies of them and as much again must fit in memory.
_MAX_QUBITS = int(np.log2(psutil.virtual_memory().total / (8 * 16)))
_LEAST_WORK = 2**17  # in amplitudes visited: less does not pay for waking a thread
_MOST_WORK = 2**26  # more would keep an interrupt waiting
_SAMPLED_AMPLITUDES = 2**24


class NativeSimulator(GateBackend):
    """Exact and noiseless. It takes any unitary circuit."""

    class Options(BackendOptions):
        max_qubits: PositiveInt = Field(22, description="wider circuits go to the next backend")

    options: Options

    @functools.cached_property
    def capabilities(self) -> GateCapabilities:
        qubits = min(self.options.max_qubits, _MAX_QUBITS)
        return GateCapabilities(
            max_qubits=qubits, exact_qubits=qubits, ideal=True, shortcuts=(HHLShortcut,)
        )

    def states(self, request: StateRequest) -> Complexes:
        return _states(request.template, request.values)

    def run(self, request: Shortcut) -> Any:
        assert isinstance(request, HHLShortcut)
        return hhl_outcome(request)

    def sample(self, request: SampleRequest) -> Bits:
        body, readout = _split(request.template)
        clbits = request.circuit.num_clbits
        bits = np.empty((len(request.values), request.shots, clbits), dtype=np.uint8)
        for rows in spans(len(bits), max(_SAMPLED_AMPLITUDES >> body.circuit.num_qubits, 1)):
            chances = np.abs(_states(body, request.values[rows])) ** 2
            bits[rows] = draw_bits(chances, readout, clbits, request.shots, request.seeds[rows])
        return bits


@functools.lru_cache(maxsize=32)
def _split(template: Template) -> tuple[Template, dict[int, int]]:
    body, readout = split_measurements(template.circuit)
    return Template(body), readout


def _states(template: Template, values: Floats) -> Complexes:
    program, angles = compile_circuit(template)
    qubits = template.circuit.num_qubits
    states = np.empty((len(values), 1 << qubits), dtype=complex)

    def fill(rows: slice) -> None:
        simulate(program, qubits, angles.evaluate(values[rows]), states[rows])

    work = len(program.passes) * qubits * 2**qubits // 2 + 32 * len(program.terms) + 1
    share = -(-len(values) // thread_count())
    size = min(max(share, _LEAST_WORK // work), _MOST_WORK // work)
    thread_map(fill, spans(len(values), max(size, 1)))
    return states
