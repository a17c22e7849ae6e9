"""The Gaussian-process regressor."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import RegressorMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from hybridsdk.arrays import Floats, Indices, positive_number, real_array
from hybridsdk.encoding.candidates import SHALLOW_MAP
from hybridsdk.encoding.learner import FoldScore, Learner
from hybridsdk.encoding.repeats import row_clusters
from hybridsdk.encoding.splits import Split
from hybridsdk.encoding.trial import Trial
from hybridsdk.estimators.base import TrainingData
from hybridsdk.estimators.fitting import Fitting, Outcome
from hybridsdk.estimators.planning.designs import Planned
from hybridsdk.estimators.posterior import Posterior, held_out_design
from hybridsdk.estimators.unweighted import UnweightedEstimator
from hybridsdk.jobs.gram import DenseGram, Gram
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.classical import RbfKernel
from hybridsdk.kernels.projected import ProjectedKernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler

INTERVAL_95 = 1.96
"""How many standard deviations either side of the mean hold 95% of new observations."""

SAMPLED_KERNEL = ProjectedKernel(SHALLOW_MAP)
"""What "auto" is with shots, since a regression needs the detail that sampled overlaps lose."""

_USUAL = 0.95  # the share of training rows that the landmarks are taken to describe well enough
_NOISE_ROWS = 200


class HybridGPR(RegressorMixin, UnweightedEstimator):  # type: ignore[misc]
    """A Gaussian-process regressor, whose uncertainty includes the noise of shots.

    On one kernel matrix it is scikit-learn's `GaussianProcessRegressor` with `normalize_y=True`
    and the kernel `amplitude * k + WhiteKernel(noise)`.

    Parameters
    ----------
    kernel : str, kernel, feature map, QuantumCircuit or callable, default="auto"
        As in `HybridSVC`. With shots, `ProjectedKernel` keeps more accuracy than a fidelity kernel
        does, so "auto" takes it on a backend that samples, unless the planner chooses.
    amplitude : float, optional
        What the kernel is multiplied by, for targets scaled to a variance of 1. By default it
        maximises the marginal likelihood, with or without `tune`.
    noise : float, optional
        The variance of the noise in the scaled targets. Its default is found in the same way, and
        a tuned fit then counts copies of a row and its target once.
    tune : bool or Tuning, default=True
        Whether to choose the encoding and any trainable angles. They are trained on the marginal
        likelihood, and judged by the likelihood of each fold given the other rows. False takes
        the features and the kernel as given.
    cv, scheduler, random_state
        As in `HybridSVC`.
    landmarks : int, "auto" or None, default="auto"
        How many rows a low-rank fit compares all rows with. None uses the whole matrix. "auto"
        takes 1,000 past 2,000 rows, and a few dozen where each pair of rows is paid for.

    Attributes
    ----------
    amplitude_, noise_ : float
        The values in use, for scaled targets. `noise_` leaves out the noise of shots.
    shot_noise_ : float
        The variance that shots and the device add to a prediction, on the same scale. It is 0 for
        an exact kernel.
    log_marginal_likelihood_value_ : float
        That of the scaled training targets.
    target_mean_, target_scale_ : float
        The mean and the standard deviation of the training targets.
    dual_coef_ : ndarray of shape (1, support)
        A row's scaled prediction is these times its kernel values with the support.
    explained_, uncertain_ : ndarray of shape (rank, support)
        Matrices that give `std`. A row's variance falls by the squared norm of `explained_` times
        its kernel values and, in a low-rank fit, rises by that of `uncertain_` times them.
    unexplained_ : float
        In a low-rank fit, how much of a row's prior variance `noise_` already stands for.
    decay_ : float
        The `gamma` of an RBF kernel that falls about as a tuned quantum kernel does, or else 0. By
        it, the uncertainty of a row keeps growing beyond the point at which the row is clipped.
    diagonal_ : float or None
        With a precomputed kernel, the value on its diagonal if that is constant.
    kernel_, scaling_, support_, support_vectors_, rank_, best_trial_, history_, usage_, designs_
        As in `HybridSVC`.

    Examples
    --------
    >>> from hybridsdk import HybridGPR, datasets
    >>> X, _ = datasets.iris()
    >>> model = HybridGPR(random_state=0).fit(X[::2, :3], X[::2, 3])
    >>> mean, std = model.predict(X[1::2, :3], return_std=True)
    >>> bool((abs(mean - X[1::2, 3]) < 1.96 * std).mean() > 0.85)
    True
    """

    _most_dense_rows, _automatic_landmarks = 2000, 1000

    def __init__(
        self,
        kernel: Any = "auto",
        *,
        amplitude: float | None = None,
        noise: float | None = None,
        tune: Any = True,
        cv: Any = None,
        scheduler: Scheduler | None = None,
        random_state: Any = None,
        landmarks: int | str | None = "auto",
    ) -> None:
        self.kernel = kernel
        self.amplitude = amplitude
        self.noise = noise
        self.tune = tune
        self.cv = cv
        self.scheduler = scheduler
        self.random_state = random_state
        self.landmarks = landmarks

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        prior: ArrayLike | None = None,
    ) -> Floats | tuple[Floats, Floats]:
        """Predict the target of each row and, if asked, how far off that may be.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            New rows, or their kernel with the training rows if the kernel is precomputed.
        return_std : bool, default=False
            Whether to return the standard deviations too. They run no further circuit.
        return_cov : bool, default=False
            Whether to return the covariance instead. It costs no further QPU time, since the
            kernel among the new rows comes from the exact simulator.
        prior : array-like of shape (rows, rows) or (rows,), optional
            With a precomputed kernel, its matrix among the new rows. `return_std` needs only the
            diagonal, and not even that if it is constant.

        Returns
        -------
        mean : ndarray of shape (rows,)
            The predictions.
        std : ndarray of shape (rows,)
            The standard deviation of a new observation: from the model's own doubt, the noise in
            the targets and the noise of shots. 95% should lie within 1.96 of these of the mean.
        cov : ndarray of shape (rows, rows)
            The covariance of new observations, whose diagonal is the square of `std`.
        """
        if return_std and return_cov:
            raise ValueError("ask for return_std or return_cov, not both")
        if not (return_std or return_cov):
            return self._unscaled(self._from_kernel(X, lambda K: K @ self.dual_coef_[0]))
        prior = self._prior(X, prior, whole=return_cov)
        if return_cov:
            K = self._from_kernel(X, lambda K: K)
            return self._unscaled(K @ self.dual_coef_[0]), self._covariance(X, K, prior)
        mean, explained, uncertain = self._from_kernel(X, self._moments).T
        doubt = (prior - explained - self.unexplained_).clip(0) + uncertain
        doubt += 2 * (1 - np.exp(-np.square(self._overshoot(X)).sum(axis=1)))
        variance = self.amplitude_ * doubt + self.noise_ + self.shot_noise_
        return self._unscaled(mean), self.target_scale_ * np.sqrt(variance)

    def _unscaled(self, mean: Floats) -> Floats:
        return self.target_mean_ + self.target_scale_ * mean

    def _moments(self, K: Floats) -> Floats:
        parts = K @ self.explained_.T, K @ self.uncertain_.T
        return np.column_stack([K @ self.dual_coef_[0], *(np.vecdot(one, one) for one in parts)])

    def _covariance(self, X: ArrayLike, K: Floats, prior: Floats) -> Floats:
        explained, uncertain = K @ self.explained_.T, K @ self.uncertain_.T
        left = prior - explained @ explained.T
        variances = (left.diagonal() - self.unexplained_).clip(0)
        # With noisy values, the support can seem to explain more than there is.
        values, vectors = np.linalg.eigh(left)
        root = normalize(vectors * np.sqrt(values.clip(0))) * np.sqrt(variances)[:, None]
        overshoot = self._overshoot(X)
        near = np.exp(-np.square(overshoot).sum(axis=1))
        drift = 1 - np.add.outer(near, near) + RbfKernel(1.0).between(overshoot)
        covariance: Floats = self.amplitude_ * (root @ root.T + uncertain @ uncertain.T + drift)
        covariance.flat[:: len(K) + 1] += self.noise_ + self.shot_noise_
        return self.target_scale_**2 * covariance

    def _overshoot(self, X: ArrayLike) -> Floats:
        """How far each row lies beyond where it is clipped, in units of the kernel's width.

        A quantum kernel never sees that stretch, over which the target drifts as under an RBF.
        """
        rows, unclipped = self._rows(X), replace(self.scaling_, bounds=None)
        if not self.decay_:
            return np.zeros((len(rows), 1))
        beyond = (unclipped.project(rows) - self.scaling_.project(rows)).clip(-1e100, 1e100)
        overshoot: Floats = np.sqrt(self.decay_) * beyond
        return overshoot

    def _prior(self, X: ArrayLike, given: ArrayLike | None, whole: bool) -> Floats:
        """The kernel among the rows: its `whole` matrix, or else its diagonal."""
        check_is_fitted(self)
        rows, kernel = self._rows(X), self.kernel_
        if given is not None:
            given = real_array("prior", given, 2 if whole else np.ndim(given))
            if given.shape not in ((len(rows),), (len(rows), len(rows))):
                raise ValueError(f"prior has shape {given.shape} for {len(rows)} rows")
            return given if whole or given.ndim == 1 else given.diagonal()
        if kernel is None:
            if whole or self.diagonal_ is None:
                raise ValueError(
                    "the kernel is precomputed, so this needs prior=, its matrix among the new rows"
                )
            return np.full(len(rows), self.diagonal_)
        if not whole:
            return kernel.diag(self.scaling_(rows))
        if isinstance(kernel, QuantumKernel):
            kernel = kernel.exact_on(Scheduler.offline())
        return kernel(self.scaling_(rows))

    def _training_data(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingData:
        data = super()._training_data(X, y, sample_weight, groups)
        data = replace(data, y=real_array("y", np.asarray(data.y), 1))
        if self._precomputed or not self.tune or self.noise is not None:
            return data
        # The likelihood would take copies that agree exactly as proof that there is no noise.
        copies = row_clusters(np.column_stack([data.X, np.asarray(data.y)]))
        if copies is None:
            return data
        return replace(data, kept=np.sort(np.unique(copies, return_index=True)[1]))

    def _fitting(
        self, data: TrainingData, scheduler: Scheduler, seed: int, planned: Planned | None = None
    ) -> Fitting:
        open_choice = planned is None and self.tune and self._kernel_is("auto")
        if open_choice and QuantumKernel(scheduler=scheduler).forecast(np.zeros((1, 2))):
            projected = copy.copy(self).set_params(kernel=SAMPLED_KERNEL)
            return projected._fitting(data, scheduler, seed)  # type: ignore[no-any-return]
        return super()._fitting(data, scheduler, seed, planned)

    def _learner(
        self, data: TrainingData, kernel: Kernel, trainer: Scheduler, seed: int
    ) -> "ProcessLearner":
        y = np.asarray(data.y)[data.kept]
        self.target_mean_, self.target_scale_ = float(y.mean()), float(y.std()) or 1.0
        amplitude, noise = (
            None if value is None else positive_number(name, value)
            for name, value in (("amplitude", self.amplitude), ("noise", self.noise))
        )
        return ProcessLearner((y - self.target_mean_) / self.target_scale_, amplitude, noise)

    def _adopt(self, outcome: Outcome, data: TrainingData) -> Floats:
        posterior, gram = outcome.model, outcome.basis.gram
        X = data.X[data.kept]
        self.amplitude_, self.noise_ = posterior.amplitude, posterior.amplitude * posterior.ratio
        self.log_marginal_likelihood_value_ = posterior.log_likelihood
        self.shot_noise_, fitted_share = _shot_noise(outcome, X)
        if self.noise is None:
            self.noise_ = max(self.noise_ - fitted_share * self.shot_noise_, 0.0)

        self.diagonal_, self.unexplained_, self.decay_ = None, 0.0, 0.0
        if isinstance(outcome.kernel, QuantumKernel) and outcome.scaling.bounds is not None:
            self.decay_ = _decay(gram, outcome.scaling.project(X))
        prior = X.diagonal()
        if self._precomputed and np.allclose(prior, prior[0], rtol=1e-6, atol=0):
            self.diagonal_ = float(prior.mean())
        if isinstance(gram, DenseGram):
            return np.vstack([posterior.weights, posterior.whitening()])
        if not self._precomputed:
            prior = outcome.kernel.diag(outcome.scaling(X))
        missed = prior - np.vecdot(gram.factor, gram.factor)
        self.unexplained_ = max(float(np.quantile(missed, _USUAL)), 0.0)
        uncertain = np.sqrt(posterior.ratio) * posterior.whitening()
        return np.vstack([posterior.weights, np.eye(len(uncertain)), uncertain])

    def _keep(self, outcome: Outcome, data: TrainingData, coefficients: Floats) -> None:
        super()._keep(outcome, data, coefficients)
        ends = [1, 1 + len(outcome.model.weights)]
        self.dual_coef_, self.explained_, self.uncertain_ = np.split(self.dual_coef_, ends)


@dataclass(frozen=True, eq=False)
class ProcessLearner(Learner):
    """A Gaussian process on scaled targets `y`. What is None is fitted to each matrix."""

    y: Floats
    amplitude: float | None
    noise: float | None

    @property
    def strata(self) -> Indices:
        return np.zeros(len(self.y), dtype=np.intp)

    @property
    def scoring_name(self) -> str:
        return "the log likelihood of a held-out row"

    def point(self, best: float) -> float:
        """The loss of likelihood that goes with a loss of 0.01 in R²."""
        error = np.exp(-2 * best) / (2 * np.pi * np.e)  # the mean squared error at that likelihood
        return float(np.log1p(0.01 / error) / 2)

    def targets(self) -> Floats:
        return self.y[:, None]

    def settings(self) -> list[Trial]:
        return [Trial()]

    def for_tuning(self, rows: Indices, X: Floats, offline: bool) -> Self:
        return replace(self, y=self.y[rows])

    def scores(self, gram: Gram, split: Split, trials: Sequence[Trial]) -> list[FoldScore]:
        train, test = split
        posterior = Posterior.of(gram.subset(train), self.y[train], self.amplitude, self.noise)
        across = held_out_design(gram, split)
        white = linalg.solve_triangular(posterior.lower, across.T, lower=True, check_finite=False)
        squares = np.vecdot(white.T, white.T)
        if isinstance(gram, DenseGram):
            doubt = (gram.matrix.diagonal()[test] - squares).clip(0)
        else:
            doubt = posterior.ratio * squares
        variance = posterior.amplitude * (doubt + posterior.ratio)
        errors = self.y[test] - across @ posterior.weights
        merits = -(errors**2 / variance + np.log(2 * np.pi * variance)) / 2
        return [FoldScore(float(merits.mean()), merits, trial.C) for trial in trials]

    def train(self, gram: Gram, trial: Trial) -> Posterior:
        return Posterior.of(gram, self.y, self.amplitude, self.noise)


def _decay(gram: Gram, features: Floats) -> float:
    """The `gamma` of an RBF kernel on the features that falls about as `gram` does."""
    shares = np.full(len(features), 1 / len(features))
    mean = np.clip(shares @ gram.times(shares), 0.01, 1.0)
    return float(-np.log(mean) / (2 * features.var(axis=0).sum() or 1.0))


def _shot_noise(outcome: Outcome, X: Floats) -> tuple[float, float]:
    """The variance of a prediction from measuring its row, and the share that a fit absorbs.

    Training rows that were measured as a new row is pass that noise off as noise in their targets.
    """
    kernel, basis = outcome.kernel, outcome.basis
    if not isinstance(kernel, QuantumKernel):
        return 0.0, 0.0
    some = slice(None, None, -(-len(basis.rows) // _NOISE_ROWS))
    rows = outcome.scaling(X[basis.rows[some]])
    if (forecast := kernel.forecast(rows)) is None:
        return 0.0, 0.0
    weights = outcome.model.weights if basis.lift is None else basis.lift @ outcome.model.weights
    if not kernel.by_rows:  # Each entry has an error of its own.
        error = kernel.noise(rows, basis.gram.subset(basis.rows[some]).dense().clip(0, 1))
        return float(error**2 * weights @ weights), 1 - len(basis.rows) / len(X)
    rng = np.random.default_rng(kernel.seed)
    first, second = (
        kernel.between(forecast.blurred(basis.anchors[some], rng), basis.anchors) @ weights
        for _ in range(2)
    )
    return float(np.mean((first - second) ** 2) / 2), 1.0
