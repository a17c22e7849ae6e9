"""QUBO and Max-Cut files. Where one could be read in two ways, the caller must say which."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hybridsdk.datasets.cells import PathLike, read_text
from hybridsdk.datasets.matrices import MARKET_BANNER, parse_market

MAX_VARIABLES = 10**6
FORMATS = {
    "qbsolv": "a QUBO in which each entry counts once",
    "biqmac": "a QUBO in which each entry off the diagonal counts twice",
    "gset": "a graph to cut",
    "mtx": "the matrix Q of x'Qx",
    "mtx-maxcut": "the adjacency matrix of a graph to cut",
}

Lines = list[tuple[int, str]]


@dataclass(frozen=True, eq=False)
class QuboFile:
    """A problem as `Q`, with x'Qx to minimise. For a graph, x'Qx is minus the weight of the cut."""

    Q: Any
    format: str

    @property
    def maxcut(self) -> bool:
        return self.format in ("gset", "mtx-maxcut")


def read_qubo(path: PathLike, format: str | None = None) -> QuboFile:
    """Read a file in one of `FORMATS`. `format` may be left out if the file itself settles it."""
    if format is not None and format not in FORMATS:
        raise ValueError(f"unknown format {format!r}; the known ones are {', '.join(FORMATS)}")
    source, text = Path(path).name, read_text(path)[0]
    if text.lstrip()[:20].lower().startswith(MARKET_BANNER):
        return _market(source, text, format)
    lines = [
        (number, line)
        for number, line in enumerate(map(str.strip, text.splitlines()), 1)
        if line and line[0] not in "c#"
    ]
    if not lines:
        raise ValueError(f"{source} is empty")
    (number, first), *rest = lines
    match first.split():
        case ["p", "qubo", _, *counts] if _are_counts(counts, 3):
            format = _settled(source, format, ["qbsolv"], True)
            size, nodes, couplers = map(int, counts)
            return QuboFile(_entries(source, rest, size, nodes + couplers, 0), format)
        case counts if _are_counts(counts, 2):
            size, count = map(int, counts)
            return _edge_list(source, _entries(source, rest, size, count, 1), format)
    raise ValueError(
        f"{source}, line {number}: expected `p qubo 0 N NODES COUPLERS`, `N ENTRIES` or a Matrix "
        f"Market banner, got {first[:40]!r}"
    )


def _edge_list(source: str, entries: Any, format: str | None) -> QuboFile:
    """Biq Mac's QUBOs and Gset's graphs look alike, and so do QUBOs of other conventions."""
    diagonal = entries.diagonal()
    named = source.lower().endswith(".sparse") and diagonal.any()
    format = _settled(source, format, ["biqmac", "gset"], named)
    symmetric = entries + entries.T - sparse.diags_array(diagonal)
    return QuboFile(_cut(source, symmetric) if format == "gset" else symmetric, format)


def _market(source: str, text: str, format: str | None) -> QuboFile:
    matrix = parse_market(source, text)
    if matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise ValueError(
            f"{source} must hold a real square matrix, not {matrix.shape} {matrix.dtype}"
        )
    _require_size(source, matrix.shape[0])
    matrix = sparse.csr_array(matrix, dtype=np.float64)
    # Graphs are published in this format too, and they are the matrices with no diagonal.
    format = _settled(source, format, ["mtx", "mtx-maxcut"], matrix.diagonal().any())
    if format == "mtx":
        return QuboFile(matrix, format)
    if not sparse.tril(matrix, -1).nnz or not sparse.triu(matrix, 1).nnz:
        matrix = matrix + matrix.T
    elif (matrix != matrix.T).nnz:
        raise ValueError(f"{source}: a graph's matrix must be symmetric, or one triangle")
    return QuboFile(_cut(source, matrix), format)


def _settled(source: str, format: str | None, fitting: list[str], evident: bool) -> str:
    """The format that was asked for or, if the file makes it `evident`, the first that fits."""
    if format in fitting or (format is None and evident):
        return format or fitting[0]
    choices = " or ".join(f"--format {name} ({FORMATS[name]})" for name in fitting)
    problem = f"is not in the format {format}" if format else "does not say how it is meant"
    raise ValueError(f"{source} {problem}; give {choices}")


def _cut(source: str, weights: Any) -> Any:
    if weights.diagonal().any():
        node = np.flatnonzero(weights.diagonal())[0] + 1
        raise ValueError(f"{source} joins node {node} to itself, so it is not a graph to cut")
    return weights - sparse.diags_array(weights.sum(axis=1))


def _entries(source: str, lines: Lines, size: int, count: int, base: int) -> Any:
    """Lines of `i j weight` as an upper triangle. The indices start at `base`."""
    _require_size(source, size)
    weights: dict[tuple[int, int], float] = {}
    for number, line in lines:
        try:
            first, second, value = line.split()
            (i, j), weight = sorted((int(first) - base, int(second) - base)), float(value)
        except ValueError:
            problem = f"expected `i j weight`, got {line[:40]!r}"
        else:
            if i < 0 or j >= size:
                problem = f"an index is outside {base} to {size - 1 + base}"
            elif (i, j) in weights:
                problem = f"the pair {first} {second} comes twice, and may or may not add up"
            elif not abs(weight) < np.inf:
                problem = f"the weight {value} is not finite"
            else:
                weights[i, j] = weight
                continue
        raise ValueError(f"{source}, line {number}: {problem}")
    if len(weights) != count:
        raise ValueError(f"{source} has {len(weights):,} entries, but its header says {count:,}")
    ends = np.array(list(weights), dtype=np.intp).reshape(-1, 2).T
    return sparse.csr_array((list(weights.values()), tuple(ends)), (size, size), np.float64)


def _are_counts(words: list[str], length: int) -> bool:
    return len(words) == length and all(word.isdecimal() for word in words)


def _require_size(source: str, size: int) -> None:
    if not 1 <= size <= MAX_VARIABLES:
        raise ValueError(f"{source} has {size:,} variables; it may have 1 to {MAX_VARIABLES:,}")
