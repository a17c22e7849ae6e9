"""What the estimators need of a kernel."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from hybridsdk.arrays import Floats, real_array
from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.scheduler import Scheduler

Descriptions = NDArray[Any]


class Kernel(BaseEstimator, ABC):  # type: ignore[misc]
    """A similarity between rows, in two steps: describe each row, then compare descriptions.

    A model keeps the descriptions of its support, so a row that was measured is measured once.
    """

    takes_raw_features: ClassVar[bool] = True
    """Whether tuning also tries the features as given."""

    @property
    def scales(self) -> tuple[float, ...]:
        """What tuning tries multiplying standardised features by."""
        return ()

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> Floats:
        """The matrix between the rows of `X` and of `Y`, which defaults to `X`."""
        left = self.describe(real_array("X", X, 2))
        return self.between(left, None if Y is None else self.describe(real_array("Y", Y, 2)))

    def describe(self, X: Floats) -> Descriptions:
        """All that `between` needs to know of each row. By default, the row itself."""
        return X

    @abstractmethod
    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        """The matrix between two sets of descriptions, or of one with itself."""

    def plan(self, X: Floats, anchors: Floats | None = None) -> Usage:
        """The price of describing `X` and comparing it with itself, or with described rows."""
        return Usage()

    def is_positive(self, features: int) -> bool:
        """Whether its matrices are sure to be positive semidefinite."""
        return True

    def pays_for_pairs(self, X: Floats) -> bool:
        """Whether each entry between rows like these is a circuit to run."""
        return False

    def noise(self, X: Floats, matrix: Floats) -> float:
        """The typical error of an entry in the `matrix` of `X`, where each has its own."""
        return 0.0

    def fitted_to(self, X: Floats) -> Self:
        """This kernel with any default that depends on the data filled in."""
        return self

    def running_on(self, scheduler: Scheduler, seed: int) -> Self:
        """This kernel with a scheduler and a seed, where it needs them and has none."""
        return self

    def simulated_on(self, simulator: Scheduler) -> "Kernel":
        """What tuning uses in place of this kernel, so as to spend nothing."""
        return self

    def having(self, **parameters: Any) -> Self:
        """A copy with some parameters changed."""
        other = copy.copy(self)
        other.__dict__.update(parameters)
        return other
