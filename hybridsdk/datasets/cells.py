"""A file's bytes and text, the cells that they hold, and the limits on both."""

import os
from pathlib import Path
from typing import Any, TypeAlias

MAX_BYTES = 2**29
MAX_CELLS = 5 * 10**7
SAMPLE_ROWS = 200
"""How many rows decide a file's separator and layout."""

# A table has too few words to tell other encodings apart.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "cp1252"

PathLike: TypeAlias = str | os.PathLike[str]
Cell: TypeAlias = str | float
"""Stripped text, or a number that a spreadsheet stored as one."""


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
        found = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        return data.decode(encoding).removeprefix("\N{BOM}"), encoding
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{source} is not text that can be read: {error}") from None


def as_cell(value: Any) -> Cell:
    """A value from a workbook or a typed file, as a cell."""
    if isinstance(value, bool):
        return str(value).upper()  # A spreadsheet shows it so, and writes it so to CSV.
    if isinstance(value, int | float):
        return value
    return "" if value is None else str(value).strip()


def require_room(source: str, cells: int) -> None:
    """Refuse a table of more cells than the limit."""
    if cells > MAX_CELLS:
        raise ValueError(f"{source} has more than the limit of {MAX_CELLS:,} cells")
