"""Turns constraints into penalties, and adapts them to the reads that they bring.

This is the augmented Lagrangian method. A constraint with left side s costs
`weight * (s - a) * (s - b) + multiplier * s`, and needs no slack bits:

- Where s may take one value or two neighbouring ones, as in a one-hot or an at-most-one
  constraint, these are a and b, and the product is positive just where the constraint is broken.
- In any other inequality, a and b are the active bound, and the multiplier steers the reads
  to it. An inactive inequality costs nothing.
- A nonlinear or very long constraint has the multiplier alone, since its square is no small QUBO.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hybridsdk.arrays import Floats
from hybridsdk.jobs.constrained import BinaryExpansion, ConstrainedModel, Integers

_MAX_COUPLINGS = 2**22  # the most that all squared constraints may add to a QUBO
_FEASIBLE_SHARE = 0.4  # the share of the best reads to keep feasible; more hides the objective
_WEIGHT_RANGE = 1e4  # how many times larger or smaller than at first a weight may become


class Penalties:
    """The penalties of a quadratic model. `point` is where the objective's scale is measured."""

    def __init__(self, model: ConstrainedModel, point: Floats) -> None:
        self._model, self._rows = model, model.linear[1:]
        linear = np.diff(model.nonlinear.indptr)[1:] == 0
        self._squared = linear & _affordable(np.diff(self._rows.indptr).astype(float) ** 2 * linear)
        self._least, self._most, unit = _attainable_bounds(model)
        self._exact = self._squared & (self._most - self._least <= 1.5 * unit)
        self._steps, prices = _scales(abs(model.jacobian(point)))
        # At first, one step past a bound costs half of what the objective gains by it.
        self._weights = self._first_weights = prices / self._steps / 2
        self._multipliers = np.zeros(len(prices))

    def qubo(self, expansion: BinaryExpansion, random: np.random.Generator) -> sparse.csr_array:
        """The penalised objective over the bits of `expansion`, up to a constant.

        Penalties that are not exact are varied, so that rounds do not find the same reads.
        """
        varied = self._multipliers * random.lognormal(0, 0.15, len(self._weights))
        pressing = self._squared & (self._multipliers != 0)
        weights = self._weights * np.where(self._exact, 1.0, pressing * random.lognormal())
        return self._penalised(expansion, weights, np.where(self._exact, self._multipliers, varied))

    def densest_qubo(self, expansion: BinaryExpansion) -> sparse.csr_array:
        """The QUBO in which every constraint is active."""
        signs = np.where(self._most < np.inf, 1.0, -1.0)
        return self._penalised(expansion, self._weights * self._squared, self._weights * signs)

    def adapt(self, values: Integers) -> None:
        """Move the penalties towards those at which these reads are just feasible."""
        _, sides = self._model.evaluate(values)
        broken = self._model.violations(sides) > 0
        shifted = sides.mean(axis=0) + self._multipliers / (2 * self._weights)
        bound = shifted.clip(self._least, self._most)

        # Half of the method's usual step, since reads are noisy and a whole step oscillates.
        multipliers = self._multipliers / 2 + self._weights * (shifted - bound)
        negligible = np.abs(multipliers) < 0.1 * self._weights * self._steps
        multipliers[negligible & (shifted == bound)] = 0
        multipliers[self._exact & (self._least < self._most)] = 0
        multipliers[~self._squared & ~broken.any(axis=0)] *= 0.95
        self._multipliers = multipliers

        # Exact penalties rise where they are broken, and together they keep some reads feasible.
        feasible = 1 - broken[:, self._exact].any(axis=1).mean()
        exact = 0.6 * (_FEASIBLE_SHARE - feasible) + 0.5 * broken.mean(axis=0)
        # The other weights keep the reads within a third of a step of the active bound.
        distance = np.abs(sides - bound).mean(axis=0) / self._steps
        inexact = np.where(shifted == bound, 0.0, 0.3 * np.tanh(3 * distance - 1))
        factors = (
            self._weights / self._first_weights * np.exp(np.where(self._exact, exact, inexact))
        )
        lowest = np.where(self._exact, 1 / _WEIGHT_RANGE, 1.0)
        self._weights = self._first_weights * factors.clip(lowest, _WEIGHT_RANGE)

    def _penalised(
        self, expansion: BinaryExpansion, weights: Floats, multipliers: Floats
    ) -> sparse.csr_array:
        model, rows, size = self._model, self._rows, len(self._model.variables)
        bound = np.where(multipliers > 0, self._most, self._least)
        roots = np.where(self._exact, self._least + self._most, 2 * bound)
        mix = np.append(1.0, multipliers - weights * np.where(weights > 0, roots, 0.0))
        quadratic = sparse.csr_array((mix @ model.nonlinear, model.factors.T), shape=(size, size))
        quadratic += rows.T @ (sparse.diags_array(weights) @ rows)
        linear = mix @ model.linear + (quadratic + quadratic.T) @ expansion.lower
        places = expansion.places.astype(np.float64)
        return places.T @ quadratic @ places + sparse.diags_array(linear @ places)


def _affordable(couplings: Floats) -> NDArray[np.bool_]:
    """Which constraints can be squared, if those that add the fewest couplings come first."""
    order = np.argsort(couplings, kind="stable")
    affordable = np.empty(len(order), dtype=bool)
    affordable[order] = couplings[order].cumsum() <= _MAX_COUPLINGS
    return affordable


def _attainable_bounds(model: ConstrainedModel) -> tuple[Floats, Floats, Floats]:
    """Each constraint's bounds, and the unit of which its left side is a multiple, or else 0.

    Where there is a unit, the bounds are drawn in to multiples that the variables can reach.
    """
    rows, count = model.linear[1:].tocoo(), len(model.least)
    unit = np.full(count, np.inf)
    np.minimum.at(unit, rows.row, np.abs(rows.data))
    multiples = rows.data / unit[rows.row]
    uneven = np.bincount(rows.row, np.abs(multiples - multiples.round()) > 1e-9, count)
    even = (uneven == 0) & (unit < np.inf) & (np.diff(model.nonlinear.indptr)[1:] == 0)
    unit[~even] = 1.0
    ends = np.sort([multiples * model.lower[rows.col], multiples * model.upper[rows.col]], axis=0)
    lowest, highest = (np.bincount(rows.row, end, count) for end in ends)
    least = np.ceil(np.maximum(model.least / unit, lowest) - 1e-9) * unit
    most = np.floor(np.minimum(model.most / unit, highest) + 1e-9) * unit
    return np.where(even, least, model.least), np.where(even, most, model.most), unit * even


def _scales(slopes: sparse.csr_array) -> tuple[Floats, Floats]:
    """How far a typical step moves each constraint, and the objective's gain for each unit."""
    gains, rows = slopes[[0]].toarray()[0], slopes[1:]
    # A variable that the objective does not depend on still matters, through those that it frees.
    gains[gains == 0] = gains[gains > 0].mean() if gains.any() else 1.0
    totals, squares = rows.sum(axis=1), rows.power(2).sum(axis=1)
    steps = np.divide(squares, totals, out=np.ones(len(totals)), where=totals > 0)
    return steps, np.divide(rows @ gains, squares, out=np.ones(len(totals)), where=totals > 0)
