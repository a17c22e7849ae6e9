"""A sheet or a delimited text file as numbered rows of cells, before any is taken as a header."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from hybridsdk.arrays import Indices
from hybridsdk.datasets.cells import SAMPLE_ROWS, Cell, require_room

_SEPARATORS = "\t;|,"  # The comma is last, since it also stands within numbers.
_BATCH_CELLS = 2**16  # As Python's strings, a whole file's cells would take ten times its size.


@dataclass(frozen=True, eq=False)
class Grid:
    """A file's rows that are not empty. Their cells lie end to end in one pandas array."""

    cells: Any
    lines: Indices
    starts: Indices
    widths: Indices
    separator: str | None = None
    """None for a sheet."""
    notes: tuple[str, ...] = ()
    unsaved: tuple[tuple[int, str], ...] = ()
    """The line and address of each formula that has no stored value."""

    @classmethod
    def of(cls, rows: Mapping[int, list[Cell]], **others: Any) -> Self:
        """The grid of these rows, which are given under their line numbers."""
        cells = pd.array(list(itertools.chain.from_iterable(rows.values())), dtype=object)
        widths = np.array([len(row) for row in rows.values()], dtype=np.intp)
        return cls(cells, np.array(list(rows), np.intp), widths.cumsum() - widths, widths, **others)

    def row(self, line: int) -> list[Cell]:
        """The cells of one line."""
        position = self.lines.searchsorted(line)
        start = self.starts[position]
        return list(self.cells[start : start + self.widths[position]])

    def column(self, index: int, lines: Indices) -> "pd.Series[Any]":
        """The cells at `index` of these lines. A row that ends before it gives empty text."""
        rows = self.lines.searchsorted(lines)
        places = np.where(index < self.widths[rows], self.starts[rows] + index, -1)
        cells = self.cells.take(places, allow_fill=True, fill_value="")
        return pd.Series(cells, dtype=cells.dtype)


def read_delimited(source: str, text: str, separator: str | None) -> Grid:
    """The rows of a text file, with their cells stripped."""
    if separator is not None and len(separator) != 1:
        raise ValueError(f"the separator must be one character, got {separator!r}")
    separator = separator or _separator(text[: 2**20])
    require_room(source, 0 if separator == " " else text.count(separator))
    if separator == " " or '"' in text:
        cells, widths, lines = _parse(source, text, separator)
    else:
        cells, widths, lines = _split(text, separator)
    cells = compute.utf8_trim_whitespace(cells)
    starts, kept = widths.cumsum() - widths, widths > 0
    kept[kept] = np.logical_or.reduceat(np.asarray(compute.not_equal(cells, "")), starts[kept])
    require_room(source, int(kept.sum() * widths.max(initial=0, where=kept)))
    return Grid(pd.array(cells, dtype="str"), lines[kept], starts[kept], widths[kept], separator)


def _split(text: str, separator: str) -> tuple[Any, Indices, Indices]:
    """What `_parse` gives for text without quotes, several times as fast."""
    whole = pyarrow.array([text.replace("\r\n", "\n").replace("\r", "\n")], pyarrow.large_string())
    rows = compute.split_pattern(compute.split_pattern(whole, "\n").flatten(), separator)
    return rows.flatten(), np.array(rows.value_lengths(), np.intp), np.arange(1, len(rows) + 1)


def _parse(source: str, text: str, separator: str) -> tuple[Any, Indices, Indices]:
    """All the cells as one Arrow array, and each row's number of cells and first line."""
    reader, batches = _reader(text, separator, strict=True), []
    batch: list[str] = []
    widths, ends = [], [0]
    try:
        for row in reader:
            batch += row
            widths.append(len(row))
            ends.append(reader.line_num)
            if len(batch) >= _BATCH_CELLS:
                batches.append(pyarrow.array(batch, pyarrow.large_string()))
                batch = []
    except csv.Error as error:
        line = ends[-1] + 1
        raise ValueError(f"{source}, line {line}: a quote is out of place ({error})") from None
    cells = pyarrow.concat_arrays([*batches, pyarrow.array(batch, pyarrow.large_string())])
    return cells, np.array(widths, np.intp), np.array(ends[:-1], np.intp) + 1


def _reader(text: str, separator: str, strict: bool = False) -> Any:
    # A StringIO would take four bytes for each character.
    lines: Iterable[str] = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    if separator == " ":
        # NumPy starts a header with "# ", which would count as a column.
        lines = (line.strip().removeprefix("# ").replace("\t", " ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str) -> str:
    """The one that splits the most rows alike; spaces, if no other splits half of them."""

    def share(separator: str) -> float:
        rows = itertools.islice(filter(any, _reader(text, separator)), SAMPLE_ROWS)
        try:
            widths = Counter(map(len, rows))
        except csv.Error:
            return 0.0
        alike = max((count for width, count in widths.items() if width > 1), default=0)
        return alike / (widths.total() or 1)

    best = max(_SEPARATORS, key=share)
    return " " if share(best) < 0.5 and share(" ") > 0.8 else best
