"""Files of optimisation problems. Where one can be read in two ways, the caller says which."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hybridsdk.datasets.cells import PathLike, read_text
from hybridsdk.datasets.dimod_files import DIMOD_MAGIC, LP_SENSE, load_binary, parse_json, parse_lp
from hybridsdk.datasets.matrices import MARKET_BANNER, parse_market

MAX_VARIABLES = 10**6
FORMATS = {
    "qbsolv": "a QUBO in which each entry counts once",
    "biqmac": "a QUBO in which each entry off the diagonal counts twice",
    "orlib": "a QUBO to maximise, in which each entry off the diagonal counts twice",
    "gset": "a graph to cut",
    "mtx": "the matrix Q of x'Qx",
    "mtx-maxcut": "the adjacency matrix of a graph to cut",
    "coo": "the terms of a model over bits",
    "coo-spin": "the terms of a model over spins",
    "dimod": "a model that dimod saved",
    "lp": "an objective with constraints",
}

Lines = list[tuple[int, str]]
Weights = dict[tuple[int, int], float]


@dataclass(frozen=True, eq=False)
class QuboFile:
    """A problem that was read from a file.

    Attributes
    ----------
    Q : csr_array or dimod model
        What `QuboJob` takes. It is always to be minimised.
    format : str
        The name of the file's format.
    maximized : bool
        Whether the file asks for a maximum, so that `Q` is the negative of its objective.
    """

    Q: Any
    format: str
    maximized: bool = False

    @property
    def maxcut(self) -> bool:
        """Whether the file is a graph, so that x'Qx is minus the weight of a cut."""
        return self.format in ("gset", "mtx-maxcut")


def read_qubo(path: PathLike, format: str | None = None, instance: int | None = None) -> QuboFile:
    """Read a QUBO, a graph to cut or a constrained model.

    Parameters
    ----------
    path : str or path
        The file.
    format : str, optional
        "qbsolv", "biqmac", "orlib", "gset", "mtx", "mtx-maxcut", "coo", "coo-spin", "dimod" or
        "lp". It is needed only where the file does not show how it is meant.
    instance : int, optional
        Which problem to take, counted from 1, if the file holds several.

    Returns
    -------
    QuboFile
        The problem, whose `Q` is ready for a `QuboJob`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from hybridsdk.datasets import read_qubo
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "small.qubo")
    ...     _ = path.write_text("p qubo 0 2 1 1\\n0 0 -1\\n0 1 3\\n")
    ...     read_qubo(path).Q.toarray().tolist()
    [[-1.0, 3.0], [0.0, 0.0]]
    """
    problems = read_instances(path, format)
    if instance is None and len(problems) == 1:
        return problems[0]
    if instance is None or not 1 <= instance <= len(problems):
        raise ValueError(f"{Path(path).name}: choose an instance from 1 to {len(problems)}")
    return problems[instance - 1]


def read_instances(path: PathLike, format: str | None = None) -> list[QuboFile]:
    """Every problem in a file. Only OR-Library's files hold more than one."""
    if format is not None and format not in FORMATS:
        raise ValueError(f"unknown format {format!r}; the known ones are {', '.join(FORMATS)}")
    source = Path(path).name
    with Path(path).open("rb") as file:
        if file.peek().startswith(DIMOD_MAGIC):
            return [QuboFile(load_binary(source, file), _settled(source, format, ["dimod"], True))]
    text = "\n".join(read_text(path)[0].splitlines())
    if text.lstrip()[:20].lower().startswith(MARKET_BANNER):
        return [_market(source, text, format)]
    if text.lstrip().startswith("{"):
        return [QuboFile(parse_json(source, text), _settled(source, format, ["dimod"], True))]
    if format == "lp" or LP_SENSE.search(text):
        model, maximized = parse_lp(source, text)
        return [QuboFile(model, _settled(source, format, ["lp"], True), maximized)]
    return _listed(source, text, format)


def _listed(source: str, text: str, format: str | None) -> list[QuboFile]:
    """The formats that list entries as `i j weight`, which their first line tells apart."""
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
            return [QuboFile(_entries(source, rest, size, nodes + couplers, 0), format)]
        case counts if _are_counts(counts, 1):
            _settled(source, format, ["orlib"], True)
            return _or_library(source, rest, int(counts[0]))
        case counts if _are_counts(counts, 2):
            size, count = map(int, counts)
            return [_edge_list(source, _entries(source, rest, size, count, 1), format)]
        case [*ends, _] if _are_counts(ends, 2):
            return [_coordinates(source, text, lines, format)]
    raise ValueError(
        f"{source}, line {number}: expected `p qubo 0 N NODES COUPLERS`, `N ENTRIES`, a count of "
        f"instances, `i j weight`, `Minimize` or a Matrix Market banner, got {first[:40]!r}"
    )


def _or_library(source: str, lines: Lines, instances: int) -> list[QuboFile]:
    problems, start = [], 0
    while start < len(lines):
        number, header = lines[start]
        if not _are_counts(header.split(), 2):
            raise ValueError(f"{source}, line {number}: expected `N ENTRIES`, got {header[:40]!r}")
        size, count = map(int, header.split())
        entries = _entries(source, lines[start + 1 : start + 1 + count], size, count, 1)
        problems.append(QuboFile(-_mirrored(entries), "orlib", maximized=True))
        start += 1 + count
    if len(problems) != instances or not problems:
        raise ValueError(f"{source} has {len(problems)} instances, but its header says {instances}")
    return problems


def _coordinates(source: str, text: str, lines: Lines, format: str | None) -> QuboFile:
    """dimod's own reader of this format skips the lines that it cannot parse, so it is not used."""
    import dimod

    header = re.search(r"^\s*#.*vartype\s*[:=]\s*(BINARY|SPIN)", text, re.MULTILINE | re.IGNORECASE)
    fitting = ["coo", "coo-spin"]
    if header:
        fitting = ["coo-spin" if header[1].upper() == "SPIN" else "coo"]
    format = _settled(source, format, fitting, bool(header))
    weights = _weights(source, lines, MAX_VARIABLES, 0)
    model = dimod.BinaryQuadraticModel("SPIN" if format == "coo-spin" else "BINARY")
    model.add_linear_from((i, weights.pop((i, i), 0.0)) for i in sorted(set().union(*weights)))
    model.add_quadratic_from(weights)
    return QuboFile(model, format)


def _mirrored(entries: Any) -> Any:
    return entries + entries.T - sparse.diags_array(entries.diagonal())


def _edge_list(source: str, entries: Any, format: str | None) -> QuboFile:
    """Biq Mac's QUBOs and Gset's graphs look alike, and so do QUBOs of other conventions."""
    named = source.lower().endswith(".sparse") and entries.diagonal().any()
    format = _settled(source, format, ["biqmac", "gset"], named)
    if format == "gset":
        return QuboFile(_cut(source, _mirrored(entries)), format, maximized=True)
    return QuboFile(_mirrored(entries), format)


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
    return QuboFile(_cut(source, matrix), format, maximized=True)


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
    weights = _weights(source, lines, size, base)
    if len(weights) != count:
        raise ValueError(f"{source} has {len(weights):,} entries, but its header says {count:,}")
    ends = np.array(list(weights), dtype=np.intp).reshape(-1, 2).T
    return sparse.csr_array((list(weights.values()), tuple(ends)), (size, size), np.float64)


def _weights(source: str, lines: Lines, size: int, base: int) -> Weights:
    weights: Weights = {}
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
    return weights


def _are_counts(words: list[str], length: int) -> bool:
    return len(words) == length and all(word.isdecimal() for word in words)


def _require_size(source: str, size: int) -> None:
    if not 1 <= size <= MAX_VARIABLES:
        raise ValueError(f"{source} has {size:,} variables; it may have 1 to {MAX_VARIABLES:,}")
