"""Polynomials of bounded integers, one to minimise and the others to keep within bounds."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.jobs.qubo_matrix import Labels, QuboMatrix

Integers = NDArray[np.int64]

NO_BOUND = 2**52  # dimod writes a missing bound as 2**53 - 1
_ROUNDING = 1e-13  # the share of a constraint's size that rounding may account for
_USUAL_VALUE = 10**6  # an integer without bounds counts as this large in a constraint's size
_SHARE_OF_A_STEP = 1e-4  # a violation above this share of a step is never put down to rounding


class BinaryExpansion:
    """Writes integers between bounds as `lower + places @ bits`.

    A variable's bits are worth 1, 2, 4 and so on, and its last bit is worth just enough to reach
    the upper bound, so every pattern of bits is a value within the bounds.
    """

    def __init__(self, lower: Integers, upper: Integers) -> None:
        self.lower, spread = lower, upper - lower
        self.widths = np.array([max(one.bit_length(), 1) for one in spread.tolist()], dtype=np.intp)
        ends = np.concatenate([[0], self.widths.cumsum()])
        self._owners = np.repeat(np.arange(len(lower)), self.widths)
        self._positions = np.arange(ends[-1]) - ends[self._owners]
        self._last = ends[1:] - 1
        worth = 2**self._positions
        worth[self._last] = spread + 1 - worth[self._last]
        shape = len(lower), ends[-1]
        self.places = sparse.csr_array((worth, np.arange(ends[-1]), ends), shape=shape)

    def values(self, bits: Bits) -> Integers:
        """The integers that each row of bits stands for."""
        values: Integers = self.lower + (self.places @ bits.T).T
        return values

    def bits(self, values: Integers) -> Bits:
        """Bits that stand for each row of integers."""
        excess = values - self.lower
        high = excess >= 2 ** (self.widths - 1)
        excess -= high * self.places.data[self._last]
        bits: Bits = ((excess[:, self._owners] >> self._positions) & 1).astype(np.uint8)
        bits[:, self._last] = high
        return bits


@dataclass(frozen=True, eq=False)
class ConstrainedModel:
    """Minimise row 0 plus `offset`, while each later row stays from `least` to `most`.

    The rows are `linear @ x + nonlinear @ products`. Each product multiplies the variables that
    a row of `factors` lists, where the index after the last variable pads and stands for 1.
    A spin is held as a bit.
    """

    variables: Labels
    vartypes: tuple[str, ...]
    """dimod's name for the type of each variable: "BINARY", "SPIN" or "INTEGER"."""
    lower: Integers
    upper: Integers
    linear: sparse.csr_array
    nonlinear: sparse.csr_array
    factors: Indices
    offset: float
    constraints: Labels = field(compare=False)
    """dimod draws the labels that a user leaves out at random, so a rerun must not go by these."""
    least: Floats
    most: Floats

    @classmethod
    def of_qubo(cls, matrix: QuboMatrix, offset: float) -> "ConstrainedModel":
        """The model that minimises x'Qx plus `offset` over bits, with no constraints."""
        size, pairs = matrix.shape[0], sparse.triu(sparse.coo_array(matrix), 1)
        return cls(
            variables=tuple(range(size)),
            vartypes=("BINARY",) * size,
            lower=np.zeros(size, dtype=np.int64),
            upper=np.ones(size, dtype=np.int64),
            linear=sparse.csr_array(matrix.diagonal()[None]),
            nonlinear=sparse.csr_array(2 * pairs.data[None]),
            factors=np.column_stack(pairs.coords).astype(np.intp),
            offset=offset,
            constraints=(),
            least=np.zeros(0),
            most=np.zeros(0),
        )

    @functools.cached_property
    def expansion(self) -> BinaryExpansion:
        """The variables as the bits that a result holds."""
        return BinaryExpansion(self.lower, self.upper)

    @property
    def bit_labels(self) -> Labels:
        """A label for each bit: its variable's, or `(label, position)` for an integer's."""
        return tuple(
            (label, position) if vartype == "INTEGER" else label
            for label, vartype, width in zip(
                self.variables, self.vartypes, self.expansion.widths, strict=True
            )
            for position in range(width)
        )

    @functools.cached_property
    def tolerances(self) -> Floats:
        """How far rounding alone may take each constraint past its bounds."""
        values = np.maximum(-self.lower, self.upper).clip(1, _USUAL_VALUE)[None]
        sizes = abs(self.linear) @ values.T + abs(self.nonlinear) @ self._products(values)
        # A constraint moves in steps of its smallest weight, or of 1 if all weights are whole.
        terms, steps = sparse.hstack([self.linear, self.nonlinear], "coo"), np.ones(len(sizes))
        steps[terms.row[terms.data % 1 != 0]] = np.inf
        np.minimum.at(steps, terms.row, np.abs(terms.data))
        tolerances: Floats = np.minimum(_ROUNDING * sizes[:, 0], _SHARE_OF_A_STEP * steps)[1:]
        return tolerances

    def evaluate(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        """The objective at each row of `values`, and the left side of each constraint there."""
        rows = self.linear @ values.T + self.nonlinear @ self._products(values)
        return rows[0] + self.offset, rows[1:].T

    def violations(self, sides: Floats) -> Floats:
        """How far left sides are outside their bounds, or zero where a constraint holds."""
        distances = np.maximum(self.least - sides, sides - self.most)
        return np.where(distances > self.tolerances, distances, 0.0)

    def jacobian(self, point: Floats) -> sparse.csr_array:
        """The derivative of each row by each variable."""
        size, (count, degree) = len(self.variables), self.factors.shape
        padded, derivatives = np.append(point, 1.0)[self.factors], self.linear
        for position in range(degree):
            others = np.delete(padded, position, axis=1).prod(axis=1)
            where = np.arange(count), self.factors[:, position]
            by_variable = sparse.csr_array((others, where), shape=(count, size + 1))[:, :size]
            derivatives = derivatives + self.nonlinear @ by_variable
        return derivatives

    def solution(self, values: Integers) -> dict[Hashable, int]:
        """One row of values by label, with spins as spins."""
        return {
            label: 2 * value - 1 if vartype == "SPIN" else value
            for label, vartype, value in zip(
                self.variables, self.vartypes, values.tolist(), strict=True
            )
        }

    def _products(self, values: NDArray[Any]) -> Floats:
        """Each product at each row of `values`, shaped (products, rows)."""
        padded = np.vstack([values.T, np.ones(len(values))])
        products = np.ones((len(self.factors), len(values)))
        for column in self.factors.T:
            products *= padded[column]
        return products
