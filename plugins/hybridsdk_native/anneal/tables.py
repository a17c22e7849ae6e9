"""Recognises a QUBO of small integer weights, and lays it out for the integer route."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import Indices, jit
from hybridsdk_native.anneal.sparse import Rows
from hybridsdk_native.vectors import INTEGER_LANES

_LARGEST_WEIGHT = 31  # so that four of them add up within a byte
_LARGEST_ROW = 2**15 - 1  # so that a whole row adds up within two
# Past this root of a row's squared weights, hot sweeps would need limits that no byte holds.
_LARGEST_NORM = 150
_ROUNDING = 1e-11
PARTS = 3


class Table(NamedTuple):
    """A QUBO in whole numbers. Its rows are in the order of visit, and padded to fours."""

    variables: Indices
    starts: NDArray[np.uint64]
    """Where the parts of each row begin. The first part holds fours of couplers that all weigh
    `usual`, the second holds fours that weigh its negative, and the third holds the rest."""
    places: NDArray[np.uint32]
    """Where each neighbour's vector begins."""
    weights: NDArray[np.uint32]
    """Each coupler's weight, in all four bytes of a word."""
    linear: NDArray[np.int16]
    wide: NDArray[np.bool_]
    """Whether a row's field can leave the range of a byte."""
    usual: int
    """The commonest size of a coupler."""


@jit
def common_unit(rows: Rows) -> float:
    """The largest number that divides every term, or 0 if the multiples are too large for bytes."""
    starts, columns, entries = rows
    size, unit, largest = len(starts) - 1, 0.0, 0.0
    for i in range(size):
        for k in range(starts[i], starts[i + 1]):
            term = abs(entries[k])
            if columns[k] != i:
                term *= 2
                largest = max(largest, term)
            if term == unit or term == 2 * unit:  # as nearly all are in a cut
                continue
            # This is Euclid's algorithm, with a remainder of mere rounding taken as none.
            rounding = _ROUNDING * max(term, unit)
            while term > rounding:
                unit, term = term, abs(unit - term * np.rint(unit / term))
            if largest > (_LARGEST_WEIGHT + 0.5) * unit:
                return 0.0
    squares, per_unit = 0.0, 2 / unit
    for i in range(size):
        reach = 0.0
        for k in range(starts[i], starts[i + 1]):
            multiple = abs(entries[k]) * per_unit
            reach += multiple
            if columns[k] != i:
                squares += multiple**2
                if 0 < multiple < 0.5:  # a coupler so small that it passed for rounding
                    return 0.0
        if not reach < _LARGEST_ROW:
            return 0.0
    return unit if squares <= size * _LARGEST_NORM**2 else 0.0


@jit
def colours(rows: Rows) -> Indices:
    """A number for each variable that none of its neighbours has, found greedily."""
    size = len(rows.starts) - 1
    found, taken = np.full(size, size), np.full(size + 1, -1)
    for i in range(size):
        for k in range(rows.starts[i], rows.starts[i + 1]):
            taken[found[rows.columns[k]]] = i
        colour = 0
        while taken[colour] == i:
            colour += 1
        found[i] = colour
    return found


@jit
def tabulate(rows: Rows, unit: float, order: Indices) -> Table:
    """The table of a QUBO in its `common_unit`, with the variables in this order."""
    linear, multiples, usual = _whole_numbers(rows, unit)
    size, room = len(order), len(rows.columns) + 3 * len(order)
    starts, positions = np.zeros(PARTS * size + 1, np.uint64), np.zeros(size, np.uint32)
    places, weights = np.zeros(room, np.uint32), np.zeros(room, np.uint32)
    wide, cursors, ends = (
        np.zeros(size, np.bool_),
        np.zeros(PARTS, np.intp),
        np.zeros(PARTS, np.intp),
    )
    for row, i in enumerate(order):
        positions[i] = row
    for row, i in enumerate(order):
        lowest, highest, above, below, couplers = linear[i], linear[i], 0, 0, 0
        for weight in multiples[rows.starts[i] : rows.starts[i + 1]]:
            lowest, highest = lowest + min(weight, 0), highest + max(weight, 0)
            above, below = above + (weight == usual), below + (weight == -usual)
            couplers += weight != 0
        wide[row] = highest > 127 or lowest < -127
        cursors[0] = ends[2]
        cursors[1] = ends[0] = cursors[0] + above - above % 4
        cursors[2] = ends[1] = cursors[1] + below - below % 4
        ends[2] = cursors[0] + couplers + -couplers % 4
        for part in range(PARTS):
            starts[PARTS * row + part + 1] = ends[part]
        for k in range(rows.starts[i], rows.starts[i + 1]):
            multiple = multiples[k]
            if multiple:
                # The part is computed, since a branch on random signs is mispredicted.
                side = np.uint8(multiple < 0)
                fits = (abs(multiple) == usual) & (cursors[side] < ends[side])
                chosen = side if fits else np.uint8(2)
                place = np.uint64(cursors[chosen])
                places[place] = positions[rows.columns[k]] * INTEGER_LANES
                weights[place] = (multiple & 0xFF) * 0x01010101
                cursors[chosen] += 1
    return Table(order, starts, places[: ends[2]], weights[: ends[2]], linear[order], wide, usual)


@jit
def _whole_numbers(rows: Rows, unit: float) -> tuple[NDArray[np.int16], NDArray[np.int8], int]:
    """The linear terms, the weight of each entry as a coupler, and the commonest size of those."""
    linear, multiples = (
        np.zeros(len(rows.starts) - 1, np.int16),
        np.zeros(len(rows.weights), np.int8),
    )
    uses = np.zeros(_LARGEST_WEIGHT + 1, np.intp)
    for i in range(len(linear)):
        for k in range(rows.starts[i], rows.starts[i + 1]):
            if rows.columns[k] == i:
                linear[i] = np.rint(rows.weights[k] / unit)
            else:
                multiples[k] = np.rint(2 * rows.weights[k] / unit)
                uses[abs(multiples[k])] += 1
    return linear, multiples, 1 + int(uses[1:].argmax())
