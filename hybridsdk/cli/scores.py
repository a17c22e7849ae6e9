"""Held-out scores, and the classical baseline that they stand beside."""

import warnings
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from hybridsdk.arrays import Floats
from hybridsdk.cli.data import Prepared
from hybridsdk.encoding.basis import stratified_sample
from hybridsdk.encoding.splits import make_splits
from hybridsdk.estimators.tasks import Classification, Regression, Task
from hybridsdk.estimators.validation import Classified, Regressed

BASELINE_ROWS = 10_000
_TUNING_ROWS = 1000


def fit_baseline(data: Prepared, regression: bool, metric: str | None, seed: int) -> Any:
    """scikit-learn's RBF machine on standardised features, with C and gamma cross-validated."""
    X, y, weights = data.X_train, data.y_train, np.ones(len(data.y_train))
    task: Task
    if regression:
        task, machine = Regression((y - y.mean()) / (y.std() or 1), weights, 0.1, 1.0), SVR()
    else:
        classes, codes = np.unique(y, return_inverse=True)
        task = Classification(classes, codes, weights)
        machine = SVC(class_weight="balanced" if task.skewed else None)
    rows = stratified_sample(task.strata, _TUNING_ROWS, seed)
    groups = None if data.groups_train is None else data.groups_train[rows]
    machine.set_params(**_tuned(machine, X[rows], task.subset(rows), groups, metric, seed))
    model = make_pipeline(StandardScaler(), machine)
    if regression:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    rows = stratified_sample(task.strata, BASELINE_ROWS, seed)
    return model.fit(X[rows], y[rows])


def _tuned(
    machine: Any, X: Floats, task: Task, groups: Any, metric: str | None, seed: int
) -> dict[str, float]:
    folds = [
        (train, test)
        for train, test in make_splits(
            X, task.y, stratify=isinstance(task, Classification), groups=groups, seed=seed
        )
        if len(test) and len(np.unique(task.y[train])) > 1
    ]
    if not folds:
        return {}
    y, usual = task.y, "neg_mean_squared_error"  # which, unlike R squared, one row has
    if isinstance(task, Classification):
        usual = "balanced_accuracy" if task.skewed else "accuracy"
    grid = {"C": [1, 10, 100, 0.1], "gamma": np.array([1, 0.1, 10]) / X.shape[1]}
    search = GridSearchCV(machine, grid, scoring=metric or usual, cv=folds, refit=False)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a fold lacks a class
        best: dict[str, float] = search.fit(StandardScaler().fit_transform(X), y).best_params_
    return best


def held_out_scores(model: Any, X: Floats, y: Any, metric: str | None) -> dict[str, Any]:
    """The scores by name. The model is asked once, since each answer may be paid for."""
    scores: dict[str, Any]
    if is_classifier(model):
        answers = Classified(model.decision_function(X), model.classes_)
        right = answers.predict(X) == y
        recall = {str(label): float(right[y == label].mean()) for label in np.unique(y)}
        balanced = float(np.mean(list(recall.values())))
        scores = {"accuracy": float(right.mean()), "balanced_accuracy": balanced, "recall": recall}
    else:
        answers = Regressed(model.predict(X))
        scores = {
            "r2": metrics.r2_score(y, answers.values),
            "rmse": metrics.root_mean_squared_error(y, answers.values),
            "mae": metrics.mean_absolute_error(y, answers.values),
        }
    if metric is not None:
        scores["score"] = float(metrics.get_scorer(metric)(answers, X, y))
    return scores


def require_metric(metric: str, y: Any, regression: bool) -> None:
    """Refuse a metric that cannot score even the right answers to this target."""
    if metric not in metrics.get_scorer_names():
        examples = "r2 or neg_mean_absolute_error" if regression else "f1_macro or roc_auc"
        raise ValueError(f"unknown metric {metric!r}; give one of scikit-learn's, like {examples}")
    answers: Any = Regressed(y)
    if not regression:
        classes, codes = np.unique(y, return_inverse=True)
        right: Any = codes - 0.5 if len(classes) == 2 else np.eye(len(classes))[codes]
        answers = Classified(right, classes)
    try:
        metrics.get_scorer(metric)(answers, None, y)
    except (ValueError, AttributeError) as error:
        instead = "r2" if regression else "f1_macro or balanced_accuracy"
        raise ValueError(
            f"the metric {metric!r} does not suit this target ({error}); try {instead}"
        ) from None
