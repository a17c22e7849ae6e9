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
_CONE_SECONDS = 1e-5  # what working out a Pauli string's light cone takes, for each gate
_NARROW = 6  # up to this many qubits, a tensor network is not worth setting up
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
    repeats: float = 1.0
    """How many times over it is done, which does not affect the choice of method."""


class Methods:
    """The ways to simulate one circuit. Each is worked out when it is first considered."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self._circuit = Unrolled(circuit)

    @functools.cached_property
    def states(self) -> StateVectors:
        return StateVectors(self._circuit)

    def cheapest(self, task: Task, state_qubits: int) -> tuple[StateVectors | Contraction, float]:
        """State vectors or the task's contraction, with its time on one core."""
        method, seconds = self._cheapest_once(task, state_qubits)
        seconds *= task.repeats
        if method is not None and seconds < _MOST_SECONDS:
            return method, seconds
        slow = f"it would take about {seconds / 3600:,.0f} hours for these rows"
        qubits = self._circuit.qubits
        if qubits <= state_qubits:
            raise Unsuitable(
                f"{slow}, since each state of {qubits} qubits has {2**qubits:,} amplitudes. Use "
                "fewer rows, fewer qubits or fewer layers"
            )
        problem = "its tensors would take too much memory" if method is None else slow
        raise Unsuitable(
            f"the circuit is too wide for state vectors ({qubits} qubits, of at most "
            f"{state_qubits}), and too entangled for matrix product states or light cones: "
            f"{self._busiest_cut()}, and {problem}. Use fewer layers or fewer qubits, or entangle "
            "only neighbours, as entanglement='linear' does"
        )

    def _cheapest_once(
        self, task: Task, state_qubits: int
    ) -> tuple[StateVectors | Contraction | None, float]:
        circuit, states, dense = self._circuit, None, np.inf
        if circuit.qubits <= state_qubits:
            states = self.states
            dense = states.seconds(task.rows, task.pairs if task.kind is Overlaps else 0)
            dense += states.string_seconds(task.rows, len(task.strings))
            planning = _START_SECONDS + len(task.strings) * len(circuit.gates) * _CONE_SECONDS
            if dense < planning or circuit.qubits <= _NARROW:
                return states, dense
        contraction = _contraction(task.kind.of, circuit, *task.strings)
        if contraction is None or not contraction.fits(task.adjoint):
            return states, dense
        seconds = _START_SECONDS + contraction.seconds(task.rows, task.pairs)
        return (contraction, seconds) if seconds < dense else (states, dense)

    def _busiest_cut(self) -> str:
        changes = np.zeros(self._circuit.qubits, dtype=int)
        for operation in with_phases(self._circuit.gates, self._circuit.qubits):
            if not isinstance(operation, Turn):
                changes[min(operation.qubits)] += 1
                changes[max(operation.qubits)] -= 1
        crossings = changes.cumsum()
        cut = int(crossings.argmax())
        return f"{crossings[cut]:,} entangling gates cross between qubits {cut} and {cut + 1}"


@functools.lru_cache(maxsize=32)
def methods_for(template: Template) -> Methods:
    return Methods(template.circuit)


@functools.lru_cache(maxsize=64)
def _contraction(
    build: Callable[..., Contraction | None], circuit: Unrolled, *strings: bytes
) -> Contraction | None:
    return build(circuit, *strings)
