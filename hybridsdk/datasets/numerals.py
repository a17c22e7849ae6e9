"""Numbers as people write them: decimal commas, thousands marks, units, accountants' minuses."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from hybridsdk.arrays import Floats
from hybridsdk.datasets.cells import Cell

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "null", "?"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""What stands for no value in any column, in lower case."""
_NO_NUMBER = MISSING | {"none", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "."}

_PLAIN_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_PARTS = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?)(?P<money>[$€£¥]?) ?(?P<late>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,400}[\d.])?)(?P<power>[eE][-+]?\d+)?(?P<minus>-?)"
    r"(?P<unit> ?(?:[^\W\d_]|[%°$€£¥])(?:[^\W\d_]|[/.²³]){0,11}[23]?)?(?(open)\))"
)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])(\d{2,3}\2)*\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])(\d{3}\2)*\d{3})(,\d+)?"),
}
_TO_PLAIN = {
    ".": str.maketrans("", "", ",' "),
    ",": str.maketrans(",", ".", ".' "),
}
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


@dataclass(frozen=True)
class Numeral:
    """A cell's value under each decimal mark that fits it, and the unit written beside it."""

    values: dict[str, float]
    unit: str = ""

    @property
    def ambiguous(self) -> bool:
        return len(set(self.values.values())) > 1


def is_blank(cell: Cell) -> bool:
    """Whether a cell among numbers says that there is none."""
    return isinstance(cell, str) and cell.lower() in _NO_NUMBER


def numeral(cell: Cell) -> Numeral | None:
    """The number in a cell, or None if it holds anything else."""
    if not isinstance(cell, str):
        return Numeral(dict.fromkeys(_DIGITS, float(cell)))
    parts = _PARTS.fullmatch(unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY))
    if parts is None:
        return None
    negative = parts["open"] or "-" in parts["sign"] + parts["late"] + parts["minus"]
    unit = parts["money"] + (parts["unit"] or "").strip()
    factor = (-1 if negative else 1) / (100 if unit == "%" else 1)
    values = {
        mark: factor * float(parts["digits"].translate(_TO_PLAIN[mark]) + (parts["power"] or ""))
        for mark, digits in _DIGITS.items()
        if digits.fullmatch(parts["digits"])
    }
    return Numeral(values, unit) if values else None


def all_plain(cells: Iterable[Cell]) -> bool:
    """Whether each of a few cells is a number as programs write them."""
    return all(not isinstance(cell, str) or _PLAIN_NUMBER.fullmatch(cell) for cell in cells)


def plain_numbers(texts: "pd.Series[str]") -> Floats | None:
    """A whole column at once, if each cell is blank or a number as programs write them."""
    cells = pyarrow.array(texts)
    blank = compute.is_in(compute.ascii_lower(cells), pyarrow.array(_NO_NUMBER, cells.type))
    try:
        numbers = compute.if_else(blank, None, cells).cast("float64")
    except pyarrow.ArrowInvalid:
        return None
    return np.array(numbers, dtype=np.float64)


def decimal_marks(numerals: Iterable[Numeral | None]) -> set[str]:
    """The decimal marks that some of these cannot be read without."""
    return {next(iter(one.values)) for one in numerals if one and len(one.values) == 1}
