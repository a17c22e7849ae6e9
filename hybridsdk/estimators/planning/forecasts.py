"""Forecasts a design's score: exact values from the simulator, with the device's noise added."""

import functools
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from hybridsdk.algorithms.kernel.diagnosis import resolves
from hybridsdk.algorithms.kernel.forecast import Forecast
from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.basis import build_basis, choose_landmarks
from hybridsdk.encoding.learner import FoldScore
from hybridsdk.encoding.race import Entry, race, winner
from hybridsdk.encoding.scaling import Scaling
from hybridsdk.encoding.scoring import FoldScorer, spread_of
from hybridsdk.encoding.splits import Split
from hybridsdk.encoding.trial import Trial
from hybridsdk.estimators.planning.designs import FitDesign
from hybridsdk.jobs.gram import DenseGram, Gram
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.classical import PrecomputedKernel, RbfKernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.seeds import derive_seed

SEED = 0
"""Of every forecast. With the fit's own seed, a plan might price another design than it takes."""
# The noise is drawn anew until so many rows are scored. With fewer, luck passes too few shots.
_SCORED_ROWS, _MOST_DRAWS = 800, 8
_SCALES = None, 0.1, 0.2, 0.4
_NARROWNESSES = None, 0.125, 0.5, 2.0
_PENALTIES = 2
_KNEES = np.array([0.25, 2, 16])  # the shots at which a loss is halved, over the fewest


class Forecaster:
    """Scores the designs of one circuit, whose noise is `forecast`, on the `splits` of a sample.

    The `scorer` has that circuit's kernel alone. As in tuning, a projection or an angle is trained
    within each fold. Unlike there, exact values are kept, and serve for any shots and landmarks.
    """

    def __init__(
        self, scorer: FoldScorer, trials: list[Trial], forecast: Forecast, splits: list[Split]
    ) -> None:
        (kernel,) = scorer.encoder.kernels.values()
        assert isinstance(kernel, QuantumKernel)
        self._kernel, self._forecast = kernel.exact_on(scorer.scheduler.simulator), forecast
        self._scorer, self._encoder, self._learner = scorer, scorer.encoder, scorer.learner
        self._trials, self._splits = trials, splits
        self._reduced: dict[Hashable, Scaling] = {}
        self._exact: dict[Hashable, Floats] = {}

    def best_trial(self, design: FitDesign) -> Trial:
        """The winner of a short race, with its score."""
        settings = self._learner.settings()
        penalties = list(dict.fromkeys(one.C for one in settings))[:_PENALTIES]
        trials = [
            replace(trial, C=C, balance=settings[0].balance)
            for trial in _thinned(self._trials)
            for C in penalties
        ]
        scores = functools.partial(self._scores, design)
        entries = race(trials, self._splits, scores, drop=True)
        best = winner(entries).trial
        if self._encoder.targets is not None and self._scorer.angle_count(best):
            entries += race([replace(best, trains_angles=True)], self._splits, scores, drop=False)
        return winner(entries).scored()

    def scores(self, trial: Trial, ladder: Sequence[FitDesign]) -> Floats:
        """The trial's score in each design, from a smooth curve through every other one's."""
        rungs = np.unique([*range(0, len(ladder), 2), len(ladder) - 1])
        found = np.array([self._score(trial, ladder[rung]) for rung in rungs])
        return _smoothed(np.array([design.shots for design in ladder]), rungs, found)

    def resolves(self, trial: Trial, design: FitDesign) -> bool:
        """Whether the design's shots would tell the rows apart, as the diagnosis asks."""
        exact = self._exact_values(trial, self._splits[0][0])
        if design.estimator == "pauli":
            exact = self._kernel.between(exact)
        if design.estimator != "projected":
            exact = exact[np.triu_indices(len(exact), 1)]
        return resolves(self._forecast.at(design.shots), exact)

    def _score(self, trial: Trial, design: FitDesign) -> float:
        """The learner's score or, without labels, the correlation of the matrix with the exact."""
        if self._encoder.targets is not None:
            draws = math.ceil(_SCORED_ROWS / sum(len(test) for _, test in self._splits))
            (folds,) = self._scores(design, [trial], self._splits * min(draws, _MOST_DRAWS))
            return Entry(trial, folds).scored().score
        rows = self._splits[0][0]
        exact = self._exact_values(trial, rows)
        if design.estimator != "overlap":
            exact = self._comparer(trial, exact).between(exact)
        above = np.triu_indices(len(exact), 1)
        measured = self._gram(design, trial, rows, SEED).dense()
        return float(np.corrcoef(exact[above], measured[above])[0, 1])

    def _scores(
        self, design: FitDesign, trials: Sequence[Trial], splits: Sequence[Split]
    ) -> list[list[FoldScore]]:
        sharing = defaultdict(list)
        for place, trial in enumerate(trials):
            sharing[replace(trial, C=1.0)].append(place)
        scores: list[list[FoldScore]] = [[] for _ in trials]
        for number, split in enumerate(splits):
            # Each fold meets its own noise, and every trial the same, so luck does not choose.
            seed = derive_seed(SEED, number, int(split[1][0]))
            for shared, places in sharing.items():
                gram = self._gram(design, shared, split[0], seed)
                folds = self._learner.scores(gram, split, [trials[place] for place in places])
                for place, fold in zip(places, folds, strict=True):
                    merits = self._encoder.pooled(split[1], fold.merits)
                    scores[place].append(replace(fold, merits=merits))
        return scores

    def _gram(self, design: FitDesign, trial: Trial, rows: Indices, seed: int) -> Gram:
        """A matrix as it might be measured, with an encoding that saw the labels of `rows`."""
        exact, forecast = self._exact_values(trial, rows), self._forecast.at(design.shots)
        rng = np.random.default_rng(seed)
        if design.estimator == "overlap":
            measured = _Overlaps(forecast.measured_matrix(exact, rng, symmetric=True), forecast)
            landmarks = choose_landmarks(self._learner.strata, design.landmarks, seed)
            numbers = np.arange(len(exact), dtype=float)[:, None]
            return build_basis(measured, numbers, landmarks).gram
        return DenseGram(self._comparer(trial, exact).between(forecast.blurred(exact, rng)))

    def _comparer(self, trial: Trial, exact: Floats) -> Kernel:
        """What makes a matrix of the descriptions of rows, whose true values are `exact`."""
        if trial.narrowness is None:
            return self._kernel
        return RbfKernel(trial.narrowness / spread_of(exact))

    def _exact_values(self, trial: Trial, rows: Indices) -> Floats:
        """The rows' descriptions or, for overlap circuits, their matrix."""
        form = trial.scale is None, trial.evened, trial.reduction, trial.trained and rows.tobytes()
        if form not in self._reduced:
            self._reduced[form] = self._encoder.reduced(trial, rows)
        if (key := (form, trial.scale, trial.trains_angles)) not in self._exact:
            scaling, settled = self._scorer.settled(trial, self._reduced[form], rows)
            kernel, X = self._kernel, scaling(self._encoder.X)
            if settled.angles is not None:
                kernel = kernel.having(angles=np.array(settled.angles))
            self._exact[key] = kernel.describe(X) if kernel.by_rows else kernel.between(X)
        return self._exact[key]


class _Overlaps(PrecomputedKernel):
    """A matrix as overlap circuits might measure it."""

    def __init__(self, matrix: Floats, forecast: Forecast) -> None:
        super().__init__(matrix)
        self.forecast = forecast

    def noise(self, X: Floats, matrix: Floats) -> float:
        return self.forecast.typical_error(matrix)


def _smoothed(shots: Indices, rungs: Indices, scores: Floats) -> Floats:
    """A score for each of the shots, given those at some `rungs` among them.

    Noise takes a share of the score that falls as the shots rise, and in the end as their inverse.
    A curve of that form keeps a lucky draw from making a dear design look worth its price.
    """
    losses = 1 / (1 + shots[:, None] / (shots[0] * _KNEES))
    losses -= losses[rungs].mean(axis=0)
    weights = nnls(losses[rungs], scores.mean() - scores)[0]
    smooth: Floats = (scores.mean() - losses @ weights).clip(max=scores.max())
    return smooth


def _thinned(trials: list[Trial]) -> list[Trial]:
    """Enough of the default trials to rank designs. The chosen design is then tuned on them all."""
    coarse = [one for one in trials if one.scale in _SCALES and one.narrowness in _NARROWNESSES]
    return coarse or trials
