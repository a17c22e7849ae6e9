"""The route for large dense QUBOs: one read at a time, with 16 variables in a vector."""

import numpy as np

from hybridsdk.plugin import Bits, Floats, QuboMatrix, jit
from hybridsdk_native.anneal.noise import SINGLE_THRESHOLDS, THRESHOLDS, draw
from hybridsdk_native.anneal.route import MAX_PASSES, QUENCH, SHRINK, Route, plain
from hybridsdk_native.anneal.sparse import Reals
from hybridsdk_native.vectors import LANES, aligned, below, first_lane, load, store

# With so many of both, a copy in single precision repays the time to make and compile it.
_MANY_VARIABLES, _MANY_READS = 512, 8
_COLDEST_SINGLE = 1e-4  # of the largest weight; below this, rounding would rival the temperature


class DenseRoute(Route):
    """Works on the caller's matrix, but sweeps a large one in single precision where it can.

    Its speed is that at which rows come from memory, and such rows are half as long.
    """

    matrix: Floats
    group = 1

    def __init__(self, matrix: QuboMatrix, reads: int = 1) -> None:
        self.matrix = plain(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())
        # Reads take turns here, so a large problem can afford only a few in a short time.
        self.population = 16 if len(self.matrix) <= 1000 else 4
        self.sweep_seconds = self.estimate(len(self.matrix))
        self._rough, self._largest = None, 1.0
        if len(self.matrix) >= _MANY_VARIABLES and reads >= _MANY_READS:
            self._largest = max(self.matrix.max(), -self.matrix.min()) or 1.0
            self._rough = np.empty(self.matrix.shape, np.float32)
            np.divide(self.matrix, self._largest, out=self._rough)

    @staticmethod
    def estimate(variables: int) -> float:
        return 1e-11 * variables * (variables + 170)

    def quench(self, bits: Bits) -> Floats:
        costs = _anneal(self.matrix, bits[0], QUENCH, THRESHOLDS, np.uint64(0), 0)
        return costs * (costs > 1e-11 * np.abs(self.matrix.diagonal()))

    def sweep(self, bits: Bits, temperatures: Floats, seed: np.uint64, descend: bool) -> None:
        if self._rough is not None:
            warm = np.count_nonzero(temperatures > _COLDEST_SINGLE * self._largest)
            scaled, temperatures = temperatures[:warm] / self._largest, temperatures[warm:]
            _anneal(self._rough, bits[0], scaled, SINGLE_THRESHOLDS, seed, 0)
        if descend or len(temperatures):
            passes = MAX_PASSES if descend else 0
            _anneal(self.matrix, bits[0], temperatures, THRESHOLDS, seed, passes)


@jit
def _vector_columns(matrix: Floats, fields: Floats, i: int) -> int:
    """How much of row `i` vectors cover. They may run into the next row, but not off the end."""
    size = len(matrix)
    return len(fields) if i * size + len(fields) <= matrix.size else size - size % LANES


@jit
def _flip(matrix: Floats, fields: Floats, signs: Floats, i: int) -> None:
    size, sign, field = len(matrix), signs[i], fields[i]
    columns = _vector_columns(matrix, fields, i)
    for j in range(0, columns, LANES):
        store(fields, j, load(matrix, i * size + j) * sign + load(fields, j))
    for j in range(columns, size):
        fields[j] += sign * matrix[i, j]
    signs[i], fields[i] = -sign, field


@jit
def _best_partner(matrix: Floats, fields: Floats, signs: Floats, i: int) -> int:
    """The variable whose flip lowers the energy most along with that of `i`, or else -1."""
    size, sign = len(matrix), signs[i] * SHRINK
    partner, limit = -1, -signs[i] * fields[i]
    columns = _vector_columns(matrix, fields, i)
    for start in range(0, size, LANES):
        if start < columns:
            after = load(matrix, i * size + start) * sign + load(fields, start)
            lanes = below(after * load(signs, start), limit)
        else:
            lanes = (1 << size - start) - 1
        while lanes:
            j = start + first_lane(lanes)
            lanes &= lanes - 1
            cost = (matrix[i, j] * sign + fields[j]) * signs[j]
            if cost < limit and j != i:
                partner, limit = j, cost
    return partner


@jit
def _descend(matrix: Floats, fields: Floats, signs: Floats, passes: int) -> None:
    size, quiet = len(matrix), 0
    for visit in range(passes * size):
        i = visit % size
        quiet += 1
        if signs[i] * fields[i] >= 0:
            partner = _best_partner(matrix, fields, signs, i)
            if partner < 0:
                if quiet == size:
                    return
                continue
            _flip(matrix, fields, signs, partner)
        _flip(matrix, fields, signs, i)
        quiet = 0


@jit
def _anneal(
    matrix: Reals,
    bits: Bits,
    temperatures: Floats,
    thresholds: Reals,
    state: np.uint64,
    passes: int,
) -> Floats:
    size = len(matrix)
    padded = size + -size % LANES
    fields, signs = aligned(padded, matrix.dtype), aligned(padded, matrix.dtype)
    for i in range(padded):
        # Padding never flips, whatever is added to it.
        fields[i], signs[i] = matrix[i, i] / 2 if i < size else np.inf, 1
    for i in range(size):
        if bits[i]:
            _flip(matrix, fields, signs, i)
    for temperature in temperatures:
        for start in range(0, size, LANES):
            state, place = draw(state)
            limits = load(thresholds, place) * temperature
            lanes = below(load(signs, start) * load(fields, start), limits)
            while lanes:
                lane = first_lane(lanes)
                _flip(matrix, fields, signs, start + lane)
                lanes = below(load(signs, start) * load(fields, start), limits) & (-2 << lane)
    _descend(matrix, fields, signs, passes)
    for i in range(size):
        bits[i] = signs[i] < 0
        fields[i] *= signs[i]
    return fields[:size]
