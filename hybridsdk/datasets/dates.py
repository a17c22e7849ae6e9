"""Columns of dates, and the order in time that they give a table's rows."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from hybridsdk.arrays import Indices
from hybridsdk.datasets.numerals import is_blank
from hybridsdk.datasets.table import Cells, Table
from hybridsdk.encoding.splits import in_time_order, index_times

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(\b.*|T.*)|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}\b.*"
    r"|(19|20)\d\d([-/](0?[1-9]|1[012])|[- ]?Q[1-4])|(0?[1-9]|1[012])[-/](19|20)\d\d"
    rf"|([a-z]+,? )?(\d\d?\.?[- /]{_MONTH},?[- /]|{_MONTH}[- /](\d\d?,? )?)(\d\d){{1,2}}\b.*",
    re.IGNORECASE,
)
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]"
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datetime|datum|time ?stamp)([\W_].*)?)|.*[a-z]Date")
_CLOCK_NAME = re.compile(r"(?i:time|hour|day|week|month|period)")
_EPOCH_SECONDS = 10**8  # A time past this counts from 1970, and is no duration.


def holds_dates(table: Table, name: str) -> bool:
    """Whether a column is dates: as text, or as numbers such as 20240131 under a telling name."""
    column = table.columns[name]
    if isinstance(column, np.ndarray) or table.is_numeric(name):
        least = 1900 if _DATE_NAME.fullmatch(name) else _EPOCH_SECONDS
        named = _DATE_NAME.fullmatch(name) or _CLOCK_NAME.fullmatch(name)
        if named and pd.to_numeric(pd.Series(column), errors="coerce").min() >= least:
            return True
    if isinstance(column, np.ndarray):
        return False
    filled = (cell for cell in column if not is_blank(cell))
    dates = (isinstance(cell, str) and _DATE.fullmatch(cell) for cell in filled)
    return bool(next(dates, False)) and all(dates)


def find_times(table: Table, names: list[str]) -> tuple[str, Indices] | None:
    """The first of these columns that the rows are in the order of, and each row's rank in it."""
    for name in names:
        if holds_dates(table, name):
            for times in _readings(table, name):
                if times.notna().mean() > 0.5 and in_time_order(ranks := _ranks(times)):
                    return name, ranks
    for name in names:
        if name.lower() == "year" or _CLOCK_NAME.fullmatch(name):
            times = pd.to_numeric(pd.Series(table.columns[name]), errors="coerce")
            years = name.lower() == "year" and times.is_monotonic_increasing
            if (years or (times.diff()[1:] == 1).all()) and in_time_order(ranks := _ranks(times)):
                return name, ranks
    return None


def times_in(table: Table, name: str) -> Indices:
    """Each row's rank in time by a column that the user named, whatever the rows' order."""
    readings = _readings(table, name)
    for times in readings:
        if times.notna().mean() > 0.5 and in_time_order(ranks := _ranks(times)):
            return ranks
    if (unread := readings[0].isna()).any():
        row = int(unread.argmax())
        line, cell = table.lines[row], table.cells(name)[row]
        raise ValueError(f"{table.source}, line {line}, column {name!r}: {cell!r} is not a date")
    if not np.array_equal(_ranks(readings[0]), _ranks(readings[-1])):
        raise ValueError(
            f"{table.source}: the dates in {name!r} may start with the day or with the month; "
            "write them as 2024-01-31"
        )
    return _ranks(readings[0])


def frame_times(X: Any) -> Indices | None:
    """Each row's rank in time, if `X` is a DataFrame in the order of its dates."""
    if not isinstance(X, pd.DataFrame):
        return None
    columns = {
        str(name): _cells(values)
        for name, values in X.items()
        if not pd.api.types.is_numeric_dtype(values)
    }
    found = find_times(Table("X", columns, range(len(X))), list(columns))
    return index_times(X) if found is None else found[1]


def given_times(times: Any) -> Indices:
    """Each row's rank in time, from a date or a number for each."""
    values = pd.Series(times)
    return times_in(Table("times", {"times": _cells(values)}, range(len(values))), "times")


def _cells(values: "pd.Series[Any]") -> Cells:
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(dtype=float, na_value=np.nan)
    return values.astype(str).fillna("").tolist()


def _readings(table: Table, name: str) -> list["pd.Series[Any]"]:
    """The column as times. There are two readings if nothing tells its days from its months."""
    if table.is_numeric(name):
        return [table.numbers(name)]
    codes, texts = pd.factorize(table.text(name).fillna(""))
    texts = texts.str.replace(r"[- ]?[Qq](?=\d$)", "-0", regex=True)  # Only the order matters.
    first, second = texts.str.extract(_DAY_AND_MONTH).astype(float).max()
    ways = [first > 12] if np.isnan(first) or max(first, second) > 12 else [False, True]
    readings = [pd.Series(_parsed(texts, dayfirst)[codes]) for dayfirst in ways]
    # Under the wrong reading, a series of days steps back in time more often.
    return sorted(readings, key=lambda times: -abs(np.sign(np.diff(_ranks(times))).sum()))


def _parsed(texts: Any, dayfirst: bool) -> Any:
    """One format for the whole column is quick. Cells that do not fit it are read one by one."""
    options: dict[str, Any] = {"dayfirst": dayfirst, "utc": True, "errors": "coerce"}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        usual = guess_datetime_format(texts[-1], dayfirst) or "%b-%y"
        times = pd.to_datetime(texts, format=usual, **options)
        others = pd.to_datetime(texts.where(times.isna()), format="mixed", **options)
    return times.where(times.notna(), others)


def _ranks(times: "pd.Series[Any]") -> Indices:
    """A row with no date is as old as the row above it."""
    ranks: Indices = pd.factorize(times.ffill().bfill(), sort=True)[0]
    return ranks
