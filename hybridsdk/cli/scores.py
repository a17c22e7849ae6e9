"""Held-out scores, and the classical baseline that they stand beside."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import is_classifier

from hybridsdk.cli.data import Prepared
from hybridsdk.comparison.baseline import BASELINE_ROWS, baseline_answers
from hybridsdk.encoding.scaling import Scaling, standardising
from hybridsdk.encoding.splits import make_splits
from hybridsdk.estimators.validation import Classified, Regressed

_TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "r2": "R squared",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "coverage": "within the 95% interval",
    "auc": "area under the ROC curve",
    "detected": "outliers found",
    "false_alarms": "normal rows flagged",
    "captured": "share of the kernel kept",
}
_NUMBERS = "r2", "rmse", "mae", "auc"  # The others are shares.
_BASELINES = {"baseline_": "classical RBF", "projected_baseline_": "RBF, same features"}
"""What stands before the name of each baseline's scores, and its title."""


def baseline_scores(
    rows: Prepared, classifier: bool, learned: Scaling, metric: str | None, seed: int
) -> tuple[dict[str, Any], list[str]]:
    """The classical RBF machine's scores, and notes on them.

    If the model reduced or reshaped the features before its kernel, a second machine gets the same
    features, so that what they gain is not credited to the circuit.
    """
    X, y = rows.X_train, rows.y_train
    splits = make_splits(X, y, stratify=classifier, cv=rows.cv, groups=rows.groups_train, seed=seed)
    usual = "accuracy" if classifier else "neg_mean_squared_error"
    tuned_for = {"score": metric} if metric else {}
    if classifier:
        tuned_for |= dict.fromkeys(["balanced_accuracy", "recall"], "balanced_accuracy")
    scalings = {"baseline_": standardising(X)}
    if learned.components is not None or learned.knots is not None:
        scalings["projected_baseline_"] = learned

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
        found = {name: scores_of(one, rows.y_test, metric) for name, one in answers.items()}
        scores |= {prefix + name: found[tuned_for.get(name, usual)][name] for name in found[usual]}
    return scores, sampling_notes(len(y))


def sampling_notes(rows: int) -> list[str]:
    """Notes on how many rows the baseline was trained on."""
    sampled = f"Trained the baseline on a sample of {BASELINE_ROWS:,} rows"
    return [sampled] if rows > BASELINE_ROWS else []


def score_table(summary: Mapping[str, Any], ours: str) -> tuple[list[str], list[list[str]]]:
    """The titles and the rows of the table of scores, from what `train --json` prints."""
    columns = {"": ours}
    for prefix, title in _BASELINES.items():
        if any(prefix + name in summary for name in _TITLES):
            columns[prefix] = title
    rows = [
        [title, *(_cell(name, summary.get(prefix + name)) for prefix in columns)]
        for name, title in _TITLES.items()
        if name in summary
    ]
    if summary.get("metric") not in (None, *_TITLES) and "score" in summary:
        rows.append([summary["metric"], *(in_figures(summary[one + "score"]) for one in columns)])
    for label in summary.get("recall", {}):
        recalls = (summary[prefix + "recall"][label] for prefix in columns)
        rows.append([f"recall of {label}", *(_cell("recall", one) for one in recalls)])
    return ["Held out", *columns.values()], rows


def _cell(name: str, value: float | None) -> str:
    if value is None:
        return ""
    return in_figures(value) if name in _NUMBERS else f"{value:.1%}"


def in_figures(value: float) -> str:
    """A number to four figures, or whole if it is in the thousands, as prices are."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def scores_of(answers: Any, y: Any, metric: str | None) -> dict[str, Any]:
    """The scores by name, of a `Classified` or a `Regressed`."""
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
