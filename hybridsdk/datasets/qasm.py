"""Feature maps from OpenQASM 3 files."""

import contextlib
import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from qiskit.circuit import ParameterVector

from hybridsdk.datasets.cells import PathLike, read_text
from hybridsdk.jobs.feature_maps import MAX_QUBITS, CircuitMap, encoding

MAX_BYTES = 2**20
_TRAINABLE = re.compile(r"_*(theta|θ)", re.IGNORECASE)


def read_feature_map(path: PathLike, trainable: Collection[str] | None = None) -> CircuitMap:
    """The circuit in a file. Its `input`s take the features, in the order they are declared.

    Those in `trainable` take trainable angles instead: by default, the ones whose names start
    with `theta` or `θ`, unless all do. Measurements at the end are left out.
    """
    source = Path(path).name
    circuit, inputs = _parsed(source, read_text(path, limit=MAX_BYTES)[0])
    if not inputs:
        raise ValueError(f"{source} has no inputs to take features; declare `input float x0;`")
    if trainable is None:
        trainable = [name for name in inputs if _TRAINABLE.match(name)]
        trainable = trainable if len(trainable) < len(inputs) else []
    if unknown := set(trainable) - set(inputs):
        raise ValueError(f"{source} has no input {min(unknown)!r}")

    # Qiskit orders parameters by name, which puts x10 before x2.
    features = [name for name in inputs if name not in trainable]
    angles = [name for name in inputs if name in trainable]
    x, theta = ParameterVector("x", len(features)), ParameterVector("theta", len(angles))
    circuit.remove_final_measurements()
    circuit = circuit.assign_parameters(dict(zip(features + angles, [*x, *theta], strict=True)))
    try:
        feature_map = CircuitMap(circuit, theta)
        encoding(feature_map, len(features), bool(angles))  # which requires it to be unitary
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
    return feature_map


def _parsed(source: str, text: str) -> tuple[Any, list[str]]:
    """The circuit, and its inputs as they are declared."""
    import openqasm3
    import qiskit_qasm3_import
    from openqasm3 import ast

    complaints = io.StringIO()  # the lexer prints its own
    try:
        with contextlib.redirect_stderr(complaints):
            program = openqasm3.parse(text)
        sizes = [s.size for s in program.statements if isinstance(s, ast.QubitDeclaration)]
        if not all(isinstance(size, ast.IntegerLiteral | None) for size in sizes):
            raise ValueError("a register's size must be a plain number")
        if sum(getattr(size, "value", 1) for size in sizes) > MAX_QUBITS:
            raise ValueError(f"it has more than {MAX_QUBITS} qubits")
        circuit = qiskit_qasm3_import.convert(program)
    except Exception as error:  # the parser and the importer share no base class
        raise ValueError(
            f"{source} cannot be read as an OpenQASM 3 feature map: {_cause(error)}"
        ) from None
    inputs = [s.identifier.name for s in program.statements if isinstance(s, ast.IODeclaration)]
    return circuit, inputs


def _cause(error: Exception) -> str:
    """The parser's errors have no text, but carry the token that it stopped at."""
    for inner in getattr(error.__cause__, "args", ()):
        if token := getattr(inner, "offendingToken", None):
            return f"line {token.line}: unexpected {token.text!r}"
    return re.sub(r"^'?L?(\d+)[,:]C?\d+:", r"line \1:", str(error)) or "bad syntax"
