"""Features, target and groups, chosen from a table's columns."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridsdk.arrays import Indices
from hybridsdk.datasets.layout import folded
from hybridsdk.datasets.table import CellError, Table, counted, quoted

MAX_VALUE = 1e100  # whose square is still a number

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|(.*[\W_])?nr\.?|no\.?|#)"
    r"|(?i:index|row|row ?number|unnamed: 0)"
    r"|.*[a-z](Id|ID)"
)
_FRACTION = re.compile(r"-?\d*[.,]0*[1-9]\d*")
_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?\b.*|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}\b.*|\d{4}-\S{5}T.*"
)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows to learn from. `X` may hold text and missing values, which a `ColumnEncoder` settles."""

    name: str
    X: pd.DataFrame
    y: NDArray[Any]
    groups: NDArray[Any] | None
    target: str
    regression: bool
    columns: tuple[str, ...] = ()
    """All the columns of the table that it came from, in order."""
    notes: tuple[str, ...] = ()
    """What was skipped, dropped or taken for granted."""

    def split(self, test_size: float, seed: int) -> tuple[Indices, Indices]:
        """Rows to train and to test on: a share of each class, with groups kept whole."""
        if not 0 <= test_size < 1:
            raise ValueError(f"the test size must be at least 0 and under 1, got {test_size}")
        units = np.arange(len(self.y)) if self.groups is None else pd.factorize(self.groups)[0]
        strata = np.zeros(len(self.y), int) if self.regression else pd.factorize(self.y)[0]
        strata = strata[np.unique(units, return_index=True)[1]]
        order, held = np.random.default_rng(seed).permutation(len(strata)), []
        for stratum in np.unique(strata) if test_size else ():
            members = order[strata[order] == stratum]
            held += list(members[: min(max(round(test_size * len(members)), 1), len(members) - 1)])
        if test_size and not held:
            unit = "rows" if self.groups is None else "groups"
            raise ValueError(
                f"{self.name} has too few {unit} for each {self.target!r} to hold any out"
            )
        tested = np.isin(units, held)
        return np.flatnonzero(~tested), np.flatnonzero(tested)


def as_dataset(
    table: Table,
    target: str | None = None,
    *,
    group: str | None = None,
    features: Sequence[str] = (),
    drop: Collection[str] = (),
    categorical: Collection[str] = (),
    regression: bool | None = None,
) -> Dataset:
    """The target defaults to the last column, and `features` to the others but ids and dates.

    Columns in `categorical` are categories exactly as they are written, even if they are numbers.
    """
    dropped, written = set(map(table.find, drop)), set(map(table.find, categorical))
    group = None if group is None else table.find(group)
    others = [name for name in table.columns if name not in dropped and name != group]
    if len(others) < 2 and not (others and target):
        raise ValueError(f"{table.source} needs a target and a feature, but has {quoted(others)}")
    notes = [] if table.has_header else ["Numbered the columns, which have no header"]
    notes += [] if target else [f"Took the last column, {others[-1]!r}, as the target"]
    target = others[-1] if target is None else table.find(target)
    chosen = list(dict.fromkeys(map(table.find, features)))
    if target == group or target in chosen:
        raise ValueError(f"the target {target!r} cannot also be a feature or the group")

    def column(name: str, numeric: bool = False) -> "pd.Series[Any]":
        if name in written and not numeric:
            return table.text(name)
        if not (numeric or table.is_numeric(name)):
            return _one_spelling(table.text(name), notes)
        try:
            return table.numbers(name, largest=MAX_VALUE)
        except CellError as error:
            ways = "--categorical" if name == target else "--categorical or --drop"
            raise CellError(f"{error}, or name the column in {ways}") from None

    y = column(target, numeric=bool(regression))
    columns = {name: column(name) for name in chosen}
    for name in () if chosen else (name for name in others if name != target):
        reason = None if name in written else _not_a_feature(table, name, len(others) == 2)
        if reason:
            notes.append(f"Dropped {name!r}, {reason}")
        else:
            columns[name] = column(name)
    if not columns:
        raise ValueError(f"{table.source} has no feature left. {'. '.join(notes)}")

    if y.isna().all():
        raise ValueError(f"{table.source}: the target column {target!r} is empty")
    if y.isna().any():
        notes.append(f"Skipped {counted('line', y.index[y.isna()].tolist())}, with no {target!r}")
    kept = y.notna().to_numpy()
    labels, regression = _target(y[kept], regression, notes)
    groups = None if group is None else _groups(table, group, kept)
    X = pd.DataFrame(columns)[kept]
    facts = tuple(table.columns), (*table.notes, *notes)
    return Dataset(table.source, X, labels, groups, target, regression, *facts)


def _not_a_feature(table: Table, name: str, alone: bool) -> str | None:
    cells = table.columns[name]
    unnamed = table.has_header and name == "column 1"  # as pandas and R write their index
    if (unnamed or _IDENTIFIER.fullmatch(name)) and not any(
        map(_FRACTION.fullmatch, map(str, cells))
    ):
        repeats = len(set(cells)) < 0.9 * len(cells)
        return "an id" + (" that repeats: --group would keep its rows together" * repeats)
    if all(isinstance(cell, str) and (not cell or _DATE.fullmatch(cell)) for cell in cells):
        return "which holds dates" if any(cells) else "which is empty"
    first = str(cells[0])
    if first.isdecimal() and len(cells) > 4 and not alone:
        numbers = enumerate(cells, int(first))
        if all(str(cell) == str(number) for number, cell in numbers):
            return "which numbers the rows"
    return None


def _one_spelling(texts: "pd.Series[Any]", notes: list[str]) -> "pd.Series[Any]":
    """Values that differ only as `Cat` and `cat.` do become the commonest of them."""
    spellings = defaultdict(list)
    for text in texts.value_counts().index:
        spellings[folded(text)].append(text)
    changes = {text: first for first, *rest in spellings.values() for text in rest}
    if not changes:
        return texts
    text, first = next(iter(changes.items()))
    more = f", and {len(changes) - 1} more likewise" * (len(changes) > 1)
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
