"""Held-out scores, and the classical baseline that they stand beside."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import is_classifier

from hybridsdk.cli.data import Prepared
from hybridsdk.comparison.baseline import BASELINE_ROWS, baseline_answers
from hybridsdk.encoding.scaling import standardising
from hybridsdk.encoding.splits import make_splits
from hybridsdk.errors import OutOfRangeWarning
from hybridsdk.estimators.validation import Classified, Regressed

_TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "r2": "R squared",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
}
_BASELINES = {"baseline_": "classical RBF", "projected_baseline_": "RBF, same features"}
"""What stands before the name of each baseline's scores, and its title."""


def held_out_scores(model: Any, rows: Prepared) -> dict[str, Any]:
    """The scores by name. The model is asked once, since each answer may be paid for."""
    answers: Any
    # The score takes in any wild rows, and the warning would number the columns after encoding.
    with warnings.catch_warnings(action="ignore", category=OutOfRangeWarning):
        if is_classifier(model):
            answers = Classified(model.decision_function(rows.X_test), model.classes_)
        else:
            answers = Regressed(model.predict(rows.X_test))
    return _scores(answers, rows.y_test, model.scoring)


def baseline_scores(model: Any, rows: Prepared, seed: int) -> tuple[dict[str, Any], list[str]]:
    """The classical RBF machine's scores, and notes on them.

    If the model reduced or reshaped the features before its kernel, a second machine gets the same
    features, so that what they gain is not credited to the circuit.
    """
    X, y, classifier = rows.X_train, rows.y_train, is_classifier(model)
    splits = make_splits(X, y, stratify=classifier, cv=rows.cv, groups=rows.groups_train, seed=seed)
    usual = "accuracy" if classifier else "neg_mean_squared_error"
    tuned_for = {"score": model.scoring} if model.scoring else {}
    if classifier:
        tuned_for |= dict.fromkeys(["balanced_accuracy", "recall"], "balanced_accuracy")
    scalings = {"baseline_": standardising(X)}
    if model.scaling_.components is not None or model.scaling_.knots is not None:
        scalings["projected_baseline_"] = model.scaling_

    scores: dict[str, Any] = {}
    for prefix, scaling in scalings.items():
        answers = baseline_answers(
            scaling.project(X),
            y,
            scaling.project(rows.X_test),
            rows.y_test,
            regression=not classifier,
            splits=splits,
            scorings=list(dict.fromkeys([usual, *tuned_for.values()])),
            seed=seed,
        )
        found = {name: _scores(one, rows.y_test, model.scoring) for name, one in answers.items()}
        scores |= {prefix + name: found[tuned_for.get(name, usual)][name] for name in found[usual]}
    sampled = f"Trained the baseline on a sample of {BASELINE_ROWS:,} rows"
    return scores, [sampled] if len(y) > BASELINE_ROWS else []


def score_table(summary: Mapping[str, Any], ours: str) -> tuple[list[str], list[list[str]]]:
    """The titles and the rows of the table of scores, from what `train --json` prints."""
    columns = {"": ours}
    for prefix, title in _BASELINES.items():
        if any(prefix + name in summary for name in _TITLES):
            columns[prefix] = title
    form = "{:.1%}" if "accuracy" in summary else "{:.4g}"
    rows = [
        [title, *(form.format(summary[prefix + name]) for prefix in columns)]
        for name, title in _TITLES.items()
        if name in summary
    ]
    if summary.get("metric") not in (None, *_TITLES) and "score" in summary:
        rows.append([summary["metric"], *(f"{summary[one + 'score']:.4g}" for one in columns)])
    for label in summary.get("recall", {}):
        recalls = (summary[prefix + "recall"][label] for prefix in columns)
        rows.append([f"recall of {label}", *map(form.format, recalls)])
    return ["Held out", *columns.values()], rows


def _scores(answers: Any, y: Any, metric: str | None) -> dict[str, Any]:
    scores: dict[str, Any]
    if is_classifier(answers):
        right = answers.predict(None) == y
        recall = {str(label): float(right[y == label].mean()) for label in np.unique(y)}
        balanced = float(np.mean(list(recall.values())))
        scores = {"accuracy": float(right.mean()), "balanced_accuracy": balanced, "recall": recall}
    else:
        scores = {
            "r2": metrics.r2_score(y, answers.values),
            "rmse": metrics.root_mean_squared_error(y, answers.values),
            "mae": metrics.mean_absolute_error(y, answers.values),
        }
    if metric is not None:
        scores["score"] = float(metrics.get_scorer(metric)(answers, None, y))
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
