"""A user's table, whose columns are read as numbers or as text when they are asked for."""

import copy
import difflib
import functools
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from hybridsdk.arrays import Floats
from hybridsdk.datasets.cells import SAMPLE_ROWS, Cell, Grid, PathLike, read_grid
from hybridsdk.datasets.layout import as_text, find_layout, folded
from hybridsdk.datasets.numerals import MISSING, Numeral, decimal_marks, floats, is_blank, numeral


class Table:
    """Columns of cells under their names. `notes` says what was skipped or taken for granted."""

    def __init__(
        self,
        source: str,
        columns: dict[str, Sequence[Cell]],
        lines: Sequence[int],
        *,
        has_header: bool = True,
        separator: str | None = ",",
        decimal: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"the decimal mark must be '.' or ',', got {decimal!r}")
        self.source, self.columns, self.lines = source, columns, pd.Index(lines, name="line")
        self.has_header, self.separator, self.notes = has_header, separator, list(notes)
        self._decimal = decimal

    def find(self, name: str) -> str:
        """The column of this name, whatever its case, or of this number, counted from 1."""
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
        """The columns that are keys of `names`, under their new names."""
        other = copy.copy(self)
        other.columns = {new: self.columns[old] for old, new in names.items()}
        return other

    def is_numeric(self, name: str) -> bool:
        """Whether a column is mostly numbers. Codes such as 1A and 2B are not."""
        cells = [cell for cell in _spread(self.columns[name]) if not is_blank(cell)]
        if floats(cells) is not None:
            return bool(cells)
        found = [(as_text(cell), one.unit) for cell in cells if (one := numeral(cell))]
        alike = len({unit for _, unit in found}) == 1
        return 2 * sum(alike or not unit or " " in text for text, unit in found) > len(cells)

    def numbers(self, name: str, units: bool = True, largest: float = np.inf) -> "pd.Series[float]":
        """A column as floats, with NaN where a value is missing. All may carry one unit."""
        cells = self.columns[name]
        values = self._plain(cells)
        if values is None:
            codes, distinct = pd.factorize(np.array(cells, dtype=object))
            values = self._parsed(name, distinct.tolist(), units)[codes]
        if (over := abs(values) >= largest).any():
            size = f" under {largest:g}" * bool(np.isfinite(values[over][0]))
            self._refuse(name, cells[int(over.argmax())], f"is not a finite number{size}")
        return pd.Series(values, self.lines, name=name)

    def text(self, name: str) -> "pd.Series[Any]":
        """A column as text, with NaN where a value is missing."""
        texts = {cell: as_text(cell) for cell in set(self.columns[name])}
        # Among other codes of two capitals, NA is Namibia or North America.
        codes = all(len(text) in (0, 2) and text == text.upper() for text in texts.values())
        missing = {""} if codes and any(map(str.isalpha, set(texts.values()) - {"NA"})) else MISSING
        kept = {cell: text for cell, text in texts.items() if text.lower() not in missing}
        return pd.Series(map(kept.get, self.columns[name]), self.lines, "str", name)

    def _plain(self, cells: Sequence[Cell]) -> Floats | None:
        """The quick way, for bare numbers whose decimal mark is beyond doubt."""
        written = "".join(cell for cell in cells if isinstance(cell, str))
        for mark in {".", ","}.intersection(written):
            numerals = filter(None, map(numeral, _spread(cells)))
            needed = next((min(one.values) for one in numerals if len(one.values) == 1), None)
            if mark != (self._decimal or needed or self.decimal_mark):
                return None
        if "," in written:
            cells = [str(cell).replace(",", ".") for cell in cells]
        return floats(cells)

    def _parsed(self, name: str, cells: list[Cell], units: bool) -> Floats:
        numerals: dict[Cell, Numeral] = {}
        for cell in cells:
            if (found := numeral(cell)) and (units or not found.unit):
                numerals[cell] = found
            elif not is_blank(cell):
                self._refuse(name, cell, "is not a number, as the others are")
        counts = Counter(one.unit for one in numerals.values())
        unit = max(counts, key=counts.__getitem__, default="")
        marks = decimal_marks(numerals.values())
        mark = self._decimal or self.decimal_mark
        if self._decimal is None and marks:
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
        if mark == "," and self._decimal is None:
            self._note("Read commas in numbers as decimal marks")
        values = {cell: one.values[mark or "."] for cell, one in numerals.items()}
        return np.array([values.get(cell, np.nan) for cell in cells])

    @functools.cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark for a column that fits both: that of the others, if they agree."""
        if self._decimal:
            return self._decimal
        columns = itertools.islice(self.columns.values(), SAMPLE_ROWS)
        cells = [cell for column in columns for cell in _spread(column)]
        written = {cell: numeral(cell) for cell in set(cells) if isinstance(cell, str)}
        if marks := decimal_marks(written.values()):
            return marks.pop() if len(marks) == 1 else None
        commas = any(one and "," in cell for cell, one in written.items())
        return None if commas or self.separator == ";" else "."

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _refuse(self, name: str, cell: Cell, problem: str, advice: str = "") -> NoReturn:
        line = self.lines[list(self.columns[name]).index(cell)]
        where = f"column {name!r}" if self.has_header else name
        if not self.has_header and line == self.lines[0]:
            advice = advice or "correct it, or say --header if this line names the columns"
        raise CellError(
            f"{self.source}, line {line}, {where}: {as_text(cell)[:60]!r} {problem}; "
            + (advice or "correct it")
        )


class CellError(ValueError):
    """A cell cannot be read as a number."""


def read_table(
    path: PathLike,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    names: Collection[str] = (),
) -> Table:
    """The table in a CSV, TSV or xlsx file. Options that are None are found from the file.

    `names` are columns that are expected, which helps to find the header.
    """
    source = Path(path).name
    grid = read_grid(path, sheet=sheet, encoding=encoding, separator=separator)
    layout = find_layout(grid, header, names)
    if not layout.data:
        raise ValueError(f"{source} has a header but no rows of data")
    notes = list(grid.notes)
    if skipped := sorted(grid.rows.keys() - {layout.header, *layout.data}):
        notes.append(f"Skipped {counted('line', skipped)}, which held no data")
    if layout.header and header is None and any(map(numeral, grid.rows[layout.header])):
        notes.append(f"Took line {layout.header} as the header; --no-header overrules")
    return Table(
        source,
        _columns(source, grid, layout.header, layout.data),
        layout.data,
        has_header=layout.header is not None,
        separator=grid.separator,
        decimal=decimal,
        notes=notes,
    )


def quoted(names: Collection[Any], most: int = 8) -> str:
    """A list for a message, cut short if it is long."""
    shown = ", ".join(repr(name) for name in list(names)[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(noun: str, items: Collection[Any]) -> str:
    """Such as `line 3` or `lines 3, 4`."""
    return f"{noun}{'s' * (len(items) != 1)} {quoted(items)}"


def _columns(
    source: str, grid: Grid, header: int | None, lines: list[int]
) -> dict[str, Sequence[Cell]]:
    """The columns by name. One that has none is called `column N`."""
    rows = [grid.rows[line] for line in lines]
    titles = [] if header is None else [as_text(cell) for cell in grid.rows[header]]
    width = max(len(titles), *map(len, rows))
    if grid.separator is not None:
        usual = len(titles) or Counter(map(len, rows)).most_common(1)[0][0]
        for line, row in zip(lines, rows, strict=True):
            # A row may end early or in empty cells. Any other misfit has shifted its values.
            if any(row[usual:]) or (len(row) < usual and grid.separator == " "):
                raise ValueError(
                    f"{source}, line {line}: {len(row)} cells in a table of {usual} columns; "
                    f"a value that contains {grid.separator!r} needs quotes, and each column a name"
                )
    padded = (row if len(row) == width else row + [""] * (width - len(row)) for row in rows)
    columns: dict[str, Sequence[Cell]] = {}
    titles += [""] * (width - len(titles))
    found = list(zip(titles, zip(*padded, strict=True), strict=True))
    used = [i for i, (title, cells) in enumerate(found) if title or cells.count("") < len(cells)]
    start = 0 if grid.separator else used[0]  # a sheet's table may stand anywhere
    for number, (title, cells) in enumerate(found[start : used[-1] + 1], 1):
        name = title or f"column {number}"
        if name in columns:
            raise ValueError(f"{source}, line {header}: two columns are called {name!r}")
        columns[name] = cells
    return columns


def _spread(cells: Sequence[Cell]) -> Sequence[Cell]:
    """A sample of the cells that are filled, from all along a column."""
    filled = [cell for cell in cells if cell != ""]
    return filled[:: len(filled) // SAMPLE_ROWS + 1]
