"""The support vector regressor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hybridsdk.arrays import Floats, positive_number, real_array
from hybridsdk.encoding.scaling import fences
from hybridsdk.estimators.estimator import HybridSVM
from hybridsdk.estimators.tasks import Regression
from hybridsdk.scheduler.scheduler import Scheduler


class HybridSVR(RegressorMixin, HybridSVM):  # type: ignore[misc]
    """A support vector regressor, with the parameters of `HybridSVC`. Tuning scores R squared.

    Errors within `epsilon` cost nothing. It defaults to a tenth of the targets' standard
    deviation, outliers clipped, or with `tune=False` to `SVR`'s 0.1. HHL has none.
    """

    def __init__(
        self,
        kernel: Any = "zz",
        method: Any = "anneal",
        C: float | None = None,
        tune: Any = True,
        scoring: Any = None,
        cv: Any = None,
        scheduler: Scheduler | None = None,
        random_state: Any = None,
        *,
        epsilon: float | None = None,
        landmarks: int | str | None = "auto",
    ) -> None:
        self.kernel = kernel
        self.method = method
        self.C = C
        self.tune = tune
        self.scoring = scoring
        self.cv = cv
        self.scheduler = scheduler
        self.random_state = random_state
        self.epsilon = epsilon
        self.landmarks = landmarks

    def predict(self, X: ArrayLike) -> Floats:
        return self._outputs(X)[:, 0]

    def _task(self, y: Any, weights: Floats) -> Regression:
        y = real_array("y", y, 1)
        usual = y.clip(*fences(y[weights > 0]))  # or one wild target would set epsilon and C
        variance = np.average((usual - np.average(usual, weights=weights)) ** 2, weights=weights)
        unit = float(np.sqrt(variance)) or 1.0
        if self.epsilon is None:
            return Regression(y, weights, 0.1 * unit if self.tune else 0.1, unit)
        return Regression(
            y, weights, self.epsilon and positive_number("epsilon", self.epsilon), unit
        )
