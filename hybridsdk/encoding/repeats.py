"""Finds the rows of a table that are copies of each other, and so must not be split up."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hybridsdk.arrays import Floats, Indices

_FEW_VALUES = 50
_FEW_ROWS = 10


def row_clusters(X: Floats, groups: Any = None) -> Indices | None:
    """A number for each row, shared by rows that belong on one side of every split.

    Those are the rows of one of `groups`, and equal rows unless the features' few values explain
    the repeats. The result is None if every row stands alone.
    """
    copies = _copies(X)
    if groups is None:
        return copies
    given = _codes(np.asarray(groups))
    if copies is None:
        return given
    links = sparse.coo_array((np.ones(len(X), dtype=bool), (given, copies)))
    graph = sparse.block_array([[None, links], [links.T, None]])
    joined = _codes(connected_components(graph, directed=False)[1][given])
    # One row that many groups share would join them all, and leave nothing to split.
    return joined if np.bincount(joined).max() <= len(X) / 5 else given


def _copies(X: Floats) -> Indices | None:
    if not X.size or len(pd.unique(X[:, 0])) == len(X):
        return None
    rows = _joint_codes(list(X.T))
    return None if rows.max() + 1 == len(X) or _repeat_by_chance(X, rows) else rows


def _repeat_by_chance(X: Floats, rows: Indices) -> bool:
    """Whether rows would repeat about as often if each feature were shuffled on its own."""
    if any(len(pd.unique(column)) > _FEW_VALUES for column in X.T):
        return False
    distinct = rows.max() + 1
    if distinct <= _FEW_ROWS and len(X) >= 4 * distinct:  # The features may depend on each other.
        return True
    rng = np.random.default_rng(0)
    chance = np.bincount(_joint_codes([rng.permutation(one) for one in _variables(X)]))
    if np.gcd.reduce(np.bincount(rows)) > 1 and distinct < len(chance):  # The table was repeated.
        return False
    if (chance == 1).sum() < 0.05 * len(X):  # Nearly any new row would have been seen before.
        return True
    return bool(distinct >= 0.8 * len(chance) and len(X) - len(chance) >= (len(X) - distinct) / 2)


def _variables(X: Floats) -> list[NDArray[Any]]:
    """The columns, with each run of one-hot columns put back together as one."""
    variables: list[NDArray[Any]] = []
    in_run = False
    for column in X.T:
        indicator = len(pd.unique(column)) == 2
        raised = column > column.min()
        if indicator and in_run and not variables[-1][raised].any():
            variables[-1][raised] = variables[-1].max() + 1
        else:
            variables.append(raised.astype(np.intp) if indicator else column)
        in_run = indicator
    return variables


def _joint_codes(columns: list[NDArray[Any]]) -> Indices:
    """Numbers the distinct rows from 0. Hashing keeps the time linear in the size of the table."""
    codes = _codes(columns[0])
    for column in columns[1:]:
        if codes.max() + 1 == len(codes):
            break
        codes = _codes(codes * len(codes) + _codes(column))
    return codes


def _codes(values: NDArray[Any]) -> Indices:
    codes: Indices = pd.factorize(values, use_na_sentinel=False)[0]
    return codes
