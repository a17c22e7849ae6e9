"""Repairs and improves reads in a model's own variables."""

import itertools
import math

import numpy as np
from scipy import sparse

from hybridsdk.algorithms.constrained.descent import Structure, descend
from hybridsdk.arrays import Floats, Indices
from hybridsdk.backends.search import clock
from hybridsdk.jobs.constrained import ConstrainedModel, Integers
from hybridsdk.threads import thread_map

# A read's search visits at most so many entries, plus so many for each that the model has.
_LEAST_EFFORT, _EFFORT_AN_ENTRY = 4_000_000, 100


class LocalSearch:
    """Descends by compound moves, first in the violation and then in the objective."""

    def __init__(self, model: ConstrainedModel) -> None:
        self._structure = _structure(model)
        entries = len(self._structure.row) + len(self._structure.linked_entry)
        self._effort = _LEAST_EFFORT + _EFFORT_AN_ENTRY * entries

    def improve(
        self, values: Integers, random: np.random.Generator, deadline: float = math.inf
    ) -> Integers:
        """A local minimum for each row of `values`. Rows still waiting at `deadline` stay put."""
        points = values.astype(np.float64, order="C")
        orders = [random.permutation(points.shape[1]) for _ in points]

        def improve_one(row: int) -> None:
            if not row or clock() < deadline:
                descend(self._structure, points[row], orders[row], self._effort)

        thread_map(improve_one, range(len(points)))
        return points.astype(np.int64)


def _structure(model: ConstrainedModel) -> Structure:
    size, rows = len(model.variables), len(model.least) + 1
    # Violations of different constraints are added up, so each is counted in typical steps.
    coefficients = abs(sparse.hstack([model.linear, model.nonlinear], format="csr"))
    totals = coefficients.sum(axis=1)
    scales = np.divide(np.diff(coefficients.indptr), totals, out=np.ones(rows), where=totals > 0)
    scales = 2 ** np.log2(scales).round()  # which keeps the arithmetic of whole numbers exact
    linear, nonlinear = model.linear.tocoo(), model.nonlinear.tocoo()
    factors, weights = model.factors[nonlinear.col], nonlinear.data * scales[nonlinear.row]

    # An entry's key sorts it by variable and then by row.
    linear_keys = linear.col.astype(np.intp) * rows + linear.row
    factor_keys = factors * rows + nonlinear.row[:, None]
    keys = np.unique(
        np.concatenate([np.arange(size) * rows, linear_keys, factor_keys[factors < size]])
    )
    variable, row = np.divmod(keys, rows)
    factor_entries = keys.searchsorted(factor_keys)
    slopes, squares = np.zeros(len(keys)), np.zeros(len(keys))
    slopes[keys.searchsorted(linear_keys)] = linear.data * scales[linear.row]
    squared = factors[:, 0] == factors[:, 1]
    squares[factor_entries[squared, 0]] = weights[squared]

    members = np.argsort(row, kind="stable")
    return Structure(
        model.lower.astype(np.float64),
        model.upper.astype(np.float64),
        np.append(-np.inf, model.least - model.tolerances / 2) * scales,
        np.append(np.inf, model.most + model.tolerances / 2) * scales,
        variable.searchsorted(np.arange(size + 1)),
        row,
        variable,
        slopes,
        squares,
        row[members].searchsorted(np.arange(rows + 1)),
        members,
        *_links(factors, factor_entries, weights, size),
    )


def _links(
    factors: Indices, entries: Indices, weights: Floats, size: int
) -> tuple[Indices, Indices, Floats, Indices]:
    """One link for each ordered pair of factors in a term: the first alters the second's slope."""
    parts = []
    for pair in itertools.permutations(range(factors.shape[1]), 2):
        terms = np.flatnonzero(factors[:, max(pair)] < size)
        others = np.delete(factors[terms], pair, axis=1)
        parts.append((factors[terms, pair[0]], entries[terms, pair[1]], weights[terms], others))
    movers, linked, link_weights, others = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(movers, kind="stable")
    starts = movers[order].searchsorted(np.arange(size + 1))
    return starts, linked[order], link_weights[order], others[order]
