"""Scores every model on the same folds. The same object prices that work and runs it."""

import logging
import time
import warnings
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
from hybridsdk.comparison.models import GUESS, Lineup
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
        sides = [_safe_indexing(X, rows) for rows in split]
        if encoder is not None:
            encoder = clone(encoder).fit(sides[0], y[split[0]])
            sides = [encoder.transform(side) for side in sides]
        return cls(*split, *(real_array("X", dense(side), 2) for side in sides))

    def projected(self, scaling: Scaling) -> "Fold":
        return replace(
            self, X_train=scaling.project(self.X_train), X_test=scaling.project(self.X_test)
        )


@dataclass(frozen=True)
class Attempt:
    """One model on one fold. It is made of plain data, so that a resumed study can remember it."""

    blocks: list[float]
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

    lineup: Lineup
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
            for one in self.lineup.tested:
                if one.hybrid:
                    model = self._prepared(one.model, number)
                    usage += model.plan(fold.X_train, self.task.y[fold.train], predict=fold.X_test)
        return usage

    def run(self, run: Run) -> dict[str, list[Attempt]]:
        """Each model's attempt at each fold."""
        run.reserve(self.plan)
        # A fold at a time, so that methods find their kernel's measurements still in the cache.
        folds = [self._run_fold(run, number) for number in range(len(self.folds))]
        attempts = {name: [own[name] for own, _ in folds] for name in folds[0][0]}
        kernels = dict.fromkeys(kernel for _, reduced in folds for kernel in reduced)
        for kernel in kernels:
            suffix = ", reduced" if len(kernels) == 1 else f", reduced as {kernel}"
            for name in self.lineup.baselines(1):
                # In a fold where the kernel took the features as they were, so did the baseline.
                attempts[name + suffix] = [
                    reduced[kernel][name] if kernel in reduced else replace(own[name], seconds=0)
                    for own, reduced in folds
                ]
        return attempts

    def _run_fold(
        self, run: Run, number: int
    ) -> tuple[dict[str, Attempt], dict[str, dict[str, Attempt]]]:
        """The attempts by model, and those of the baselines on each kernel's reduced features."""
        fold = self.folds[number]

        def attempt(name: str, model: Any, rows: Fold, tested: bool = False) -> Attempt:
            place = f"{name}, fold {number + 1} of {len(self.folds)}"
            logger.info("Scoring %s", place)
            return Attempt(
                **run.remember(place, lambda: asdict(self._attempt(model, number, rows, tested)))
            )

        own = {one.name: attempt(one.name, one.model, fold, True) for one in self.lineup.tested}
        trials = max(one.trials for one in own.values())
        for name, model in {**self.lineup.baselines(trials), GUESS: self.lineup.guess()}.items():
            own[name] = attempt(name, model, fold)
        reduced: dict[str, dict[str, Attempt]] = {}
        for one in self.lineup.tested:
            first = own[one.name]
            if first.scaling is not None and one.kernel_name not in reduced:
                rows = fold.projected(Scaling.from_data(first.scaling))
                baselines = self.lineup.baselines(trials, rows.X_train.std(axis=0))
                reduced[one.kernel_name] = {
                    name: replace(
                        attempt(f"{name}, reduced as {one.kernel_name}", model, rows),
                        features=first.features,
                    )
                    for name, model in baselines.items()
                }
        return own, reduced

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

    def _attempt(self, model: Any, number: int, fold: Fold, tested: bool) -> Attempt:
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
        attempt = Attempt(self._blocks(fold, outputs).tolist(), seconds, stages, began, trials)
        if not tested:
            return attempt
        features = _features(model.scaling_)
        figures = diagnose(model, fold.X_test, self.task.y[fold.test]) if number == 0 else None
        return replace(
            attempt,
            features=features,
            summary=asdict(model.summary()),
            scaling=None if features == "all" else model.scaling_.to_data(),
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
