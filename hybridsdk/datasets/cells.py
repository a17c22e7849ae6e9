"""A spreadsheet or a delimited text file, as numbered rows of cells."""

import csv
import io
import itertools
import os
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

MAX_BYTES = 2**29
MAX_CELLS = 5 * 10**7
SAMPLE_ROWS = 200
"""How many rows decide a file's separator and layout."""

# A table has too few words to tell other encodings apart.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "cp1252"
_SEPARATORS = "\t;|,"  # the comma last, since it also stands within numbers
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".json", ".gz", ".zip", ".pdf"}

PathLike: TypeAlias = str | os.PathLike[str]
Cell: TypeAlias = str | float
"""Stripped text, or a number that a spreadsheet stored as one."""


@dataclass(frozen=True)
class Grid:
    """A file's rows that are not empty, under their line numbers."""

    rows: dict[int, list[Cell]]
    separator: str | None
    """None for a spreadsheet."""
    notes: tuple[str, ...]


def read_grid(
    path: PathLike,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> Grid:
    path = Path(path)
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{path.name}: {path.suffix} files are not read; save it as CSV or xlsx")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        grid = _read_sheet(path, sheet)
    elif sheet is not None:
        raise ValueError(f"{path.name} is not an xlsx file, so it has no sheet {sheet!r}")
    else:
        grid = _read_delimited(path, encoding, separator)
    if not grid.rows:
        raise ValueError(f"{path.name} is empty")
    return grid


def read_bytes(path: PathLike, limit: int = MAX_BYTES) -> bytes:
    """All of a file or a pipe."""
    with Path(path).open("rb") as file:
        too_large = os.fstat(file.fileno()).st_size > limit
        if too_large or len(data := file.read(limit + 1)) > limit:
            raise ValueError(f"{Path(path).name} is larger than the limit of {limit >> 20} MiB")
    return data


def read_text(
    path: PathLike, encoding: str | None = None, limit: int = MAX_BYTES
) -> tuple[str, str]:
    """A file's text, and the name of its encoding."""
    import chardet

    data = read_bytes(path, limit)
    encoding = (
        encoding
        or (chardet.detect(data, max_bytes=limit, include_encodings=_ENCODINGS)["encoding"])
    )
    try:
        return data.decode(encoding or "utf-8").removeprefix("\N{BOM}"), encoding or "utf-8"
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{Path(path).name} is not text that can be read: {error}") from None


def _read_delimited(path: Path, encoding: str | None, separator: str | None) -> Grid:
    text, found = read_text(path, encoding)
    if "\0" in text:
        raise ValueError(f"{path.name} is not text, or needs an --encoding such as utf-16-le")
    notes = []
    if encoding is None and not (text.isascii() or found.lower().startswith("utf")):
        notes.append(f"Read the text as {found}; --encoding overrules")
    if separator is not None and len(separator) != 1:
        raise ValueError(f"the separator must be one character, got {separator!r}")
    separator = separator or _separator(text)
    _require_room(path, 0 if separator == " " else text.count(separator))
    reader, rows, line = _reader(text, separator, strict=True), {}, 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[line] = cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path.name}, line {line}: a quote is out of place ({error})") from None
    _require_room(path, len(rows) * max(map(len, rows.values()), default=0))
    return Grid(rows, separator, tuple(notes))


def _reader(text: str, separator: str, strict: bool = False) -> Any:
    lines: Iterable[str] = io.StringIO(text, newline=None)
    if separator == " ":
        # NumPy starts a header with "# ", which would count as a column.
        lines = (line.strip().removeprefix("# ").replace("\t", " ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str) -> str:
    """The one that splits the most rows alike; spaces, if no other splits half of them."""

    def share(separator: str) -> float:
        rows = itertools.islice(filter(any, _reader(text[: 2**20], separator)), SAMPLE_ROWS)
        try:
            widths = Counter(map(len, rows))
        except csv.Error:
            return 0.0
        alike = max((count for width, count in widths.items() if width > 1), default=0)
        return alike / (widths.total() or 1)

    best = max(_SEPARATORS, key=share)
    return " " if share(best) < 0.5 and share(" ") > 0.9 else best


def _read_sheet(path: Path, name: str | None) -> Grid:
    """The sheet that is named, or else the visible one with the most cells."""
    import openpyxl

    data = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(data) as archive, warnings.catch_warnings():
            if sum(member.file_size for member in archive.infolist()) > 4 * MAX_BYTES:
                raise ValueError(f"it unpacks to more than {4 * MAX_BYTES >> 20} MiB")
            warnings.simplefilter("ignore", UserWarning)  # of styles and extensions, never cells
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            sheets = {
                sheet.title: _sheet_rows(path, sheet)
                for sheet in book.worksheets
                if sheet.title == name or (name is None and sheet.sheet_state == "visible")
            }
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise ValueError(f"{path.name} cannot be read as an xlsx workbook: {error}") from None
    if not sheets:
        raise ValueError(f"{path.name} has no sheet {name!r}, only {book.sheetnames}")
    chosen = max(sheets, key=lambda title: sum(map(len, sheets[title].values())))
    note = f"Read the sheet {chosen!r}, the largest of {len(sheets)}; --sheet overrules"
    return Grid(sheets[chosen], None, (note,) if len(sheets) > 1 else ())


def _sheet_rows(path: Path, sheet: Any) -> dict[int, list[Cell]]:
    sheet.reset_dimensions()  # some programs declare a wrong size
    rows: dict[int, list[Cell]] = {}
    width = 0
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [_cell(value) for value in row]
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            rows[line], width = cells, max(width, len(cells))
            _require_room(path, len(rows) * width)
    return rows


def _cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return str(value).upper()  # as the spreadsheet shows it, and writes it to CSV
    if isinstance(value, int | float):
        return value
    return "" if value is None else str(value).strip()


def _require_room(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise ValueError(f"{path.name} has more than the limit of {MAX_CELLS:,} cells")
