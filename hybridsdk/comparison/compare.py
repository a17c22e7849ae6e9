"""`compare`: is a quantum kernel, or a quantum way to train, any good on this data?"""

import secrets
import time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d, resample
from sklearn.utils.multiclass import type_of_target

from hybridsdk.arrays import Floats, Indices, dense, positive_number, real_array, whole_number
from hybridsdk.backends.shortcuts import HHLShortcut
from hybridsdk.comparison.models import Choices, ModelSet
from hybridsdk.comparison.study import Fold, Study
from hybridsdk.comparison.verdict import conclude
from hybridsdk.datasets.dates import frame_times, given_times
from hybridsdk.datasets.encoder import ColumnEncoder
from hybridsdk.encoding.repeats import row_clusters
from hybridsdk.encoding.settings import Tuning, as_tuning
from hybridsdk.encoding.splits import Forward, make_splits
from hybridsdk.estimators.classifier import HybridSVC
from hybridsdk.estimators.regressor import HybridSVR
from hybridsdk.estimators.tasks import Classification, Task
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.seeds import derive_seed

KERNELS = ("auto",)
MAX_FOLDS = 100


def compare(
    X: Any,
    y: Any,
    *,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    shuffle: bool = False,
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

    Every model is tuned afresh within each fold. Equal rows stay on one side of every split, unless
    the features' few values explain the repeats.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (rows, features)
        Numbers, or anything that `encoder` takes. A DataFrame's date columns are not features.
    y : array-like of shape (rows,)
        Classes, or numbers to predict.
    groups : array-like of shape (rows,), optional
        Rows of one group are never on both sides of a fold, and count as one in the intervals.
    times : array-like of shape (rows,), optional
        A date or a number for each row. Each fold is then scored on later rows than it trains on.
        Without `groups`, a DataFrame that is sorted by its index or a column of dates uses those
        dates by default.
    shuffle : bool, default=False
        Whether to make random folds even if a DataFrame is in the order of its dates.
    kernels : list or dict, default=("auto",)
        What the estimators take as `kernel`. A dict names them.
    methods : list or dict, optional
        Likewise for `method`. By default `"anneal"`, `"classical"` and, on a gate backend that
        solves it whole, `"hhl"`.
    baselines : list or dict, optional
        scikit-learn estimators to add to the RBF SVM, the linear SVM and the random forest. They
        are fitted as they are given.
    regression : bool, optional
        By default it is True if `y` has fractions, or over 20 distinct whole numbers with under
        four rows each on average.
    scoring : str or callable, optional
        What to tune for and compare, as in scikit-learn. By default accuracy, balanced if the
        classes are skewed, or R squared.
    folds : int, default=5
        From 2 to 100.
    margin : float, optional
        The least gain that would matter: 0.02, or 2% of the baseline's error for a `neg_` score.
    tune : Tuning, optional
        The search that each hybrid model makes within each fold. The SVM baselines match its size.
    encoder : transformer, optional
        It is fitted on each fold's training rows. For text and missing cells, pass
        `datasets.ColumnEncoder()`.
    max_rows : int or None, default=5000
        A longer table is sampled down to this, and a note says so.
    scheduler : Scheduler, optional
        Where the hybrid models run. The baselines always run offline.
    random_state : int, optional
        Fixes the folds and every offline result. It is 0 by default on a backend with prices.
    dry_run : bool, default=False
        Whether to price the study and run nothing.

    Returns
    -------
    Comparison or Usage
        The table with its verdict or, for a dry run, the most that the study would use.

    Examples
    --------
    >>> from hybridsdk import compare, datasets
    >>> X, y = datasets.adhoc(120, gap=0.3, seed=0)
    >>> compare(X, y, kernels=["zz"], methods=["classical"], folds=2, random_state=0).index[0]
    'zz + classical'
    """
    y = column_or_1d(y)
    if pd.isna(y).any():
        raise ValueError("y has missing values")
    codes = None if groups is None else pd.factorize(column_or_1d(groups), use_na_sentinel=False)[0]
    ranks, notes = _times(X, times, shuffle or groups is not None)
    X = _numbers(X) if encoder is None else X
    check_consistent_length(X, y, codes, ranks)
    if whole_number("folds", folds, 2) > MAX_FOLDS:
        raise ValueError(f"folds must be at most {MAX_FOLDS}, got {folds}")
    margin = None if margin is None else positive_number("margin", margin)
    most = len(y) if max_rows is None else whole_number("max_rows", max_rows, 10)
    if len(y) > most:
        notes.append(f"Compared on a sample of {most:,} of the {len(y):,} rows")
    given_seed = None if random_state is None else whole_number("random_state", random_state, 0)
    get_scorer(scoring)
    if regression is None:
        regression = _is_quantity(y)
    if not isinstance(scheduler := scheduler or Scheduler.default(), Scheduler):
        raise TypeError(f"scheduler must be a Scheduler, got {scheduler!r}")
    if given_seed is None and scheduler.priced:
        given_seed = 0  # The price depends on the folds, so a run must take those of its dry run.
    if (tuning := as_tuning(tune)) is None:
        raise ValueError("a comparison tunes every model; give a smaller Tuning to do less")
    template = (HybridSVR if regression else HybridSVC)(tune=tuning, scheduler=scheduler)
    whole_task = template._task(y, np.ones(len(y)))
    template.scoring = "balanced_accuracy" if scoring is None and whole_task.skewed else scoring
    methods = _usual_methods(scheduler) if methods is None else methods
    models = ModelSet.of(template, whole_task.skewed, kernels, methods, baselines)
    scoring = template.scoring
    if scoring is None and regression and ranks is not None:
        # R squared is taken fold by fold, or a drifting target would look predictable.
        scoring = "r2"

    def design(seed: int) -> Study:
        rows = np.arange(len(y))
        if len(y) > most:
            state = derive_seed(seed, "rows") % 2**32
            options = {"n_samples": most, "stratify": whole_task.strata, "random_state": state}
            rows = np.sort(resample(rows, replace=False, **options))
        task, own_times = whole_task.subset(rows), None if ranks is None else ranks[rows]
        own_groups = None if codes is None else codes[rows]
        cv = folds if own_times is None else Forward(folds, own_times)
        parts, clusters = _folds(_safe_indexing(X, rows), task, own_groups, cv, encoder, seed)
        return Study(models, parts, task, clusters, own_times, scoring, seed)

    if dry_run:
        return design(given_seed or 0).plan()
    inputs = X, y, codes, ranks, kernels, methods, baselines, folds, encoder, most, given_seed
    with scheduler.resumable(lambda: ("compare", template, inputs)) as run:
        drawn = secrets.randbelow(10**6) if given_seed is None else given_seed
        study = design(run.remember("seed", lambda: drawn))
        began, results = time.time(), study.run(run)
        earlier = {one.began for own in results.values() for one in own if one.began < began}
        if earlier:
            notes.append(f"Resumed a study, of which {len(earlier)} fits were already done")
        return conclude(study, results, margin, notes)


def _times(X: Any, times: ArrayLike | None, shuffle: bool) -> tuple[Indices | None, list[str]]:
    """Each row's rank in time, if the folds are to run forwards, and a note if that was found."""
    if times is not None:
        if shuffle:
            raise ValueError("times cannot go with shuffle or groups, which split at random")
        return given_times(times), []
    if shuffle or (found := frame_times(X)) is None:
        return None, []
    return found, ["The rows are in date order, so the folds run forwards; shuffle=True overrules"]


def _is_quantity(y: NDArray[Any]) -> bool:
    if y.dtype.kind in "iuf" and len(np.unique(y)) > max(20, len(y) / 4):
        return True
    return bool(type_of_target(y) == "continuous")


def _folds(
    X: Any, task: Task, groups: Indices | None, cv: Any, encoder: Any, seed: int
) -> tuple[list[Fold], Indices | None]:
    """The folds, and the clusters of rows that they keep whole."""
    numbers = X if encoder is None else _comparable(X, encoder)
    stratify = isinstance(task, Classification)
    splits = make_splits(numbers, task.y, stratify=stratify, cv=cv, groups=groups, seed=seed)
    if len(splits) < 2 and isinstance(cv, Forward):
        raise ValueError(
            "there are too few times, or classes among the earlier rows, for 2 folds that run "
            "forwards; --shuffle or shuffle=True splits at random"
        )
    if len(splits) < 2:
        raise ValueError(f"there are too few {'rows' if groups is None else 'groups'} for 2 folds")
    if stratify and any(np.ptp(task.strata[train]) == 0 for train, _ in splits):
        raise ValueError("a class is too rare: without one fold, a single class is left")
    return [Fold.of(X, task.y, split, encoder) for split in splits], row_clusters(numbers, groups)


def _comparable(X: Any, encoder: Any) -> Floats:
    """Numbers that tell which rows are equal. No model sees them."""
    if isinstance(encoder, ColumnEncoder):  # It drops names and remarks, which would hide copies.
        numbers: Floats = clone(encoder).fit_transform(X)
        return numbers
    columns = pd.DataFrame(dense(X)).items()
    return np.column_stack([pd.factorize(values)[0] for _, values in columns]).astype(float)


def _usual_methods(scheduler: Scheduler) -> list[str]:
    """Gate by gate, HHL on hundreds of rows is beyond any device or simulator."""
    whole = any(
        not first.billing.metered and HHLShortcut in getattr(first.capabilities, "shortcuts", ())
        for first in scheduler.backends("gate")[:1]
    )
    return ["anneal", "classical", "hhl"] if whole else ["anneal", "classical"]


def _numbers(X: Any) -> Any:
    """`X` as an array. A DataFrame's dates may order the folds, but are no features."""
    if isinstance(X, pd.DataFrame):
        X = X.select_dtypes(exclude=["datetime", "datetimetz"])
    X = dense(X)
    try:
        return real_array("X", X, 2)
    except ValueError as error:
        advice = "for text or missing cells in a DataFrame, pass encoder=datasets.ColumnEncoder()"
        raise ValueError(f"{error}; {advice}") from None
