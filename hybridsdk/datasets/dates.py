"""Columns of dates, and the order in time that they give a table's rows."""

import contextlib
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from hybridsdk.arrays import Indices
from hybridsdk.datasets.layout import as_text
from hybridsdk.datasets.table import CellError, Cells, Table, sample_of
from hybridsdk.encoding.splits import in_time_order, index_times

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(\b.*|T.*)|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}\b.*"
    r"|(19|20)\d\d([-/](0?[1-9]|1[012])|[- ]?Q[1-4])|(0?[1-9]|1[012])[-/](19|20)\d\d"
    rf"|([a-z]+,? )?(\d\d?\.?[- /]{_MONTH},?[- /]|{_MONTH}[- /](\d\d?,? )?)(\d\d){{1,2}}\b.*",
    re.IGNORECASE,
)
_DIGITS_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])")
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d([.,]\d+)?)?( ?[AP]M)?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"^(\d\d?)[-/.](\d\d?)[-/.]")
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datetime|datum|time ?stamp)([\W_].*)?)|.*[a-z]Date")
_EPOCH_NAME = re.compile(r"(?i:(.*[\W_])?(time|ts|epoch|unix|utc|at)([\W_].*)?)|.*[a-z](Time|At)")
_PERIOD_NAME = re.compile(r"(t|(?i:time|hour|day|week|month|period))( ?[(\[].*)?")
_DATE_PARTS = "year", "month", "day"
_FEWEST_STEPS = 10  # Fewer are likely to be the levels of an experiment.
_EPOCH_SECONDS = 6e8, 2.5e9  # These are 1989 and 2049. Other large times are durations.
_MOSTLY = 0.9  # A few cells such as "unknown" must not hide a column of dates.


def holds_dates(table: Table, name: str) -> bool:
    """Whether a column is dates: as text, as digits like 20240131, or as a count from 1970."""
    if _mostly(table, name, _DATE) or _mostly(table, name, _DIGITS_DATE):
        return True
    if _DATE_NAME.fullmatch(name):  # A year, or a spreadsheet's count of days, is over 1900.
        return bool(_numbers(table, name).min() >= 1900)
    if not _EPOCH_NAME.fullmatch(name):
        return False
    times = _numbers(table, name).dropna()
    return len(times) > 0 and any(
        (times / ticks).between(*_EPOCH_SECONDS).all() for ticks in (1, 1e3, 1e6, 1e9)
    )


def find_times(table: Table, names: list[str]) -> tuple[str, Indices] | None:
    """The first of these columns that the rows are in the order of, and each row's rank in it."""
    for name, times in _candidates(table, names):
        if (ranks := _series_ranks(times)) is not None:
            return name, ranks
    return None


def _candidates(table: Table, names: list[str]) -> Iterator[tuple[str, "pd.Series[Any]"]]:
    """The columns that may tell the time, each with its times. Full dates come first."""
    for name in names:
        if holds_dates(table, name):
            yield from ((name, times) for times in _readings(table, name))
    parts = {name.lower(): name for name in names if name.lower() in _DATE_PARTS}
    dates: list[pd.Series[Any]] = []
    for part in itertools.takewhile(parts.__contains__, _DATE_PARTS):
        numbers = _numbers(table, parts[part])
        dates.append(100 * dates[-1] + numbers if dates else numbers)
    # The finest date is tried first, and the year alone last.
    yield from ((parts["year"], times) for times in reversed(dates))
    for name in names:
        if _PERIOD_NAME.fullmatch(name) and (times := _clock(table, name)) is not None:
            yield name, times


def _clock(table: Table, name: str) -> "pd.Series[Any] | None":
    """The times of a column such as `day`, unless it starts again or is a sorted measurement."""
    if _mostly(table, name, _TIME_OF_DAY):
        times = _readings(table, name)[0]
    else:
        times = _numbers(table, name)
        steps = np.diff(np.unique(times.dropna()))
        if len(steps) < _FEWEST_STEPS or np.isclose(steps, steps.min(), 0.05).mean() < _MOSTLY:
            return None
    known = times.dropna()
    return times if known.is_monotonic_increasing or known.is_monotonic_decreasing else None


def _mostly(table: Table, name: str, pattern: re.Pattern[str]) -> bool:
    cells = sample_of(table.columns[name])
    return sum(bool(pattern.fullmatch(as_text(cell))) for cell in cells) >= _MOSTLY * len(cells) > 0


def _series_ranks(times: "pd.Series[Any]") -> Indices | None:
    """Each row's rank in time, if the rows are in the order of these times."""
    ranks = _ranks(times)
    return ranks if times.notna().mean() > 0.5 and in_time_order(ranks) else None


def times_in(table: Table, name: str) -> Indices:
    """Each row's rank in time by a column that the user named, whatever the rows' order."""
    readings = _readings(table, name)
    for times in readings:
        if (ranks := _series_ranks(times)) is not None:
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
    return values.astype("str").fillna("").reset_index(drop=True)


def _numbers(table: Table, name: str) -> "pd.Series[Any]":
    """A column as numbers. A cell that holds anything else has no time."""
    if table.is_numeric(name):
        with contextlib.suppress(CellError):
            return table.numbers(name).reset_index(drop=True)
    return pd.to_numeric(table.columns[name], errors="coerce").astype(float)


def _readings(table: Table, name: str) -> list["pd.Series[Any]"]:
    """The column as times. There are two readings if nothing tells its days from its months."""
    if table.is_numeric(name):
        return [_numbers(table, name)]
    codes, texts = pd.factorize(table.columns[name].astype("str"))
    if texts.str.contains(r"[Qq]\d$").any():  # A quarter can stand as a month: only order matters.
        texts = texts.str.replace(r"[- ]?[Qq](\d)$", r"-0\1", regex=True)
    first, second = (
        texts[texts.str.match(_DAY_AND_MONTH)].str.extract(_DAY_AND_MONTH).astype(float).max()
    )
    ways = [first > 12] if np.isnan(first) or max(first, second) > 12 else [False, True]
    readings = [pd.Series(_parsed(texts, dayfirst)[codes]) for dayfirst in ways]
    # Under the wrong reading, a series of days steps back in time more often.
    return sorted(readings, key=lambda times: -abs(np.sign(np.diff(_ranks(times))).sum()))


def _parsed(texts: Any, dayfirst: bool) -> Any:
    """One format for the whole column is quick. Cells that do not fit it are read one by one."""
    options: dict[str, Any] = {"dayfirst": dayfirst, "utc": True, "errors": "coerce"}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # pandas cannot guess the format of Jan-24, and would take it for a day of the month.
        usual = guess_datetime_format(texts[len(texts) // 2], dayfirst) or "%b-%y"
        times = pd.to_datetime(texts, format=usual, **options)
        others = pd.to_datetime(texts.where(times.isna()), format="mixed", **options)
    return times.where(times.notna(), others)


def _ranks(times: "pd.Series[Any]") -> Indices:
    """A row with no date is as old as the row above it."""
    ranks: Indices = pd.factorize(times.ffill().bfill(), sort=True)[0]
    return ranks
