"""What tuning and fitting need of a kernel method. Each estimator supplies one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.splits import Split
from hybridsdk.encoding.trial import Trial
from hybridsdk.jobs.gram import Gram
from hybridsdk.jobs.usage import Usage


@dataclass(frozen=True, eq=False)
class FoldScore:
    """How one trial did on one fold.

    `merits` rank the trials, and greater is better. With one for each held-out row, a loser shows
    sooner than with one for the whole fold. `C` is the penalty that the learner really used.
    """

    score: float
    merits: Floats
    C: float


class Learner(ABC):
    """A kernel method with its labels, which trains on the kernel matrices that it is given."""

    landmarks_suffice: ClassVar[bool] = False
    """Whether `train` needs only the landmarks' own matrix, so that no other row is measured."""

    @property
    def perfect_score(self) -> float:
        """A score that cannot be bettered, at which a search may stop."""
        return float("inf")

    @property
    @abstractmethod
    def strata(self) -> Indices:
        """A class for each row, so that samples and landmarks leave none out. All 0 if none."""

    @property
    @abstractmethod
    def scoring_name(self) -> str:
        """What `scores` measures, in words."""

    @abstractmethod
    def targets(self) -> Floats | None:
        """Columns of numbers to train projections and angles on; None if there are no labels."""

    @abstractmethod
    def settings(self) -> list[Trial]:
        """The values of `C` and `balance` to try with each kernel matrix, the default first."""

    @abstractmethod
    def for_tuning(self, rows: Indices, X: Floats, offline: bool) -> Self:
        """The learner of a sample of the rows, whose features are `X`.

        If it is `offline`, it must spend nothing.
        """

    @abstractmethod
    def scores(self, gram: Gram, split: Split, trials: Sequence[Trial]) -> list[FoldScore]:
        """For each trial, train on the split's first rows and score its others."""

    @abstractmethod
    def train(self, gram: Gram, trial: Trial) -> Any:
        """The model of all the rows."""

    def point(self, best: float) -> float:
        """How far below the `best` score the planner will go for a cheaper design."""
        return 0.01

    def held_out(self, gram: Gram, split: Split, trial: Trial) -> Floats:
        """The outputs behind one of `scores`, for a learner that calibrates on them."""
        raise NotImplementedError

    def plan_scores(self, splits: Sequence[Split]) -> Usage:
        """The most that scoring one trial on all the splits can use."""
        return Usage()

    def plan_training(self, rank: int | None) -> Usage:
        """The most that `train` can use, on the whole matrix or on a factor of this rank."""
        return Usage()
