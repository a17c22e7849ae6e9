"""Sequential minimal optimisation for tuning: all class pairs in one call, warm-started along C.

Tuning solves thousands of small duals to a loose tolerance, and as jobs they would spend most of
their time being sent. The choice of each pair is that of Fan, Chen and Lin (2005), as in libsvm.
"""

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Floats, Indices
from hybridsdk.estimators.tasks import PackedDuals
from hybridsdk.jit import jit
from hybridsdk.threads import stop_if_abandoned

_TOLERANCE = 0.01  # the largest violation of optimality, where the targets are of size 1
_STEPS_A_ROW = 200
_PLACE = 2**24 - 1  # the bits of a key that hold a row's place
_MAGNITUDE = 2**63 - 1


class DualPath:
    """Duals on rows of one matrix. Each solve starts from the solution before it.

    `weights` multiply C for every row of the matrix, and `unit` is the size of the targets. A
    classifier has no `epsilon`.
    """

    def __init__(
        self,
        matrix: Floats,
        duals: PackedDuals,
        weights: Floats,
        epsilon: float | None,
        unit: float,
    ) -> None:
        self._matrix = np.require(matrix, np.float64, ["C", "W"])
        self._rows, self._targets, self._starts = duals
        self._epsilon, self._tolerance = float(epsilon or 0.0), _TOLERANCE * unit
        weights, two_sided = weights[self._rows], epsilon is not None
        self._lower = np.where(two_sided | (self._targets < 0), -weights, 0.0)
        self._upper = np.where(two_sided | (self._targets > 0), weights, 0.0)
        self._x, self._outputs = np.zeros(len(self._rows)), np.zeros(len(self._rows))

    def outputs(self, C: float, test: Indices) -> Floats:
        """Solve at `C`, and give each dual's outputs on the rows `test`, as a column."""
        stop_if_abandoned()
        bounds = C * self._lower, C * self._upper
        problems = self._rows, self._starts, self._targets, *bounds, self._epsilon
        state = self._x, self._outputs
        return _solve_all(self._matrix, *problems, self._tolerance, *state, test).T


@jit
def _solve_all(
    matrix: Floats,
    rows: Indices,
    starts: Indices,
    targets: Floats,
    lower: Floats,
    upper: Floats,
    epsilon: float,
    tolerance: float,
    x: Floats,
    outputs: Floats,
    test: Indices,
) -> Floats:
    across = np.empty((len(matrix), len(test)))
    for row in range(len(matrix)):
        for k in range(len(test)):
            across[row, k] = matrix[row, test[k]]
    held_out = np.empty((len(starts) - 1, len(test)))
    for dual in range(len(held_out)):
        a, b = starts[dual], starts[dual + 1]
        problem = targets[a:b], lower[a:b], upper[a:b], epsilon
        bias = _solve(matrix, rows[a:b], *problem, tolerance, x[a:b], outputs[a:b])
        values = held_out[dual]
        values[:] = bias
        for i in range(a, b):
            if x[i]:
                weight, column = x[i], across[rows[i]]
                for k in range(len(test)):
                    values[k] += weight * column[k]
    return held_out


@jit
def _solve(
    matrix: Floats,
    rows: Indices,
    targets: Floats,
    lower: Floats,
    upper: Floats,
    epsilon: float,
    tolerance: float,
    x: Floats,
    outputs: Floats,
) -> float:
    """Move `x` and its `outputs` to the optimum, in place, and return the bias."""
    size = len(rows)
    kernel, known = np.empty((size, size)), np.zeros(size, np.bool_)
    diagonal, up, down = np.empty(size), np.empty(size), np.empty(size)
    stretch = _best_stretch(targets, lower, upper, epsilon, x, outputs)
    for k in range(size):
        x[k], outputs[k], diagonal[k] = (
            stretch * x[k],
            stretch * outputs[k],
            matrix[rows[k], rows[k]],
        )
        up[k], down[k] = _slopes(x[k], targets[k], lower[k], upper[k], epsilon)

    least, greatest = np.inf, -np.inf
    for _ in range(_STEPS_A_ROW * size):
        first = last = _key(-np.inf, 0)
        for k in range(size):
            first = max(first, _key(-(outputs[k] + up[k]), k))
            last = max(last, _key(outputs[k] + down[k], k))
        i, j = first & _PLACE, last & _PLACE
        least, greatest = outputs[i] + up[i], outputs[j] + down[j]
        if greatest - least < tolerance:
            break
        row_i, own, best = _row(matrix, rows, i, kernel, known), diagonal[i], 0
        for k in range(size):
            descent = max(outputs[k] + down[k] - least, 0.0)
            curvature = max(own + diagonal[k] - 2 * row_i[k], 1e-100)
            best = max(best, _key(descent * descent / curvature, k))
        j = best & _PLACE
        row_j = _row(matrix, rows, j, kernel, known)
        # The objective has a kink at zero, so a multiplier stops there before it changes sign.
        top, bottom = 0.0 if x[i] < 0 else upper[i], 0.0 if x[j] > 0 else lower[j]
        step = (outputs[j] + down[j] - least) / max(own + diagonal[j] - 2 * row_i[j], 1e-100)
        step = min(step, top - x[i], x[j] - bottom)
        x[i] = top if step == top - x[i] else x[i] + step
        x[j] = bottom if step == x[j] - bottom else x[j] - step
        for k in (i, j):
            up[k], down[k] = _slopes(x[k], targets[k], lower[k], upper[k], epsilon)
        for k in range(size):
            outputs[k] += step * (row_i[k] - row_j[k])
    if np.isinf(least) or np.isinf(greatest):  # the rows are of one class, or there are none
        return float(np.sign(targets.sum()))
    return -(least + greatest) / 2


@jit
def _best_stretch(
    targets: Floats, lower: Floats, upper: Floats, epsilon: float, x: Floats, outputs: Floats
) -> float:
    """The multiple of the last solution that is best within the new bounds."""
    linear, quadratic, room = 0.0, 1e-300, np.inf
    for k in range(len(x)):
        if x[k]:
            linear += targets[k] * x[k] - epsilon * abs(x[k])
            quadratic += x[k] * outputs[k]
            room = min(room, (upper[k] if x[k] > 0 else lower[k]) / x[k])
    return min(max(linear / quadratic, 0.0), room)


@jit
def _slopes(
    x: float, target: float, lower: float, upper: float, epsilon: float
) -> tuple[float, float]:
    """What the objective's slope adds to a row's output going up, and down; infinite if barred."""
    slack = 1e-12 * (upper - lower)  # what rounding leaves at a bound
    up = (-epsilon if x < 0 else epsilon) - target if x < upper - slack else np.inf
    down = (epsilon if x > 0 else -epsilon) - target if x > lower + slack else -np.inf
    return up, down


@jit
def _key(value: float, place: int) -> int:
    """An integer that is ordered as `value` is, and ends in `place`.

    The compiler vectorises the greatest of many integers, but not that of floats, nor its place.
    """
    bits = int(np.float64(value).view(np.int64))
    return (bits ^ (bits >> 63) & _MAGNITUDE) & ~_PLACE | place


@jit
def _row(matrix: Floats, rows: Indices, i: int, kernel: Floats, known: NDArray[np.bool_]) -> Floats:
    """Row `i` of the dual's own kernel, gathered when it is first needed."""
    row: Floats = kernel[i]
    if not known[i]:
        known[i], source = True, matrix[rows[i]]
        for k in range(len(rows)):
            row[k] = source[rows[k]]
    return row
