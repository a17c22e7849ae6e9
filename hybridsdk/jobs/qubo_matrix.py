"""A QUBO as a symmetric matrix: how it is made from a user's input, and its energies."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hybridsdk.arrays import Bits, Floats, frozen, real_array
from hybridsdk.jit import jit
from hybridsdk.threads import spans, thread_map

QuboMatrix: TypeAlias = Floats | sparse.csr_array
Labels: TypeAlias = tuple[Hashable, ...]

_SHARE = 2**18  # matrix entries that make it worth waking a thread
_TILE = 32


def qubo_energies(matrix: QuboMatrix, bits: Bits) -> Floats:
    """Compute x'Qx for several samples.

    Parameters
    ----------
    matrix : ndarray or scipy.sparse.csr_array of shape (variables, variables)
        A symmetric Q.
    bits : ndarray of shape (reads, variables)
        One sample x in each row.

    Returns
    -------
    ndarray of shape (reads,)
        The energy of each sample.
    """
    if not isinstance(matrix, np.ndarray):
        columns = np.ascontiguousarray(bits.T, dtype=np.float64)
        starts, indices = matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32)
        weights = np.require(matrix.data, float, ["C", "W"])
        return _sparse_energies(starts, indices, weights, columns)
    # Not BLAS: its threads spin after a product, and would halve the speed of the next anneal.
    matrix = frozen(np.ascontiguousarray(matrix).view())
    parts = spans(len(bits), max(8 * _SHARE // max(matrix.size, 1), 8))
    return np.concatenate(
        thread_map(lambda part: _energies(matrix, bits[part].astype(np.float64, "C")), parts)
    )


def ising_form(matrix: QuboMatrix) -> tuple[Floats, sparse.coo_array]:
    """The fields h and upper-triangular couplings J for which x'Qx is h.z + z'Jz plus a constant.

    Here z = 1 - 2x, the eigenvalue of Pauli Z on a qubit that holds the bit x.
    """
    return matrix.sum(axis=1) / -2, sparse.triu(sparse.coo_array(matrix), 1) / 2


def from_bqm(bqm: Any) -> tuple[QuboMatrix, float]:
    """The Q and offset of a dimod model, over bits in the order of its variables."""
    import dimod

    binary: Any = dimod.BinaryQuadraticModel(bqm, dtype=np.float64)
    binary.change_vartype("BINARY")
    linear, (rows, columns, weights), offset = binary.to_numpy_vectors(bqm.variables)
    diagonal = np.arange(len(linear))
    ends = np.concatenate((diagonal, rows)), np.concatenate((diagonal, columns))
    values = real_array("Q", np.concatenate((linear, weights)), 1)
    return sparse.csr_array((values, ends), shape=(len(linear),) * 2), offset


def from_weights(weights: Mapping[Any, Any]) -> tuple[Any, Labels]:
    """The Q of a dict of weights by pair of variables, and the variables in order of appearance."""
    index: dict[Hashable, int] = {}
    ends = [index.setdefault(label, len(index)) for pair in weights for label in pair]
    rows, columns = np.array(ends, dtype=np.intp).reshape(-1, 2).T
    values = real_array("Q", list(weights.values()), 1)
    return sparse.coo_array((values, (rows, columns)), shape=(len(index),) * 2), tuple(index)


def symmetric(Q: Any) -> QuboMatrix:
    """(Q + Q') / 2 in memory of its own, from a square matrix of finite numbers."""
    # An array of floats is checked as it is folded, which saves two passes over it.
    if not sparse.issparse(Q) and not (type(Q) is np.ndarray and Q.dtype == np.float64):
        Q = real_array("Q", Q, 2)
    if Q.ndim != 2 or Q.shape[0] != Q.shape[1]:
        raise ValueError(f"Q must be square, got shape {Q.shape}")
    # A sparse matrix this large and this full is faster as an array.
    if sparse.issparse(Q) and Q.nnz > max(Q.shape[0] ** 2 // 3, 1000):
        Q = real_array("Q", Q.toarray(), 2)
    if sparse.issparse(Q):
        half = sparse.csr_array(Q)
        half.data = real_array("Q", half.data, 1) / 2
        matrix = half + half.T  # which drops the zeros
        matrix.sum_duplicates()
        return matrix
    given, matrix = frozen(np.ascontiguousarray(Q).view()), np.empty(Q.shape)
    bands = spans(len(Q), max(_SHARE // max(len(Q), 1), _TILE))
    if not all(thread_map(lambda rows: _fold(given, matrix, rows.start, rows.stop), bands)):
        real_array("Q", Q, 2)  # raises the error that says where
        raise ValueError("Q has entries so large that their sum overflows")
    return frozen(matrix)


@jit
def _fold(given: Floats, matrix: Floats, start: int, stop: int) -> bool:
    """Fill rows `start` to `stop` up to the diagonal, and their mirror image. True if finite."""
    finite = True
    for left in range(0, stop, _TILE):
        for row in range(max(start, left), stop):
            # Unsigned indices spare Numba a test for wrapping round.
            i, right = np.uintp(row), min(left + _TILE, row + 1)
            for j in range(np.uintp(left), np.uintp(right)):
                matrix[i, j] = matrix[j, i] = entry = (given[i, j] + given[j, i]) / 2
                finite &= abs(entry) < np.inf
    return finite


@jit
def _energies(matrix: Floats, reads: Floats) -> Floats:
    # Rows are added up before the one dot product, since only that order vectorises.
    fields = np.zeros(reads.shape)
    for i in range(len(matrix)):
        for read in range(len(reads)):
            if reads[read, i]:
                fields[read, i] += matrix[i, i] / 2
                for j in range(i):
                    fields[read, j] += matrix[i, j]
    energies: Floats = 2 * (fields * reads).sum(axis=1)
    return energies


@jit
def _sparse_energies(
    starts: NDArray[np.uint64], indices: NDArray[np.uint32], entries: Floats, columns: Floats
) -> Floats:
    """One triangle is enough, which makes this twice as fast as SciPy's product."""
    reads = columns.shape[1]
    energies, fields = np.zeros(reads), np.zeros(reads)
    for i in range(len(columns)):
        for k in range(starts[i], starts[i + 1]):
            j = indices[k]
            if j <= i:
                weight = entries[k] if j == i else 2 * entries[k]
                for read in range(reads):
                    fields[read] += weight * columns[j, read]
        for read in range(reads):
            energies[read] += fields[read] * columns[i, read]
            fields[read] = 0
    return energies
