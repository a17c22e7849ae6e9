"""A circuit's angle expressions, evaluated for all parameter rows at once."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

from hybridsdk.plugin import Floats

_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_FUNCTIONS = {"abs", "acos", "asin", "atan", "conj", "cos", "exp", "log", "sign", "sin", "tan"}

Angle = tuple[int, float]
"""A row of `AngleTable.evaluate`, and a factor to multiply it by."""


class AngleTable:
    """Expressions in the elements of one `ParameterVector`, with shared parts computed once.

    The table has a row for the constant 1, one for each parameter, and one for each step.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._parameters = list(parameters)
        self._steps: list[tuple[Callable[..., Any], tuple[int | float, ...]]] = []
        self._rows: dict[object, int] = {}
        self._angles: dict[ParameterExpression, Angle] = {}
        self._probe = np.random.default_rng(0).uniform(0.1, 0.9, len(parameters))
        self._probed = [1.0, *self._probe]

    def add(self, value: float | ParameterExpression) -> Angle:
        if not getattr(value, "parameters", None):
            return 0, float(value)
        if value not in self._angles:
            self._angles[value] = self._parsed(value) or self._bound(value)
        return self._angles[value]

    def evaluate(self, values: Floats) -> Floats:
        """The table, with a column for each row of `values`."""
        start = 1 + len(self._parameters)
        table = np.empty((start + len(self._steps), len(values)))
        table[0], table[1:start] = 1, values.T
        with np.errstate(all="ignore"):
            for row, (function, operands) in enumerate(self._steps, start):
                function(*[table[o] if type(o) is int else o for o in operands], out=table[row])
        return table

    def _parsed(self, expression: ParameterExpression) -> Angle | None:
        """Qiskit shows an expression's tree only as text, which can lack needed brackets."""
        try:
            row, factor = self._read(ast.parse(str(expression), mode="eval").body)
        except (SyntaxError, ValueError):
            return None
        expected = expression.bind_all({p: self._probe[p.index] for p in expression.parameters})
        faithful = abs(self._probed[row] * factor - expected) <= 1e-13 * abs(expected)
        return (row, factor) if faithful else None

    def _bound(self, expression: ParameterExpression) -> Angle:
        """The slow way, which serves any expression: Qiskit binds it row by row."""
        used = list(expression.parameters)

        def bind(*columns: Floats, out: Floats) -> None:
            bound = [expression.bind_all(dict(zip(used, r, strict=True))) for r in np.c_[columns]]
            out[:] = np.where(np.isreal(bound), np.real(bound), np.nan)

        return self._step(bind, *(1 + parameter.index for parameter in used)), 1.0

    def _read(self, node: ast.expr) -> Angle:
        match node:
            case ast.Constant(value=int() | float() as number):
                return 0, float(number)
            case ast.Subscript(slice=ast.Constant(value=int() as index)):
                return 1 + index, 1.0
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                row, factor = self._read(operand)
                return row, -factor
            case ast.BinOp(left=left, op=ast.Mult(), right=right):
                (a, a_factor), (b, b_factor) = self._read(left), self._read(right)
                return self._step(np.multiply, a, b) if a and b else a or b, a_factor * b_factor
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                operands = self._operand(left), self._operand(right)
                return self._step(_OPERATORS[type(op)], *operands), 1.0
            case ast.Call(func=ast.Name(id=name), args=[argument]) if name in _FUNCTIONS:
                return self._step(getattr(np, name), self._operand(argument)), 1.0
        raise ValueError(ast.dump(node))

    def _operand(self, node: ast.expr) -> int | float:
        """A row of the table as an int, or a constant as a float."""
        row, factor = self._read(node)
        if row == 0:
            return factor
        return row if factor == 1 else self._step(np.multiply, row, factor)

    def _step(self, function: Callable[..., Any], *operands: int | float) -> int:
        key = function, repr(operands)
        if key not in self._rows:
            self._rows[key] = len(self._probed)
            self._steps.append((function, operands))
            probed = np.empty(1)
            with np.errstate(all="ignore"):
                inputs = [np.full(1, self._probed[o] if type(o) is int else o) for o in operands]
                function(*inputs, out=probed)
            self._probed.append(probed[0])
        return self._rows[key]
