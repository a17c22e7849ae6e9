"""The route for small integer weights: one variable at a time, with 32 reads in a vector of bytes.

Among so many reads, one flips at nearly every visit, so fields are summed afresh and not kept up
to date. Here a field is the whole energy that setting a bit adds, counted in the largest unit that
divides every term of the QUBO. A bit is held as a mask of 0 or -1, which selects a weight by `&`.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import Bits, Floats, jit
from hybridsdk_native.anneal.noise import SINGLE_THRESHOLDS, draw
from hybridsdk_native.anneal.route import Route
from hybridsdk_native.anneal.sparse import Reals, SparseRoute
from hybridsdk_native.anneal.tables import PARTS, Table, colours, tabulate
from hybridsdk_native.vectors import INTEGER_LANES as LANES
from hybridsdk_native.vectors import (
    aligned,
    less,
    load,
    repeated,
    saturated,
    store,
    widened,
)

Masks: TypeAlias = NDArray[np.int8]
Words: TypeAlias = NDArray[np.uint32]


class IntegerRoute(Route):
    """Sweeps in bytes, and leaves the rest to the sparse route, whose temperatures it shares.

    A descent first sorts a group by energy, and leaves out the `spare` worst reads.
    """

    group = population = LANES
    layout = "F"

    def __init__(self, sparse: SparseRoute, unit: float, spare: int) -> None:
        self.matrix, self.scale = sparse.matrix, sparse.scale
        self._sparse, self._unit, self.spare = sparse, unit, spare
        # Variables of one colour are not coupled, so the processor can overlap their visits.
        # Among those, rows of one length follow each other, so that it can foresee the loops.
        self._order = np.lexsort((np.diff(sparse.rows.starts), colours(sparse.rows)))
        self._table = tabulate(sparse.rows, unit, self._order)
        self.sweep_seconds = 3e-10 * (len(self._table.places) + 8 * len(self._order))

    def quench(self, bits: Bits) -> Floats:
        group = np.ascontiguousarray(bits[: SparseRoute.group])
        costs = self._sparse.quench(group)
        bits[: SparseRoute.group] = group
        return costs

    def sweep(self, bits: Bits, temperatures: Floats, seed: np.uint64, descend: bool) -> None:
        lanes = np.ascontiguousarray(bits.T)
        in_units = temperatures * (2 * (self.scale / self._unit))
        _sweep(self._table, lanes, in_units, SINGLE_THRESHOLDS, seed)
        bits.T[:] = lanes
        if descend:
            ranked = np.ascontiguousarray(bits[np.argsort(self.energies(bits), kind="stable")])
            for start in range(0, LANES - self.spare, SparseRoute.group):
                self._sparse.descend(ranked[start : start + SparseRoute.group])
            bits[:] = ranked

    def energies(self, bits: Bits) -> Floats:
        return _energies(self._table, np.ascontiguousarray(bits.T)) * self._unit


@jit
def _masks(table: Table, lanes: Bits) -> Masks:
    """Bits shaped (variables, reads) as masks in the order of the table's rows."""
    masks, signed = aligned(lanes.size, np.int8), lanes.view(np.int8)
    for row, i in enumerate(table.variables):
        store(masks, row * LANES, repeated(0) - load(signed, i * LANES))
    return masks


@jit
def _sum_of_four(places: Words, weights: Words, masks: Masks, start: int) -> Masks:
    total = repeated(0)
    for step in range(4):
        k = np.uint64(start) + np.uint64(step)
        total = total + (load(masks, places[k]) & repeated(weights[k]))
    return total  # type: ignore[no-any-return]


@jit
def _count_of_four(places: Words, masks: Masks, start: int) -> Masks:
    """Minus the number of bits that are set."""
    total = repeated(0)
    for step in range(4):
        total = total + load(masks, places[np.uint64(start) + np.uint64(step)])
    return total  # type: ignore[no-any-return]


@jit
def _narrow_field(
    starts: NDArray[np.uint64], places: Words, weights: Words, masks: Masks, usual: int, row: int
) -> Masks:
    """The sum of a row's couplers to the bits that are set. It wraps round past a byte."""
    first, four, field = np.uint64(PARTS * row), np.uint64(4), repeated(0)
    start, negative = starts[first], starts[first + np.uint64(1)]
    mixed, stop = starts[first + np.uint64(2)], starts[first + np.uint64(3)]
    # Couplers of the usual size are only counted, which spares loading their weights.
    if start < mixed:
        while start < negative:
            field = field - _count_of_four(places, masks, start)
            start += four
        while start < mixed:
            field = field + _count_of_four(places, masks, start)
            start += four
        field = field * usual
    while start < stop:
        field = field + _sum_of_four(places, weights, masks, start)
        start += four
    return field  # type: ignore[no-any-return]


@jit
def _wide_field(
    starts: NDArray[np.uint64], places: Words, weights: Words, masks: Masks, row: int
) -> NDArray[np.int16]:
    field = widened(repeated(0), np.int16)
    for start in range(starts[PARTS * row], starts[PARTS * row + PARTS], np.uint64(4)):
        field = field + widened(_sum_of_four(places, weights, masks, start), np.int16)
    return field  # type: ignore[no-any-return]


@jit
def _sweep(
    table: Table, lanes: Bits, temperatures: Floats, thresholds: Reals, state: np.uint64
) -> None:
    variables, starts, places, weights, linear, wide, usual = table
    masks, zero = _masks(table, lanes), repeated(0)
    limits, tabulated = aligned(len(thresholds), np.int8), np.float32(np.inf)
    for temperature in temperatures:
        if not 0.98 * tabulated <= temperature <= tabulated:
            tabulated = np.float32(temperature)
            for k in range(len(limits)):
                limits[k] = np.int32(min(np.ceil(thresholds[k] * tabulated), np.float32(127)))
        for row in range(len(variables)):
            if wide[row]:
                # No limit is past 127, so cutting a field down to that changes no decision.
                field = saturated(_wide_field(starts, places, weights, masks, row) + linear[row])
            else:
                field = _narrow_field(starts, places, weights, masks, usual, row) + linear[row]
            state, place = draw(state)
            mask = load(masks, row * LANES)
            cost = (field ^ mask) - mask  # the field, negated where the bit is set
            store(masks, row * LANES, mask ^ less(cost, load(limits, place)))
    signed = lanes.view(np.int8)
    for row, i in enumerate(variables):
        store(signed, i * LANES, zero - load(masks, row * LANES))


@jit
def _energies(table: Table, lanes: Bits) -> Floats:
    variables, starts, places, weights, linear, wide, usual = table
    masks, totals = _masks(table, lanes), widened(repeated(0), np.int64)
    for row in range(len(variables)):
        if wide[row]:
            field = _wide_field(starts, places, weights, masks, row) + linear[row]
        else:
            narrow = _narrow_field(starts, places, weights, masks, usual, row) + linear[row]
            field = widened(narrow, np.int16)
        # Each coupler is met from both ends, so the linear term counts twice as well.
        total = field + linear[row]
        totals = totals + widened(total & widened(load(masks, row * LANES), np.int16), np.int64)
    doubled, energies = np.empty(LANES, np.int64), np.empty(LANES)
    store(doubled, 0, totals)
    for lane in range(LANES):
        energies[lane] = doubled[lane] / 2
    return energies
