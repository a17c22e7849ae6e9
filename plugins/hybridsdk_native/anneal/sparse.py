"""The route for sparse or small QUBOs: one variable at a time, with 16 reads in a vector."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import Bits, Floats, QuboMatrix, jit
from hybridsdk_native.anneal.noise import SINGLE_THRESHOLDS, draw
from hybridsdk_native.anneal.route import MAX_PASSES, QUENCH, SHRINK, Route, plain
from hybridsdk_native.vectors import LANES, aligned, below, load, only, store

Reals: TypeAlias = NDArray[Any]


class Rows(NamedTuple):
    """A CSR matrix. Its indices are unsigned, which spares Numba a test for wrapping round."""

    starts: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    weights: Reals


class SparseRoute(Route):
    """Sweeps in single precision, for speed, and descends in double."""

    group, population = LANES, 2 * LANES

    def __init__(self, matrix: QuboMatrix) -> None:
        self.matrix, self.rows = matrix, sparse_rows(matrix)
        weights = self.rows.weights
        self.scale = max(weights.max(initial=0), -weights.min(initial=0)) or 1
        scaled = np.divide(weights, self.scale, out=np.empty(len(weights), np.float32))
        self._rough = self.rows._replace(weights=scaled)
        self.sweep_seconds = self.estimate(matrix.shape[0], len(weights))

    @staticmethod
    def estimate(variables: int, entries: int) -> float:
        return 2.9e-10 * (entries + 20 * variables)

    def quench(self, bits: Bits) -> Floats:
        return _sweep(self._rough, bits, QUENCH, SINGLE_THRESHOLDS, np.uint64(0))

    def sweep(self, bits: Bits, temperatures: Floats, seed: np.uint64, descend: bool) -> None:
        _sweep(self._rough, bits, temperatures, SINGLE_THRESHOLDS, seed)
        if descend:
            self.descend(bits)

    def descend(self, bits: Bits) -> None:
        _descend(self.rows, bits)


def sparse_rows(matrix: QuboMatrix) -> Rows:
    """A matrix in the form that compiled code takes, however it is stored."""
    if isinstance(matrix, np.ndarray):
        return _compress(plain(matrix))
    weights = np.require(matrix.data, float, ["C", "W"])
    return Rows(matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), weights)


@jit
def _compress(matrix: Floats) -> Rows:
    """SciPy's conversion takes as long as a short anneal."""
    size, count = len(matrix), 0
    for i in range(size):
        for j in range(size):
            count += matrix[i, j] != 0
    rows = Rows(np.zeros(size + 1, np.uint64), np.empty(count, np.uint32), np.empty(count))
    count = 0
    for i in range(size):
        for j in range(size):
            if matrix[i, j] != 0:
                rows.columns[count], rows.weights[count] = j, matrix[i, j]
                count += 1
        rows.starts[i + 1] = count
    return rows


@jit
def _start(rows: Rows, bits: Bits) -> tuple[Reals, Reals]:
    """Fields and signs, a vector for each variable. Summing afresh sheds rounding errors."""
    starts, columns, weights = rows
    size = len(starts) - 1
    fields, signs = aligned(size * LANES, weights.dtype), aligned(size * LANES, weights.dtype)
    for i in range(size):
        for lane in range(LANES):
            signs[i * LANES + lane] = 1 - 2.0 * bits[lane, i]
    for i in range(size):
        field = load(signs, 0) * 0
        for k in range(starts[i], starts[i + 1]):
            if columns[k] == i:
                field = field + weights[k] / 2
            else:
                sign = load(signs, columns[k] * LANES)
                field = only(sign, below(sign, 0)) * -weights[k] + field
        store(fields, i * LANES, field)
    return fields, signs


@jit
def _finish(signs: Reals, bits: Bits) -> None:
    for i in range(bits.shape[1]):
        for lane in range(LANES):
            bits[lane, i] = signs[i * LANES + lane] < 0


@jit
def _flip(rows: Rows, fields: Reals, signs: Reals, i: int, lanes: int) -> None:
    starts, columns, weights = rows
    sign, field = load(signs, i * LANES), load(fields, i * LANES)
    step = only(sign, lanes)
    for k in range(starts[i], starts[i + 1]):
        offset = columns[k] * LANES
        store(fields, offset, step * weights[k] + load(fields, offset))
    store(signs, i * LANES, step * -2 + sign)
    store(fields, i * LANES, field)


@jit
def _sweep(
    rows: Rows, bits: Bits, temperatures: Floats, thresholds: Reals, state: np.uint64
) -> Floats:
    fields, signs = _start(rows, bits)
    size = bits.shape[1]
    for temperature in temperatures:
        for i in range(size):
            state, place = draw(state)
            costs = load(signs, i * LANES) * load(fields, i * LANES)
            lanes = below(costs, load(thresholds, place) * temperature)
            if lanes:
                _flip(rows, fields, signs, i, lanes)
    _finish(signs, bits)
    first_costs = np.empty(size)
    for i in range(size):
        cost, rounding = signs[i * LANES] * fields[i * LANES], 0.0
        for k in range(rows.starts[i], rows.starts[i + 1]):
            rounding += 1e-6 * abs(rows.weights[k])
        first_costs[i] = cost if cost > rounding else 0
    return first_costs


@jit
def _gainful_move(rows: Rows, fields: Floats, signs: Floats, i: int) -> tuple[int, int]:
    """The lanes that gain by flipping `i`, and the variable to flip along with it or else -1."""
    starts, columns, weights = rows
    sign = load(signs, i * LANES)
    cost = sign * load(fields, i * LANES)
    if below(cost, 0):
        return below(cost, 0), -1
    for k in range(starts[i], starts[i + 1]):
        j = np.intp(columns[k])
        # In a pair that gains, one of the two costs less than half their entry.
        if j != i and below(cost, abs(weights[k]) / 2):
            after = sign * (weights[k] * SHRINK) + load(fields, j * LANES)
            lanes = below(after * load(signs, j * LANES) + cost, 0)
            if lanes:
                return lanes, int(j)
    return 0, -1


@jit
def _descend(rows: Rows, bits: Bits) -> None:
    fields, signs = _start(rows, bits)
    size, quiet = bits.shape[1], 0
    for visit in range(MAX_PASSES * size):
        i = visit % size
        quiet += 1
        for _ in range(LANES):
            lanes, partner = _gainful_move(rows, fields, signs, i)
            if not lanes:
                break
            _flip(rows, fields, signs, i, lanes)
            if partner >= 0:
                _flip(rows, fields, signs, partner, lanes)
            quiet = 0
        if quiet == size:
            break
    _finish(signs, bits)
