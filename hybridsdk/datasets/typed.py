"""ARFF, LIBSVM and Parquet, which say where their columns are and so need no search for them."""

import io
import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from hybridsdk.datasets.cells import as_cell, require_room
from hybridsdk.datasets.table import Cells, Table

LIBSVM_FEATURE = re.compile(r"feature (\d+)")
"""The name of a LIBSVM file's columns, by their indices. The last column is called `label`."""

_MOST_LISTED_FEATURES = 2000  # Past this, a LIBSVM index that no row uses gets no column.

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_CATEGORIES = re.compile(rf"\{{(\s*+({_QUOTED}|[^\s,{{}}]++)\s*+(,|(?=\}})))++\}}")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")


def read_arff(source: str, text: str) -> Table:
    """A Weka file, dense or sparse. Its nominal attributes are categories, even if numbers."""
    import arff

    line = 0

    def lines() -> Iterator[str]:
        nonlocal line
        for written in io.StringIO(text, newline=None):
            line += 1
            yield _plain_arff(written.strip())

    try:
        content = arff.load(lines(), return_type=arff.DENSE_GEN)
        rows = {}
        for row in content["data"]:
            rows[line] = row
            require_room(source, len(rows) * len(row))
    except (arff.ArffException, ValueError) as error:
        raise ValueError(f"{source}, line {line}: {_arff_problem(error)}") from None
    types = dict(content["attributes"])
    columns: dict[str, Cells] = {
        name: np.array(cells, dtype=float) if kind == "NUMERIC" else list(map(as_cell, cells))
        for (name, kind), cells in zip(
            types.items(), zip(*rows.values(), strict=True), strict=False
        )
    }
    categories = [name for name, kind in types.items() if isinstance(kind, list)]
    return Table(source, columns, list(rows), categories=categories)


def _plain_arff(line: str) -> str:
    """A line in the part of ARFF that liac-arff reads rightly.

    It knows no dates, no comment after a value and no tab after a keyword, and it cuts 1.5 to 1
    in an integer attribute, which the format defines as any number.
    """
    if "%" in line and (code := _BEFORE_COMMENT.match(line)):
        line = code[0].strip()
    if line[:9].lower() == "@relation":
        return "@relation data"
    if not (attribute := _ATTRIBUTE.fullmatch(line)):
        return line
    name, kind = attribute.groups()
    if kind.lower().startswith(("integer", "real", "numeric")):
        kind = "numeric"
    elif kind.lower().startswith(("date", "string")):
        kind = "string"
    elif not _CATEGORIES.fullmatch(kind):
        raise ValueError(f"{kind[:60]!r} is not a number, a string, a date or a list of categories")
    return f"@attribute {name} {kind}"


def _arff_problem(error: Exception) -> str:
    """liac-arff's own messages have no line number when rows are read one by one."""
    import arff

    problems = {
        arff.BadDataFormat: "the row does not have one value for each attribute",
        arff.BadNominalValue: "a value is not among its attribute's categories",
        arff.BadNumericalValue: "a numeric attribute holds something else",
        arff.BadAttributeName: "two attributes have the same name",
    }
    if isinstance(error, ValueError):
        return str(error)
    return problems.get(type(error), "this is not valid ARFF")


def read_libsvm(source: str, text: str, names: Collection[str] = ()) -> Table:
    """Rows of `label index:value ...`. An index that is left out, even in `names`, is zero."""
    from sklearn.datasets import load_svmlight_file

    written = text.splitlines()
    lines = {i: row for i, line in enumerate(written, 1) if (row := line.partition("#")[0].strip())}

    def load(rows: Collection[str]) -> Any:
        # The indices keep their written values, so that two files agree whichever ones they use.
        return load_svmlight_file(io.BytesIO("\n".join(rows).encode()), zero_based=True)

    if not lines:
        return Table(source, {}, [])
    try:
        X, y = load(lines.values())
    except (ValueError, OverflowError) as error:
        line = _first_bad_line(lines, load)
        raise ValueError(
            f"{source}, line {line}: {lines[line][:60]!r} is not a LIBSVM row, which is one number "
            f"and then index:value pairs in rising order ({error})"
        ) from None
    indices = {int(found[1]) for name in names if (found := LIBSVM_FEATURE.fullmatch(name))}
    indices.update(np.unique(X.indices).tolist())
    if X.shape[1] <= _MOST_LISTED_FEATURES:
        indices.update(range(1, X.shape[1]))
    require_room(source, len(y) * (len(indices) + 1))
    order = sorted(indices)
    dense = np.zeros((len(order), len(y)))
    dense[np.searchsorted(order, X.indices), X.tocoo().row] = X.data
    columns: dict[str, Cells] = {f"feature {i}": row for i, row in zip(order, dense, strict=True)}
    return Table(source, {**columns, "label": y}, list(lines), indices=order)


def _first_bad_line(lines: dict[int, str], load: Any) -> int:
    """Found by halving, since scikit-learn's error does not say where it is."""
    numbers = list(lines)
    while len(numbers) > 1:
        half = len(numbers) // 2
        try:
            load([lines[number] for number in numbers[:half]])
            numbers = numbers[half:]
        except (ValueError, OverflowError):
            numbers = numbers[:half]
    return numbers[0]


def read_parquet(source: str, data: bytes) -> Table:
    """A Parquet file. Its rows are numbered from 1, and its dictionary columns are categories."""
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(data))
        require_room(source, file.metadata.num_rows * file.metadata.num_columns)
        content = file.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"{source} cannot be read as Parquet: {error}") from None
    names = content.column_names
    if len(set(names)) < len(names):
        raise ValueError(f"{source}: two columns are called {max(names, key=names.count)!r}")
    # pandas stores its index last, where it would pass for the target. In a CSV file it is first.
    index = (content.schema.pandas_metadata or {}).get("index_columns", [])
    columns, categories, notes = {}, [], []
    for number, stored in enumerate(sorted(names, key=lambda name: name not in index), 1):
        name = f"column {number}" if stored.startswith("__index_level_") else stored.strip()
        kind = content[stored].type
        if pyarrow.types.is_nested(kind):
            notes.append(f"Skipped the column {name!r}, whose cells hold lists or records")
            continue
        columns[name] = _arrow_cells(content[stored])
        if pyarrow.types.is_dictionary(kind):
            categories.append(name)
    lines = range(1, content.num_rows + 1)
    return Table(source, columns, lines, categories=categories, notes=notes)


def _arrow_cells(column: Any) -> Cells:
    from pyarrow import types

    if types.is_float32(column.type) or types.is_decimal(column.type):
        column = column.cast("string").cast("float64")  # 5.1 stays 5.1, as it does in a text file.
    if types.is_floating(column.type) or (types.is_integer(column.type) and not column.null_count):
        return np.asarray(column)
    if types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    values: pd.Series[Any] = column.to_pandas(integer_object_nulls=True)
    if values.dtype == object:
        values = values.map(_as_text, na_action="ignore")
    # Truth values and dates become the text that pandas would write to a CSV file.
    return values.astype("str").fillna("").str.strip()


def _as_text(value: object) -> str:
    """Some programs store text as bare bytes."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
