"""Splits of a table's rows that do not leak: repeats and groups stay whole, time runs forwards."""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection

from hybridsdk.arrays import Floats, Indices, whole_number
from hybridsdk.encoding.repeats import row_clusters

Split = tuple[Indices, Indices]
"""The rows to train on, and the rows to score."""

FOLDS = 5
_MOST_BALANCED_GROUPS = 2000  # Balancing takes scikit-learn a Python loop over the groups.


@dataclass(frozen=True, eq=False)
class Forward:
    """A `cv` whose folds are each scored on later rows than they train on.

    `times` has a number for each row. Without it, the rows are in time order, oldest first.
    """

    count: int = FOLDS
    times: Indices | None = None


def settle_cv(cv: Any, X: Any, groups: Any = None) -> Any:
    """`cv` in a form that can be used many times. `X` is the user's own, not yet an array.

    A generator becomes a list. A number of folds runs forwards in time, if `X` is a DataFrame in
    the order of its index of dates and there are no `groups`.
    """
    if isinstance(cv, Iterator):
        return list(cv)
    if (cv is None or isinstance(cv, Integral)) and groups is None:
        times = index_times(X)
        if times is not None:
            return Forward(_fold_count(cv), times)
    return cv


def index_times(X: Any) -> Indices | None:
    """The rank in time of each row, if `X` is a DataFrame in the order of an index of dates."""
    if isinstance(X, pd.DataFrame):
        for level in map(X.index.get_level_values, range(X.index.nlevels)):
            if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) and not level.hasnans:
                times = pd.factorize(level, sort=True)[0]
                if in_time_order(times):
                    return times
    return None


def in_time_order(times: Indices) -> bool:
    """Whether rows with these ranks in time are a series: oldest or newest first, or nearly so.

    Several series, one after another, count too. Shuffled rows step back as often as forwards.
    """
    steps = np.sign(np.diff(times))
    steps = steps[steps != 0]
    # Three times are the fewest that give tuning a fold, and leave rows to hold out.
    return len(times) > FOLDS and len(steps) >= 2 and bool(abs(steps.mean()) >= 0.8)


def make_splits(
    X: Floats, y: Any, *, stratify: bool, cv: Any = None, groups: Any = None, seed: int = 0
) -> list[Split]:
    """Folds of the rows of `X`; none if the rows are too few.

    `cv` is a number of shuffled folds, `"forward"`, `"shuffled"`, a `Forward`, or anything that
    scikit-learn takes, which is followed to the letter. With `stratify`, `y` holds classes, and
    each fold gets its share of each. Otherwise `y` is only shown to the user's splitter.
    """
    if isinstance(cv, str):
        if cv not in ("forward", "shuffled"):
            raise ValueError(f"cv must be 'forward' or 'shuffled' if it is text, got {cv!r}")
        cv = Forward() if cv == "forward" else None
    if not (cv is None or isinstance(cv, Integral | Forward)):
        return _given_splits(len(X), y, stratify, cv, groups)

    strata = np.unique(y, return_inverse=True)[1] if stratify else np.zeros(len(X), dtype=np.intp)
    clusters = row_clusters(X, groups)
    if not isinstance(cv, Forward):
        return _shuffled_splits(strata, clusters, _fold_count(cv), seed)
    times = np.arange(len(X)) if cv.times is None else cv.times
    splits = _forward_splits(times, clusters, np.arange(1, cv.count + 1) / (cv.count + 1))
    return [split for split in splits if not stratify or np.ptp(strata[split[0]])]


def hold_out(
    strata: Indices, clusters: Indices | None, times: Indices | None, share: float, seed: int
) -> Split | None:
    """One split that scores about `share` of the rows, or None if they are too few.

    Those are the latest rows if there are `times`, or else random `clusters` of each stratum.
    """
    if times is not None:
        return next(iter(_forward_splits(times, clusters, np.array([1 - share]))), None)
    clusters = np.arange(len(strata)) if clusters is None else clusters
    cluster_strata = strata[np.unique(clusters, return_index=True)[1]]
    order = np.random.default_rng(seed).permutation(len(cluster_strata))
    held = np.zeros(len(order), dtype=bool)
    for stratum in np.unique(cluster_strata):
        members = order[cluster_strata[order] == stratum]
        held[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = True
    return (np.flatnonzero(~held[clusters]), np.flatnonzero(held[clusters])) if held.any() else None


def restrict(splits: list[Split], rows: Indices) -> list[Split]:
    """The splits among the sorted `rows` alone, numbered by position in them."""
    kept = [[np.flatnonzero(np.isin(rows, side)) for side in split] for split in splits]
    return [(train, test) for train, test in kept if len(train) and len(test)]


def _fold_count(cv: Any) -> int:
    return FOLDS if cv is None else whole_number("cv", cv, 2)


def _given_splits(count: int, y: Any, stratify: bool, cv: Any, groups: Any) -> list[Split]:
    rows = np.arange(count)
    given = list(model_selection.check_cv(cv, y, classifier=stratify).split(rows, y, groups))
    if not given:
        raise ValueError("cv gave no folds; a generator of them serves one fit only")
    return [(rows[train], rows[test]) for train, test in given]


def _shuffled_splits(
    strata: Indices, clusters: Indices | None, count: int, seed: int
) -> list[Split]:
    """Shuffled folds that keep each cluster whole, and share out each stratum evenly."""
    rows = np.arange(len(strata))
    clusters = rows if clusters is None else clusters
    sizes = np.bincount(clusters)
    balance = len(sizes) <= _MOST_BALANCED_GROUPS and sizes.max() > 4
    cluster_strata = strata[np.unique(clusters, return_index=True)[1]]
    count = min(count, len(sizes), np.bincount(strata if balance else cluster_strata).max())
    if count < 2:
        return []
    shuffled = {"shuffle": True, "random_state": seed % 2**32}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        if balance:
            splitter = model_selection.StratifiedGroupKFold(count, **shuffled)
            tested = [np.isin(rows, test) for _, test in splitter.split(rows, strata, clusters)]
        else:
            splitter = model_selection.StratifiedKFold(count, **shuffled)
            tested = [np.isin(clusters, test) for _, test in splitter.split(sizes, cluster_strata)]
    return [(rows[~test], rows[test]) for test in tested if test.any() and not test.all()]


def _forward_splits(times: Indices, clusters: Indices | None, shares: Floats) -> list[Split]:
    """For each of `shares`, train on that share of the rows, and score those up to the next.

    Rows of one time stay on one side, and a row whose cluster has been trained on is not scored.
    """
    starts = np.unique(
        np.sort(times)[(shares * len(times)).astype(np.intp).clip(max=len(times) - 1)]
    )
    splits = []
    for start, stop in itertools.pairwise([*starts, np.inf]):
        train, test = times < start, (times >= start) & (times < stop)
        if clusters is not None:
            test &= ~np.isin(clusters, clusters[train])
        if train.sum() > 1 and test.any():
            splits.append((np.flatnonzero(train), np.flatnonzero(test)))
    return splits
