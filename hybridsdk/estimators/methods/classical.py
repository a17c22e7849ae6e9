"""The SVM dual on a classical solver."""

from collections.abc import Sequence
from typing import Any

from hybridsdk.estimators.methods.base import Fit, Method
from hybridsdk.jobs.base import Job
from hybridsdk.jobs.classical import Solution, SvmDual


class Classical(Method):
    """Solves the dual on the first listed classical solver that takes it."""

    def jobs(self, problems: Sequence[SvmDual], seed: int) -> Sequence[Job[Any]]:
        return problems

    def fits(self, problems: Sequence[SvmDual], results: Sequence[Solution]) -> list[Fit]:
        return [
            Fit.of_dual(problem, result.x, result.converged)
            for problem, result in zip(problems, results, strict=True)
        ]

    def surrogate(self) -> Method:
        return self
