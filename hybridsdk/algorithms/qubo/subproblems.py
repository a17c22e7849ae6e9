"""Cuts subproblems out of a QUBO, holding the other variables at their present values."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.jit import jit

_NOISE = 0.05  # as a share of the mean cost of a flip
_MOST_PASSES = 100  # of a descent, which takes about ten


def flip_costs(matrix: sparse.csr_array, bits: Bits) -> Floats:
    """The energy that flipping each variable alone would add."""
    costs: Floats = 2 * (1 - 2.0 * bits) * (matrix @ bits) + matrix.diagonal()
    return costs


def subproblem(matrix: sparse.csr_array, bits: Bits, free: Indices) -> sparse.csr_array:
    """The QUBO over the `free` variables whose energy differs from the whole's by a constant."""
    rows = matrix[free]
    inner = rows[:, free]
    return sparse.csr_array(inner + sparse.diags_array(2 * (rows @ bits - inner @ bits[free])))


def choose_variables(
    matrix: sparse.csr_array,
    bits: Bits,
    disputed: NDArray[np.bool_],
    shape: tuple[int, int],
    random: np.random.Generator,
) -> Indices:
    """Disjoint sets of variables that are likely to gain by moving, as rows of this shape.

    A variable is likely to move if its flip is cheap or its value is `disputed`, and if it is
    strongly coupled to the others in its set. Noise makes the sets differ from round to round.
    """
    costs = flip_costs(matrix, bits)
    costs /= np.abs(costs).mean() or 1
    noisy = np.maximum(costs, 0) + random.exponential(_NOISE, len(costs))
    noisy[(costs < 0) | disputed] /= 100
    strengths = np.square(matrix.data / (np.abs(matrix.data).max(initial=0) or 1))
    starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)
    chosen = _grow(starts, columns, strengths, noisy**2, np.argsort(noisy), *shape)
    return np.sort(chosen, axis=1)


def descend(matrix: sparse.csr_array, bits: Bits) -> Bits:
    """The local minimum that single flips lead to."""
    signs = 1 - 2.0 * bits
    starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)
    _descend(starts, columns, matrix.data.copy(), flip_costs(matrix, bits), signs)
    return (signs < 0).astype(np.uint8)


@jit
def _grow(
    starts: Indices,
    columns: Indices,
    strengths: Floats,
    costs: Floats,
    cheapest: Indices,
    count: int,
    size: int,
) -> Indices:
    """Each set takes the neighbour with the least cost for its coupling, or else a new start."""
    chosen, taken = np.empty((count, size), np.intp), np.zeros(len(costs), np.bool_)
    pulls, neighbours = np.zeros(len(costs)), np.empty(len(costs), np.intp)
    place = 0
    for row in range(count):
        known = 0
        for column in range(size):
            best, least = -1, np.inf
            for j in neighbours[:known]:
                if not taken[j] and costs[j] < least * pulls[j]:
                    best, least = j, costs[j] / pulls[j]
            while best < 0 or taken[best]:
                best, place = cheapest[place], place + 1
            chosen[row, column], taken[best] = best, True
            for k in range(starts[best], starts[best + 1]):
                if strengths[k] and not pulls[columns[k]]:
                    neighbours[known], known = columns[k], known + 1
                pulls[columns[k]] += strengths[k]
        for j in neighbours[:known]:
            pulls[j] = 0
    return chosen


@jit
def _descend(
    starts: Indices, columns: Indices, weights: Floats, costs: Floats, signs: Floats
) -> None:
    for _ in range(_MOST_PASSES):
        flipped = False
        for i in range(len(costs)):
            cost = costs[i]
            if cost < 0:
                for k in range(starts[i], starts[i + 1]):
                    costs[columns[k]] += 2 * weights[k] * signs[i] * signs[columns[k]]
                costs[i], signs[i], flipped = -cost, -signs[i], True
        if not flipped:
            return
