"""Folds of the training rows, and the score of outputs on them."""

import functools
import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
from sklearn import model_selection
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from hybridsdk.arrays import Floats, Indices, whole_number
from hybridsdk.estimators.tasks import Classification, Task, decision_values
from hybridsdk.estimators.training import Split

Scorer = Callable[[Indices, Floats], float]


def make_splits(task: Task, cv: Any, groups: Any, seed: int) -> list[Split]:
    """Shuffled folds, stratified and with groups kept whole; none if the rows are too few."""
    rows, classifying = np.arange(len(task.y)), isinstance(task, Classification)
    if cv is not None and not isinstance(cv, Integral):
        splitter = model_selection.check_cv(cv, task.y, classifier=classifying)
        if not (given := list(splitter.split(rows, task.y, groups))):
            raise ValueError("cv gave no folds; a generator of them serves one fit only")
        return [(rows[train], rows[test]) for train, test in given]

    most = np.bincount(task.strata).max() if groups is None else len(np.unique(groups))
    count = min(5 if cv is None else whole_number("cv", cv, 2), int(most))
    if count < 2:
        return []
    name = "Stratified" * classifying + "Group" * (groups is not None) + "KFold"
    splitter = getattr(model_selection, name)(count, shuffle=True, random_state=seed % 2**32)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list(splitter.split(rows, task.y, groups))


def restrict(splits: list[Split], rows: Indices) -> list[Split]:
    """The splits among the sorted `rows` alone, numbered by position in them."""
    kept = [[np.flatnonzero(np.isin(rows, side)) for side in split] for split in splits]
    return [(train, test) for train, test in kept if len(train) and len(test)]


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
