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
    def jobs(self, problems: Sequence[SvmDual], seed: int) -> Sequence[Job[Any]]:
        """Make the jobs that train some problems.

        Parameters
        ----------
        problems : sequence of SvmDual
            One for each pair of classes, or one for a regressor.
        seed : int
            Fixes the jobs' random choices.

        Returns
        -------
        sequence of Job
            Jobs that do not depend on each other.
        """

    @abstractmethod
    def fits(self, problems: Sequence[SvmDual], results: Sequence[Any]) -> list[Fit]:
        """Read the results of `jobs`.

        Parameters
        ----------
        problems : sequence of SvmDual
            As given to `jobs`.
        results : sequence of Result
            One for each job.

        Returns
        -------
        list of Fit
            The coefficients and the bias of each problem.
        """

    @abstractmethod
    def surrogate(self) -> "Method":
        """Give the method that stands in for this one in tuning.

        Returns
        -------
        Method
            One that trains the same model quickly and offline.
        """

    def largest_penalty(self, gram_norm: float) -> float:
        """Find the greatest C that the method serves.

        Parameters
        ----------
        gram_norm : float
            An estimate of the kernel matrix's norm.

        Returns
        -------
        float
            The limit, with room for the estimate's error. It may be infinite.
        """
        return self.max_condition / (1.25 * gram_norm or 1.0)

    def train(self, problems: Sequence[SvmDual], scheduler: Scheduler, seed: int) -> list[Fit]:
        """Run the jobs of some problems.

        Parameters
        ----------
        problems, seed
            As for `jobs`.
        scheduler : Scheduler
            Where to run them.

        Returns
        -------
        list of Fit
            One for each problem.
        """
        return self.fits(problems, scheduler.run_all(self.jobs(problems, seed)))

    def plan(self, problems: Sequence[SvmDual], scheduler: Scheduler) -> Usage:
        """Find the most that `train` would use, without spending anything.

        Parameters
        ----------
        problems, scheduler
            As for `train`.

        Returns
        -------
        Usage
            The executions, QPU time and cost.
        """
        return sum((scheduler.plan(job) for job in self.jobs(problems, 0)), Usage())
