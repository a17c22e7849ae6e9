"""Features, target and groups, chosen from a table's columns."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridsdk.arrays import Indices
from hybridsdk.datasets.dates import find_times, holds_dates, times_in
from hybridsdk.datasets.encoder import ColumnEncoder
from hybridsdk.datasets.layout import as_text, folded
from hybridsdk.datasets.numerals import plain_numbers
from hybridsdk.datasets.table import CellError, Table, counted, quoted, sample_of
from hybridsdk.encoding.repeats import row_clusters
from hybridsdk.encoding.splits import FOLDS, hold_out

MAX_VALUE = 1e100  # The square of a much larger number would overflow.
_FEWEST_GROUPS = 10

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|(.*[\W_])?nr\.?|no\.?|#)"
    r"|(?i:index|row|row ?number|unnamed: 0)"
    r"|.*[a-z](Id|ID)"
)
_FRACTION = re.compile(r"-?\d*[.,]0*[1-9]\d*")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to learn from, as `as_dataset` chooses them from a table.

    Attributes
    ----------
    name : str
        The name of the file.
    X : pandas.DataFrame
        The features. They may hold text and missing values, which a `ColumnEncoder` settles.
    y : ndarray
        The class or the number of each row.
    groups : ndarray or None
        The group of each row.
    target : str
        The name of the column that `y` came from.
    regression : bool
        Whether `y` is a number to predict.
    columns : tuple of str
        All the columns of the table, in order.
    notes : tuple of str
        What was skipped, dropped or taken for granted.
    times : ndarray of int or None
        Each row's rank in time, if the rows are to be scored forwards.

    Examples
    --------
    >>> from hybridsdk.datasets import Table, as_dataset
    >>> table = Table("pets", {"weight": [4, 9, 5, 8], "kind": ["cat", "dog"] * 2}, range(4))
    >>> data = as_dataset(table)
    >>> train, test = data.split(0.5, seed=0)
    >>> sorted(data.y[test].tolist())
    ['cat', 'dog']
    """

    name: str
    X: pd.DataFrame
    y: NDArray[Any]
    groups: NDArray[Any] | None
    target: str
    regression: bool
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    times: Indices | None = None

    def split(self, test_size: float, seed: int) -> tuple[Indices, Indices]:
        """Hold some rows out, so that scoring them is like scoring new ones.

        They are the latest rows if there are `times`, or else a random share of each class. Groups
        stay whole, and so do equal rows, unless the features' few values explain the repeats.

        Parameters
        ----------
        test_size : float
            The share to hold out, at least 0 and under 1.
        seed : int
            Fixes the random choice.

        Returns
        -------
        train, test : ndarray of int
            The positions of the rows to train on, and of those to score.
        """
        if not 0 <= test_size < 1:
            raise ValueError(f"the test size must be at least 0 and under 1, got {test_size}")
        if not test_size:
            return np.arange(len(self.y)), np.arange(0)
        strata = np.zeros(len(self.y), int) if self.regression else pd.factorize(self.y)[0]
        split = hold_out(strata, self.clusters, self.times, test_size, seed)
        if split is not None:
            if self.times is not None and np.ptp(strata) and not np.ptp(strata[split[0]]):
                raise ValueError(
                    f"{self.name}'s earlier rows all have the same {self.target!r}, so no model of "
                    "them can predict its latest rows; --shuffle splits at random"
                )
            return split
        if self.times is not None:
            raise ValueError(f"{self.name} has no new rows at its latest times; try --shuffle")
        unit = "different rows" if self.groups is None else "groups"
        raise ValueError(f"{self.name} has too few {unit} for each {self.target!r} to hold any out")

    @functools.cached_property
    def clusters(self) -> Indices | None:
        """A number for each row, shared by rows that stay together; None if all stand alone."""
        return row_clusters(ColumnEncoder().fit_transform(self.X), self.groups)


def as_dataset(
    table: Table,
    target: str | None = None,
    *,
    group: str | None = None,
    time: str | None = None,
    shuffle: bool = False,
    features: Sequence[str] = (),
    drop: Collection[str] = (),
    categorical: Collection[str] = (),
    regression: bool | None = None,
) -> Dataset:
    """Choose the target and the features among a table's columns.

    A column is given by its name, in any letter case, or by its number from 1.

    Parameters
    ----------
    table : Table
        As `read_table` gives it.
    target : str, optional
        The column to predict, by default the last. Rows without it are skipped.
    group : str, optional
        Rows that share a value of this column stay on one side of every split. By default, and if
        dates do not order the rows, it is any id that repeats, such as `patient_id`.
    time : str, optional
        A column of dates or numbers, by which later rows are scored. By default, and if there is
        no `group`, it is any column of dates that the rows are in the order of.
    shuffle : bool, default=False
        Whether to split at random even if dates order the rows, or an id repeats.
    features : sequence of str, optional
        By default, all the other columns but dates, ids, and one that numbers the rows.
    drop : collection of str, optional
        Columns to leave out of the features.
    categorical : collection of str, optional
        Columns that are categories exactly as they are written, even if they are numbers.
        Elsewhere, spellings that differ in case, spacing or a closing full stop are one value.
    regression : bool, optional
        By default the target is classes if it is text, is declared as categories, has two values,
        or has up to 20 whole values with four rows each on average.

    Returns
    -------
    Dataset
        The features, the target, and notes on what was done.

    Examples
    --------
    >>> from hybridsdk.datasets import Table, as_dataset
    >>> columns = {"id": [7, 9, 3], "weight": [4.5, 9.0, 5.1], "kind": ["cat", "dog", "Cat"]}
    >>> data = as_dataset(Table("pets", columns, range(3)), "kind")
    >>> list(data.X), data.y.tolist()
    (['weight'], ['cat', 'dog', 'cat'])
    """
    if time is not None and (shuffle or group is not None):
        raise ValueError("--time cannot go with --shuffle or --group, which split at random")
    dropped, written = set(map(table.find, drop)), set(map(table.find, categorical))
    group = None if group is None else table.find(group)
    time = None if time is None else table.find(time)
    others = [name for name in table.columns if name not in {group, time} and name not in dropped]
    if len(others) < 2 and not (others and target):
        raise ValueError(f"{table.source} needs a target and a feature, but has {quoted(others)}")
    notes = [] if table.has_header else ["Numbered the columns, which have no header"]
    if target is None:
        if _is_identifier(table, others[-1]) and table.text(others[-1]).is_unique:
            raise ValueError(
                f"{table.source}: the last column, {others[-1]!r}, is an id; name the --target"
            )
        notes.append(f"Took the last column, {others[-1]!r}, as the target")
    target = others[-1] if target is None else table.find(target)
    chosen = list(dict.fromkeys(map(table.find, features)))
    if target in (group, time, *chosen):
        raise ValueError(f"the target {target!r} cannot also be a feature, the group or the time")
    chosen = chosen or _usual_features(table, others, target, written, notes)

    written |= table.categories - {target}
    columns = _read_columns(table, [target, *chosen], written, bool(regression), notes)
    y = columns.pop(target)
    if y.isna().all():
        raise ValueError(f"{table.source}: the target column {target!r} is empty")
    if y.isna().any():
        notes.append(f"Skipped {counted('line', y.index[y.isna()].tolist())}, with no {target!r}")
    kept = y.notna().to_numpy()
    if regression is None and target in table.categories:
        regression = False
    labels, regression = _target(y[kept], regression, notes)
    groups = None if group is None else _groups(table, group, kept)
    times = None if shuffle or group is not None else _times(table, time, target, notes)
    if not shuffle and groups is None and times is None:
        unused = [name for name in others if name != target and name not in chosen]
        groups = _repeating_identifier(table, unused, kept, None if regression else labels, notes)
    return Dataset(
        table.source,
        pd.DataFrame(columns)[kept],
        labels,
        groups,
        target,
        regression,
        tuple(table.columns),
        (*table.notes, *notes),
        None if times is None else times[kept],
    )


def _usual_features(
    table: Table, names: list[str], target: str, written: set[str], notes: list[str]
) -> list[str]:
    features = []
    for name in names:
        if name == target:
            continue
        reason = None if name in written else _not_a_feature(table, name, len(names) == 2)
        if reason:
            notes.append(f"Dropped {name!r}, {reason}")
        else:
            features.append(name)
    if not features:
        raise ValueError(f"{table.source} has no feature left. {'. '.join(notes)}")
    return features


def _read_columns(
    table: Table, names: list[str], written: set[str], regression: bool, notes: list[str]
) -> dict[str, Any]:
    """The columns as numbers or text. The first of `names` is the target."""
    numeric = [name for name in names if name not in written and table.is_numeric(name)]
    columns: dict[str, Any] = {}
    try:
        if regression and names[0] not in numeric:
            columns = table.all_numbers(names[:1], MAX_VALUE)
    except CellError as error:
        raise CellError(f"{error}, or name another column as the --target") from None
    try:
        columns |= table.all_numbers(numeric, MAX_VALUE)
    except CellError as error:
        raise CellError(f"{error}, or name the column in --categorical or --drop") from None
    for name in names:
        if name not in columns:
            texts = table.text(name)
            columns[name] = texts if name in written else _one_spelling(texts, notes)
    return {name: columns[name] for name in names}


def _not_a_feature(table: Table, name: str, alone: bool) -> str | None:
    if holds_dates(table, name):
        return "which holds dates"
    cells = sample_of(table.columns[name])
    if not cells and table.text(name).isna().all():
        return "which is empty"
    if _is_identifier(table, name):
        return "an id"
    if not alone and len(table.lines) > 4 and all(as_text(cell).isdecimal() for cell in cells):
        numbers = plain_numbers(table.columns[name].astype("str"))
        if numbers is not None and (np.diff(numbers) == 1).all():
            return "which numbers the rows"
    return None


def _is_identifier(table: Table, name: str) -> bool:
    unnamed = table.has_header and name == "column 1"  # pandas and R write their index so.
    if not (unnamed or _IDENTIFIER.fullmatch(name)):
        return False
    return not any(_FRACTION.fullmatch(str(cell)) for cell in sample_of(table.columns[name]))


def _repeating_identifier(
    table: Table, names: list[str], kept: NDArray[np.bool_], classes: Any, notes: list[str]
) -> NDArray[Any] | None:
    """The values of an id that many rows share, as a patient's, if there are enough to split."""
    for name in names:
        if not _is_identifier(table, name) or name == "column 1":
            continue
        ids = table.text(name)[kept]
        if ids.isna().any() or not _FEWEST_GROUPS <= ids.nunique() < 0.9 * len(ids):
            continue
        if classes is None or ids.groupby(classes).nunique().nlargest(2).min() >= FOLDS:
            notes.append(
                f"Kept the rows of each {name!r} on one side of every split; --shuffle overrules"
            )
            return ids.to_numpy(dtype=str)
    return None


def _times(table: Table, time: str | None, target: str, notes: list[str]) -> Indices | None:
    if time is not None:
        notes.append(f"Split by {time!r}, so that rows are scored after those that train")
        return times_in(table, time)
    found = find_times(table, [name for name in table.columns if name != target])
    if found is None:
        return None
    notes.append(
        f"The rows are in the order of {found[0]!r}, so models are scored on the latest rows and "
        "tuned forwards; --shuffle overrules"
    )
    return found[1]


def _one_spelling(texts: "pd.Series[Any]", notes: list[str]) -> "pd.Series[Any]":
    """Values that differ only as `Cat` and `cat.` do become the commonest of them."""
    spellings = defaultdict(list)
    for text in texts.value_counts().index:
        spellings[folded(text)].append(text)
    changes = {text: first for first, *rest in spellings.values() for text in rest}
    if not changes:
        return texts
    text, first = next(iter(changes.items()))
    more = f", and {len(changes) - 1} more likewise" if len(changes) > 1 else ""
    notes.append(f"In {texts.name!r}, read {text!r} as {first!r}{more}; --categorical overrules")
    return texts.map(changes).fillna(texts)


def _target(
    y: "pd.Series[Any]", regression: bool | None, notes: list[str]
) -> tuple[NDArray[Any], bool]:
    """Numbers are classes if there are two of them, or a few whole ones that repeat."""
    if y.dtype.kind != "f":
        return y.to_numpy(dtype=str), False
    values, count = y.to_numpy(), y.nunique()
    whole = bool(((values % 1 == 0) & (abs(values) < 2**53)).all())
    if regression is None:
        regression = count > 2 and not (whole and count <= min(20, len(y) / 4))
        if regression:
            notes.append(f"Took {y.name!r} as a number to predict; --classification overrules")
        elif count > 2:
            notes.append(f"Took {y.name!r} as {count} classes; --regression overrules")
    if regression:
        return values, True
    return values.astype(np.int64 if whole else str), False


def _groups(table: Table, name: str, kept: NDArray[np.bool_]) -> NDArray[Any]:
    groups = table.text(name)[kept]
    if groups.isna().any():
        line = groups.index[groups.isna()][0]
        raise ValueError(f"{table.source}, line {line}: the group column {name!r} has no value")
    return groups.to_numpy(dtype=str)
