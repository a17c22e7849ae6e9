"""Forecasts and prices the designs of one fit, offline."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hybridsdk.algorithms.kernel.forecast import Forecast
from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.basis import plan_basis, plan_tiles, stratified_sample
from hybridsdk.encoding.encoder import Encoder
from hybridsdk.encoding.learner import Learner
from hybridsdk.encoding.scoring import FoldScorer
from hybridsdk.encoding.splits import Split, restrict
from hybridsdk.errors import HybridError
from hybridsdk.estimators.planning import frontier
from hybridsdk.estimators.planning.designs import DesignSpace, FitDesign
from hybridsdk.estimators.planning.forecasts import SEED, Forecaster
from hybridsdk.estimators.planning.frontier import Row
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Kernel
from hybridsdk.progress import as_one_stage, report
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.threads import serial_blas

_MOST_ROWS = 400  # that a forecast is made on
_MOST_SPARE_SHOTS = 4  # times those of a design that does as well


@dataclass(frozen=True, eq=False)
class Planner:
    """The designs of a `space`, for a `learner` on the `splits` of the rows of `X`.

    `landmark_count` is the estimator's own rule, which holds where landmarks are not a design's.
    """

    space: DesignSpace
    X: Floats
    learner: Learner
    splits: Callable[[], list[Split]]
    landmark_count: Callable[[Kernel, Floats, Indices], int | None]
    scheduler: Scheduler

    @property
    def usual_prediction(self) -> int:
        """The rows that a fit expects to predict, since it is not told."""
        # A transformer's fit leaves the training rows to be measured afterwards.
        return math.ceil(len(self.X) / 2) + (len(self.X) if self.learner.landmarks_suffice else 0)

    @property
    def pays_for_shots(self) -> bool:
        """Whether the kernel would be sampled on a metered backend, or on a rehearsal of one."""
        listed = (self.space.given.scheduler or self.scheduler).backends("gate")
        if not any(backend.billing.priced for backend in listed):
            return False
        forecast = self.space.given.forecast(self._rows(self.space.circuits()[0], 1))
        return forecast is not None and forecast.design.capabilities.billing.priced

    def survey(self) -> list[Row]:
        """The worthwhile designs, priced with the usual prediction, and the choice among them."""
        with as_one_stage("Forecasting the designs"), serial_blas:
            scores = self._scores()
        report("Pricing the designs")
        rows = []
        for design, score in scores.items():
            if _is_outdone(design, scores):
                continue
            try:
                rows.append(frontier.row_of(design, self._price(design), score))
            except HybridError:  # The device refuses it, as it does a circuit that is too deep.
                continue
        # What the device refuses may also pass to a later backend, for which it is not forecast.
        rows = frontier.worthwhile([row for row in rows if row["backend"] == rows[0]["backend"]])
        return frontier.with_choice(rows, self.learner.point) if rows else []

    def repriced(self, rows: list[Row], predicted: int) -> list[Row]:
        """The same designs, when so many rows are predicted."""
        if predicted == self.usual_prediction:
            return rows
        prices = (self._price(frontier.design_of(row), predicted) for row in rows)
        rows = [row | frontier.figures_of(one) for row, one in zip(rows, prices, strict=True)]
        return sorted(rows, key=frontier.price_of)

    def _scores(self) -> dict[FitDesign, float]:
        """Each circuit is raced once. Only if no smaller one did as well are its shots varied."""
        scores: dict[FitDesign, float] = {}
        merits: dict[FitDesign, float] = {}
        for circuit in self.space.circuits():
            if (forecaster := self._forecaster(circuit)) is None:
                continue
            trial = forecaster.best_trial(circuit)
            beaten = any(merits[one] >= trial.merit and one.is_within(circuit) for one in merits)
            if beaten or np.isnan(trial.score):
                continue
            merits[circuit] = trial.merit
            for ladder in self.space.ladders(circuit):
                if designs := [one for one in ladder if forecaster.resolves(trial, one)]:
                    scores |= zip(designs, forecaster.scores(trial, designs), strict=True)
        return scores

    def _forecaster(self, circuit: FitDesign) -> Forecaster | None:
        """None if the circuit cannot be run, simulated or scored."""
        splits, device = self._splits, self._narrowest.design.capabilities
        if not splits or circuit.qubits > device.max_qubits:
            return None
        candidates = self.space.candidates(circuit)
        if not (candidates.trials and candidates.offline):
            return None
        forecast, X = self._forecast(circuit), self.X[self._sample]
        # With no line of working qubits so long, nothing is known of the noise.
        if forecast.design.chip is None and self._narrowest.design.chip is not None:
            return None
        learner = self.learner.for_tuning(self._sample, X, offline=True)
        encoder = Encoder(candidates.kernels, X, np.arange(len(X)), learner.targets(), SEED)
        scorer = FoldScorer(encoder, learner, self.space.tuning, self.scheduler, True, None, SEED)
        return Forecaster(scorer, candidates.trials, forecast, splits)

    def _forecast(self, design: FitDesign) -> Forecast:
        forecast = self.space.kernel(design).forecast(self._rows(design, 1))
        assert forecast is not None  # since a design has shots
        return forecast

    def _price(self, design: FitDesign, predicted: int | None = None) -> Usage:
        """The most that the kernel can use in the fit, and in predicting so many rows."""
        # With no seed, no row can have been measured before.
        count, kernel = len(self.X), self.space.kernel(design).having(seed=None)
        predicted = self.usual_prediction if predicted is None else predicted
        X, new = np.split(self._rows(design, count + predicted), [count])
        if design.estimator == "overlap":
            anchors = X[: design.landmarks]
        else:
            anchors = X[: self.landmark_count(kernel, X, self.learner.strata)]
        if self.learner.landmarks_suffice:
            X = anchors
        landmarks = np.arange(len(anchors)) if len(anchors) < len(X) else None
        return plan_basis(kernel, X, landmarks) + plan_tiles(kernel, new, anchors)

    def _rows(self, design: FitDesign, count: int) -> Floats:
        """So many distinct rows, of the width and within the domain of the design's map."""
        feature_map, width = self.space.kernel(design).resolved_map(), self.space.width(design)
        least, most = feature_map.bounds(width)
        reach = np.minimum(1, (most - least) / 2)
        centre = np.clip(feature_map.centre, least + reach, most - reach)
        rows: Floats = centre + reach * np.random.default_rng(SEED).uniform(-1, 1, (count, width))
        return rows

    @functools.cached_property
    def _narrowest(self) -> Forecast:
        return self._forecast(self.space.circuits()[0])

    @functools.cached_property
    def _splits(self) -> list[Split]:
        return restrict(self.splits(), self._sample)

    @functools.cached_property
    def _sample(self) -> Indices:
        count = min(self.space.tuning.max_rows, _MOST_ROWS)
        return stratified_sample(self.learner.strata, count, SEED)


def _is_outdone(design: FitDesign, scores: dict[FitDesign, float]) -> bool:
    """Whether a smaller design does better, or as well on far fewer shots."""
    own = scores[design]
    return any(
        score > own or (score == own and _MOST_SPARE_SHOTS * other.shots < design.shots)
        for other, score in scores.items()
        if other.is_within(design)
    )
