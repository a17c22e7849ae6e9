"""`compare`: is a quantum kernel, or a quantum way to train, any good on this data?"""

import secrets
import time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d, resample
from sklearn.utils.multiclass import type_of_target

from hybridsdk.arrays import positive_number, real_array, whole_number
from hybridsdk.backends.shortcuts import HHLShortcut
from hybridsdk.comparison.contenders import Choices, line_up
from hybridsdk.comparison.study import Fold, Study
from hybridsdk.comparison.verdict import conclude
from hybridsdk.encoding.settings import Tuning, as_tuning
from hybridsdk.encoding.splits import make_splits
from hybridsdk.estimators.classifier import HybridSVC
from hybridsdk.estimators.regressor import HybridSVR
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.seeds import derive_seed

KERNELS = ("zz", "projected")
MAX_FOLDS = 100


def compare(
    X: Any,
    y: Any,
    *,
    groups: ArrayLike | None = None,
    kernels: Choices = KERNELS,
    methods: Choices | None = None,
    baselines: Choices = (),
    regression: bool | None = None,
    scoring: Any = None,
    folds: int = 5,
    margin: float | None = None,
    tune: Tuning | bool = True,
    encoder: Any = None,
    max_rows: int | None = 5000,
    scheduler: Scheduler | None = None,
    random_state: int | None = None,
    dry_run: bool = False,
) -> Any:
    """Cross-validate each kernel with each method beside classical baselines, and give a verdict.

    Returns a `Comparison`, which is a DataFrame; with `dry_run`, the most that it would use.

    Parameters
    ----------
    groups
        Rows of one group are never on both sides of a fold, and count as one in the intervals.
    kernels, methods
        Lists of what the estimators take, or dicts of them by name. The usual methods are
        `"anneal"`, `"classical"` and, on a gate backend that solves it whole, `"hhl"`.
    baselines
        scikit-learn estimators to add to the RBF SVM, the linear SVM and the random forest.
    regression
        By default, whether `y` has fractions.
    scoring
        As in scikit-learn. By default accuracy, balanced if the classes are skewed, or R squared.
    margin
        The least gain that would matter: 0.02, or 2% of the baseline's error for a `neg_` score.
    tune
        The search that each hybrid model makes within each fold. The SVM baselines match its size.
    encoder
        A transformer, such as `datasets.ColumnEncoder()`, to fit on each fold's training rows.
    max_rows
        A longer table is sampled down to this.
    """
    y = column_or_1d(y)
    if pd.isna(y).any():
        raise ValueError("y has missing values")
    codes = None if groups is None else pd.factorize(column_or_1d(groups), use_na_sentinel=False)[0]
    X = _numbers(X) if encoder is None else X
    check_consistent_length(X, y, codes)
    if whole_number("folds", folds, 2) > MAX_FOLDS:
        raise ValueError(f"folds must be at most {MAX_FOLDS}, got {folds}")
    margin = None if margin is None else positive_number("margin", margin)
    most = len(y) if max_rows is None else whole_number("max_rows", max_rows, 10)
    given_seed = None if random_state is None else whole_number("random_state", random_state, 0)
    get_scorer(scoring)
    if regression is None:
        regression = type_of_target(y) == "continuous"
    if not isinstance(scheduler := scheduler or Scheduler.default(), Scheduler):
        raise TypeError(f"scheduler must be a Scheduler, got {scheduler!r}")
    if (tuning := as_tuning(tune)) is None:
        raise ValueError("a comparison tunes every model; give a smaller Tuning to do less")
    template = (HybridSVR if regression else HybridSVC)(
        tune=tuning, scoring=scoring, scheduler=scheduler
    )
    methods = _usual_methods(scheduler) if methods is None else methods
    everyone = template._task(y, np.ones(len(y)))

    def design(seed: int) -> Study:
        rows, task = np.arange(len(y)), everyone
        if len(y) > most:
            draw = {"stratify": task.strata, "random_state": derive_seed(seed, "rows") % 2**32}
            rows = np.sort(resample(rows, replace=False, n_samples=most, **draw))
        task, own = task.subset(rows), None if codes is None else codes[rows]
        numbers = X[rows] if encoder is None else rows[:, None].astype(float)
        splits = make_splits(
            numbers, task.y, stratify=not regression, cv=folds, groups=own, seed=seed
        )
        if len(splits) < 2:
            raise ValueError(f"there are too few {'rows' if own is None else 'groups'} for 2 folds")
        if not regression and any(np.ptp(task.strata[train]) == 0 for train, _ in splits):
            raise ValueError("a class is too rare: without one fold, a single class is left")
        parts = [Fold.of(_safe_indexing(X, rows), task.y, split, encoder) for split in splits]
        widest = max((one.X_train for one in parts), key=lambda train: train.shape[1])
        contenders = line_up(template, widest, task.skewed, kernels, methods, baselines)
        return Study(contenders, parts, task, own, scoring, seed)

    if dry_run:
        return design(given_seed or 0).plan()
    inputs = X, y, codes, kernels, methods, baselines, folds, encoder, most, given_seed
    with scheduler.resumable(lambda: ("compare", template, inputs)) as run:
        drawn = secrets.randbelow(10**6) if given_seed is None else given_seed
        study = design(run.remember("seed", lambda: drawn))
        notes = [f"Compared on a sample of {most:,} of the {len(y):,} rows"] * (len(y) > most)
        began, attempts = time.time(), study.run(run)
        if earlier := sum(one.began < began for own in attempts.values() for one in own):
            notes.append(f"Resumed a study, of which {earlier} fits were already done")
        return conclude(study, attempts, margin, notes)


def _usual_methods(scheduler: Scheduler) -> list[str]:
    """Gate by gate, HHL on hundreds of rows is beyond any device or simulator."""
    whole = any(
        not first.billing.metered and HHLShortcut in getattr(first.capabilities, "shortcuts", ())
        for first in scheduler.backends("gate")[:1]
    )
    return ["anneal", "classical", *["hhl"] * whole]


def _numbers(X: Any) -> Any:
    try:
        return real_array("X", X, 2)
    except ValueError as error:
        advice = "for text or missing cells in a DataFrame, pass encoder=datasets.ColumnEncoder()"
        raise ValueError(f"{error}; {advice}") from None
