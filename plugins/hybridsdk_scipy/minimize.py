"""Minimisation by SciPy: L-BFGS-B where there is a gradient, and otherwise COBYLA or COBYQA."""

import itertools
import math

import numpy as np
from scipy import optimize

from hybridsdk.plugin import Floats, Minimization, Solution


class _Enough(Exception):
    """Ends a search from inside. COBYLA raises a limit that is under its dimension plus two."""


class _Watched:
    """The function, with its calls counted and its best point kept."""

    def __init__(self, problem: Minimization) -> None:
        self._problem, self._calls = problem, 0
        self.best, self.least, self._greatest = problem.start, math.inf, -math.inf
        self._last: tuple[Floats, float] | None = None

    def value(self, point: Floats) -> float:
        """The function's own value, which may be NaN."""
        if self._last is not None and np.array_equal(point, self._last[0]):
            return self._last[1]
        value = float(self._problem.function(point.copy()))
        self._calls, self._last = self._calls + 1, (point.copy(), value)
        if value < self.least:
            self.best, self.least = point.copy(), value
        if math.isfinite(value):
            self._greatest = max(self._greatest, value)
        if value <= self._problem.target or self._calls == self._problem.max_evaluations:
            raise _Enough
        return value

    def bounded(self, point: Floats) -> float:
        """The value, with NaN replaced by a high one that a solver can back away from."""
        value = self.value(point)
        return (
            value if math.isfinite(value) else self._greatest + (self._greatest - self.least or 1)
        )


def minimize(problem: Minimization, method: str) -> Solution:
    function = _Watched(problem)
    try:
        start = _finite_start(problem, function)
        if problem.gradient is None:
            options = {"rhobeg" if method == "COBYLA" else "initial_tr_radius": problem.step}
            options["maxiter"] = max(problem.max_evaluations, len(start) + 2)
            outcome = optimize.minimize(function.bounded, start, method=method, options=options)
        else:
            outcome = _descend(problem, function, start)
        converged = bool(outcome.success)
    except _Enough:
        converged = function.least <= problem.target
    return Solution(function.best, converged)


def _finite_start(problem: Minimization, function: _Watched) -> Floats:
    """The start or, if the function has no value there, a random point nearby where it has."""
    rng, point, tries = np.random.default_rng(problem.seed), problem.start, itertools.count()
    while not math.isfinite(function.value(point)):
        reach = problem.step * 2 ** min(next(tries) / 8, 30)
        point = problem.start + reach * rng.standard_normal(problem.shape)
    return np.array(point)


def _descend(problem: Minimization, function: _Watched, start: Floats) -> optimize.OptimizeResult:
    """L-BFGS-B, whose first step has length 1, in units of the problem's `step`."""

    def value_and_gradient(steps: Floats) -> tuple[float, Floats]:
        assert problem.gradient is not None
        point = start + problem.step * steps
        if not math.isfinite(function.value(point)):
            return function.bounded(point), np.zeros(problem.shape)
        gradient = np.asarray(problem.gradient(point.copy()), dtype=float)
        if gradient.shape != problem.shape:
            raise ValueError(f"the gradient has shape {gradient.shape}, the start {problem.shape}")
        return function.value(point), problem.step * gradient

    limits = {"maxiter": problem.max_evaluations, "maxfun": problem.max_evaluations}
    return optimize.minimize(
        value_and_gradient, np.zeros(problem.shape), jac=True, method="L-BFGS-B", options=limits
    )
