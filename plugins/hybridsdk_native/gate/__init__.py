"""The `native` gate backend: an exact simulator for one circuit at many parameter rows."""

import functools
from typing import Any

import numpy as np
import psutil
from pydantic import Field, PositiveInt

from hybridsdk.plugin import (
    BackendOptions,
    Bits,
    BlochShortcut,
    Complexes,
    GateBackend,
    GateCapabilities,
    GradientShortcut,
    HHLShortcut,
    KernelShortcut,
    PauliShortcut,
    QaoaShortcut,
    SampleRequest,
    Shortcut,
    Simulation,
    StateRequest,
    Template,
    draw_bits,
    spans,
    split_measurements,
)
from hybridsdk_native.gate.choice import Task, methods_for
from hybridsdk_native.gate.tensors.expectations import Expectations
from hybridsdk_native.gate.tensors.overlaps import Overlaps
from hybridsdk_native.gate.tensors.sampling import Sampler
from hybridsdk_native.gate.tensors.strings import Strings
from hybridsdk_native.hhl import hhl_outcome
from hybridsdk_native.qaoa import qaoa_shots

_STATE_QUBITS, _NETWORK_QUBITS = 22, 4096
# A pair of states, a thread's working copies of them and as much again must fit in memory.
_MEMORY_QUBITS = int(np.log2(psutil.virtual_memory().total / (8 * 16)))
_GRADIENT_KERNELS = 3.5  # about how many kernels an adjoint pass costs


class NativeSimulator(GateBackend):
    """Exact and noiseless. It takes any narrow circuit, and wide ones that are shallow."""

    class Options(BackendOptions):
        max_qubits: PositiveInt | None = Field(
            None,
            description="wider circuits go to the next backend; by default, state vectors stop at "
            f"{_STATE_QUBITS} qubits and the other methods go on",
        )

    options: Options

    @functools.cached_property
    def capabilities(self) -> GateCapabilities:
        return GateCapabilities(
            max_qubits=self.options.max_qubits or _NETWORK_QUBITS,
            exact_qubits=min(self.options.max_qubits or _STATE_QUBITS, _MEMORY_QUBITS),
            ideal=True,
            shortcuts=(
                HHLShortcut,
                QaoaShortcut,
                KernelShortcut,
                BlochShortcut,
                PauliShortcut,
                GradientShortcut,
            ),
        )

    def simulation(self, request: Any) -> Simulation | None:
        if isinstance(request, StateRequest | HHLShortcut | QaoaShortcut):
            return None
        method, seconds = self._method(request)
        return Simulation(method.name, seconds)

    def states(self, request: StateRequest) -> Complexes:
        return methods_for(request.template).states.states(request.values)

    def run(self, request: Shortcut) -> Any:
        if isinstance(request, HHLShortcut):
            return hhl_outcome(request)
        if isinstance(request, QaoaShortcut):
            return qaoa_shots(request)
        method, _ = self._method(request)
        match request:
            case KernelShortcut():
                return method.kernel(*request.sides)
            case BlochShortcut():
                return method.bloch_vectors(request.values)
            case PauliShortcut() if isinstance(method, Strings):
                return method.expectations(request.values)
            case PauliShortcut():
                return method.expectations(request.values, request.strings)
            case GradientShortcut():
                gradient = method.bloch_gradient if request.reduced else method.kernel_gradient
                return gradient(request.values, request.weights)

    def sample(self, request: SampleRequest) -> Bits:
        (method, _), (_, readout) = self._method(request), _split(request.template)
        values, shots, seeds = request.values, request.shots, request.seeds
        bits = np.zeros((len(values), shots, request.circuit.num_clbits), dtype=np.uint8)
        if isinstance(method, Sampler):
            bits[..., [*readout]] = method.sample(values, shots, seeds)[..., [*readout.values()]]
            return bits
        for rows in spans(len(bits), method.tile(4)):
            chances = np.abs(method.states(values[rows])) ** 2
            bits[rows] = draw_bits(chances, readout, bits.shape[2], shots, seeds[rows])
        return bits

    def _method(self, request: Any) -> tuple[Any, float]:
        """The cheapest method for a request, and its time."""
        rows, template = len(request.values), request.template
        match request:
            case SampleRequest():
                # Judged on one row, since a row's shots must not depend on the rows beside it.
                task, template = Task(Sampler, 1, request.shots, repeats=rows), _split(template)[0]
            case KernelShortcut():
                task = Task(Overlaps, rows, request.pairs)
            case BlochShortcut():
                task = Task(Expectations, rows)
            case PauliShortcut():
                task = Task(Strings, rows, strings=tuple(map(bytes, request.strings)))
            case GradientShortcut(reduced=True):
                task = Task(Expectations, rows, adjoint=True, repeats=_GRADIENT_KERNELS)
            case _:
                task = Task(Overlaps, rows, rows**2 // 2, adjoint=True, repeats=_GRADIENT_KERNELS)
        return methods_for(template).cheapest(task, self.capabilities.exact_qubits)


@functools.lru_cache(maxsize=32)
def _split(template: Template) -> tuple[Template, dict[int, int]]:
    body, readout = split_measurements(template.circuit)
    return Template(body), readout
