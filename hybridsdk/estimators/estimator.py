"""What the classifier and the regressor share: validation, fitted attributes and prediction."""

import warnings
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from hybridsdk.arrays import Floats, Indices, positive_number, real_array, whole_number
from hybridsdk.encoding.basis import plan_tiles, tiles
from hybridsdk.encoding.scaling import require_ordinary_sizes
from hybridsdk.encoding.settings import Encoder, as_tuning
from hybridsdk.encoding.splits import Split, make_splits, restrict, settle_cv
from hybridsdk.estimators.fitting import Fitting, Outcome
from hybridsdk.estimators.methods import as_method
from hybridsdk.estimators.tasks import Classification, Task
from hybridsdk.estimators.training import Trainer
from hybridsdk.estimators.tuning import Search
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.choice import as_kernel
from hybridsdk.kernels.classical import PrecomputedKernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.seeds import derive_seed


@dataclass(frozen=True)
class TrainingData:
    """Validated input. Rows of no weight take no part: `kept` are the others."""

    X: Floats
    everyone: Task
    weights: Floats
    """The rows' own weights, without those of their classes."""
    groups: Any
    cv: Any
    kept: Indices

    def splits(self, seed: int) -> list[Split]:
        splits = make_splits(
            self.X,
            self.everyone.y,
            stratify=isinstance(self.everyone, Classification),
            cv=self.cv,
            groups=self.groups,
            seed=derive_seed(seed, "folds"),
        )
        return restrict(splits, self.kept)


class HybridSVM(BaseEstimator, ABC):  # type: ignore[misc]
    """The base of `HybridSVC` and `HybridSVR`, which describe its parameters."""

    kernel: Any
    method: Any
    C: float | None
    tune: Any
    scoring: Any
    cv: Any
    scheduler: Scheduler | None
    random_state: Any
    landmarks: int | str | None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train. Rows of one of `groups` are never on both sides of a tuning fold."""
        data, scheduler = self._training_data(X, y, sample_weight, groups), self._scheduler()
        with scheduler.resumable(lambda: (type(self), self.get_params(deep=False), data)) as run:
            seed = run.remember("seed", lambda: self._seed(scheduler))
            fitting = self._fitting(data, scheduler, seed)
            self._adopt(fitting.run(run), data, fitting.trainer)
        return self

    def plan(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        predict: ArrayLike | None = None,
    ) -> Usage:
        """The most that `fit` would use, and predicting the rows of `predict`. Spends nothing."""
        model: Self = clone(self)  # validation sets attributes, and a plan should leave none
        data, scheduler = model._training_data(X, y, sample_weight, groups), model._scheduler()
        rows = None if predict is None or self._precomputed else model._rows(predict)
        return model._fitting(data, scheduler, model._seed(scheduler)).plan(rows)

    def plan_prediction(self, X: ArrayLike) -> Usage:
        """The most that the fitted model would use to predict `X`. Spends nothing."""
        check_is_fitted(self)
        rows = self._rows(X)
        if self.kernel_ is None:
            return Usage()
        rows, support = self.scaling_(rows), self.scaling_(self.support_vectors_)
        return plan_tiles(self.kernel_, rows, support).as_task("prediction")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    @abstractmethod
    def _task(self, y: Any, weights: Floats) -> Task: ...

    def _may_balance(self) -> bool:
        return False

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _scheduler(self) -> Scheduler:
        own = self.scheduler or getattr(self.kernel, "scheduler", None)
        scheduler = own or Scheduler.default()
        if not isinstance(scheduler, Scheduler):
            raise TypeError(f"scheduler must be a Scheduler, got {scheduler!r}")
        return scheduler

    def _seed(self, scheduler: Scheduler) -> int:
        if self.random_state is None:
            return scheduler.shared_seed
        if isinstance(self.random_state, Integral):
            return whole_number("random_state", self.random_state, 0)
        return int(check_random_state(self.random_state).randint(2**31))

    def _training_data(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingData:
        # A failed refit must not leave the old coefficients beside the new data's attributes.
        for name in ("dual_coef_", "columns_", "provenance_"):
            self.__dict__.pop(name, None)
        cv = settle_cv(self.cv, X, groups)
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        if self._precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(f"a precomputed kernel must be square, got shape {X.shape}")
        if not self._precomputed:
            require_ordinary_sizes(X)
        weights = np.ones(len(X))
        if isinstance(sample_weight, Real):
            weights *= positive_number("sample_weight", sample_weight)
        elif sample_weight is not None:
            weights = real_array("sample_weight", sample_weight, 1)
        groups = None if groups is None else column_or_1d(groups)
        check_consistent_length(X, weights, groups)
        if (weights < 0).any() or not weights.any():
            raise ValueError("sample weights must not be negative, nor all zero")
        task = self._task(y, weights)
        return TrainingData(X, task, weights, groups, cv, np.flatnonzero(task.weights))

    def _fitting(self, data: TrainingData, scheduler: Scheduler, seed: int) -> Fitting:
        kernel: Kernel
        if self._precomputed:
            kernel, X = PrecomputedKernel(data.X), data.kept[:, None].astype(float)
        else:
            kernel, X = as_kernel(self.kernel), data.X[data.kept]
        kernel = kernel.running_on(scheduler, derive_seed(seed, "kernel"))
        trainer = Trainer(as_method(self.method), scheduler, seed)
        task, tuning = data.everyone.subset(data.kept), as_tuning(self.tune)
        C = None if self.C is None else positive_number("C", self.C)
        search = None
        if tuning is not None:
            encoder, splits = Encoder(kernel, X, tuning.max_qubits), data.splits(seed)
            search = Search(tuning, encoder, X, task, splits, self.scoring, C, self._may_balance())
        return Fitting(X, task, kernel, trainer, search, C, self.landmarks)

    def _adopt(self, outcome: Outcome, data: TrainingData, trainer: Trainer) -> None:
        basis, machine = outcome.basis, outcome.machine
        coefficients = machine.coefficients
        if basis.lift is not None:
            coefficients = coefficients @ basis.lift.T
        used = np.flatnonzero(coefficients.any(axis=0))
        self.kernel_ = None if self._precomputed else outcome.kernel
        self.scaling_ = outcome.scaling
        self.C_ = outcome.chosen.C
        self.best_trial_, self.history_ = outcome.chosen, outcome.history
        self.support_ = data.kept[basis.rows[used]]
        self.support_vectors_ = data.X[self.support_, : 0 if self._precomputed else None]
        self.anchors_ = basis.anchors[used]
        self.intercept_ = machine.intercepts
        self.rank_ = None if basis.lift is None else basis.lift.shape[1]
        self.negative_eigenvalue_ = basis.negative_eigenvalue
        self.converged_ = all(fit.converged for fit in machine.fits)
        self.duality_gap_ = float(np.max([fit.gap for fit in machine.fits]))
        self.rounds_ = [fit.rounds for fit in machine.fits]
        self.usage_ = outcome.usage
        self.dual_coef_ = coefficients[:, used]
        self._warn()

    def _warn(self) -> None:
        if self.negative_eigenvalue_ and not isinstance(self.kernel_, QuantumKernel):
            warnings.warn(
                f"the kernel matrix has eigenvalue {self.negative_eigenvalue_:.4g}, so it was "
                "repaired: training and prediction use its positive semidefinite part",
                stacklevel=4,
            )
        if not self.converged_:
            warnings.warn(
                f"training stopped at a relative duality gap of {self.duality_gap_:.2g}; lower C, "
                "scale the features or allow more rounds",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _rows(self, X: ArrayLike) -> Floats:
        rows: Floats = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return rows

    def _outputs(self, X: ArrayLike) -> Floats:
        """The output of each dual for each row. Only the support is compared with."""
        check_is_fitted(self)
        rows, kernel = self._rows(X), self.kernel_
        outputs: Floats = np.tile(self.intercept_, (len(rows), 1))
        if kernel is None or not len(self.support_):
            return outputs + rows[:, self.support_] @ self.dual_coef_.T
        rows = self.scaling_(rows)
        with ExitStack() as stack:
            if isinstance(kernel, QuantumKernel):
                scheduler = kernel.scheduler or Scheduler.default()
                run = stack.enter_context(
                    scheduler.resumable(lambda: (kernel, self.anchors_, rows))
                )
                run.reserve(lambda: self.plan_prediction(X))
            for tile in tiles(len(rows), len(self.support_)):
                values = kernel.between(kernel.describe(rows[tile]), self.anchors_)
                outputs[tile] += values @ self.dual_coef_.T
        return outputs
