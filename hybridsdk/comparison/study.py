"""Scores every model on the same folds. The same object prices that work and runs it."""

import logging
import time
import warnings
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from hybridsdk.arrays import Floats, Indices, dense, real_array
from hybridsdk.comparison.baseline import class_scores_of
from hybridsdk.comparison.diagnostics import diagnose
from hybridsdk.comparison.intervals import BLOCKS, block_scores
from hybridsdk.comparison.models import GUESS, ModelSet, NamedModel
from hybridsdk.encoding.scaling import Scaling
from hybridsdk.encoding.splits import Forward, Split, make_splits
from hybridsdk.errors import OutOfRangeWarning
from hybridsdk.estimators.estimator import HybridSVM
from hybridsdk.estimators.tasks import Classification, Task, class_pairs
from hybridsdk.estimators.validation import make_scorer
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.journal.runs import Run
from hybridsdk.scheduler.cost import metering
from hybridsdk.seeds import derive_seed

logger = logging.getLogger("hybridsdk.progress")


@dataclass(frozen=True, eq=False)
class Fold:
    """A split, with its rows in numbers as learned from the training side alone."""

    train: Indices
    test: Indices
    X_train: Floats
    X_test: Floats

    @classmethod
    def of(cls, X: Any, y: NDArray[Any], split: Split, encoder: Any) -> "Fold":
        """The fold of a split, encoded by a fresh copy of `encoder` if there is one."""
        sides = [_safe_indexing(X, rows) for rows in split]
        if encoder is not None:
            encoder = clone(encoder).fit(sides[0], y[split[0]])
            sides = [encoder.transform(side) for side in sides]
        return cls(*split, *(real_array("X", dense(side), 2) for side in sides))

    def projected(self, scaling: Scaling) -> "Fold":
        """The same split, after the classical steps of a model's scaling."""
        return replace(
            self, X_train=scaling.project(self.X_train), X_test=scaling.project(self.X_test)
        )


@dataclass(frozen=True)
class FoldResult:
    """One model on one fold. It is made of plain data, so that a resumed study can remember it."""

    blocks: list[float]
    """The fold's score as `block_scores` gives it."""
    seconds: float
    stages: list[dict[str, Any]]
    began: float
    """The time of day, which tells a result that a resumed study remembered."""
    trials: int = 0
    features: str = "all"
    summary: dict[str, Any] | None = None
    scaling: dict[str, Any] | None = None
    """What the model did to the features, if that was more than to standardise them."""
    diagnostics: dict[str, Any] | None = None

    @property
    def usage(self) -> Usage:
        return Usage(tuple(Stage(**stage) for stage in self.stages))


@dataclass(frozen=True, eq=False)
class Study:
    """Models, the folds that they share, and how they are scored.

    Rows of one of `clusters` are one piece of evidence. With `times`, every split runs forwards.
    """

    models: ModelSet
    folds: list[Fold]
    task: Task
    clusters: Indices | None
    times: Indices | None
    scoring: Any
    seed: int
    _tuning_splits: dict[int, list[Split]] = field(default_factory=dict)

    def plan(self) -> Usage:
        """The most that all fits and predictions can use, without the offline baselines."""
        usage = Usage()
        for number, fold in enumerate(self.folds):
            for one in self.models.tested:
                if one.hybrid:
                    model = self._prepared(one.model, number)
                    usage += model.plan(fold.X_train, self.task.y[fold.train], predict=fold.X_test)
        return usage

    def run(self, run: Run) -> dict[str, list[FoldResult]]:
        """Each model's result on each fold."""
        run.reserve(self.plan)
        # A fold at a time, so that methods find their kernel's measurements still in the cache.
        folds = [self._run_fold(run, number) for number in range(len(self.folds))]
        results = {name: [own[name] for own in folds] for name in folds[0]}
        for suffix, one in self._reductions(results).items():
            for number, own in enumerate(folds):
                for name, result in self._run_reduced(run, number, own, one.name, suffix).items():
                    results.setdefault(name + suffix, []).append(result)
        return results

    def _run_fold(self, run: Run, number: int) -> dict[str, FoldResult]:
        fold = self.folds[number]
        own = {
            one.name: self._remembered(run, one.name, one.model, number, fold, tested=True)
            for one in self.models.tested
        }
        baselines = self.models.baselines(max(one.trials for one in own.values()))
        for name, model in {**baselines, GUESS: self.models.guess()}.items():
            own[name] = self._remembered(run, name, model, number, fold)
        return own

    def _reductions(self, results: dict[str, list[FoldResult]]) -> dict[str, NamedModel]:
        """A model for each different way of reducing the features, under its baselines' suffix."""
        distinct: list[NamedModel] = []
        seen: list[list[Any]] = [[None] * len(self.folds)]
        for one in self.models.tested:
            if (scalings := [result.scaling for result in results[one.name]]) not in seen:
                seen.append(scalings)
                distinct.append(one)
        if len(distinct) == 1:
            return {", reduced": distinct[0]}
        kernels = Counter(one.kernel_name for one in distinct)
        return {
            f", reduced as {one.kernel_name if kernels[one.kernel_name] == 1 else one.name}": one
            for one in distinct
        }

    def _run_reduced(
        self, run: Run, number: int, own: dict[str, FoldResult], tested: str, suffix: str
    ) -> dict[str, FoldResult]:
        """The baselines on the features that the kernel of `tested` was given in this fold."""
        scaling, features = own[tested].scaling, own[tested].features
        if scaling is None:
            return {
                name: replace(own[name], seconds=0, stages=[]) for name in self.models.baselines(1)
            }
        fold = self.folds[number].projected(Scaling.from_data(scaling))
        trials = max(own[one.name].trials for one in self.models.tested)
        return {
            name: replace(
                self._remembered(run, name + suffix, model, number, fold), features=features
            )
            for name, model in self.models.baselines(trials, fold.X_train.std(axis=0)).items()
        }

    def _remembered(
        self, run: Run, name: str, model: Any, number: int, fold: Fold, tested: bool = False
    ) -> FoldResult:
        place = f"{name}, fold {number + 1} of {len(self.folds)}"
        logger.info("Scoring %s", place)
        data = run.remember(place, lambda: asdict(self._evaluate(model, number, fold, tested)))
        return FoldResult(**data)

    def _prepared(self, model: Any, number: int) -> Any:
        """A fresh model with a seed. All of our own are tuned on the same splits of a fold."""
        model, seed = clone(model), derive_seed(self.seed, "models") % 2**32
        unset = [name for name, value in model.get_params().items() if value is None]
        model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
        if not isinstance(model, HybridSVM):
            return model
        if number not in self._tuning_splits:
            fold = self.folds[number]
            self._tuning_splits[number] = make_splits(
                fold.X_train,
                self.task.y[fold.train],
                stratify=isinstance(self.task, Classification),
                cv=None if self.times is None else Forward(times=self.times[fold.train]),
                groups=None if self.clusters is None else self.clusters[fold.train],
                seed=seed,
            )
        return model.set_params(cv=self._tuning_splits[number] or None)

    def _evaluate(self, model: Any, number: int, fold: Fold, tested: bool) -> FoldResult:
        began = time.time()
        with warnings.catch_warnings(action="ignore", category=OutOfRangeWarning):
            # A rare class is absent from some of the folds that tuning scores.
            warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
            model = self._prepared(model, number).fit(fold.X_train, self.task.y[fold.train])
            with metering() as meter:
                outputs = self._outputs(model, fold.X_test)
        ours = isinstance(model, HybridSVM)
        usage = (model.usage_ if ours else Usage()) + meter.usage.as_task("prediction")
        seconds, trials = time.time() - began, len(model.history_) if ours else 0
        stages = [asdict(stage) for stage in usage.stages]
        result = FoldResult(self._blocks(fold, outputs).tolist(), seconds, stages, began, trials)
        if not tested:
            return result
        features = _features(model.scaling_)
        # The rest of a scaling only suits the circuit, and would make equal reductions differ.
        reduction = replace(model.scaling_, factor=1.0, reach=None, centre=0.0, limits=None)
        figures = diagnose(model, fold.X_test, self.task.y[fold.test]) if number == 0 else None
        return replace(
            result,
            features=features,
            summary=asdict(model.summary()),
            scaling=None if features == "all" else reduction.to_data(),
            diagnostics=None if figures is None else asdict(figures),
        )

    def _blocks(self, fold: Fold, outputs: Floats) -> Floats:
        scorer = make_scorer(self.task, np.empty((len(self.task.y), 0)), self.scoring)
        clusters = fold.test if self.clusters is None else self.clusters[fold.test]
        if self.times is not None:  # Neighbours in time err alike, so they share a block.
            ranks = np.unique(self.times[fold.test], return_inverse=True)[1]
            clusters = ranks * BLOCKS // (ranks.max() + 1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class is absent.
            return block_scores(lambda kept: scorer(fold.test[kept], outputs[kept]), clusters)

    def _outputs(self, model: Any, X: Floats) -> Floats:
        """Any estimator's answers as a task reads them. It is asked once: they may be paid for."""
        if not isinstance(self.task, Classification):
            return np.reshape(model.predict(X), (-1, 1))
        scores = class_scores_of(model, X, self.task.classes)
        negative, positive = class_pairs(len(self.task.classes)).T
        outputs: Floats = scores[:, positive] - scores[:, negative]
        return outputs


def _features(scaling: Scaling) -> str:
    """What a model's kernel saw, in a few words."""
    if scaling.components is None:
        return "all" if scaling.knots is None else "all, evened"
    kinds = {"bandwidths": "trained bandwidths", "projection": "trained axes"}
    return f"{scaling.components.shape[1]} {kinds.get(str(scaling.reduction), 'components')}"
