"""Matrices and vectors from NumPy, Matrix Market and spreadsheet files."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hybridsdk.datasets.cells import MAX_CELLS, PathLike, read_text
from hybridsdk.datasets.reading import read_table
from hybridsdk.datasets.table import Table, quoted

MARKET_BANNER = "%%matrixmarket"
_IMAGINARY = re.compile(r"\(?[-+\d.eE ]*[\d.][ij]\)?")

_WHOLE, _REAL = r"[-+]?\d+", r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
_FIELDS = {
    "pattern": [],
    "integer": [_WHOLE],
    "unsigned-integer": [r"\+?\d+"],
    "complex": [_REAL, _REAL],
}


def read_system(
    matrix: PathLike, vector: PathLike, **options: Any
) -> tuple[Any, NDArray[Any], list[str]]:
    """Read A and b of the linear system Ax = b.

    Each may be a `.npy` file, a Matrix Market file (`.mtx` or `.mm`), or a table that `read_table`
    reads, in which a complex number is written as `1.5-2j`.

    Parameters
    ----------
    matrix : str or path-like
        The file of A.
    vector : str or path-like
        The file of b: a column or a row, or a column for each right-hand side.
    **options
        As for `read_table`.

    Returns
    -------
    A : ndarray or sparse array
        It is sparse if a Matrix Market file lists its coordinates.
    b : ndarray
        The right-hand side or sides.
    notes : list of str
        What was skipped or taken for granted.

    Examples
    --------
    >>> from pathlib import Path
    >>> from hybridsdk.datasets import read_system
    >>> _ = Path("A.csv").write_text("2,1\\n1,3\\n"), Path("b.csv").write_text("1\\n0\\n")
    >>> A, b, notes = read_system("A.csv", "b.csv")
    >>> A.tolist(), b.tolist()
    ([[2.0, 1.0], [1.0, 3.0]], [1.0, 0.0])
    """
    A, first = _read_array(matrix, options)
    if first is not None and first.separator and first.decimal_mark != ".":
        # Alone on its line, 1,5 could be two numbers. Beside such a matrix, it is one.
        options = {**options, "separator": first.separator}
    b, second = _read_array(vector, options)
    if sparse.issparse(b):
        if b.shape[0] * b.shape[1] > MAX_CELLS:
            raise ValueError(f"{Path(vector).name} has more than the limit of {MAX_CELLS:,} cells")
        b = b.toarray()
    if b.ndim == 2 and (b.shape[1] == 1 or (len(b) == 1 and A.shape[:1] != (1,))):
        b = b.ravel()
    tables = filter(None, (first, second))
    return A, b, [f"{one.source}: {note}" for one in tables for note in one.notes]


def parse_market(source: str, text: str) -> Any:
    """A Matrix Market file's matrix, sparse if it lists coordinates."""
    from scipy.io import mminfo, mmread

    lines = {number: " ".join(line.split()) for number, line in enumerate(text.splitlines(), 1)}
    data = "".join(f"{line}\n" for line in lines.values() if line).encode()
    data = data.replace(b" +", b" ").replace(b"\n+", b"\n")  # SciPy refuses a leading plus.
    try:
        rows, columns, entries, form, field, symmetry = mminfo(io.BytesIO(data))
        if symmetry != "general" and rows != columns:
            raise ValueError(f"a {symmetry} matrix must be square, and it is {rows} by {columns}")
        if form == "array" and symmetry != "general":
            entries = rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2
        # SciPy would read 1,5 as 1, and fill a triangle that is cut short with zeros.
        place = [_WHOLE, _WHOLE] if form == "coordinate" else []
        entry = re.compile(" ".join(place + _FIELDS.get(field, [_REAL])))
        body = [(number, line) for number, line in lines.items() if line and line[0] != "%"][1:]
        for number, line in body:
            if not entry.fullmatch(line):
                raise ValueError(f"line {number}, {line[:40]!r}, is not an entry of {field} type")
        if len(body) != entries or not rows * columns:
            raise ValueError(f"it has {len(body):,} entries, but its header says {entries:,}")
        matrix = mmread(io.BytesIO(data), spmatrix=False)
    except (ValueError, OverflowError, RuntimeError) as error:
        raise ValueError(f"{source} cannot be read as Matrix Market: {error}") from None
    if symmetry == "skew-symmetric" and matrix.diagonal().any():
        raise ValueError(f"{source} is skew-symmetric, so it can have nothing on its diagonal")
    if symmetry == "hermitian" and matrix.diagonal().imag.any():
        raise ValueError(f"{source} is Hermitian, so its diagonal must be real")
    if form == "coordinate" and len(np.unique(np.c_[matrix.coords], axis=0)) < matrix.nnz:
        hint = "" if symmetry == "general" else f"; a {symmetry} file lists one triangle only"
        raise ValueError(f"{source} gives an entry twice{hint}")
    return matrix


def _read_array(path: PathLike, options: dict[str, Any]) -> tuple[Any, Table | None]:
    source, suffix = Path(path).name, Path(path).suffix.lower()
    if suffix == ".npy":
        try:
            return np.asarray(np.lib.format.open_memmap(path, mode="r")), None
        except (ValueError, SyntaxError) as error:
            raise ValueError(f"{source} cannot be read as an array of numbers: {error}") from None
    if suffix in (".mtx", ".mm"):
        return parse_market(source, read_text(path)[0]), None
    table = read_table(path, **options)
    if options.get("header") is None and any(map(_IMAGINARY.fullmatch, table.columns)):
        options = {**options, "header": False}  # They are complex numbers, not names.
        table = read_table(path, **options)
    if table.has_header:
        table.notes.append(f"Took {quoted(table.columns, 3)} as a header")
    array = np.column_stack([_column(table, name) for name in table.columns])
    if np.isnan(array).any():
        row, column = np.argwhere(np.isnan(array))[0]
        raise ValueError(f"{source}, line {table.lines[row]}, column {column + 1}: no number")
    return array, table


def _column(table: Table, name: str) -> NDArray[Any]:
    cells = [str(cell) for cell in table.cells(name)]
    if not any(cell[-1:] in "ij)" and _IMAGINARY.fullmatch(cell) for cell in cells):
        return table.numbers(name, units=False).to_numpy()
    try:
        return np.array([complex(cell.replace(" ", "").replace("i", "j")) for cell in cells])
    except ValueError:
        raise ValueError(f"{table.source}, {name!r}: write complex numbers as 1.5-2j") from None
