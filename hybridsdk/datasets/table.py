"""A user's table, whose columns are read as numbers or as text when they are asked for."""

import copy
import difflib
import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridsdk.arrays import Floats, Indices
from hybridsdk.datasets.cells import SAMPLE_ROWS, Cell
from hybridsdk.datasets.layout import as_text, folded
from hybridsdk.datasets.numerals import (
    MISSING,
    Numeral,
    all_plain,
    decimal_marks,
    is_blank,
    numeral,
    plain_numbers,
)

Cells: TypeAlias = "Sequence[Cell] | NDArray[Any] | pd.Series[Any]"
"""A column as it was written, or an array if the file stored it as numbers."""

_CODE = re.compile(r"[A-Z][^a-z]*\d[^a-z]*|[A-Za-z]+[-_/]?\d\w*")
_BAD_CELLS_SHOWN = 8


class Table:
    """A file's columns, each of which is read as numbers or as text when it is asked for.

    `read_table` makes one. Its parameters are its attributes.

    Attributes
    ----------
    source : str
        The name of the file.
    columns : dict of pandas.Series
        The cells of each column, under its name.
    lines : pandas.Index
        The line of the file that each row came from.
    has_header : bool
        Whether the file named its columns.
    separator : str or None
        The character between cells; None for a workbook.
    categories : collection of str
        The columns that the file declares to be categories.
    indices : sequence of int or None
        For a LIBSVM file, the index of each column but the last, which holds the labels.
    notes : list of str
        What was skipped or taken for granted.

    Examples
    --------
    >>> from hybridsdk.datasets import Table
    >>> table = Table("prices", {"price": ["$1,200.50", "", "$80"]}, lines=[2, 3, 4])
    >>> table.numbers("price").tolist()
    [1200.5, nan, 80.0]
    """

    decimal: str | None = None
    bad_as_missing = False

    def __init__(
        self,
        source: str,
        columns: Mapping[str, Cells],
        lines: Sequence[int] | Indices,
        *,
        has_header: bool = True,
        separator: str | None = ",",
        categories: Collection[str] = (),
        indices: Sequence[int] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.source, self.lines = source, pd.Index(lines, name="line")
        self.columns = {name: _as_series(cells) for name, cells in columns.items()}
        self.has_header, self.separator, self.notes = has_header, separator, list(notes)
        self.categories, self.indices = set(categories), indices

    def find(self, name: str) -> str:
        """Find a column by what a user calls it.

        Parameters
        ----------
        name : str
            Its name in any letter case, or its number from 1.

        Returns
        -------
        str
            The column's exact name.
        """
        names = list(self.columns)
        if name in names:
            return name
        if len(alike := [one for one in names if folded(one) == folded(name)]) == 1:
            return alike[0]
        if name.isdecimal() and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        close = difflib.get_close_matches(name, names, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {quoted(names)}"
        raise ValueError(f"{self.source} has no column {name!r}; {hint}")

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Choose some columns, and rename them.

        Parameters
        ----------
        names : mapping
            The new name of each column to keep.

        Returns
        -------
        Table
            A table that shares its cells and its notes with this one.
        """
        other = copy.copy(self)
        other.columns = {new: self.columns[old] for old, new in names.items()}
        return other

    def cells(self, name: str) -> Sequence[Cell]:
        """Give a column as the file has it.

        Parameters
        ----------
        name : str
            The column's exact name.

        Returns
        -------
        sequence of str or float
            The cell of each line. An empty one is empty text.
        """
        return [cell if cell == cell else "" for cell in self.columns[name].tolist()]

    def is_numeric(self, name: str) -> bool:
        """Say whether a column is mostly numbers. Codes such as 1A or PC 17599 are not.

        Parameters
        ----------
        name : str
            The column's exact name.

        Returns
        -------
        bool
            Whether the column should be read by `numbers`.
        """
        cells = sample_of(self.columns[name])
        if all_plain(cells):
            return bool(cells)
        found = [(as_text(cell), one.unit) for cell in cells if (one := numeral(cell))]
        codes = [text for text in map(as_text, cells) if _CODE.fullmatch(text)]
        whole = all(text.isalnum() for text, _ in found)
        if whole and len(set(codes)) > 1 and len(codes) >= len(cells) / 20:
            return False
        alike = len({unit for _, unit in found}) == 1
        numbers = [text for text, unit in found if alike or not unit or " " in text]
        # A measurement is still one if most of its values are the same mark, such as <0.9.
        varied = len(set(numbers)) > 5 * max(len(set(cells)) - len(set(numbers)), 1)
        return 2 * len(numbers) > len(cells) or varied

    def numbers(self, name: str, units: bool = True, largest: float = np.inf) -> "pd.Series[float]":
        """Read a column as numbers.

        Parameters
        ----------
        name : str
            The column's exact name.
        units : bool, default=True
            Whether the numbers may all carry one unit, as in `5 kg`.
        largest : float, default=inf
            A number of this size or more is an error.

        Returns
        -------
        pandas.Series
            The number on each line, or NaN where it is missing.
        """
        cells = self.columns[name]
        values = self._plain(cells)
        if values is None:
            codes, distinct = pd.factorize(cells)
            values = self._parsed(name, distinct.tolist(), units)[codes]
        if (over := abs(values) >= largest).any():
            size = f" under {largest:g}" if np.isfinite(values[over][0]) else ""
            self._refuse(name, cells.tolist()[over.argmax()], f"is not a finite number{size}")
        return pd.Series(values, self.lines, name=name)

    def all_numbers(self, names: Iterable[str], largest: float = np.inf) -> dict[str, Any]:
        """Read several columns as numbers, with one error for all the cells that are not.

        Parameters
        ----------
        names : iterable of str
            The columns' exact names.
        largest : float, default=inf
            A number of this size or more is an error.

        Returns
        -------
        dict
            What `numbers` gives, under each name.
        """
        columns = {}
        bad: list[tuple[int, str, Cell]] = []
        for name in names:
            try:
                columns[name] = self.numbers(name, largest=largest)
            except _NotNumbers as error:
                bad += error.cells
        if bad:
            raise self._not_numbers(bad)
        return columns

    def text(self, name: str) -> "pd.Series[Any]":
        """Read a column as text.

        Parameters
        ----------
        name : str
            The column's exact name.

        Returns
        -------
        pandas.Series
            The text of each line, or NaN where it is missing.
        """
        places, cells = pd.factorize(self.columns[name], use_na_sentinel=False)
        texts = [as_text(cell) if cell == cell else "" for cell in cells.tolist()]
        # Among other codes of two capitals, NA is Namibia or North America.
        codes = all(len(text) in (0, 2) and text == text.upper() for text in texts)
        missing = {""} if codes and any(map(str.isalpha, set(texts) - {"NA"})) else MISSING
        kept = pd.array([None if text.lower() in missing else text for text in texts], dtype="str")
        return pd.Series(kept.take(places), self.lines, name=name)

    def _plain(self, cells: "pd.Series[Any]") -> Floats | None:
        """The quick way, for bare numbers whose decimal mark is beyond doubt."""
        if _holds_numbers(cells):
            return cells.to_numpy(dtype=np.float64, copy=True)
        texts = written = cells.astype("str")
        if cells.dtype == object:  # A sheet's own numbers have no decimal mark to doubt.
            written = texts[[isinstance(cell, str) for cell in cells]]
        marks = [mark for mark in ".," if written.str.contains(mark, regex=False).any()]
        if marks:
            numerals = filter(None, map(numeral, sample_of(cells)))
            needed = next((min(one.values) for one in numerals if len(one.values) == 1), None)
            if marks != [self.decimal or needed or self.decimal_mark]:
                return None
        return plain_numbers(texts.str.replace(",", ".") if "," in marks else texts)

    def _parsed(self, name: str, cells: list[Cell], units: bool) -> Floats:
        numerals: dict[Cell, Numeral] = {
            cell: one for cell in cells if (one := numeral(cell)) and (units or not one.unit)
        }
        if bad := {cell for cell in cells if cell not in numerals and not is_blank(cell)}:
            places = zip(self.lines, self.cells(name), strict=True)
            found = [(line, name, cell) for line, cell in places if cell in bad]
            if not self.bad_as_missing:
                raise self._not_numbers(found)
            texts = dict.fromkeys(cell for *_, cell in found)
            self._note(f"In {name!r}, read {quoted(texts, 4)} as missing")
        counts = Counter(one.unit for one in numerals.values())
        unit = max(counts, key=counts.__getitem__, default="")
        marks = decimal_marks(numerals.values())
        mark = self.decimal or self.decimal_mark
        if self.decimal is None and marks:
            mark = max(sorted(marks), key=lambda m: sum(m in n.values for n in numerals.values()))
        for cell, one in numerals.items():
            if one.unit != unit:
                self._refuse(name, cell, "has another unit than the others")
            if mark is None and one.ambiguous:
                point, comma = one.values.values()
                problem = f"may mean {point:g} or {comma:g}"
                self._refuse(name, cell, problem, "say --decimal . or --decimal ,")
            if mark is not None and mark not in one.values:
                self._refuse(name, cell, f"does not fit the decimal mark {mark!r}")
        if unit:
            self._note(f"Read {name!r} as numbers in {unit!r}")
        if mark == "," and self.decimal is None:
            self._note("Read commas in numbers as decimal marks")
        values = {cell: one.values[mark or "."] for cell, one in numerals.items()}
        return np.array([values.get(cell, np.nan) for cell in cells])

    @functools.cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark for a column that fits both: that of the others, if they agree."""
        if self.decimal:
            return self.decimal
        written_out = (one for one in self.columns.values() if not _holds_numbers(one))
        columns = itertools.islice(written_out, SAMPLE_ROWS)
        cells = [cell for column in columns for cell in sample_of(column)]
        written = {cell: numeral(cell) for cell in set(cells) if isinstance(cell, str)}
        if marks := decimal_marks(written.values()):
            return marks.pop() if len(marks) == 1 else None
        commas = any(one and "," in cell for cell, one in written.items())
        return None if commas or self.separator == ";" else "."

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _refuse(self, name: str, cell: Cell, problem: str, advice: str = "") -> NoReturn:
        line = self.lines[self.cells(name).index(cell)]
        advice = advice or self._correct(line)
        raise CellError(f"{self.source}, {self._place(line, name, cell)} {problem}; {advice}")

    def _not_numbers(self, cells: list[tuple[int, str, Cell]]) -> "_NotNumbers":
        """The error for these cells. It shows the first place of each different one."""
        cells = sorted(cells, key=lambda cell: cell[0])
        firsts: dict[tuple[str, Cell], int] = {}
        for line, name, cell in cells:
            firsts.setdefault((name, cell), line)
        places = [self._place(line, *key) for key, line in firsts.items()][:_BAD_CELLS_SHOWN]
        problem = f"{self.source}, {places[0]} is not a number"
        if len(cells) > 1:
            problem += f". There are {len(cells):,} such cells"
        if len(places) > 1:
            problem += f", among them {'; '.join(places[1:])}"
        advice = (
            f"say --bad-as-missing to read such cells as missing, or {self._correct(cells[0][0])}"
        )
        return _NotNumbers(f"{problem}; {advice}", cells)

    def _place(self, line: int, name: str, cell: Cell) -> str:
        column = f"column {name!r}" if self.has_header else name
        return f"line {line}, {column}: {as_text(cell)[:60]!r}"

    def _correct(self, line: int) -> str:
        if self.has_header or line != self.lines[0]:
            return "correct the file"
        return "correct the file, or say --header if its first line names the columns"


class CellError(ValueError):
    """A cell cannot be read as a number."""


class _NotNumbers(CellError):
    """Cells among numbers hold something else. Each has its line, its column and its text."""

    def __init__(self, message: str, cells: Sequence[tuple[int, str, Cell]] = ()) -> None:
        super().__init__(message)
        self.cells = cells


def quoted(names: Collection[Any], most: int = 8) -> str:
    """A list for a message, cut short if it is long."""
    shown = ", ".join(repr(name) for name in list(names)[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(noun: str, items: Collection[Any]) -> str:
    """Such as `line 3` or `lines 3, 4`."""
    return f"{noun if len(items) == 1 else noun + 's'} {quoted(items)}"


def sample_of(cells: "pd.Series[Any]") -> list[Cell]:
    """Some of the cells that hold a value, from all along a column."""
    for step in (len(cells) // SAMPLE_ROWS + 1, 1):  # A sparse column needs a look at every cell.
        found = [
            cell for cell in cells.iloc[::step].tolist() if cell == cell and not is_blank(cell)
        ]
        if step == 1 or len(found) >= SAMPLE_ROWS / 4:
            break
    return found[:: len(found) // SAMPLE_ROWS + 1]


def _as_series(cells: Cells) -> "pd.Series[Any]":
    if isinstance(cells, pd.Series):
        return cells
    return pd.Series(cells, dtype=None if isinstance(cells, np.ndarray) else object, copy=False)


def _holds_numbers(cells: "pd.Series[Any]") -> bool:
    return cells.dtype.kind in "iuf"
