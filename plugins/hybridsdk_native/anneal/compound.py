"""The route for penalised QUBOs, in which single flips freeze before the objective is felt.

Under heavy one-hot penalties, every flip out of a good state breaks a constraint. A compound move
makes such a flip, and then the cheapest flips beside it until the penalty is paid back. In an
assignment, for example, that swaps two rows. Moves are accepted or undone as a whole.
"""

import math

import numpy as np

from hybridsdk.plugin import Bits, Floats, Indices, QuboMatrix, jit, qubo_energies
from hybridsdk_native.anneal.flips import fields_and_signs, flip
from hybridsdk_native.anneal.noise import THRESHOLDS, draw
from hybridsdk_native.anneal.route import Route
from hybridsdk_native.anneal.schedule import Schedule, plan_schedule
from hybridsdk_native.anneal.sparse import Rows, sparse_rows

_LONGEST_MOVE = 6
_DESCENT = np.zeros(3)
_SHARE_OF_SWEEPS = 0.1  # of the first anneal's
_MOST_TIME = 20  # times the first anneal's


class CompoundRoute(Route):
    """Anneals one read at a time. It must start from a local minimum."""

    group, population = 1, 16

    def __init__(self, matrix: QuboMatrix) -> None:
        self.matrix, self._rows = matrix, sparse_rows(matrix)
        self.sweep_seconds = 2e-8 * (len(self._rows.weights) + 3 * matrix.shape[0])

    def quench(self, bits: Bits) -> Floats:
        return _sweep(self._rows, bits[0], _DESCENT, THRESHOLDS, np.uint64(0))

    def sweep(self, bits: Bits, temperatures: Floats, seed: np.uint64, descend: bool) -> None:
        if descend:
            temperatures = np.concatenate([temperatures, _DESCENT])
        _sweep(self._rows, bits[0], temperatures, THRESHOLDS, seed)


def plan_compound_moves(
    route: Route, costs: Floats, minima: Bits, sweeps: int
) -> tuple[Route, Schedule] | None:
    """A second anneal, to follow `sweeps` on `route`, if the QUBO is penalised.

    `costs` are those of the flips out of a local minimum. Under a penalty, even the cheapest cost
    a good part of what the typical one does, and more than the energies of `minima` differ by.
    One-hot penalties, which compound moves suit best, need less of that evidence.
    """
    ranked = np.sort(costs)
    cheap, typical = ranked[len(ranked) // 10], ranked[len(ranked) // 2]
    if cheap <= typical / 4 or (cheap <= 0.7 * typical and not _mostly_repels(route.matrix)):
        return None
    energies = qubo_energies(route.matrix, minima)
    lowest, middle = np.sort(energies)[[0, len(energies) // 2]]
    if not 1e-12 * abs(lowest) < middle - lowest < 2 * cheap * route.scale:
        return None
    compound = CompoundRoute(route.matrix)
    move_costs = compound.quench(np.array([minima[energies.argmin()]]))
    if not move_costs.any():
        return None
    affordable = _MOST_TIME * route.sweep_seconds / route.group / compound.sweep_seconds
    sweeps = math.ceil(sweeps * min(affordable, _SHARE_OF_SWEEPS))
    return compound, plan_schedule(move_costs, move_costs > 0, sweeps)


def _mostly_repels(matrix: QuboMatrix) -> bool:
    """Whether the first variable's strong couplers are all positive, as one-hot ones are."""
    if isinstance(matrix, np.ndarray):
        couplers = matrix[0, 1:]
    else:
        row = slice(matrix.indptr[1])
        couplers = matrix.data[row][matrix.indices[row] != 0]
    return bool(couplers.max(initial=0) > -4 * couplers.min(initial=0))


@jit
def _cheapest_beside(rows: Rows, fields: Floats, signs: Floats, move: Indices) -> int:
    """The neighbour of a move's variables that is cheapest to flip, or else -1."""
    cheapest, least = -1, np.inf
    for i in move:
        for k in range(rows.starts[i], rows.starts[i + 1]):
            j = np.intp(rows.columns[k])
            if signs[j] * fields[j] < least and j not in move:
                cheapest, least = int(j), signs[j] * fields[j]
    return cheapest


@jit
def _sweep(
    rows: Rows, read: Bits, temperatures: Floats, thresholds: Floats, state: np.uint64
) -> Floats:
    """Returns the cost of the last move from each variable, or 0 if its penalty was not repaid."""
    size = len(read)
    fields, signs = fields_and_signs(rows, read)
    costs, move = np.zeros(size), np.empty(_LONGEST_MOVE, np.intp)
    for temperature in temperatures:
        for first in range(size):
            state, place = draw(state)
            limit = thresholds[place] * temperature
            cost = barrier = flip(rows, fields, signs, first)
            move[0], length = first, 1
            while cost >= max(limit, barrier / 2) and length < _LONGEST_MOVE:
                following = _cheapest_beside(rows, fields, signs, move[:length])
                if following < 0:
                    break
                cost += flip(rows, fields, signs, following)
                move[length], length = following, length + 1
            costs[first] = cost if 1e-12 * barrier < cost < barrier / 2 else 0
            if cost >= limit:
                for i in move[:length]:
                    flip(rows, fields, signs, i)
    for i in range(size):
        read[i] = signs[i] < 0
    return costs
