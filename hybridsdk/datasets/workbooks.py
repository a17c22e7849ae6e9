"""A sheet of an xlsx workbook, as numbered rows of cells."""

import io
import re
import warnings
import zipfile
from typing import Any

from hybridsdk.datasets.cells import MAX_BYTES, Cell, as_cell, require_room
from hybridsdk.datasets.grid import Grid

_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def read_sheet(source: str, data: bytes, name: str | None) -> Grid:
    """The sheet that is named, or else the visible one with the most cells."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            if sum(member.file_size for member in archive.infolist()) > 4 * MAX_BYTES:
                raise ValueError(f"it unpacks to more than {4 * MAX_BYTES >> 20} MiB")
            warnings.simplefilter("ignore", UserWarning)  # It warns of styles, never of cells.
            book = _open(data, values=True)
            sheets = {
                sheet.title: _rows(source, sheet)
                for sheet in book.worksheets
                if sheet.title == name or (name is None and sheet.sheet_state == "visible")
            }
            chosen = max(sheets, key=lambda one: sum(map(len, sheets[one].values())), default=None)
            unsaved = []
            if chosen is not None and _has_formulas(archive):
                unsaved = _unsaved(book[chosen], _open(data, values=False)[chosen])
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise ValueError(f"{source} cannot be read as an xlsx workbook: {error}") from None
    if chosen is None:
        raise ValueError(f"{source} has no sheet {name!r}, only {book.sheetnames}")
    note = f"Read the sheet {chosen!r}, the largest of {len(sheets)}; --sheet overrules"
    return Grid.of(sheets[chosen], notes=(note,) if len(sheets) > 1 else (), unsaved=tuple(unsaved))


def _open(data: bytes, values: bool) -> Any:
    """The workbook, whose cells hold either the stored values of formulas or their text."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs declare a wrong size.
    return book


def _has_formulas(archive: zipfile.ZipFile) -> bool:
    """A quick look, which spares a workbook without formulas two more readings."""
    sheets = (name for name in archive.namelist() if "worksheets/" in name)
    return any(_FORMULA.search(archive.read(name)) for name in sheets)


def _unsaved(values: Any, formulas: Any) -> list[tuple[int, str]]:
    """The line and address of each formula that no spreadsheet program has worked out."""
    return [
        (formula.row, formula.coordinate)
        for rows in zip(values.iter_rows(), formulas.iter_rows(), strict=True)
        for value, formula in zip(*rows, strict=True)
        # A formula whose stored value is empty text has the type "str".
        if formula.data_type == "f" and value.value is None and value.data_type != "str"
    ]


def _rows(source: str, sheet: Any) -> dict[int, list[Cell]]:
    rows: dict[int, list[Cell]] = {}
    width = 0
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = list(map(as_cell, row))
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            rows[line], width = cells, max(width, len(cells))
            require_room(source, len(rows) * width)
    return rows
