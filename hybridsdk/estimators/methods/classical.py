"""The SVM dual on a classical solver."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.backends.newton import SOLVED_GAP
from hybridsdk.estimators.methods.base import Fit, Method
from hybridsdk.estimators.smo import DualPath
from hybridsdk.jobs.base import Job
from hybridsdk.jobs.classical import Solution, SvmDual


class Classical(Method):
    """Solves the dual on the first listed classical solver that takes it.

    This is what `method="classical"` stands for. A fit has converged if its relative duality gap is
    within 0.005, whatever the solver says of it.

    Examples
    --------
    >>> from hybridsdk import Classical, HybridSVC, datasets
    >>> HybridSVC("rbf", Classical(), tune=False).fit(*datasets.iris()).converged_
    True
    """

    path = DualPath

    def jobs(self, problems: Sequence[SvmDual], seed: int) -> Sequence[Job[Any]]:
        return problems

    def fits(self, problems: Sequence[SvmDual], results: Sequence[Solution]) -> list[Fit]:
        return [_judged(problem, one.x) for problem, one in zip(problems, results, strict=True)]

    def surrogate(self) -> Method:
        return self


def _judged(problem: SvmDual, x: Floats) -> Fit:
    """The fit, which has converged if its gap is small, whatever the solver says of it."""
    fit = Fit.of_dual(problem, x, converged=False)
    # The gap bounds the distance from the optimum only at a point that keeps the constraints.
    violation = abs(x.sum()) + np.abs(x - x.clip(problem.lower, problem.upper)).sum()
    feasible = violation <= 1e-5 * np.abs(x).sum()
    return replace(fit, converged=bool(feasible and fit.gap <= SOLVED_GAP))
