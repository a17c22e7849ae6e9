"""The score of a model's outputs on some rows."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from hybridsdk.arrays import Floats, Indices
from hybridsdk.estimators.tasks import Classification, Task, decision_values

Scorer = Callable[[Indices, Floats], float]


def make_scorer(task: Task, X: Floats, scoring: Any) -> Scorer:
    """Scores outputs on some rows, by `scoring` as scikit-learn understands it."""
    return task.score if scoring is None else functools.partial(_score, task, X, scoring)


def _score(task: Task, X: Floats, scoring: Any, rows: Indices, outputs: Floats) -> float:
    model: Any = Regressed(outputs[:, 0])
    if isinstance(task, Classification):
        model = Classified(decision_values(outputs, len(task.classes)), task.classes)
    weighted = isinstance(scoring, str) and np.ptp(task.weights) > 0
    weights = {"sample_weight": task.weights[rows]} if weighted else {}
    return float(get_scorer(scoring)(model, X[rows], task.y[rows], **weights))


class Classified(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Shows decision values that are already known to a scorer, which wants an estimator."""

    def __init__(self, values: Floats, classes: Any) -> None:
        self.values, self.classes, self.classes_ = values, classes, classes

    def decision_function(self, X: Any) -> Floats:
        return self.values

    def predict(self, X: Any) -> Any:
        values = self.values
        return self.classes[values.argmax(axis=1) if values.ndim > 1 else 1 * (values > 0)]

    def predict_proba(self, X: Any) -> NoReturn:
        raise ValueError("the score needs probabilities, and folds have decision values only")


class Regressed(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The same for predicted numbers."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    def predict(self, X: Any) -> Floats:
        return self.values
