"""Short tables for a terminal and for a notebook. Users' text stays text in both."""

import html
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

_MOST_ITEMS = 8
_LONGEST_TEXT = 80


@dataclass(frozen=True)
class Table:
    """Rows of text under titles. The first `words` columns are words, and the rest numbers."""

    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    notes: Sequence[str] = ()
    """Sentences to show under the table."""

    def text(self, width: int = 200) -> str:
        """The table as lines of at most `width` columns, and then its notes."""
        from rich import box
        from rich.console import Console
        from rich.table import Table as RichTable
        from rich.text import Text

        table = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for column, title in enumerate(self.titles):
            table.add_column(Text(printable(title)), justify=self._side(column), overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console = Console(width=width, color_system=None, force_jupyter=False)
        with console.capture() as capture:
            console.print(table)
        return "\n".join(
            [*map(str.rstrip, capture.get().splitlines()), *map(printable, self.notes)]
        )

    def html(self) -> str:
        """The table and its notes as an HTML fragment."""

        def line(tag: str, cells: Sequence[str]) -> str:
            tagged = (
                f'<{tag} style="text-align: {self._side(column)}">{html.escape(cell)}</{tag}>'
                for column, cell in enumerate(cells)
            )
            return f"<tr>{''.join(tagged)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        head = line("th", self.titles)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{notes}"

    def _side(self, column: int) -> Any:
        return "left" if column < self.words else "right"


class Tabular:
    """Something that shows itself as the table that `_table` gives."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # A dataclass writes a repr of its own unless its class already holds one.
        if "__repr__" not in vars(cls):
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> Table:
        raise NotImplementedError


def printable(text: str) -> str:
    """Text without the characters that would steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def brief(value: object) -> str:
    """A value in one short line: in full if it is small, and otherwise by its size."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real | complex):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        if value.size > _MOST_ITEMS:
            return f"{' by '.join(f'{side:,}' for side in value.shape)} values"
        return " ".join(np.array2string(value, precision=4, separator=", ").split())
    if isinstance(value, Mapping | list | tuple):
        text = str(value) if len(value) <= _MOST_ITEMS else None
        if text is None or len(text) > _LONGEST_TEXT:
            return "1 item" if len(value) == 1 else f"{len(value):,} items"
        return text
    if isinstance(value, str):
        return value
    return textwrap.shorten(str(value), _LONGEST_TEXT, placeholder=" ...")
