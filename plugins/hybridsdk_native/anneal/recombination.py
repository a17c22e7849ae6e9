"""Improves one read with the better parts of others.

Two good reads of a problem with local structure agree in some regions and differ in others. Each
connected region can be flipped by itself, which single flips would take very long to do.
"""

import numpy as np

from hybridsdk.plugin import Bits, Floats, jit
from hybridsdk_native.anneal.flips import fields_and_signs, flip
from hybridsdk_native.anneal.sparse import Rows

# A region grows along couplers that are at least this share of a member's strongest. Were the
# weakest to count as well, a fully connected problem would never have more than two regions.
_STRENGTHS = np.array([0.03, 0.1, 0.01, 0.25])
_AGREES, _DIFFERS = 1, 2


class Recombiner:
    """Recombines the reads of one QUBO."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._strongest = rows, _strongest_couplers(rows)
        self._seconds_each = 4e-9 * (len(rows.weights) + 5 * len(self._strongest))

    def improve(self, read: Bits, others: Bits, patience: int, seconds: float) -> float:
        """Change `read` in place, until `patience` of the others in a row have given it nothing.

        It takes no more of them than fit in about `seconds`. Returns the change in energy.
        """
        others = others[: int(min(seconds / self._seconds_each, len(others)))]
        return _improve(self._rows, self._strongest, _STRENGTHS, read, others, patience)


@jit
def _strongest_couplers(rows: Rows) -> Floats:
    strongest = np.zeros(len(rows.starts) - 1)
    for i in range(len(strongest)):
        for k in range(rows.starts[i], rows.starts[i + 1]):
            if rows.columns[k] != i:
                strongest[i] = max(strongest[i], abs(rows.weights[k]))
    return strongest


@jit
def _improve(
    rows: Rows, strongest: Floats, strengths: Floats, read: Bits, others: Bits, patience: int
) -> float:
    fields, signs = fields_and_signs(rows, read)
    change, failures, taken = 0.0, 0, 0
    while taken < len(others) and failures < patience:
        strength = strengths[taken % len(strengths)]
        cost = _flip_regions(rows, strongest, strength, read, others[taken], fields, signs)
        change, taken = change + 2 * cost, taken + 1
        failures = 0 if cost < 0 else failures + 1
    return change


@jit
def _flip_regions(
    rows: Rows,
    strongest: Floats,
    strength: float,
    read: Bits,
    other: Bits,
    fields: Floats,
    signs: Floats,
) -> float:
    """Flip each region that costs nothing or less, and return the total cost.

    Regions in which the reads agree count too, since in a cut a read's complement is as good.
    The rarer kind of region goes first.
    """
    starts, columns, weights = rows
    size, total = len(read), 0.0
    # Each variable's label says whether the reads differ in it, and is 0 once its region is found.
    labels, members = np.empty(size, np.intp), np.empty(size + 1, np.intp)
    differences = 0
    for i in range(size):
        labels[i] = _AGREES if read[i] == other[i] else _DIFFERS
        differences += read[i] != other[i]
    inside = np.zeros(size)  # the signs of the members that have been visited
    rarer, commoner = (_DIFFERS, _AGREES) if 2 * differences <= size else (_AGREES, _DIFFERS)
    for visit in range(2 * size):
        first, label = (visit, rarer) if visit < size else (visit - size, commoner)
        if labels[first] != label:
            continue
        labels[first], members[0] = 0, first
        count, visited, cost = 1, 0, 0.0
        while visited < count:
            i = members[visited]
            field, least = fields[i], strength * strongest[i]
            for k in range(starts[i], starts[i + 1]):
                j = columns[k]
                field += weights[k] * inside[j]
                # The neighbour is written down in any case, which is faster than a branch.
                joins = (labels[j] == label) & (abs(weights[k]) >= least)
                members[count] = j
                labels[j] *= 1 - joins
                count += joins
            cost += signs[i] * field
            inside[i], visited = signs[i], visited + 1
        for i in members[:count]:
            inside[i] = 0
            if cost <= 0:
                total += flip(rows, fields, signs, i)
                read[i] ^= 1
    return total
