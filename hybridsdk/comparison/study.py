"""Scores every contender on the same folds. The same object prices that work and runs it."""

import logging
import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from hybridsdk.arrays import Floats, Indices, real_array
from hybridsdk.comparison.contenders import Contender
from hybridsdk.comparison.intervals import block_scores
from hybridsdk.encoding.splits import Split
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
        return cls(*split, *(real_array("X", side, 2) for side in sides))


@dataclass(frozen=True)
class Attempt:
    """One contender on one fold."""

    blocks: list[float]
    trials: int
    seconds: float
    usage: Usage
    began: float
    """The time of day, which tells a result that a resumed study remembered."""


@dataclass(frozen=True, eq=False)
class Study:
    """Contenders, the folds that they share, and how they are scored."""

    contenders: list[Contender]
    folds: list[Fold]
    task: Task
    groups: Indices | None
    scoring: Any
    seed: int

    def plan(self) -> Usage:
        """The most that all fits and predictions can use, without the offline baselines."""
        usage = Usage()
        for contender, fold in self._pairs():
            if contender.hybrid:
                model, X, X_test = self._prepared(contender, fold)
                usage += model.plan(X, self.task.y[fold.train], **self._own(fold), predict=X_test)
        return usage

    def run(self, run: Run) -> dict[str, list[Attempt]]:
        run.reserve(self.plan)
        attempts: dict[str, list[Attempt]] = {one.name: [] for one in self.contenders}
        for contender, fold in self._pairs():
            done = attempts[contender.name]
            place = f"{contender.name}, fold {len(done) + 1} of {len(self.folds)}"
            logger.info("Scoring %s", place)
            data = run.remember(place, lambda: self._attempt(contender, fold))  # noqa: B023
            usage = Usage(tuple(Stage(**stage) for stage in data["usage"]["stages"]))
            done.append(Attempt(**{**data, "usage": usage}))
        return attempts

    def _pairs(self) -> Iterator[tuple[Contender, Fold]]:
        # A fold at a time, so that methods find their kernel's measurements still in the cache.
        return ((contender, fold) for fold in self.folds for contender in self.contenders)

    def _prepared(self, contender: Contender, fold: Fold) -> tuple[Any, Floats, Floats]:
        seed = derive_seed(self.seed, "models") % 2**32
        return contender.prepared(fold.X_train, fold.X_test, seed)

    def _own(self, fold: Fold) -> dict[str, Any]:
        return {} if self.groups is None else {"groups": self.groups[fold.train]}

    def _attempt(self, contender: Contender, fold: Fold) -> dict[str, Any]:
        began = time.time()
        model, X, X_test = self._prepared(contender, fold)
        ours = isinstance(model, HybridSVM)
        model.fit(X, self.task.y[fold.train], **(self._own(fold) if ours else {}))
        with metering() as meter:
            outputs = self._outputs(model, X_test)
        usage = (model.usage_ if ours else Usage()) + meter.usage.as_task("prediction")
        seconds, trials = time.time() - began, len(model.history_) if ours else 0

        scorer = make_scorer(self.task, np.empty((len(self.task.y), 0)), self.scoring)
        units = fold.test if self.groups is None else self.groups[fold.test]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class is missing
            blocks = block_scores(lambda kept: scorer(fold.test[kept], outputs[kept]), units)
        return asdict(Attempt(blocks.tolist(), trials, seconds, usage, began))

    def _outputs(self, model: Any, X: Floats) -> Floats:
        """Any estimator's answers as a task reads them. It is asked once: they may be paid for."""
        if not isinstance(self.task, Classification):
            return np.reshape(model.predict(X), (-1, 1))
        given = (getattr(model, "decision_function", None) or model.predict_proba)(X)
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
        scores = np.full((len(X), len(self.task.classes)), given.min() - 1.0)
        scores[:, np.searchsorted(self.task.classes, model.classes_)] = given
        negative, positive = np.array(class_pairs(len(self.task.classes))).T
        outputs: Floats = scores[:, positive] - scores[:, negative]
        return outputs
