"""Angle expressions as plain lists, which can be saved, or evaluated for many rows at once."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

Postfix: TypeAlias = list[Any]
"""Each step is a number, `[i]` for operand i, or the name of an operation on the steps before."""

_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "rsub": lambda left, right: right - left,
    "rdiv": lambda left, right: right / left,
    "rpow": lambda left, right: right**left,
}
# NumPy's functions and Qiskit's methods go by the same names.
_UNARY = {name: name for name in ("sin", "cos", "tan", "exp", "log", "sign", "abs")} | {
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "conj": "conjugate",
}


def is_symbolic(value: Any) -> bool:
    """Whether a gate's parameter still depends on unbound parameters."""
    return isinstance(value, ParameterExpression) and bool(value.parameters)


def postfix(value: Any, places: Mapping[Parameter, int]) -> Postfix:
    """An expression's steps. `places` gives each parameter's place among the operands."""
    if not is_symbolic(value):
        return [float(value)]
    if isinstance(value, Parameter):
        return [[places[value]]]
    steps: Postfix = []
    # This is Qiskit's only faithful view of the tree. Its text writes a / -(b * c) as a/-b*c.
    for step in value._qpy_replay:
        operands = (one for one in (step.lhs, step.rhs) if one is not None)
        steps += [[places[one]] if isinstance(one, Parameter) else one for one in operands]
        steps.append(str(step.op).rpartition(".")[2].lower())
    return steps


def evaluated(steps: Postfix, operands: Any) -> Any:
    """The value of the steps, for operands that are Qiskit's parameters or NumPy's arrays."""
    stack: list[Any] = []
    for step in steps:
        if isinstance(step, list):
            stack.append(operands[step[0]])
        elif isinstance(step, int | float | complex):
            stack.append(step)
        elif step in _UNARY:
            stack.append(applied(_UNARY[step], stack.pop()))
        else:
            right, left = stack.pop(), stack.pop()
            # Between plain integers, a power could take for ever.
            plain = isinstance(left, int) and isinstance(right, int)
            stack.append(_BINARY[step](float(left) if plain else left, right))
    (value,) = stack
    return value


def applied(function: str, value: Any) -> Any:
    """A function, by NumPy's name for it, of an expression, a number or an array."""
    library = ParameterExpression if isinstance(value, ParameterExpression) else np
    return getattr(library, function)(value)
