"""The `rigetti` backend."""

import cmath
import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field
from qiskit import QuantumCircuit, transpile

from hybridsdk.plugin import (
    BackendOptions,
    Bits,
    Complexes,
    ConfigurationError,
    GateBackend,
    GateCapabilities,
    SampleRequest,
    StateRequest,
    Unavailable,
    Unsuitable,
    draw_bits,
    require_module,
    split_measurements,
)
from hybridsdk_rigetti.quil import GATES, to_quil
from hybridsdk_rigetti.reference import final_state
from hybridsdk_rigetti.server import MAX_SHOTS, Server

_LOCAL_QUBITS = 20


class RigettiBackend(GateBackend):
    """Rigetti's simulators: a Quantum Virtual Machine (QVM) server, or pyQuil's own.

    Parameters
    ----------
    target : {None, "local"}
        By default it samples on a QVM server. ``"local"`` needs no server, and is exact.
    **options
        ``timeout`` and ``max_qubits``, which ``hybridsdk backends rigetti`` lists.

    Examples
    --------
    >>> RigettiBackend("local").name
    'rigetti:local'
    """

    plugin = "rigetti"
    takes_target = True

    class Options(BackendOptions):
        timeout: float = Field(600.0, gt=0, description="seconds to wait for one row's shots")
        # A QVM reruns the program for each shot, so 1,024 shots of 19 qubits outlast the timeout.
        max_qubits: int = Field(18, ge=1, description="the widest circuit to send to the server")

    options: Options

    def __init__(self, target: str | None = None, /, **options: Any) -> None:
        super().__init__(target, **options)
        if target not in (None, "local"):
            raise ConfigurationError(
                f"unknown backend {self.name!r}; there are 'rigetti', a QVM server, and "
                "'rigetti:local'"
            )

    def check(self) -> None:
        try:
            require_module("pyquil", "rigetti")
        except Unavailable as missing:
            if sys.version_info < (3, 13):
                raise
            raise Unavailable(f"{missing}, under Python 3.11 or 3.12, which pyQuil needs") from None

    @functools.cached_property
    def capabilities(self) -> GateCapabilities:
        self.check()
        if self.target == "local":
            return GateCapabilities(
                max_qubits=_LOCAL_QUBITS, exact_qubits=_LOCAL_QUBITS, basis_gates=tuple(GATES)
            )
        self._server.greet()
        return GateCapabilities(
            max_qubits=self.options.max_qubits, max_shots=MAX_SHOTS, basis_gates=tuple(GATES)
        )

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int] | None) -> QuantumCircuit:
        # Every qubit is alike. Levels above 1 drop swaps, which would permute an exact state.
        return transpile(circuit, basis_gates=list(GATES), optimization_level=1)

    def states(self, request: StateRequest) -> Complexes:
        return np.array([_state(request.circuit.assign_parameters(row)) for row in request.values])

    def sample(self, request: SampleRequest) -> Bits:
        circuit, shots, limit = request.circuit, request.shots, self.capabilities.max_shots
        if limit is not None and shots > limit:
            raise Unsuitable(f"a QVM takes at most {limit:,} shots at a time, got {shots:,}")
        bound = map(circuit.assign_parameters, request.values)
        if self.target != "local":
            return self._server.run(map(to_quil, bound), shots, request.seeds)
        rows = []
        for (body, readout), seed in zip(
            map(split_measurements, bound), request.seeds[:, None], strict=True
        ):
            chances = np.abs(_state(body))[None] ** 2
            rows.append(draw_bits(chances, readout, circuit.num_clbits, shots, seed))
        return np.concatenate(rows)

    @functools.cached_property
    def _server(self) -> Server:
        return Server(self.options.timeout)


def _state(circuit: QuantumCircuit) -> Complexes:
    """Quil has no global phase, so it is applied here."""
    state = final_state(to_quil(circuit), circuit.num_qubits)
    return state * cmath.exp(1j * float(circuit.global_phase))
