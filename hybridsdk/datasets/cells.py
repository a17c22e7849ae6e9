"""A file's bytes and text, and a delimited text file as numbered rows of cells."""

import csv
import io
import itertools
import os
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
    unsaved: tuple[tuple[int, str], ...] = ()
    """The line and address of each formula that has no stored value."""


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
    return decode(Path(path).name, read_bytes(path, limit), encoding)


def decode(source: str, data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text in `data`, and the name of its encoding."""
    import chardet

    if encoding is None:
        encoding = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)[
            "encoding"
        ]
    try:
        return data.decode(encoding or "utf-8").removeprefix("\N{BOM}"), encoding or "utf-8"
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{source} is not text that can be read: {error}") from None


def read_delimited(source: str, text: str, separator: str | None) -> Grid:
    if separator is not None and len(separator) != 1:
        raise ValueError(f"the separator must be one character, got {separator!r}")
    separator = separator or _separator(text)
    require_room(source, 0 if separator == " " else text.count(separator))
    reader, rows, line = _reader(text, separator, strict=True), {}, 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[line] = cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{source}, line {line}: a quote is out of place ({error})") from None
    require_room(source, len(rows) * max(map(len, rows.values()), default=0))
    return Grid(rows, separator, ())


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


def as_cell(value: Any) -> Cell:
    """A value from a workbook or a typed file, as a cell."""
    if isinstance(value, bool):
        return str(value).upper()  # as the spreadsheet shows it, and writes it to CSV
    if isinstance(value, int | float):
        return value
    return "" if value is None else str(value).strip()


def require_room(source: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise ValueError(f"{source} has more than the limit of {MAX_CELLS:,} cells")
