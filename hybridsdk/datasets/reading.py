"""`read_table`: a file in any of the formats that we read, as a table."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hybridsdk.arrays import Indices
from hybridsdk.datasets.cells import PathLike, decode, read_bytes
from hybridsdk.datasets.formats import binary_format, text_format
from hybridsdk.datasets.grid import Grid, read_delimited
from hybridsdk.datasets.layout import as_text, find_layout
from hybridsdk.datasets.numerals import numeral
from hybridsdk.datasets.table import Cells, Table, counted
from hybridsdk.datasets.typed import read_arff, read_libsvm, read_parquet
from hybridsdk.datasets.workbooks import read_sheet


def read_table(
    path: PathLike,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    bad_as_missing: bool = False,
    names: Collection[str] = (),
) -> Table:
    """Read a CSV, TSV, xlsx, ARFF, LIBSVM or Parquet file.

    The format is told from the file's content. Options that are None are found from the file.

    Parameters
    ----------
    path : str or path-like
        The file, of at most 512 MiB and 50 million cells. The zeros of a sparse file count.
    sheet : str, optional
        A workbook's sheet. By default it is the largest visible one.
    encoding : str, optional
        By default, text is UTF-8, or UTF-16 with a byte order mark, or else Windows-1252.
    separator : str, optional
        The character between cells. By default it is whichever of tab, semicolon, bar, comma and
        space splits the rows alike. If it is given, the file is read as delimited text.
    decimal : {".", ","}, optional
        By default it is the mark that a column's values need, or else that of the other columns.
    header : bool, optional
        Whether a row names the columns. Without one, they are `column 1`, `column 2` and so on.
    bad_as_missing : bool, default=False
        Whether cells such as `n.d.` or `<0.9` among numbers are missing values, or an error.
    names : collection of str, optional
        Columns that are expected. They help to find the header, and a LIBSVM file gets a column
        of zeros for each `feature N` among them that it leaves out.

    Returns
    -------
    Table
        The columns, and notes on what was skipped or taken for granted.

    Examples
    --------
    >>> from pathlib import Path
    >>> from hybridsdk.datasets import read_table
    >>> _ = Path("pets.csv").write_text("Our pets\\n\\nweight;age;kind\\n4,5;2;cat\\n9,0;7;dog\\n")
    >>> table = read_table("pets.csv")
    >>> table.numbers("weight").tolist()
    [4.5, 9.0]
    >>> table.notes
    ['Skipped line 1, which held no data']
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"the decimal mark must be '.' or ',', got {decimal!r}")
    source, data = Path(path).name, read_bytes(path)
    binary = binary_format(source, data)
    if sheet is not None and binary != "xlsx":
        raise ValueError(f"{source} is not an xlsx file, so it has no sheet {sheet!r}")
    if binary == "xlsx":
        table = _table_in(source, read_sheet(source, data, sheet), header, names)
    elif binary == "parquet":
        table = read_parquet(source, data)
    else:
        table = _read_text(source, data, encoding, separator, header, names)
    if not len(table.lines):
        raise ValueError(f"{source} has no rows of data")
    table.decimal, table.bad_as_missing = decimal, bad_as_missing
    return table


def _read_text(
    source: str,
    data: bytes,
    encoding: str | None,
    separator: str | None,
    header: bool | None,
    names: Collection[str],
) -> Table:
    text, found = decode(source, data, encoding)
    if "\0" in text:
        raise ValueError(f"{source} is not text, or needs an --encoding such as utf-16-le")
    if not text or text.isspace():
        raise ValueError(f"{source} is empty")
    match text_format(source, text) if separator is None else "delimited":
        case "arff":
            table = read_arff(source, text)
        case "libsvm":
            table = read_libsvm(source, text, names)
        case _:
            table = _table_in(source, read_delimited(source, text, separator), header, names)
    if encoding is None and not (text.isascii() or found.lower().startswith("utf")):
        table.notes.insert(0, f"Read the text as {found}; --encoding overrules")
    return table


def _table_in(source: str, grid: Grid, header: bool | None, names: Collection[str]) -> Table:
    """The table among a grid's titles, units and totals."""
    if not len(grid.lines):
        _require_values(source, grid, [])
        raise ValueError(f"{source} is empty")
    layout = find_layout(grid, header, names)
    others = np.setdiff1d(grid.lines, layout.data, assume_unique=True).tolist()
    skipped = [line for line in others if line != layout.header]
    _require_values(source, grid, skipped)
    if not len(layout.data):
        raise ValueError(f"{source} has a header but no rows of data")
    notes = list(grid.notes)
    if skipped:
        notes.append(f"Skipped {counted('line', skipped)}, which held no data")
    if layout.header and header is None and any(map(numeral, grid.row(layout.header))):
        notes.append(f"Took line {layout.header} as the header; --no-header overrules")
    return Table(
        source,
        _columns(source, grid, layout.header, layout.data),
        layout.data,
        has_header=layout.header is not None,
        separator=grid.separator,
        notes=notes,
    )


def _require_values(source: str, grid: Grid, skipped: list[int]) -> None:
    """A formula that was never worked out would pass for a missing value."""
    passed_over = set(skipped)
    if cells := [address for line, address in grid.unsaved if line not in passed_over]:
        raise ValueError(
            f"{source} has formulas with no stored value, in {counted('cell', cells)}; open the "
            "file in a spreadsheet program and save it, which works them out"
        )


def _columns(source: str, grid: Grid, header: int | None, lines: Indices) -> dict[str, Cells]:
    """The columns by name. One that has none is called `column N`."""
    titles = [] if header is None else [as_text(cell) for cell in grid.row(header)]
    widths = grid.widths[grid.lines.searchsorted(lines)]
    found = [grid.column(index, lines) for index in range(max(len(titles), widths.max()))]
    if titles and _has_row_names(grid, len(titles), found):
        titles.insert(0, "")
    if grid.separator is not None:
        usual = len(titles) or int(np.bincount(widths).argmax())
        # A row may end early or in empty cells. Any other misfit has shifted its values.
        shifted = (widths < usual) & (grid.separator == " ")
        for cells in found[usual:]:
            shifted |= (cells != "").to_numpy()
        if shifted.any():
            row = shifted.argmax()
            raise ValueError(
                f"{source}, line {lines[row]}: {widths[row]} cells in a table of {usual} columns; "
                f"a value that contains {grid.separator!r} needs quotes, and each column a name"
            )
    titles += [""] * (len(found) - len(titles))
    used = [index for index, cells in enumerate(found) if titles[index] or (cells != "").any()]
    start = 0 if grid.separator else used[0]  # A sheet's table may stand anywhere.
    columns: dict[str, Cells] = {}
    for index in range(start, used[-1] + 1):
        name = titles[index] or f"column {index - start + 1}"
        if name in columns:
            raise ValueError(f"{source}, line {header}: two columns are called {name!r}")
        columns[name] = found[index]
    return columns


def _has_row_names(grid: Grid, titles: int, columns: list["pd.Series[Any]"]) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R writes tables."""
    if grid.separator not in (" ", "\t") or len(columns) != titles + 1:
        return False
    names, last = columns[0], columns[-1]
    return bool(
        (last != "").all() and names.is_unique and names.str.fullmatch(r"\d+|[A-Za-z].*").all()
    )
