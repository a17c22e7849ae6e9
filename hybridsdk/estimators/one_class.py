"""The outlier detector."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import OneClassSVM

from hybridsdk.arrays import Floats, Indices, positive_number
from hybridsdk.encoding.scaling import Scaling
from hybridsdk.encoding.trial import Trial
from hybridsdk.estimators.base import KernelEstimator, TrainingData
from hybridsdk.estimators.fitting import Outcome
from hybridsdk.estimators.methods import as_method
from hybridsdk.estimators.methods.anneal import Anneal
from hybridsdk.estimators.methods.base import Fit
from hybridsdk.estimators.methods.classical import Classical
from hybridsdk.estimators.training import Trainer, design, stand_in_gram
from hybridsdk.estimators.unlabelled import UnlabelledLearner, variances
from hybridsdk.jobs.classical import SvmDual
from hybridsdk.jobs.gram import DenseGram, Gram
from hybridsdk.jobs.one_class import OneClassDual
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler

_LEAST_MEAN = 0.1  # Without it, a few near pairs would give a kernel of zeros the most contrast.
_ALARM_COST = 0.2
_LEAST_OFFSET, _SHORTFALL_COST = 1.1, 0.5


class HybridOneClassSVM(OutlierMixin, KernelEstimator):  # type: ignore[misc]
    """An outlier detector, which learns where normal rows lie from those rows alone.

    On one kernel matrix it is scikit-learn's `OneClassSVM`. A tuned quantum kernel sees features
    that were clipped and perhaps reduced, so a row's score also falls with what those steps took
    from it. A far row therefore cannot wrap round the feature map's period and pass for normal.

    Parameters
    ----------
    kernel : str, kernel, feature map, QuantumCircuit or callable, default="auto"
        As in `HybridSVC`.
    method : {"anneal", "classical"} or Anneal, default="anneal"
        How the model is trained.
    nu : float, default=0.1
        About what share of the training rows are to count as outliers, above 0 and at most 1.
    tune : bool or Tuning, default=True
        Whether to scale the features and choose the kernel's bandwidth, for a tight boundary that
        flags few held-out rows. False takes both as given.
    cv, scheduler, random_state, landmarks
        As in `HybridSVC`.

    Attributes
    ----------
    offset_ : float
        A row is an outlier if its score is below this.
    dual_coef_ : ndarray of shape (1, support)
        Times a row's kernel with the support, these give its score.
    decay_ : float
        The score is multiplied by `exp(-decay_ * d**2)`, where `d` is the length of what the
        scaling took from the standardised row. It is 0 unless the kernel is quantum and tuned.
    converged_, duality_gap_, rounds_
        How training ended, as in `HybridSVC`.
    kernel_, scaling_, support_, support_vectors_, rank_, best_trial_, history_, usage_, designs_
        As in `HybridSVC`.

    Examples
    --------
    >>> from hybridsdk import HybridOneClassSVM, datasets
    >>> X, y = datasets.iris()
    >>> model = HybridOneClassSVM(random_state=0).fit(X[:50])
    >>> model.predict([[5.0, 3.4, 1.5, 0.2], [6.3, 3.3, 6.0, 2.5]]).tolist()
    [1, -1]
    """

    def __init__(
        self,
        kernel: Any = "auto",
        method: Any = "anneal",
        *,
        nu: float = 0.1,
        tune: Any = True,
        cv: Any = None,
        scheduler: Scheduler | None = None,
        random_state: Any = None,
        landmarks: int | str | None = "auto",
    ) -> None:
        self.kernel = kernel
        self.method = method
        self.nu = nu
        self.tune = tune
        self.cv = cv
        self.scheduler = scheduler
        self.random_state = random_state
        self.landmarks = landmarks

    def score_samples(self, X: ArrayLike) -> Floats:
        """Score how normal each row is.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            New rows, or their kernel with the training rows if the kernel is precomputed.

        Returns
        -------
        ndarray of shape (rows,)
            The scores. The lower one is, the more of an outlier its row is.
        """
        scores: Floats = self._from_kernel(X, lambda K: K @ self.dual_coef_[0])
        if self.decay_:
            scores *= np.exp(-self.decay_ * _lost(self.scaling_, self._rows(X)))
        return scores

    def decision_function(self, X: ArrayLike) -> Floats:
        """Find how far inside the boundary each row is.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            As for `score_samples`.

        Returns
        -------
        ndarray of shape (rows,)
            The scores less `offset_`, which are negative for outliers.
        """
        decisions: Floats = self.score_samples(X) - self.offset_
        return decisions

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Tell outliers from normal rows.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            As for `score_samples`.

        Returns
        -------
        ndarray of shape (rows,)
            -1 for an outlier, and 1 for a normal row.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _learner(
        self, data: TrainingData, kernel: Kernel, trainer: Scheduler, seed: int
    ) -> "OneClassLearner":
        if positive_number("nu", self.nu) > 1:
            raise ValueError(f"nu is a share of the rows, so at most 1, got {self.nu}")
        method = as_method(self.method)
        annealed = isinstance(method, Anneal) and method.formulation == "dual"
        if not (annealed or isinstance(method, Classical)):
            raise ValueError(
                f"a one-class SVM's method is 'anneal' or 'classical', got {self.method!r}"
            )
        return OneClassLearner(data.weights[data.kept], self.nu, Trainer(method, trainer, seed))

    def _adopt(self, outcome: Outcome, data: TrainingData) -> Floats:
        fit, gram, scaling = outcome.model, outcome.basis.gram, outcome.scaling
        self.converged_, self.duality_gap_, self.rounds_ = fit.converged, fit.gap, [fit.rounds]
        self.offset_, self.decay_ = -fit.bias, 0.0
        if isinstance(outcome.kernel, QuantumKernel) and scaling.mean is not None:
            X, weights = data.X[data.kept], data.weights[data.kept]
            self.decay_ = _decay(gram, scaling, X)
            if scaling.components is not None:  # The training rows have lost something too.
                scores = design(gram) @ fit.coefficients * np.exp(-self.decay_ * _lost(scaling, X))
                self.offset_ = float(
                    np.quantile(scores, self.nu, weights=weights, method="inverted_cdf")
                )
        coefficients: Floats = fit.coefficients[None]
        return coefficients

    def _keep(self, outcome: Outcome, data: TrainingData, coefficients: Floats) -> None:
        super()._keep(outcome, data, coefficients)
        # Far rows are what it is there to find. They need a warning only if they may score high.
        if self.decay_ or self.kernel_ is None or self.kernel_.is_stationary():
            self.ranges_ = None

    def _warn(self) -> None:
        super()._warn()
        if not self.converged_:
            warnings.warn(
                f"training stopped at a relative duality gap of {self.duality_gap_:.2g}; scale the "
                "features or allow more rounds",
                ConvergenceWarning,
                stacklevel=3,
            )


@dataclass(frozen=True, eq=False)
class OneClassLearner(UnlabelledLearner):
    """A one-class SVM on rows with these `weights`."""

    weights: Floats
    nu: float
    trainer: Trainer

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def scoring_name(self) -> str:
        return "the kernel's contrast less its false alarms"

    def merits(self, entries: Floats, gram: Gram, train: Indices) -> Floats:
        """Contrast favours a tight boundary, and one that is too tight shuts out new rows."""
        contrast: Floats = variances(entries) / (np.abs(entries).mean() + _LEAST_MEAN)
        if self.nu == 1:
            return contrast
        machine = OneClassSVM(kernel="precomputed", nu=self.nu)
        machine.fit(gram.subset(train).dense(), sample_weight=self.weights[train])
        merits: Floats = contrast - _ALARM_COST * (machine.decision_function(entries) < 0)
        # A lone training row scores up to 1 by its own coefficient, so under a lower offset it
        # would pass for normal. The offset is at most the sum of the coefficients.
        if machine.dual_coef_.sum() > 2 * _LEAST_OFFSET:
            merits -= _SHORTFALL_COST * max(_LEAST_OFFSET - machine.offset_[0], 0.0)
        return merits

    def for_tuning(self, rows: Indices, X: Floats, offline: bool) -> Self:
        return replace(self, weights=self.weights[rows])

    def train(self, gram: Gram, trial: Trial) -> Fit:
        """The fit in scikit-learn's units, whose bias is minus the offset."""
        problem, trainer = OneClassDual(gram, self.weights, self.nu), self.trainer
        fit = trainer.method.train([problem], trainer.scheduler, trainer.seed)[0]
        own = fit.coefficients[:-1] if isinstance(gram, DenseGram) else fit.coefficients
        return replace(fit, coefficients=problem.unit * own, bias=problem.unit * (fit.bias - 1))

    def plan_training(self, rank: int | None) -> Usage:
        rows = len(self.weights) + 1
        problem = SvmDual(stand_in_gram(rows, rank), np.append(np.ones(rows - 1), -1), 1.0)
        return self.trainer.method.plan([problem], self.trainer.scheduler)


def _standardised(scaling: Scaling, X: Floats) -> Floats:
    return Scaling(mean=scaling.mean, spread=scaling.spread)(X)


def _lost(scaling: Scaling, X: Floats) -> Floats:
    """The squared length of what clipping and reducing take from each standardised row."""
    kept = replace(scaling, components=None).project(X)
    if scaling.components is not None:
        kept = kept @ scaling.components @ np.linalg.pinv(scaling.components)
    lost = (_standardised(scaling, X) - kept).clip(-1e100, 1e100)
    squares: Floats = np.vecdot(lost, lost)
    return squares


def _decay(gram: Gram, scaling: Scaling, X: Floats) -> float:
    """The `gamma` of an RBF kernel on the standardised rows that falls about as `gram` does."""
    shares = np.full(len(X), 1 / len(X))
    mean = np.clip(shares @ gram.times(shares), 0.01, 0.99)
    variance = replace(scaling, components=None).project(X).var(axis=0).sum()
    return float(-np.log(mean) / (2 * max(variance, 1.0)))
