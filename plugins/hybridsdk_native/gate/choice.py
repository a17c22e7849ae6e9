"""Chooses the cheapest exact method for a request, from its circuit's structure and its size."""

import functools
from typing import TypeVar

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.plugin import Template, Unsuitable
from hybridsdk_native.gate.gates import Turn, Unrolled
from hybridsdk_native.gate.states import StateVectors
from hybridsdk_native.gate.tensors.expectations import Expectations
from hybridsdk_native.gate.tensors.overlaps import Overlaps
from hybridsdk_native.gate.tensors.phases import with_phases
from hybridsdk_native.gate.tensors.sampling import Sampler

Contraction = TypeVar("Contraction", Overlaps, Expectations, Sampler)

_START_SECONDS = 1.5e-4  # what a tensor network takes before its first row
_NARROW = 6  # up to this many qubits, no network repays working it out
_MOST_SECONDS = 24 * 3600


class Methods:
    """The ways to simulate one circuit. Each is worked out when it is first considered."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self._circuit = Unrolled(circuit)
        self._contractions: dict[type, object] = {}

    @functools.cached_property
    def states(self) -> StateVectors:
        return StateVectors(self._circuit)

    def cheapest(
        self, kind: type[Contraction], rows: int, pairs: int, state_qubits: int, adjoint: bool
    ) -> tuple[StateVectors | Contraction, float]:
        """State vectors or a contraction of this kind, with its time on one core.

        `pairs` counts the overlaps, or for a `Sampler` the shots of a row.
        """
        dense = np.inf
        if self._circuit.qubits <= state_qubits:
            dense = self.states.seconds(rows, 0 if kind is Sampler else pairs)
        if dense < _START_SECONDS or self._circuit.qubits <= min(_NARROW, state_qubits):
            return self.states, dense
        if kind not in self._contractions:
            self._contractions[kind] = kind.of(self._circuit)
        contraction = self._contractions[kind]
        if not isinstance(contraction, kind):
            problem = "its tensors would be too large"
        elif not contraction.fits(adjoint):
            problem = "its tensors would take too much memory"
        elif (seconds := _START_SECONDS + contraction.seconds(rows, pairs)) > _MOST_SECONDS:
            problem = f"it would take about {seconds / 3600:,.0f} hours for these rows"
        elif seconds < dense:
            return contraction, seconds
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
            f"{state_qubits}; {state_size(qubits)}), and too entangled for matrix product states "
            f"or light cones: {crossings[cut]:,} entangling gates cross between qubits {cut} and "
            f"{cut + 1}, and {problem}. Use fewer layers or fewer qubits, or entangle only "
            "neighbours, as entanglement='linear' does"
        )


@functools.lru_cache(maxsize=32)
def methods_for(template: Template) -> Methods:
    return Methods(template.circuit)


def state_size(qubits: int) -> str:
    size = f"{2.0 ** (qubits - 26):.3g}" if qubits < 1000 else f"2**{qubits - 26}"
    return f"one would take {size} GiB"
