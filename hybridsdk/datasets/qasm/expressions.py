"""The values of OpenQASM 3's expressions: numbers, angles in the inputs, and lists of qubits."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from openqasm3 import ast

from hybridsdk.jobs.circuits.expressions import applied

Scope: TypeAlias = Mapping[str, Any]

CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau}
CONSTANTS |= {"euler": math.e, "\N{SCRIPT SMALL E}": math.e}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "%": operator.mod,
}
_FUNCTIONS = {name: name for name in ("sin", "cos", "tan", "exp", "log", "abs", "sign")}
_FUNCTIONS |= {f"arc{name}": f"arc{name}" for name in ("sin", "cos", "tan")}
# These are not in the language, but Qiskit writes them.
_FUNCTIONS |= {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "conj": "conjugate"}
_LARGEST_INTEGER = 2**53
_LONGEST_ANGLE = 20_000


def angle(node: Any, scope: Scope) -> Any:
    """A real number, or an expression in the inputs."""
    return _real(_number(node, scope, truncating=False))


def integer(node: Any, scope: Scope) -> int:
    """An index, a size or a count."""
    if not isinstance(number := _number(node, scope, truncating=True), int):
        raise ValueError(f"expected an integer, got {number}")
    return number


def members(node: Any, scope: Scope) -> Any:
    """A qubit or an input, or a list of them."""
    match node:
        case ast.Identifier(name=name):
            if name not in scope:
                raise ValueError(f"{name!r} is not defined")
            return scope[name]
        case ast.IndexedIdentifier(name=name, indices=[index]):
            return _selected(members(name, scope), index, scope)
        case ast.IndexExpression(collection=collection, index=index):
            return _selected(members(collection, scope), index, scope)
        case ast.Concatenation(lhs=left, rhs=right):
            return [one for side in (left, right) for one in listed(members(side, scope))]
    raise ValueError(f"a {type(node).__name__} is not supported here")


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def integers(node: Any, scope: Scope) -> range | list[int]:
    """What a loop runs over. A range includes both of its ends."""
    match node:
        case ast.DiscreteSet(values=values):
            return [integer(one, scope) for one in values]
        case ast.RangeDefinition(start=ast.Expression() as start, end=ast.Expression() as end):
            return _inclusive(integer(start, scope), integer(end, scope), _step(node, scope))
    raise ValueError("a loop must run over a set, or a range with both of its ends")


def _selected(items: Any, index: Any, scope: Scope) -> Any:
    if not isinstance(items, list):
        raise ValueError("only a register or an array can be indexed")

    def place(node: Any) -> int:
        if not -len(items) <= (given := integer(node, scope)) < len(items):
            raise ValueError(f"the index {given} is out of range for a size of {len(items)}")
        return given % len(items)

    match index:
        case ast.DiscreteSet(values=values):
            return [items[place(one)] for one in values]
        case [ast.RangeDefinition(start=start, end=end) as span]:
            step = _step(span, scope)
            first, last = (0, len(items) - 1) if step > 0 else (len(items) - 1, 0)
            ends = first if start is None else place(start), last if end is None else place(end)
            if not (chosen := [items[one] for one in _inclusive(*ends, step)]):
                raise ValueError("the range is empty")
            return chosen
        case [one]:
            return items[place(one)]
    raise ValueError("an index has one dimension")


def _step(span: ast.RangeDefinition, scope: Scope) -> int:
    if (step := 1 if span.step is None else integer(span.step, scope)) == 0:
        raise ValueError("a range's step cannot be 0")
    return step


def _inclusive(start: int, end: int, step: int) -> range:
    return range(start, end + (1 if step > 0 else -1), step)


def _number(node: Any, scope: Scope, truncating: bool) -> Any:
    match node:
        case ast.IntegerLiteral(value=value) | ast.FloatLiteral(value=value):
            return value
        case ast.UnaryExpression(op=op, expression=operand) if op.name == "-":
            return -_number(operand, scope, truncating)
        case ast.BinaryExpression(op=op, lhs=left, rhs=right):
            operands = _number(left, scope, truncating), _number(right, scope, truncating)
            return _combined(op.name, *operands, truncating)
        case ast.Cast(type=ast.FloatType(), argument=argument):
            return angle(argument, scope)
        case ast.FunctionCall(name=ast.Identifier(name="sqrt"), arguments=[argument]):
            return angle(argument, scope) ** 0.5
        case ast.FunctionCall(name=ast.Identifier(name=name), arguments=arguments):
            if name not in _FUNCTIONS or len(arguments) != 1:
                raise ValueError(f"the function {name!r} is not supported")
            with np.errstate(all="ignore"):
                return applied(_FUNCTIONS[name], angle(arguments[0], scope))
    if isinstance(value := members(node, scope), list | str):
        raise ValueError("expected a number, not a qubit or an array")
    return value


def _combined(symbol: str, left: Any, right: Any, truncating: bool) -> Any:
    if symbol not in _OPERATORS:
        raise ValueError(f"the operator {symbol} is not supported; a power is written **")
    if not (isinstance(left, int) and isinstance(right, int)):
        return _OPERATORS[symbol](left, right)
    exact = _OPERATORS[symbol](float(left), float(right))
    if abs(exact) > _LARGEST_INTEGER:
        raise ValueError("an integer is too large")
    if exact != int(exact) and not truncating:
        raise ValueError(
            f"{left}{symbol}{right} is integer arithmetic in OpenQASM, which gives {int(exact)}; "
            f"write {left}.0{symbol}{right}"
        )
    return int(exact)


def _real(value: Any) -> Any:
    if not isinstance(value, int | float | complex):
        # Gates that pass a sum of their angle on to each other double its length at each level.
        if len(str(value)) > _LONGEST_ANGLE:
            raise ValueError(f"an angle takes over {_LONGEST_ANGLE:,} characters to write out")
        return value
    if isinstance(value, complex) or not math.isfinite(value):
        raise ValueError(f"an angle must be a finite, real number, got {value}")
    return float(value)
