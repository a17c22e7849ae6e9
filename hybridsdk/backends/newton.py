"""The SVM dual by an augmented Lagrangian with semismooth Newton steps.

With the kernel factored to rank r, a step is one pass over the factor and an r by r solve to which
only the rows near the margin contribute. So the whole is linear in the rows.
"""

import numpy as np
from scipy import linalg, optimize

from hybridsdk.arrays import Floats, Indices
from hybridsdk.jobs.classical import Solution, SvmDual
from hybridsdk.jobs.gram import FactoredGram
from hybridsdk.threads import spans

SOLVED_GAP = 5e-3
"""The relative duality gap within which a dual counts as solved, whoever solved it."""

_GAP = 1e-5
_FIRST_CONDITION = 1e5
_MAX_STAGES = 18
_MAX_STEPS = 60
_SHARPENING = 4.0
_ROWS_A_PRODUCT = 4096


def solve_dual(problem: SvmDual, start: Floats | None = None) -> Solution:
    """Solve an SVM dual by Newton steps, whose number hardly depends on C.

    Parameters
    ----------
    problem : SvmDual
        The problem, with a whole or a factored kernel matrix.
    start : ndarray of shape (rows,), optional
        Coefficients to improve on, such as those at which another solver stopped.

    Returns
    -------
    Solution
        It has converged if its relative duality gap is within 1e-5.

    Examples
    --------
    >>> import numpy as np
    >>> from hybridsdk.plugin import DenseGram, SvmDual, solve_dual
    >>> solve_dual(SvmDual(DenseGram(np.eye(2)), [1, -1], 10.0)).x.round(3).tolist()
    [1.0, -1.0]
    """
    factor = _factor(problem)
    x = np.zeros(problem.shape) if start is None else start
    # The primal's unknowns are a weight a column and the bias; `errors` are targets less outputs.
    weights = x @ factor
    errors = problem.targets - factor @ weights
    errors -= errors.mean() if start is None else problem.bias(factor @ weights)
    sharpness = problem.penalties / (problem.targets.std() or 1.0)
    # At a huge C, the first steps would be lost in rounding.
    sharpness /= max(sharpness.max() * np.vdot(factor, factor) / len(factor) / _FIRST_CONDITION, 1)
    best, least = x, np.inf
    for _ in range(_MAX_STAGES):
        x = _Stage(problem, factor, x, sharpness).minimise(weights, errors)
        gap = problem.gap(x, factor @ (x @ factor))
        if abs(x.sum()) <= 1e-7 * np.abs(x).sum() and gap <= least:
            best, least = x, gap
        if least <= _GAP:
            break
        sharpness = sharpness * _SHARPENING
    return Solution(best if np.isfinite(least) else x, converged=least <= _GAP)


def _factor(problem: SvmDual) -> Floats:
    if isinstance(problem.gram, FactoredGram):
        return problem.gram.factor
    lower, pivots, rank, _ = linalg.lapack.dpstrf(problem.gram.dense(), lower=1)
    return np.ascontiguousarray(np.tril(lower)[np.argsort(pivots), :rank])


class _Stage:
    """The primal with its hinge rounded off around the multipliers `centre`."""

    def __init__(self, problem: SvmDual, factor: Floats, centre: Floats, sharpness: Floats) -> None:
        self._problem, self._factor = problem, factor
        self._centre, self._sharpness = centre, sharpness
        self._dead_zone = sharpness * (problem.epsilon or 0.0)
        self._inside: Indices = np.empty(0, dtype=np.intp)
        self._curvature: Floats = np.empty((0, 0))

    def minimise(self, weights: Floats, errors: Floats) -> Floats:
        """Move `weights` and `errors` to the minimum, in place, and return its multipliers."""
        x = self._multipliers(errors)
        pull = x @ self._factor
        for _ in range(_MAX_STEPS):
            descent = np.append(pull - weights, x.sum())
            step = self._newton_step(x, descent)
            if descent @ step <= 1e-17 * abs(x @ self._problem.targets):
                break
            change = self._factor @ step[:-1] + step[-1]
            length = self._step_length(weights, step[:-1], errors, change)
            weights += length * step[:-1]
            errors -= length * change
            before, x = x, self._multipliers(errors)
            moved = np.flatnonzero(x != before)
            for rows in (moved[span] for span in spans(len(moved), _ROWS_A_PRODUCT)):
                pull += (x[rows] - before[rows]) @ self._factor[rows]
            if length == 0:
                break
        return x

    def _multipliers(self, errors: Floats) -> Floats:
        free = self._centre + self._sharpness * errors
        if self._problem.epsilon:
            free -= free.clip(-self._dead_zone, self._dead_zone)
        return free.clip(self._problem.lower, self._problem.upper)

    def _newton_step(self, x: Floats, descent: Floats) -> Floats:
        # NumPy throughout: SciPy has its own BLAS threads, and the two sets would fight.
        inside = np.flatnonzero((self._problem.lower < x) & (x < self._problem.upper) & (x != 0))
        if not 0 < len(inside) < self._factor.shape[1]:
            return np.linalg.solve(self._hessian(inside), descent).astype(float)
        # With few rows on the margin, Woodbury's identity gives a system with one unknown for each.
        rows = self._factor[inside]
        system = np.zeros((len(inside) + 1, len(inside) + 1))
        system[:-1, :-1] = self._problem.gram.subset(inside).dense() + np.diag(
            1 / self._sharpness[inside]
        )
        system[-1, :-1], system[:-1, -1] = 1.0, -1.0
        solved = np.linalg.solve(system, np.append(rows @ descent[:-1], descent[-1]))
        return np.append(descent[:-1] - solved[:-1] @ rows, solved[-1])

    def _hessian(self, inside: Indices) -> Floats:
        # Once few rows enter or leave the margin, it is quicker to correct the last step's sum.
        entered = np.setdiff1d(inside, self._inside, assume_unique=True)
        left = np.setdiff1d(self._inside, inside, assume_unique=True)
        if len(entered) + len(left) < len(inside):
            self._curvature += self._curvature_of(entered) - self._curvature_of(left)
        else:
            self._curvature = self._curvature_of(inside)
        self._inside = inside
        ridge = np.ones(len(self._curvature))
        # With no row on the margin the bias has no curvature, and the line search decides.
        ridge[-1] = 0.0 if len(inside) else self._sharpness.mean()
        return self._curvature + np.diag(ridge)

    def _curvature_of(self, chosen: Indices) -> Floats:
        total = np.zeros((self._factor.shape[1] + 1,) * 2)
        for rows in (chosen[span] for span in spans(len(chosen), _ROWS_A_PRODUCT)):
            part = np.column_stack([self._factor[rows], np.ones(len(rows))])
            part *= np.sqrt(self._sharpness[rows, None])
            total += part.T @ part
        return total

    def _step_length(self, weights: Floats, step: Floats, errors: Floats, change: Floats) -> float:
        def slope(length: float) -> float:
            x = self._multipliers(errors - length * change)
            return float((weights + length * step) @ step - x @ change)

        if slope(0.0) >= 0:
            return 0.0
        end = 1.0
        while slope(end) < 0:
            end *= 2
        return float(optimize.brentq(slope, 0.0, end, xtol=1e-14, rtol=1e-6, disp=False))
