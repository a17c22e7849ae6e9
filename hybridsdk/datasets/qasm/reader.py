"""Parses an OpenQASM 3 program, and sorts its inputs into features and trainable angles."""

import contextlib
import io
import re
from collections.abc import Collection
from typing import Any

import openqasm3
from openqasm3 import ast
from qiskit.circuit import ParameterVector

from hybridsdk.datasets.qasm import exports
from hybridsdk.datasets.qasm.program import circuit_of
from hybridsdk.jobs.circuits.normal_form import keeping
from hybridsdk.jobs.feature_maps import CircuitMap

_MAX_ARRAY = 4096
_TRAINABLE = re.compile(r"_*(theta|θ)", re.IGNORECASE)


def feature_map_of(text: str, trainable: Collection[str] | None) -> CircuitMap:
    """The map in a program's text."""
    exports.require_brackets(text)
    program = _parsed(text)
    sizes = _inputs(program)
    exports.require_own_arguments(program, sizes.keys())
    if trainable is None:
        trainable = [name for name in sizes if _TRAINABLE.match(name)]
        trainable = trainable if len(trainable) < len(sizes) else []
    if unknown := set(trainable) - sizes.keys():
        raise ValueError(f"it has no input {min(unknown)!r}")
    # Qiskit orders parameters by name, which puts x10 before x2, so they become two vectors.
    x, theta = ParameterVector("x", 0), ParameterVector("theta", 0)
    inputs: dict[str, Any] = {}
    for name, size in sizes.items():
        vector = theta if name in trainable else x
        vector.resize(len(vector) + (size or 1))
        inputs[name] = vector[-1] if size is None else vector[-size:]
    return CircuitMap(keeping(circuit_of(program, inputs), [*x, *theta]), theta)


def _inputs(program: ast.Program) -> dict[str, int | None]:
    """The size of each input that is an array, and None for each that is a number."""
    sizes: dict[str, int | None] = {}
    for one in program.statements:
        if not (isinstance(one, ast.IODeclaration) and one.io_identifier.name == "input"):
            continue
        if (name := one.identifier.name) in sizes:
            raise ValueError(f"the input {name!r} is declared twice")
        match one.type:
            case ast.FloatType() | ast.AngleType():
                sizes[name] = None
            case ast.ArrayType(
                base_type=ast.FloatType() | ast.AngleType(),
                dimensions=[ast.IntegerLiteral(value=size)],
            ) if 0 < size <= _MAX_ARRAY:
                sizes[name] = size
            case _:
                raise ValueError(
                    f"the input {name!r} must be a float, or an array of up to {_MAX_ARRAY:,}"
                )
    if not sizes:
        raise ValueError("it has no inputs to take features; declare `input float x0;`")
    return sizes


def _parsed(text: str) -> ast.Program:
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # the lexer prints its own complaints
            return openqasm3.parse(text)
    except Exception as error:  # the parser's errors share no base class
        advice = f"; {exports.ADVICE}" if exports.GATE_QUBIT in text else ""
        raise ValueError(_cause(error) + advice) from None


def _cause(error: Exception) -> str:
    """The parser's errors have no text, but carry the token that it stopped at."""
    for inner in getattr(error.__cause__, "args", ()):
        if token := getattr(inner, "offendingToken", None):
            return f"line {token.line}: unexpected {token.text!r}"
    return re.sub(r"^'?L?(\d+)[,:]C?\d+:", r"line \1:", str(error)) or "bad syntax"
