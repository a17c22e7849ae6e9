"""What the estimators need of a training method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from sklearn.base import BaseEstimator

from hybridsdk.arrays import Floats, Indices
from hybridsdk.jobs.annealed_dual import Round
from hybridsdk.jobs.base import Job
from hybridsdk.jobs.classical import SvmDual
from hybridsdk.jobs.gram import DenseGram
from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.scheduler import Scheduler


@dataclass(frozen=True, eq=False)
class Fit:
    """One trained problem. It has a coefficient a row or, for a factored matrix, a column."""

    coefficients: Floats
    bias: float
    converged: bool = True
    gap: float = np.nan
    rounds: tuple[Round, ...] = ()

    @classmethod
    def of_dual(
        cls, problem: SvmDual, x: Floats, converged: bool, rounds: tuple[Round, ...] = ()
    ) -> "Fit":
        outputs = problem.gram.times(x)
        bias, gap = problem.bias(outputs), problem.gap(x, outputs)
        return cls(coefficients_of(problem, x), bias, converged, gap, rounds)


def coefficients_of(problem: SvmDual, x: Floats) -> Floats:
    return x if isinstance(problem.gram, DenseGram) else x @ problem.gram.factor


class Path(Protocol):
    """The problems of one fold, to be solved for one C after another."""

    def outputs(self, C: float, test: Indices) -> Floats:
        """Each problem's outputs on the rows `test`, as a column."""


class Method(BaseEstimator, ABC):  # type: ignore[misc]
    """Turns problems into jobs, and the jobs' results into fits."""

    max_condition: ClassVar[float] = np.inf
    """The most that C times the kernel matrix's norm may be."""
    squared_loss: ClassVar[bool] = False
    """If so, the best C does not depend on the size of the targets."""

    path: ClassVar[Callable[..., Path] | None] = None
    """Gives this method's models without jobs, for tuning. It takes what `DualPath` does."""

    @abstractmethod
    def jobs(self, problems: Sequence[SvmDual], seed: int) -> Sequence[Job[Any]]: ...

    @abstractmethod
    def fits(self, problems: Sequence[SvmDual], results: Sequence[Any]) -> list[Fit]: ...

    @abstractmethod
    def surrogate(self) -> "Method":
        """A method that trains the same model quickly and offline, for tuning."""

    def largest_penalty(self, gram_norm: float) -> float:
        """The greatest C that the method serves, with room for the norm to be an estimate."""
        return self.max_condition / (1.25 * gram_norm or 1.0)

    def train(self, problems: Sequence[SvmDual], scheduler: Scheduler, seed: int) -> list[Fit]:
        return self.fits(problems, scheduler.run_all(self.jobs(problems, seed)))

    def plan(self, problems: Sequence[SvmDual], scheduler: Scheduler) -> Usage:
        return sum((scheduler.plan(job) for job in self.jobs(problems, 0)), Usage())
