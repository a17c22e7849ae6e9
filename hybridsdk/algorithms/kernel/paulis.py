"""States as Pauli expectations. Qubit q is digit q, in base 4, of an index: I, X, Y, Z."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Complexes, Floats

_PAULIS = np.array([[1, 0, 0, 1], [0, 1, 1, 0], [0, -1j, 1j, 0], [1, 0, 0, -1]])


def per_qubit(rows: NDArray[Any], matrices: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Apply the tensor product of `matrices`, qubit 0 first, to each row."""
    count = len(rows)
    for matrix in reversed(matrices):
        size = rows.shape[1] // matrix.shape[1]
        rows = rows.reshape(count, matrix.shape[1], size).swapaxes(1, 2) @ matrix.T
        rows = rows.reshape(count, size * len(matrix))
    return rows


def interleaved(rows: NDArray[Any], first: int, second: int, qubits: int) -> NDArray[Any]:
    """Rows indexed by two numbers, in bases `first` and `second`, regrouped qubit by qubit."""
    tensor = rows.reshape(len(rows), *[first] * qubits, *[second] * qubits)
    return tensor.transpose(_by_qubit(qubits)).reshape(len(rows), (first * second) ** qubits)


def expectations_of(states: Complexes) -> Floats:
    qubits = states.shape[1].bit_length() - 1
    densities = interleaved(states[:, :, None] * states[:, None].conj(), 2, 2, qubits)
    return np.ascontiguousarray(per_qubit(densities, [_PAULIS.conj()] * qubits).real)


def purified(expectations: Floats) -> tuple[Floats, Floats]:
    """The nearest pure states, and the share of each that had not depolarised.

    Depolarising noise lowers a state's leading eigenvalue and leaves its eigenvector alone.
    """
    qubits = expectations.shape[1].bit_length() // 2
    size = 2**qubits
    tensor = per_qubit(expectations, [_PAULIS.T / 2] * qubits).reshape(-1, *[2] * 2 * qubits)
    densities = tensor.transpose(np.argsort(_by_qubit(qubits))).reshape(-1, size, size)
    values, vectors = np.linalg.eigh(densities)
    return expectations_of(vectors[:, :, -1]), ((size * values[:, -1] - 1) / (size - 1)).clip(1e-3)


def overlaps(left: Floats, right: Floats | None = None) -> Floats:
    """The trace of each product of two states, which for pure ones is their fidelity."""
    matrix: Floats = left @ (left if right is None else right).T
    matrix /= np.sqrt(left.shape[1])
    return matrix


def _by_qubit(qubits: int) -> list[int]:
    return [0, *(1 + qubit + side for qubit in range(qubits) for side in (0, qubits))]
