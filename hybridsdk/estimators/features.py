"""The transformer from rows to explicit features of a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.extmath import svd_flip

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.learner import FoldScore, Learner
from hybridsdk.encoding.likelihood import standard_targets
from hybridsdk.encoding.ranges import without_tails
from hybridsdk.encoding.splits import Split
from hybridsdk.encoding.trial import Trial
from hybridsdk.estimators.base import TrainingData
from hybridsdk.estimators.fitting import Outcome
from hybridsdk.estimators.planning.frontier import advising
from hybridsdk.estimators.posterior import held_out_design, normal_equations, shifted_cholesky
from hybridsdk.estimators.unlabelled import UnlabelledLearner, variances
from hybridsdk.estimators.unweighted import UnweightedEstimator
from hybridsdk.jobs.gram import DenseGram, Gram
from hybridsdk.kernels.base import Kernel
from hybridsdk.scheduler.scheduler import Scheduler

_LEAST_EIGENVALUE = 1e-10  # of the greatest: below this, a direction is mostly rounding
_MOST_CLASSES = 100


class QuantumFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, UnweightedEstimator):  # type: ignore[misc]
    """Turns rows into features whose dot products are a kernel, for linear models or clustering.

    This is Nyström's method, and on the same landmarks it gives the features of scikit-learn's
    `Nystroem`, rotated so that the one that matters most comes first. `fit` measures the landmarks
    alone, so `plan(X, y, predict=X)` is the plan of `fit_transform`.

    Parameters
    ----------
    kernel : str, kernel, feature map, QuantumCircuit or callable, default="auto"
        As in `HybridSVC`.
    landmarks : int, "auto" or None, default="auto"
        How many training rows each row is compared with, and so the most features that there are.
        None takes them all. "auto" takes 300, or a few dozen where each pair of rows is paid for.
    tune : bool or Tuning, default=True
        Whether to choose the encoding. If `fit` is given `y`, as it is in a pipeline, the choice
        is for a ridge regression on the features. Otherwise it is the bandwidth at which the
        kernel's entries vary most. False takes the features and the kernel as given.
    cv, scheduler, random_state
        As in `HybridSVC`.

    Attributes
    ----------
    dual_coef_ : ndarray of shape (n_features_out, support)
        Times a row's kernel with the support, these give its features. Directions that only
        rounding or the noise of shots would fill are left out.
    support_, support_vectors_ : ndarray
        The landmarks' places among the training rows, and the landmarks themselves.
    kernel_, scaling_, best_trial_, history_, usage_, designs_
        As in `HybridSVC`.

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from hybridsdk import QuantumFeatures, datasets
    >>> X, y = datasets.iris()
    >>> model = make_pipeline(QuantumFeatures(random_state=0), RidgeClassifier())
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    _most_dense_rows = _automatic_landmarks = 300

    def __init__(
        self,
        kernel: Any = "auto",
        *,
        landmarks: int | str | None = "auto",
        tune: Any = True,
        cv: Any = None,
        scheduler: Scheduler | None = None,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.landmarks = landmarks
        self.tune = tune
        self.cv = cv
        self.scheduler = scheduler
        self.random_state = random_state

    def transform(self, X: ArrayLike) -> Floats:
        """Find the features of each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Rows, or their kernel with the training rows if the kernel is precomputed.

        Returns
        -------
        ndarray of shape (rows, n_features_out)
            The features. Their sizes are part of the kernel, so do not standardise them.
        """
        return self._from_kernel(X, lambda K: K @ self.dual_coef_.T)

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Floats:
        """Fit and transform as one run, which a budget must cover whole and which resumes whole.

        Parameters
        ----------
        X, y, groups : array-like
            As for `fit`.

        Returns
        -------
        ndarray of shape (rows, n_features_out)
            The features of the training rows.
        """
        inputs = "fit_transform", self.get_params(deep=False), X, y, groups
        with self._scheduler().resumable(lambda: inputs, self._search(fitting=True)) as run:
            with advising(run, self.tune, lambda: self._designs(X, y, groups, X)):
                run.reserve(lambda: self.plan(X, y, groups=groups, predict=X))
            return self.fit(X, y, groups=groups).transform(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.dual_coef_)

    def _training_data(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingData:
        data = super()._training_data(X, y, sample_weight, groups)
        if y is None or not self.tune:
            return data
        y = check_array(y, dtype=None, ensure_2d=False, input_name="y")
        check_consistent_length(data.X, y)
        y = y[:, 0] if y.shape[1:] == (1,) else y
        if y.ndim == 2 and y.dtype.kind not in "biuf":  # Several targets, which may be text.
            y = pd.get_dummies(pd.DataFrame(y).infer_objects()).to_numpy(float)
        return replace(data, y=y, stratify=are_classes(y))

    def _learner(
        self, data: TrainingData, kernel: Kernel, trainer: Scheduler, seed: int
    ) -> Learner:
        if data.y is None:
            return FeatureLearner(len(data.X))
        if data.stratify:
            return RidgeLearner(np.unique(data.y, return_inverse=True)[1], None)
        numbers = without_tails(data.y.astype(float).reshape(len(data.X), -1))
        return RidgeLearner(np.zeros(len(data.X), dtype=np.intp), numbers)

    def _adopt(self, outcome: Outcome, data: TrainingData) -> Floats:
        coefficients: Floats = outcome.model
        return coefficients


@dataclass(frozen=True, eq=False)
class FeatureLearner(UnlabelledLearner):
    """The features of so many `rows`, with no labels."""

    rows: int

    landmarks_suffice = True

    def __len__(self) -> int:
        return self.rows

    @property
    def scoring_name(self) -> str:
        return "the variance of the kernel's entries"

    def merits(self, entries: Floats, gram: Gram, train: Indices) -> Floats:
        return variances(entries)

    def for_tuning(self, rows: Indices, X: Floats, offline: bool) -> Self:
        return replace(self, rows=len(rows))

    def train(self, gram: Gram, trial: Trial) -> Floats:
        return _feature_coefficients(gram)


@dataclass(frozen=True, eq=False)
class RidgeLearner(Learner):
    """Features for a ridge regression on `numbers` or, if there are none, on `classes`."""

    classes: Indices
    numbers: Floats | None
    ridge: float = 1.0
    """That of scikit-learn's linear models by default, or its equivalent for a sample."""

    landmarks_suffice = True

    @property
    def strata(self) -> Indices:
        return self.classes

    @property
    def scoring_name(self) -> str:
        return "the R² of a ridge regression"

    @property
    def perfect_score(self) -> float:
        return 1.0

    def targets(self) -> Floats:
        if self.numbers is None:
            return standard_targets(np.equal.outer(self.classes, np.unique(self.classes)) * 1.0)
        return standard_targets(self.numbers)

    def settings(self) -> list[Trial]:
        return [Trial()]

    def for_tuning(self, rows: Indices, X: Floats, offline: bool) -> Self:
        numbers = None if self.numbers is None else self.numbers[rows]
        ridge = float(np.sqrt(len(rows) / len(self.classes)))
        return replace(self, classes=self.classes[rows], numbers=numbers, ridge=ridge)

    def scores(self, gram: Gram, split: Split, trials: Sequence[Trial]) -> list[FoldScore]:
        (train, test), targets = split, self.targets()
        system, right = normal_equations(gram.subset(train), targets[train])
        weights = linalg.cho_solve((shifted_cholesky(system, self.ridge), True), right)
        merits = 1 - ((targets[test] - held_out_design(gram, split) @ weights) ** 2).mean(axis=1)
        return [FoldScore(float(merits.mean()), merits, trial.C) for trial in trials]

    def train(self, gram: Gram, trial: Trial) -> Floats:
        return _feature_coefficients(gram)


def _feature_coefficients(gram: Gram) -> Floats:
    """What takes a row of the landmarks' matrix, or of its factor, to the features."""
    if not isinstance(gram, DenseGram):  # A repair has found the eigenvectors already.
        return np.eye(gram.factor.shape[1])[::-1]
    values, vectors = np.linalg.eigh(gram.matrix)
    if values[-1] <= 0:
        raise ValueError("the kernel is zero between all the landmarks, so it has no features")
    kept = np.flatnonzero(values > _LEAST_EIGENVALUE * values[-1])[::-1]
    axes = svd_flip(vectors[:, kept], None)[0]  # LAPACK's signs may differ between machines.
    coefficients: Floats = axes.T / np.sqrt(values[kept, None])
    return coefficients


def are_classes(y: Any) -> bool:
    """Text is classes, and so are a few whole numbers that repeat."""
    if y.ndim > 1 or y.dtype.kind not in "iuf":
        return bool(y.ndim == 1)
    return bool((y % 1 == 0).all() and len(np.unique(y)) <= min(_MOST_CLASSES, len(y) / 4))
