"""Finds the table among a file's rows: what is title, header, units, data and totals."""

import itertools
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from hybridsdk.arrays import Indices
from hybridsdk.datasets.cells import SAMPLE_ROWS, Cell
from hybridsdk.datasets.grid import Grid
from hybridsdk.datasets.numerals import all_plain, is_blank, numeral

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_MEAN = re.compile(r"(average|mean):?", re.IGNORECASE)
_NO_UNIT = re.compile(r"[-\N{EN DASH}\N{EM DASH}]*|\(.*\)|\[.*\]")


@dataclass(frozen=True, eq=False)
class Layout:
    """The line of the column names, if there is one, and the lines of data."""

    header: int | None
    data: Indices


def as_text(cell: Cell) -> str:
    """A cell as text, with each accent composed with its letter."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell)
    return str(cell).removesuffix(".0")


def folded(text: str) -> str:
    """What is left of a name or a label without case, spacing and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def find_layout(grid: Grid, header: bool | None = None, names: Collection[str] = ()) -> Layout:
    """`header` says whether there is one, if that is known; `names` are expected in it."""
    sample = _Sample({line: grid.row(line) for line in grid.lines[:SAMPLE_ROWS].tolist()})
    top = None
    if header is not False:
        top = sample.naming(names) or sample.header()
        if top is None and (header or sample.starts_with_names()):
            top = sample.first
    lines = grid.lines[grid.lines > (top or 0)]
    while len(lines) and sample.is_preamble(lines[0], top):
        lines = lines[1:]
    while len(lines) > 1 and sample.is_footer(grid.row(lines[-1])):
        lines = lines[:-1]
    if top is not None and (sample.numeric or not sample.starts_with_data()):
        # Files that were joined end to end repeat their header.
        lines = np.setdiff1d(lines, _lines_like(grid, top, lines), assume_unique=True)
    return Layout(top, lines)


def _lines_like(grid: Grid, line: int, lines: Indices) -> Indices:
    """Those of `lines` that have the cells of `line`."""
    for index, cell in enumerate(grid.row(line)):
        if len(lines):
            lines = lines[grid.column(index, lines) == cell]
    return lines


class _Sample:
    """A file's first rows, and what its rows of data look like."""

    def __init__(self, rows: dict[int, list[Cell]]) -> None:
        self._rows = rows
        # This is how many cells a row of data usually fills.
        self._width = statistics.median_high(map(_filled, rows.values()))
        # Columns are judged by the later half: a short file may have as much heading as data.
        body = [row for row in rows.values() if 2 * _filled(row) > self._width]
        self._columns = list(itertools.zip_longest(*body[len(body) // 2 :], fillvalue=""))
        self.numeric = [
            i for i, cells in enumerate(self._columns) if _numbers_less_words(cells) > 0
        ]
        # The table starts on the first line that fills every column but an unnamed index.
        enough = self._width - 1 if self._width > 3 else self._width
        self.first = next(line for line, row in rows.items() if _filled(row) >= enough)

    def naming(self, names: Collection[str]) -> int | None:
        """The first line that has most of `names`."""
        wanted = set(map(folded, names))
        for line, row in self._rows.items():
            if 2 * len(wanted & {folded(as_text(cell)) for cell in row}) > len(wanted):
                return line
        return None

    def header(self) -> int | None:
        """Of the lines of words above the data, the one with the most different ones."""
        if not self.numeric:
            return None if self.starts_with_data() else self.first
        above = itertools.takewhile(
            lambda line: (
                _filled(self._rows[line]) < self._width or self._numbers_less_words(line) <= 0
            ),
            self._rows,
        )
        worded = [
            line
            for line in above
            if self._numbers_less_words(line) <= 0
            and 2 * _filled(self._rows[line]) > self._width
            and not all(map(is_blank, self._numeric_cells(self._rows[line])))
        ]
        # A line with more cells than the table has is a sentence. Ties go to a line that is not a
        # comment, then to the last one that follows an empty line, and then to the first one.
        return max(
            worded,
            key=lambda line: (
                _filled(self._rows[line]) <= len(self._columns),
                len(set(self._rows[line]) - {""}),
                not as_text(self._rows[line][0]).startswith("# "),
                line if line - 1 not in self._rows else -line,
            ),
            default=None,
        )

    def starts_with_data(self) -> bool:
        """For a table of text alone: whether most of its first row comes again below."""
        below = [row for line, row in self._rows.items() if line > self.first]
        columns = zip(self._rows[self.first], itertools.zip_longest(*below), strict=False)
        return 2 * sum(cell in column for cell, column in columns) > self._width

    def starts_with_names(self) -> bool:
        """Whether a first row of numbers names the columns, as 0, 1, 2 or wavelengths do."""
        row = self._rows[self.first]
        cells = [as_text(cell) for cell in row if cell != ""]
        if len(self._rows) < 10 or not self.numeric:
            return False
        if len(cells) > 2 and cells[:-1] == list(map(str, range(len(cells) - 1))):
            below = [self._columns[i] for i in self.numeric]
            if any(not as_text(cell).isdigit() for column in below for cell in column):
                return True
        return any(
            i not in self.numeric
            and not is_blank(row[i])
            and min(Counter(column).values()) > 2
            and sum(other[i : i + 1] == [row[i]] for other in self._rows.values()) == 1
            for i, column in enumerate(self._columns[: len(row)])
        )

    def is_preamble(self, line: int, header: int | None) -> bool:
        """Whether a line before the data is a title or, under a header, the columns' units."""
        if line not in self._rows:
            return False
        if header is None:
            return (
                2 * _filled(self._rows[line]) <= self._width and self._numbers_less_words(line) <= 0
            )
        cells = self._numeric_cells(self._rows[line])
        if any(map(numeral, cells)):
            return False
        if all(map(is_blank, cells)):  # Dashes may mean "no unit", but NA marks a row of data.
            return bool(cells) and all(map(_NO_UNIT.fullmatch, map(as_text, self._rows[line])))
        # A row of data with a bad number still has a label that other rows have.
        return not any(cell and cell in column for cell, column in self._text_cells(line))

    def is_footer(self, row: list[Cell]) -> bool:
        """Whether a last row is a total, or a remark under the table."""
        index, first = next((i, cell) for i, cell in enumerate(row) if cell != "")
        column = self._columns[index] if index < len(self._columns) else ()
        if column.count(first) > 1 or numeral(first):
            return False
        if _MEAN.fullmatch(as_text(first)):  # In a full row, the word may be a category.
            return index in self.numeric or _filled(row) < self._width
        return bool(_TOTAL.fullmatch(as_text(first))) or (_filled(row) == 1 and self._width > 2)

    def _text_cells(self, line: int) -> list[tuple[Cell, tuple[Cell, ...]]]:
        pairs = enumerate(zip(self._rows[line], self._columns, strict=False))
        return [pair for i, pair in pairs if i not in self.numeric]

    def _numeric_cells(self, row: list[Cell]) -> list[Cell]:
        return [row[i] for i in self.numeric if i < len(row)]

    def _numbers_less_words(self, line: int) -> int:
        return _numbers_less_words(self._numeric_cells(self._rows[line]))


def _filled(row: list[Cell]) -> int:
    return len(row) - row.count("")


def _numbers_less_words(cells: Collection[Cell]) -> int:
    """How many more of the cells are numbers than are words."""
    filled = [cell for cell in cells if not is_blank(cell)]
    if all_plain(filled):
        return len(filled)
    return sum(1 if numeral(cell) else -1 for cell in filled)
