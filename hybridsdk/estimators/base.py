"""What all the estimators share: validation, the steps of a fit, its attributes, and prediction."""

import copy
import functools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from hybridsdk.arrays import Floats, Indices, dense, positive_number, real_array, whole_number
from hybridsdk.encoding.basis import choose_landmarks, count_landmarks, plan_tiles, tiles
from hybridsdk.encoding.candidates import automatic_candidates, kernel_candidates
from hybridsdk.encoding.learner import Learner
from hybridsdk.encoding.ranges import Ranges, require_ordinary_sizes
from hybridsdk.encoding.settings import as_tuning
from hybridsdk.encoding.splits import Split, make_splits, restrict, settle_cv
from hybridsdk.encoding.summary import Summary, classical_parameters, describe_kernel
from hybridsdk.encoding.tuner import Tuner
from hybridsdk.errors import OutOfRangeWarning
from hybridsdk.estimators.fitting import Fitting, Outcome
from hybridsdk.estimators.planning.designs import DesignSpace, Planned, has_designs
from hybridsdk.estimators.planning.fitting import PlannedFitting
from hybridsdk.estimators.planning.forecasts import SEED
from hybridsdk.estimators.planning.planner import Planner
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.choice import as_kernel
from hybridsdk.kernels.classical import PrecomputedKernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.progress import showing_progress
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.scheduler.search import Searchable
from hybridsdk.seeds import derive_seed

_AS_FLOATS: dict[str, Any] = {"dtype": np.float64, "order": "C", "accept_sparse": "csr"}


@dataclass(frozen=True)
class TrainingData:
    """Validated input. Rows of no weight take no part: `kept` are the others."""

    X: Floats
    y: NDArray[Any] | None
    weights: Floats
    """The rows' own weights, without those of their classes."""
    groups: Any
    cv: Any
    kept: Indices
    stratify: bool

    def splits(self, seed: int) -> list[Split]:
        """Folds of the kept rows, numbered by position among them."""
        rules = {"stratify": self.stratify, "cv": self.cv, "groups": self.groups}
        splits = make_splits(self.X, self.y, **rules, seed=derive_seed(seed, "folds"))
        return restrict(splits, self.kept)


class KernelEstimator(Searchable, BaseEstimator, ABC):  # type: ignore[misc]
    """An estimator whose outputs are sums of a tuned kernel over some of its training rows.

    A subclass has the parameters below, and supplies `_learner` and `_adopt`.
    """

    kernel: Any
    tune: Any
    cv: Any
    scheduler: Scheduler | None
    random_state: Any
    landmarks: int | str | None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Tune, evaluate the kernel and train. A long fit shows its progress.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows, or their kernel matrix if the kernel is precomputed.
        y : array-like of shape (rows,)
            The labels or targets.
        sample_weight : array-like of shape (rows,), optional
            What each row's error counts for. Rows of weight 0 take no part.
        groups : array-like of shape (rows,), optional
            Rows of one group are never on both sides of a tuning fold.

        Returns
        -------
        self
            The fitted estimator.
        """
        data, scheduler = self._training_data(X, y, sample_weight, groups), self._scheduler()
        with (
            showing_progress("Preparing the data"),
            scheduler.resumable(
                lambda: (type(self), self.get_params(deep=False), data), self._search(fitting=True)
            ) as run,
        ):
            seed = run.remember("seed", lambda: self._seed(scheduler))
            outcome = self._planned(data, scheduler, seed).run(run)
            self._keep(outcome, data, self._adopt(outcome, data))
        self._warn()
        return self

    def plan(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        predict: ArrayLike | None = None,
    ) -> Usage:
        """Find the most that `fit` would use, without spending anything.

        Parameters
        ----------
        X, y, sample_weight, groups : array-like
            As for `fit`.
        predict : array-like of shape (rows, features), optional
            Rows whose prediction is to be counted too.

        Returns
        -------
        Usage
            The executions, QPU time and cost of each stage.
        """
        fitting, rows = self._proposed(X, y, sample_weight, groups, predict)
        return fitting.plan(rows)

    def frontier(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        predict: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """List cheaper and dearer designs for a fit, with forecast scores. Nothing is spent.

        Parameters
        ----------
        X, y : array-like
            As for `fit`.
        predict : array-like of shape (rows, features), optional
            Rows whose prediction is to be priced too. They do not change which design is chosen.
        sample_weight, groups : array-like, optional
            As for `fit`.

        Returns
        -------
        DataFrame
            A row for each design that no cheaper one beats, the cheapest first. `design` is its
            name for `Tuning(design=...)`, and `qubits`, `shots`, `estimator` and `landmarks` say
            what it is. `submissions`, `circuits`, `executions`, `qpu_seconds` and `cost` are for
            the gate backend. `score` is the forecast on the tuning folds under the device's noise,
            and `chosen` marks the design that `fit` takes, if it takes one.
        """
        fitting, rows = self._proposed(X, y, sample_weight, groups, predict)
        return fitting.frontier(0 if rows is None else len(rows))

    def plan_prediction(self, X: ArrayLike) -> Usage:
        """Find the most that the fitted model would use to predict, without spending anything.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to predict.

        Returns
        -------
        Usage
            The executions, QPU time and cost.
        """
        check_is_fitted(self)
        rows = self._rows(X)
        if self.kernel_ is None:
            return Usage()
        rows, support = self.scaling_(rows), self.scaling_(self.support_vectors_)
        return plan_tiles(self.kernel_, rows, support).as_task("prediction")

    def summary(self) -> Summary:
        """Say what the fit chose, which score it was tuned for, and what was learned classically.

        Returns
        -------
        Summary
            The account, which prints as a few sentences.
        """
        check_is_fitted(self)
        kernel, trial, qubits = self.kernel_, self.best_trial_, 0
        if isinstance(kernel, QuantumKernel):
            width = self.scaling_(np.zeros((1, self.n_features_in_))).shape[1]
            qubits = kernel.resolved_map().qubit_count(width)
        scoring = self.scoring_
        if getattr(self.tune, "objective", None) == "alignment" and trial.angles:
            scoring = f"{scoring} and then alignment"
        return Summary(
            kernel=describe_kernel(kernel),
            qubits=qubits,
            features=str(self.scaling_),
            scoring=scoring if self.history_ else None,
            score=trial.score if self.history_ else None,
            trials=len(self.history_),
            classical_parameters=classical_parameters(self.scaling_),
            circuit_parameters=len(trial.angles or ()),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise, tags.input_tags.sparse = self._precomputed, True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    @abstractmethod
    def _learner(
        self, data: TrainingData, kernel: Kernel, trainer: Scheduler, seed: int
    ) -> Learner:
        """The method, with the labels of the kept rows. It trains on the scheduler `trainer`."""

    @abstractmethod
    def _adopt(self, outcome: Outcome, data: TrainingData) -> Floats:
        """Set the estimator's own attributes, and return the coefficients.

        They have a row for each output, and a column for each of the gram's, or of its factor's.
        """

    def _kept(self, y: Any, weights: Floats) -> Indices:
        """The rows that take part. This is also the place to refuse bad labels."""
        return np.flatnonzero(weights)

    def _landmark_count(self, kernel: Kernel, X: Floats, strata: Indices) -> int | None:
        return count_landmarks(kernel, X, strata, self.landmarks)

    @property
    def _precomputed(self) -> bool:
        return self._kernel_is("precomputed")

    def _kernel_is(self, name: str) -> bool:
        return isinstance(self.kernel, str) and self.kernel == name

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
        if self.__sklearn_tags__().target_tags.required:
            X, y = validate_data(self, X, y, **_AS_FLOATS)
        else:
            X, y = validate_data(self, X, **_AS_FLOATS), None
        X = dense(X)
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
        return TrainingData(X, y, weights, groups, cv, self._kept(y, weights), is_classifier(self))

    def _proposed(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, predict: Any
    ) -> tuple[PlannedFitting, Floats | None]:
        """A fit that is only to be priced, and the rows that it would then predict."""
        if isinstance(self.cv, Iterator):  # The plan would use up the folds that the fit needs.
            self.cv = list(self.cv)
        model = copy.copy(self)  # Validation sets attributes, and a plan should leave none.
        data, scheduler = model._training_data(X, y, sample_weight, groups), model._scheduler()
        rows = None if predict is None or self._precomputed else model._rows(predict)
        return model._planned(data, scheduler, model._seed(scheduler)), rows

    def _designs(self, X: Any, y: Any, groups: Any, predict: Any) -> list[dict[str, Any]]:
        """What a fit's `designs_` would be, but priced with the prediction of these rows."""
        fitting, rows = self._proposed(X, y, None, groups, predict)
        return fitting.designs(0 if rows is None else len(rows))

    def _planned(self, data: TrainingData, scheduler: Scheduler, seed: int) -> PlannedFitting:
        inputs = type(self), self.get_params(deep=False) | {"random_state": None}, data
        fitting = functools.partial(self._fitting, data, scheduler, seed)
        return PlannedFitting(scheduler, inputs, self._planner(data, scheduler), fitting)

    def _planner(self, data: TrainingData, scheduler: Scheduler) -> Planner | None:
        tuning, kernel = as_tuning(self.tune), None if self._precomputed else as_kernel(self.kernel)
        if tuning is None or not has_designs(kernel, tuning):
            return None
        kernel = kernel.running_on(scheduler, SEED)
        learner, X = self._learner(data, kernel, scheduler, SEED), data.X[data.kept]
        automatic, labelled = self._kernel_is("auto"), data.y is not None
        space = DesignSpace(
            kernel, automatic, tuning, self.landmarks, X.shape, learner.strata.max() + 1, labelled
        )
        splits = functools.partial(data.splits, SEED)
        return Planner(space, X, learner, splits, self._landmark_count, scheduler)

    def _fitting(
        self, data: TrainingData, scheduler: Scheduler, seed: int, planned: Planned | None = None
    ) -> Fitting:
        kernel: Kernel
        if self._precomputed:
            kernel, X = PrecomputedKernel(data.X), data.kept[:, None].astype(float)
        else:
            kernel, X = as_kernel(self.kernel), data.X[data.kept]
        kernel = kernel.running_on(scheduler, derive_seed(seed, "kernel"))
        learner, tuning = self._learner(data, kernel, scheduler, seed), as_tuning(self.tune)
        if tuning is None:
            count, tuner = self._landmark_count(kernel, X, learner.strata), None
        else:
            shape = min(len(X), tuning.max_rows), X.shape[1]
            labelled = data.y is not None
            if planned is not None:
                candidates = planned.candidates(kernel)
                (kernel,) = candidates.kernels.values()
            elif self._kernel_is("auto"):
                assert isinstance(kernel, QuantumKernel)
                candidates = automatic_candidates(kernel, tuning, shape, labelled)
            else:
                candidates = kernel_candidates(kernel, tuning, shape, labelled)
            first = candidates.trials[0]
            narrowed, default = X[:, : first.width], candidates.kernels[first.kernel]
            count = self._landmark_count(default, narrowed, learner.strata)
            if planned is not None and planned.design.estimator == "overlap":
                count = planned.design.landmarks
            tuner = Tuner(tuning, candidates, X, learner, data.splits(seed), scheduler, count, seed)
        landmarks = choose_landmarks(learner.strata, count, derive_seed(seed, "marks"))
        return Fitting(X, learner, kernel, tuner, landmarks, planned.design.name if planned else "")

    def _keep(self, outcome: Outcome, data: TrainingData, coefficients: Floats) -> None:
        basis = outcome.basis
        if basis.lift is not None:
            coefficients = coefficients @ basis.lift.T
        used = np.flatnonzero(coefficients.any(axis=0))
        self.kernel_ = None if self._precomputed else outcome.kernel
        self.scaling_ = outcome.scaling
        self.ranges_ = None if self._precomputed else Ranges.of(data.X[data.kept])
        self.best_trial_, self.history_ = outcome.chosen, outcome.history
        self.scoring_ = outcome.learner.scoring_name
        self.support_ = data.kept[basis.rows[used]]
        self.support_vectors_ = data.X[self.support_, : 0 if self._precomputed else None]
        self.anchors_ = basis.anchors[used]
        self.rank_ = None if basis.lift is None else basis.lift.shape[1]
        self.negative_eigenvalue_ = basis.negative_eigenvalue
        self.usage_, self.designs_ = outcome.usage, outcome.designs
        self.dual_coef_ = coefficients[:, used]

    def _warn(self) -> None:
        if self.negative_eigenvalue_ and not isinstance(self.kernel_, QuantumKernel):
            warnings.warn(
                f"the kernel matrix has eigenvalue {self.negative_eigenvalue_:.4g}, so it was "
                "repaired: training and prediction use its positive semidefinite part",
                stacklevel=3,
            )

    def _rows(self, X: ArrayLike) -> Floats:
        rows: Floats = dense(validate_data(self, X, **_AS_FLOATS, reset=False))
        return rows

    def _from_kernel(self, X: ArrayLike, read: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """`read` of the kernel between the rows and the support, joined over tiles of rows."""
        check_is_fitted(self)
        rows, kernel = self._rows(X), self.kernel_
        if kernel is None or not len(self.support_):
            return read(rows[:, self.support_])
        self._flag_far_rows(rows)
        rows = self.scaling_(rows)
        with ExitStack() as stack:
            if isinstance(kernel, QuantumKernel):
                scheduler = kernel.scheduler or Scheduler.default()
                run = stack.enter_context(
                    scheduler.resumable(
                        lambda: (kernel, self.anchors_, rows), self._search(fitting=False)
                    )
                )
                run.reserve(lambda: self.plan_prediction(X))
            answers = []
            for tile in tiles(len(rows), len(self.support_)):
                values = kernel.between(kernel.describe(rows[tile]), self.anchors_)
                # Many classes have more outputs than there are rows in the support.
                answers += [read(values[part]) for part in tiles(len(values), len(self.dual_coef_))]
        return np.concatenate(answers)

    def _flag_far_rows(self, rows: Floats) -> None:
        if self.ranges_ is None or not (far := self.ranges_.far(rows)).any():
            return
        row, column = np.argwhere(far)[0]
        names = getattr(self, "feature_names_in_", range(rows.shape[1]))
        warnings.warn(
            f"{far.any(axis=1).sum():,} of {len(rows):,} rows lie far outside the training range, "
            f"so their predictions are unreliable. The first is row {row}: feature "
            f"{names[column]!r} is {rows[row, column]:g}, and was between "
            f"{self.ranges_.least[column]:g} and {self.ranges_.greatest[column]:g} in training",
            OutOfRangeWarning,
            stacklevel=5,
        )
