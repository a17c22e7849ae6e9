"""The classical model that a single held-out score is printed beside."""

import itertools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances, get_scorer
from sklearn.svm import SVC, SVR

from hybridsdk.arrays import Floats, Indices
from hybridsdk.comparison.intervals import block_scores
from hybridsdk.encoding.basis import stratified_sample
from hybridsdk.encoding.splits import Split, restrict
from hybridsdk.estimators.learner import shares_restored
from hybridsdk.estimators.smo import DualPath
from hybridsdk.estimators.tasks import (
    Classification,
    Regression,
    Task,
    class_pairs,
    decision_values,
)
from hybridsdk.estimators.validation import Classified, Regressed
from hybridsdk.threads import serial_blas, spans, thread_map

BASELINE_ROWS = 10_000
_TUNING_ROWS = 1000
_TILE_ROWS = 128
_STANDARD_ERRORS = 1.5  # Tuning leaves the defaults only for a gain of this many.
# scikit-learn's own defaults come first.
_CS = 1.0, 10.0, 100.0, 0.1
_GAMMAS = 1.0, 0.25, 4.0, 0.0625  # They are divided by the total variance of the features.


@dataclass(frozen=True)
class _Setting:
    gamma: float
    C: float
    balanced: bool


_DEFAULTS = _Setting(_GAMMAS[0], _CS[0], balanced=False)


def baseline_answers(
    X: Floats,
    y: Any,
    X_test: Floats,
    y_test: Any,
    *,
    regression: bool,
    splits: list[Split],
    scorings: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    """What scikit-learn's RBF machine answers for `X_test`, once tuned for each of `scorings`.

    One setting for all scores would be weak on some: balancing skewed classes costs accuracy, and
    leaving them costs recall. Where scikit-learn's defaults score better on `y_test`, their answers
    are given instead, so any doubt favours the baseline. Scale the features first.
    """
    task, origin, unit = _task(y, regression)
    variance = float(X.var(axis=0).sum()) or 1.0
    X, X_test = X / np.sqrt(variance), X_test / np.sqrt(variance)
    rows = stratified_sample(task.strata, _TUNING_ROWS, seed)
    chosen = _tuned(X[rows], _sampled(task, rows), restrict(splits, rows), scorings)

    rows = stratified_sample(task.strata, BASELINE_ROWS, seed)
    task = _sampled(task, rows)

    settings = list(dict.fromkeys([_DEFAULTS, *chosen.values()]))
    machines = thread_map(lambda setting: _fitted(setting, X[rows], task), settings)
    found: dict[_Setting, Any] = {}
    for setting, machine in zip(settings, machines, strict=True):
        values = decision_function(machine, X_test)
        if regression:
            found[setting] = Regressed(origin + unit * values)
        else:
            found[setting] = Classified(values, machine.classes_)

    def better(scoring: str) -> Any:
        both = found[chosen[scoring]], found[_DEFAULTS]
        return max(both, key=lambda one: get_scorer(scoring)(one, None, y_test))

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class may be absent.
        return {scoring: better(scoring) for scoring in scorings}


def decision_function(machine: Any, X: Floats) -> Floats:
    """An RBF `SVC`'s decision values or an `SVR`'s predictions, several times as fast as libsvm."""
    vectors, coefficients = machine.support_vectors_, machine.dual_coef_
    if not len(vectors):  # A regression's targets can all lie within its tolerance.
        return np.full(len(X), machine.intercept_[0])
    # The product of (x, |x|², 1) and one of these is -gamma |x - v|².
    squares = np.square(vectors).sum(axis=1)
    right = machine.gamma * np.vstack([2 * vectors.T, -np.ones(len(vectors)), -squares])

    def of_tile(tile: slice) -> Any:
        rows = X[tile]
        kernel = np.column_stack([rows, np.square(rows).sum(axis=1), np.ones(len(rows))]) @ right
        np.exp(kernel, out=kernel)
        if len(coefficients) == 1:
            return kernel @ coefficients[0] + machine.intercept_
        # Each class's vectors have a row of coefficients for each other class. A pair's output is
        # positive for its first class in libsvm, and for its second here.
        bounds = itertools.pairwise([0, *machine.n_support_.cumsum()])
        sums = np.array([coefficients[:, a:b] @ kernel[:, a:b].T for a, b in bounds])
        first, second = class_pairs(len(sums)).T
        outputs = (sums[first, second - 1] + sums[second, first]).T + machine.intercept_
        return decision_values(-outputs, len(sums))

    with serial_blas:
        return np.concatenate(thread_map(of_tile, spans(len(X), _TILE_ROWS)))


def _task(y: Any, regression: bool) -> tuple[Task, float, float]:
    """The task, and the origin and unit of its standardised targets."""
    if not regression:
        return Classification(*np.unique(y, return_inverse=True), np.ones(len(y))), 0.0, 1.0
    origin, unit = float(y.mean()), float(y.std()) or 1.0
    return Regression((y - origin) / unit, np.ones(len(y)), 0.1, 1.0), origin, unit


def _sampled(task: Task, rows: Indices) -> Task:
    return replace(task.subset(rows), weights=shares_restored(task.strata, rows))


def _fitted(setting: _Setting, X: Floats, task: Task) -> Any:
    kind: Callable[..., Any] = SVC if isinstance(task, Classification) else SVR
    weights = task.balanced().weights if setting.balanced else task.weights
    # At a large C, the last digit of libsvm's usual tolerance takes much of its time.
    tolerance = 1e-2 if setting.C > 1 else 1e-3
    return kind(C=setting.C, gamma=setting.gamma, tol=tolerance).fit(X, task.y, weights)


def _tuned(
    X: Floats, task: Task, splits: list[Split], scorings: Sequence[str]
) -> dict[str, _Setting]:
    """The best setting for each score, judged on the held-out answers of all folds together."""
    balances = [False, True] if task.skewed else [False]
    settings = [_Setting(*one) for one in itertools.product(_GAMMAS, _CS, balances)]
    splits = [split for split in splits if len(np.unique(task.y[split[0]])) > 1]
    if not splits:
        return dict.fromkeys(scorings, _DEFAULTS)
    distances = euclidean_distances(X, squared=True)
    tested = task.subset(np.concatenate([test for _, test in splits]))

    def held_out(gamma: float) -> list[Any]:
        matrix, own = np.exp(-gamma * distances), [one for one in settings if one.gamma == gamma]
        folds = [_fold_outputs(own, matrix, task, *split) for split in splits]
        return [np.concatenate(outputs) for outputs in zip(*folds, strict=True)]

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class may be absent.
        outputs = list(itertools.chain(*thread_map(held_out, _GAMMAS)))
        return {scoring: settings[_best(outputs, tested, scoring)] for scoring in scorings}


def _best(outputs: list[Floats], task: Task, scoring: str) -> int:
    """The position of the outputs that score best, or 0 unless they clearly beat the first."""

    def score(values: Floats, rows: Any) -> float:
        answers: Any = Regressed(values[rows])
        if isinstance(task, Classification):
            answers = Classified(values[rows], task.classes)
        weighted = {"sample_weight": task.weights[rows]} if np.ptp(task.weights) else {}
        return float(get_scorer(scoring)(answers, None, task.y[rows], **weighted))

    rows = np.arange(len(task.y))
    best = int(np.nan_to_num([score(one, rows) for one in outputs], nan=-np.inf).argmax())
    gains = block_scores(lambda kept: score(outputs[best], kept) - score(outputs[0], kept), rows)
    return best if gains.mean() > _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)) else 0


def _fold_outputs(
    settings: list[_Setting], matrix: Floats, task: Task, train: Indices, test: Indices
) -> list[Floats]:
    """Each setting's outputs on `test`, by the tuner's solver, as libsvm is slow at a large C."""
    found: dict[tuple[bool, float], Floats] = {}
    for balanced in {one.balanced for one in settings}:
        weights = (task.balanced() if balanced else task).weights
        path = DualPath(matrix, task.packed_duals(train), weights, task.epsilon, task.unit)
        found |= {(balanced, C): path.outputs(C, test) for C in sorted(_CS)}
    outputs = [found[one.balanced, one.C] for one in settings]
    if isinstance(task, Classification):
        return [decision_values(one, len(task.classes)) for one in outputs]
    return [one[:, 0] for one in outputs]


def class_scores_of(model: Any, X: Floats, classes: Any) -> Floats:
    """Any classifier's score for each of `classes`. One that it never saw scores lowest."""
    given = (getattr(model, "decision_function", None) or model.predict_proba)(X)
    given = np.column_stack([-given, given]) if given.ndim == 1 else given
    scores = np.full((len(X), len(classes)), given.min() - 1.0)
    scores[:, np.searchsorted(classes, model.classes_)] = given
    return scores
