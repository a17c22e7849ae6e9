"""Chooses the cheapest exact method for a request, from its circuit's structure and its size."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.plugin import Template, Unsuitable
from hybridsdk_native.gate.gates import Turn, Unrolled
from hybridsdk_native.gate.states import StateVectors
from hybridsdk_native.gate.tensors.expectations import Expectations
from hybridsdk_native.gate.tensors.overlaps import Overlaps
from hybridsdk_native.gate.tensors.phases import with_phases
from hybridsdk_native.gate.tensors.sampling import Sampler
from hybridsdk_native.gate.tensors.strings import Strings

Contraction: TypeAlias = Overlaps | Expectations | Strings | Sampler

_START_SECONDS = 1.5e-4  # what a tensor network takes before its first row
_NARROW = 6  # up to this many qubits, no network repays working it out
_MOST_SECONDS = 24 * 3600


class Task(NamedTuple):
    """What decides the cost of a request, beside its circuit."""

    kind: type[Contraction]
    """The contraction that could answer it."""
    rows: int
    pairs: int = 0
    """How many overlaps it needs or, for a `Sampler`, how many shots a row."""
    adjoint: bool = False
    strings: tuple[bytes, ...] = ()


class Methods:
    """The ways to simulate one circuit. Each is worked out when it is first considered."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self._circuit = Unrolled(circuit)

    @functools.cached_property
    def states(self) -> StateVectors:
        return StateVectors(self._circuit)

    def cheapest(self, task: Task, state_qubits: int) -> tuple[StateVectors | Contraction, float]:
        """State vectors or the task's contraction, with its time on one core."""
        qubits, dense = self._circuit.qubits, np.inf
        if qubits <= state_qubits and task.kind is not Strings:
            dense = self.states.seconds(task.rows, task.pairs if task.kind is Overlaps else 0)
            if dense < _START_SECONDS or qubits <= _NARROW:
                return self.states, dense
        contraction = _contraction(task.kind.of, self._circuit, *task.strings)
        if contraction is None or not contraction.fits(task.adjoint):
            problem = "its tensors would take too much memory"
        else:
            seconds = _START_SECONDS + contraction.seconds(task.rows, task.pairs)
            if seconds < min(dense, _MOST_SECONDS):
                return contraction, seconds
            problem = f"it would take about {seconds / 3600:,.0f} hours for these rows"
        if dense < np.inf:
            return self.states, dense
        raise Unsuitable(self._refusal(state_qubits, problem))

    def _refusal(self, state_qubits: int, problem: str) -> str:
        qubits = self._circuit.qubits
        changes = np.zeros(qubits, dtype=int)
        for operation in with_phases(self._circuit.gates, qubits):
            if not isinstance(operation, Turn):
                changes[min(operation.qubits)] += 1
                changes[max(operation.qubits)] -= 1
        crossings = changes.cumsum()
        cut = int(crossings.argmax())
        return (
            f"the circuit is too wide for state vectors ({qubits} qubits, of at most "
            f"{state_qubits}), and too entangled for matrix product states "
            f"or light cones: {crossings[cut]:,} entangling gates cross between qubits {cut} and "
            f"{cut + 1}, and {problem}. Use fewer layers or fewer qubits, or entangle only "
            "neighbours, as entanglement='linear' does"
        )


@functools.lru_cache(maxsize=32)
def methods_for(template: Template) -> Methods:
    return Methods(template.circuit)


@functools.lru_cache(maxsize=64)
def _contraction(
    build: Callable[..., Contraction | None], circuit: Unrolled, *strings: bytes
) -> Contraction | None:
    return build(circuit, *strings)
