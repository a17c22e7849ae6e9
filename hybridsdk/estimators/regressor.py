"""The support vector regressor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hybridsdk.arrays import Floats, positive_number, real_array
from hybridsdk.encoding.ranges import without_tails
from hybridsdk.estimators.estimator import HybridSVM
from hybridsdk.estimators.tasks import Regression
from hybridsdk.scheduler.scheduler import Scheduler


class HybridSVR(RegressorMixin, HybridSVM):  # type: ignore[misc]
    """A support vector regressor whose kernel, training and tuning each run on a backend.

    Its fitted attributes are those of `HybridSVC`, without `classes_`.

    Parameters
    ----------
    kernel, method, C, tune, cv, scheduler, random_state, landmarks
        As in `HybridSVC`.
    scoring : str or callable, optional
        What tuning maximises, as in scikit-learn. The default is R², with each error capped at 10
        standard deviations of the targets.
    epsilon : float, optional
        Errors within this cost nothing. The default is a tenth of the targets' standard deviation,
        with outliers clipped, or 0.1 without tuning. The least-squares methods have none.

    Examples
    --------
    >>> from hybridsdk import HybridSVR, datasets
    >>> X, _ = datasets.iris()
    >>> model = HybridSVR(random_state=0).fit(X[::2, :3], X[::2, 3])
    >>> model.score(X[1::2, :3], X[1::2, 3]) > 0.85
    True
    """

    def __init__(
        self,
        kernel: Any = "auto",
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
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            New rows, or their kernel with the training rows if the kernel is precomputed.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.
        """
        return self._outputs(X)[:, 0]

    def _task(self, y: Any, weights: Floats) -> Regression:
        y = real_array("y", y, 1)
        usual = without_tails(y[weights > 0])  # or one wild target would set epsilon and C
        own = weights[weights > 0]
        variance = np.average((usual - np.average(usual, weights=own)) ** 2, weights=own)
        unit = float(np.sqrt(variance)) or 1.0
        if self.epsilon is None:
            return Regression(y, weights, 0.1 * unit if self.tune else 0.1, unit)
        return Regression(
            y, weights, self.epsilon and positive_number("epsilon", self.epsilon), unit
        )
