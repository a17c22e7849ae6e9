"""The solution that `hybridsdk qubo` writes, and can start from: a value for each variable."""

import csv
import io
import json
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hybridsdk.cli.output import inert
from hybridsdk.datasets.cells import read_text
from hybridsdk.storage.archive import replacing


def write_solution(path: Path, solution: Mapping[Hashable, int]) -> None:
    """Write a JSON object if the file's name ends in .json, and otherwise a CSV table."""
    rows = list(zip(names(path, list(solution)), solution.values(), strict=True))
    if _is_json(path):
        text = json.dumps(dict(rows), indent=2) + "\n"
    else:
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows([("variable", "value"), *rows])
        text = table.getvalue()
    with replacing(path) as file:
        # Excel takes a file as UTF-8 only if it starts with a byte order mark.
        file.write(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def read_solution(path: Path, variables: Sequence[Hashable]) -> list[Any]:
    """The values in such a file, in the order of `variables`."""
    text = read_text(path)[0]
    try:
        if _is_json(path):
            values = dict(json.loads(text))
        else:
            values = dict(row for row in csv.reader(io.StringIO(text)) if any(row))
    except (TypeError, ValueError, csv.Error):
        raise ValueError(
            f"{path.name} must be a solution in the form that --output writes"
        ) from None
    try:
        return [values[name] for name in names(path, variables)]
    except KeyError as missing:
        raise ValueError(f"{path.name} has no value for the variable {missing}") from None


def names(path: Path, variables: Sequence[Hashable]) -> list[str]:
    """What the variables are called in a file. It is an error if two look the same."""
    texts = [str(label) if _is_json(path) else inert(str(label)) for label in variables]
    if len(set(texts)) < len(texts):
        raise ValueError(f"two variables would have the same name in {path.name}; rename one")
    return texts


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"
