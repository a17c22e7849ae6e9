"""Numbers as people write them: decimal commas, thousands marks, units, accountants' minuses."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.datasets.cells import Cell

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "null", "?"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""What stands for no value in any column, in lower case."""
_NO_NUMBER = MISSING | {"none", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "."}

_PARTS = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?)(?P<money>[$€£¥]?) ?(?P<late>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,400}[\d.])?)(?P<power>[eE][-+]?\d+)?(?P<minus>-?)"
    r"(?P<unit> ?(?:[^\W\d]|[%°$€£¥])(?:[^\W\d]|[/.²³]){0,11}[23]?)?(?(open)\))"
)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])(\d{2,3}\2)*\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])(\d{3}\2)*\d{3})(,\d+)?"),
}
_PLAIN = {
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
        mark: factor * float(parts["digits"].translate(_PLAIN[mark]) + (parts["power"] or ""))
        for mark, digits in _DIGITS.items()
        if digits.fullmatch(parts["digits"])
    }
    return Numeral(values, unit) if values else None


def floats(cells: Iterable[Cell]) -> Floats | None:
    """The cells at once, if each is empty or a number as Python writes them."""
    try:
        return np.array([cell if cell != "" else "nan" for cell in cells], dtype=np.float64)
    except ValueError:
        return None


def decimal_marks(numerals: Iterable[Numeral | None]) -> set[str]:
    """The decimal marks that some of these cannot be read without."""
    return {next(iter(one.values)) for one in numerals if one and len(one.values) == 1}
