"""A job's observables, as one table of Pauli strings and their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QiskitError, QuantumCircuit
from qiskit.quantum_info import PauliList, SparseObservable, SparsePauliOp

from hybridsdk.arrays import Bits, Floats, frozen

_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Observables:
    """Sums of the same distinct Pauli strings."""

    strings: Bits
    """Shaped (strings, qubits). The letters I, X, Y and Z are 0, 1, 2 and 3."""
    weights: Floats
    """Shaped (strings, observables)."""

    @classmethod
    def of(cls, given: Any, circuit: QuantumCircuit) -> "Observables":
        """What a user gave for a circuit: one operator, or a list of them."""
        several = isinstance(given, list | tuple | np.ndarray | PauliList)
        operators = [_operator(one, circuit) for one in (given if several else [given])]
        if not operators:
            raise ValueError("observables is empty; leave it out to get counts")
        x, z = (np.vstack([getattr(one.paulis, part) for one in operators]) for part in "xz")
        letters = np.where(z, 3 - x, x).astype(np.uint8)
        strings, rows = np.unique(letters, axis=0, return_inverse=True)
        columns = np.repeat(np.arange(len(operators)), [one.size for one in operators])
        weights = np.zeros((len(strings), len(operators)), dtype=complex)
        np.add.at(weights, (rows, columns), np.concatenate([one.coeffs for one in operators]))
        if not np.isfinite(weights).all():
            raise ValueError("an observable's coefficients must be finite")
        skew = np.abs(weights.imag).max(axis=0) > _ROUNDING * np.abs(weights).max(axis=0)
        if skew.any():
            raise ValueError(f"observable {skew.argmax()} is not Hermitian")
        used = weights.real.any(axis=1)
        return cls(frozen(strings[used]), frozen(weights.real[used]))

    @property
    def support(self) -> list[int]:
        """The qubits on which any string is not I."""
        return list(map(int, np.flatnonzero(self.strings.any(axis=0))))

    @property
    def turned(self) -> list[int]:
        """The qubits on which any string is X or Y."""
        return list(map(int, np.flatnonzero(np.isin(self.strings, (1, 2)).any(axis=0))))

    def on(self, qubits: Sequence[int]) -> "Observables":
        """The same on these qubits, which cover the support and may go past the last."""
        more = max(max(qubits) + 1 - self.strings.shape[1], 0)
        strings = np.pad(self.strings, [(0, 0), (0, more)]).take(qubits, axis=1)
        return Observables(frozen(strings), self.weights)


def _operator(given: Any, circuit: QuantumCircuit) -> SparsePauliOp:
    try:
        sparse = isinstance(given, SparseObservable)
        operator = SparsePauliOp.from_sparse_observable(given) if sparse else SparsePauliOp(given)
        operator.coeffs.astype(complex)
    except (QiskitError, TypeError, ValueError):
        raise TypeError(
            f"an observable must be a SparsePauliOp with numbers for coefficients, a Pauli or a "
            f"string such as 'ZZ', got {given!r}"
        ) from None
    if operator.num_qubits == circuit.num_qubits:
        return operator
    if circuit.layout and operator.num_qubits == len(circuit.layout.final_index_layout()):
        return operator.apply_layout(circuit.layout)
    raise ValueError(
        f"the circuit has {circuit.num_qubits} qubits, but an observable has {operator.num_qubits}"
    )
