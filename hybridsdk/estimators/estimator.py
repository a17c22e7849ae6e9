"""What the support vector classifier and regressor share."""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from hybridsdk.arrays import Floats, Indices, positive_number
from hybridsdk.encoding.settings import as_tuning
from hybridsdk.encoding.splits import Forward
from hybridsdk.estimators.base import KernelEstimator, TrainingData
from hybridsdk.estimators.fitting import Outcome
from hybridsdk.estimators.learner import SvmLearner
from hybridsdk.estimators.methods import as_method
from hybridsdk.estimators.tasks import Task
from hybridsdk.estimators.training import Trainer
from hybridsdk.kernels.base import Kernel
from hybridsdk.scheduler.scheduler import Scheduler

_R2_ROWS = 12  # With fewer, a forward fold has one row, and its own R squared is undefined.


class HybridSVM(KernelEstimator):
    """The base of `HybridSVC` and `HybridSVR`, which describe its parameters."""

    method: Any
    C: float | None
    scoring: Any

    @abstractmethod
    def _task(self, y: Any, weights: Floats) -> Task: ...

    def _may_balance(self) -> bool:
        return False

    def _kept(self, y: Any, weights: Floats) -> Indices:
        return np.flatnonzero(self._task(y, weights).weights)

    def _learner(
        self, data: TrainingData, kernel: Kernel, trainer: Scheduler, seed: int
    ) -> SvmLearner:
        tuning = as_tuning(self.tune)
        C = None if self.C is None else positive_number("C", self.C)
        return SvmLearner(
            self._task(data.y, data.weights).subset(data.kept),
            Trainer(as_method(self.method), trainer, seed),
            C=(C or 1.0) if tuning is None else C,
            Cs=() if tuning is None else tuple(tuning.Cs),
            scoring=self._scoring(data),
            may_balance=tuning is not None and self._may_balance(),
            any_size=not kernel.scales,
        )

    def _scoring(self, data: TrainingData) -> Any:
        # The usual R squared is against the spread of all times, which flatters a drifting target.
        forward = isinstance(data.cv, Forward) or (
            isinstance(data.cv, str) and data.cv == "forward"
        )
        if self.scoring is None and forward and not data.stratify and len(data.kept) >= _R2_ROWS:
            return "r2"
        return self.scoring

    def _adopt(self, outcome: Outcome, data: TrainingData) -> Floats:
        fits = outcome.model.fits
        self.C_ = outcome.chosen.C
        self.intercept_ = outcome.model.intercepts
        self.converged_ = all(fit.converged for fit in fits)
        self.duality_gap_ = float(np.max([fit.gap for fit in fits]))
        self.rounds_ = [fit.rounds for fit in fits]
        coefficients: Floats = outcome.model.coefficients
        return coefficients

    def _warn(self) -> None:
        super()._warn()
        if not self.converged_:
            warnings.warn(
                f"training stopped at a relative duality gap of {self.duality_gap_:.2g}; lower C, "
                "scale the features or allow more rounds",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _outputs(
        self, X: ArrayLike, read: Callable[[Floats], NDArray[Any]] = np.asarray
    ) -> NDArray[Any]:
        """`read` of the output of each dual for each row."""
        return self._from_kernel(X, lambda K: read(self.intercept_ + K @ self.dual_coef_.T))
