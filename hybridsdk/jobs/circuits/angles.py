"""A circuit's angle expressions and their derivatives, evaluated for all rows at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import Parameter, ParameterExpression

from hybridsdk.arrays import Floats, Indices
from hybridsdk.jobs.circuits.expressions import postfix

Angle = tuple[int, float]


class _Function(NamedTuple):
    """A function, and for each operand the rule that carries a derivative back to it."""

    apply: np.ufunc
    rules: tuple[Callable[..., Any], ...]


def _unary(apply: np.ufunc, slope: Callable[[Any], Any]) -> _Function:
    return _Function(apply, (lambda by_value, a: by_value * slope(a),))


_FUNCTIONS = {
    "add": _Function(np.add, (lambda d, a, b: d, lambda d, a, b: d)),
    "sub": _Function(np.subtract, (lambda d, a, b: d, lambda d, a, b: -d)),
    "mul": _Function(np.multiply, (lambda d, a, b: d * b, lambda d, a, b: d * a)),
    "div": _Function(np.divide, (lambda d, a, b: d / b, lambda d, a, b: -d * a / b**2)),
    "pow": _Function(
        np.power,
        (
            lambda d, a, b: d * b * a ** (b - 1),
            lambda d, a, b: d * a**b * np.log(np.where(a == 0, 1, a)),
        ),
    ),
    "sin": _unary(np.sin, np.cos),
    "cos": _unary(np.cos, lambda a: -np.sin(a)),
    "tan": _unary(np.tan, lambda a: 1 / np.cos(a) ** 2),
    "asin": _unary(np.arcsin, lambda a: 1 / np.sqrt(1 - a**2)),
    "acos": _unary(np.arccos, lambda a: -1 / np.sqrt(1 - a**2)),
    "atan": _unary(np.arctan, lambda a: 1 / (1 + a**2)),
    "exp": _unary(np.exp, np.exp),
    "log": _unary(np.log, np.reciprocal),
    "sign": _unary(np.sign, np.zeros_like),
    "abs": _Function(np.abs, (lambda d, a: d.real * np.sign(a).conj(),)),
    "conj": _Function(np.conj, (lambda d, a: d.conj(),)),
}
_REVERSED = {"rsub": "sub", "rdiv": "div", "rpow": "pow"}


class AngleTable:
    """A simulator's angles as functions of a circuit's parameters, with shared parts found once.

    The table has a row for the constant 1, one for each parameter, and one for each operation.

    Parameters
    ----------
    parameters : sequence of Parameter
        The circuit's parameters, in the order of the columns of values.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._places = {parameter: place for place, parameter in enumerate(parameters)}
        self._start = 1 + len(self._places)
        # An operand is a row of the table as an int, or else a constant.
        self._steps: list[tuple[_Function, tuple[int | complex, ...]]] = []
        self._rows: dict[str, int] = {}
        self._dtype: type = float

    def add(self, value: float | ParameterExpression) -> Angle:
        """Enter an angle in the table.

        Parameters
        ----------
        value : float or ParameterExpression
            A gate's angle.

        Returns
        -------
        row : int
            A row of what `evaluate` returns. It is 0 for a constant angle.
        factor : float
            What to multiply that row's real part by.
        """
        stack: list[tuple[int, Any]] = []
        for step in postfix(value, self._places):
            if isinstance(step, list):
                stack.append((1 + step[0], 1.0))
            elif isinstance(step, complex):
                self._dtype = complex
                stack.append((self._step("mul", 0, step), 1.0))
            elif not isinstance(step, str):
                stack.append((0, float(step)))
            elif step == "mul":
                (a, a_factor), (b, b_factor) = stack.pop(), stack.pop()
                stack.append((self._step(step, a, b) if a and b else a or b, a_factor * b_factor))
            else:
                name = _REVERSED.get(step, step)
                operands = [self._operand(*stack.pop()) for _ in _FUNCTIONS[name].rules]
                ordered = operands if step in _REVERSED else operands[::-1]
                stack.append((self._step(name, *ordered), 1.0))
        return stack.pop()

    def evaluate(self, values: Floats) -> NDArray[Any]:
        """Compute the table.

        Parameters
        ----------
        values : ndarray of shape (rows, parameters)
            The parameters' values.

        Returns
        -------
        ndarray
            The table, with a column for each row of `values`. It is complex if an expression is.
        """
        table: NDArray[Any] = np.empty((self._start + len(self._steps), len(values)), self._dtype)
        table[0], table[1 : self._start] = 1, values.T
        with np.errstate(all="ignore"):
            for row, (function, operands) in enumerate(self._steps, self._start):
                function.apply(*[table[o] if type(o) is int else o for o in operands], table[row])
        if np.count_nonzero(np.isfinite(table)) < table.size:
            row = np.isfinite(table).all(axis=0).argmin()
            raise ValueError(f"an angle is not finite at the parameter values {values[row]}")
        return table

    def pull_back(self, table: NDArray[Any], rows: Indices, derivatives: Floats) -> Floats:
        """Apply the chain rule, from some rows of the table back to the parameters.

        Parameters
        ----------
        table : ndarray
            What `evaluate` returned.
        rows : ndarray of int
            Rows of the table, which may repeat.
        derivatives : ndarray
            The derivative of an objective by each of those rows.

        Returns
        -------
        ndarray of shape (rows, parameters)
            The objective's gradient by the values.
        """
        by_rows = np.zeros_like(table)
        for row, derivative in zip(rows.tolist(), derivatives, strict=True):
            by_rows[row] += derivative
        with np.errstate(all="ignore"):
            for row, (function, operands) in reversed([*enumerate(self._steps, self._start)]):
                inputs = [table[o] if type(o) is int else o for o in operands]
                for operand, rule in zip(operands, function.rules, strict=True):
                    if type(operand) is int:
                        by_rows[operand] += rule(by_rows[row], *inputs)
        return np.ascontiguousarray(by_rows[1 : self._start].real.T)

    def _operand(self, row: int, factor: float) -> int | float:
        if row == 0:
            return factor
        return row if factor == 1 else self._step("mul", row, factor)

    def _step(self, name: str, *operands: int | complex) -> int:
        key = f"{name}{operands}"  # as text, which tells the row 2 from the constant 2.0
        if key not in self._rows:
            self._rows[key] = self._start + len(self._steps)
            self._steps.append((_FUNCTIONS[name], operands))
        return self._rows[key]
