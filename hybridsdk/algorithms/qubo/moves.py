"""One round of the annealed dual: the moves on offer, and the QUBO that chooses among them.

A move raises one multiplier and lowers another by the same amount, which keeps their sum at zero.
Moves share out each multiplier's room within its bounds. So every bit string is feasible, and the
QUBO needs no penalty term to crowd an annealer's few digits of precision.
"""

from dataclasses import dataclass

import numpy as np

from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.jit import jit
from hybridsdk.jobs.classical import SvmDual

_UP, _DOWN = 0, 1
_DIRECTIONS = np.array([[1.0], [-1.0]])
_MOST_MOVES_A_ROW = 8
_NO_ROOM = 1e-12  # of the largest multiplier: what rounding leaves at a bound


@dataclass(frozen=True, eq=False)
class Moves:
    """Bit k moves `sizes[k]` from multiplier `rows[lowered[k]]` to `rows[raised[k]]`."""

    rows: Indices
    raised: Indices
    lowered: Indices
    sizes: Floats
    qubo: Floats
    """The energy of a bit string is exactly the change that it makes to the objective."""

    def step(self, bits: Bits) -> Floats:
        """The change to each of `rows`."""
        amounts, count = bits * self.sizes, len(self.rows)
        raised: Floats = np.bincount(self.raised, amounts, count).astype(float)
        return raised - np.bincount(self.lowered, amounts, count)


def offer_moves(
    problem: SvmDual,
    x: Floats,
    outputs: Floats,
    count: int,
    bits: int,
    stretch: float,
    rng: np.random.Generator,
) -> Moves | None:
    """Up to `count` moves among the violators, or None at the optimum.

    A move reaches `stretch` times as far as would be best for it alone. Such moves pay only
    together, when their effects on the model cancel, and finding those sets is the annealer's work.
    """
    slope, room = slopes_and_room(problem, x, outputs)
    rows = draw_violators(slope, room, 2 * count, rng)
    kernel = problem.gram.subset(rows).dense()
    slope, room = slope.take(rows, 1), room.take(rows, 1)
    pairs, forth, back = _pair_up(kernel, slope, room, count, stretch, bits > 1)
    return Moves(rows, *_in_bits(kernel, slope, pairs, forth, back, bits)) if len(pairs) else None


def slopes_and_room(problem: SvmDual, x: Floats, outputs: Floats) -> tuple[Floats, Floats]:
    """For each multiplier going up, then going down: the objective's slope, and the way free."""
    epsilon = float(problem.epsilon or 0.0)
    return _slopes_and_room(x, outputs - problem.targets, problem.lower, problem.upper, epsilon)


def draw_violators(slope: Floats, room: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Up to `count` rows that should rise and as many that should fall, by turns.

    If there are more, they are drawn at random. The worst all lie in one corner of the data, and
    moving only those throws the model from side to side. If there are fewer, the next best fill up.
    """
    costs = np.where(room > 0, slope * _DIRECTIONS, np.inf)
    return _drawn(costs, costs.argsort(), rng.random((2, min(count, costs.shape[1]))))


@jit
def _drawn(costs: Floats, order: Indices, chances: Floats) -> Indices:
    """The first rows of each side's `order`, with the violators shuffled if there are too many."""
    size, count, violators = costs.shape[1], chances.shape[1], 0
    for k in range(size):
        violators += costs[_UP, order[_UP, k]] + costs[_DOWN, order[_DOWN, k]] < 0
    rows, taken, made = np.empty(2 * count, np.intp), np.zeros(size, np.bool_), 0
    for k in range(count):
        for side in (_UP, _DOWN):
            place = k + int(chances[side, k] * (violators - k)) if violators > count else k
            row, order[side, place] = order[side, place], order[side, k]
            if not taken[row]:
                rows[made], taken[row] = row, True
                made += 1
    return rows[:made]


@jit
def _pair_up(
    kernel: Floats, slope: Floats, room: Floats, count: int, stretch: float, reversible: bool
) -> tuple[Indices, Floats, Floats]:
    """Give each row in turn its most rewarding partner. Returns pairs, and their reach each way."""
    size = len(kernel)
    pairs, forth, back = np.empty((count, 2), np.intp), np.empty(count), np.zeros(count)
    uses, paired, made = np.zeros(size), np.zeros((size, size), np.bool_), 0
    diagonal = np.diag(kernel)
    for turn in range(_MOST_MOVES_A_ROW * size):
        row = turn % size
        if made == count or uses[row] > turn // size:
            continue
        best = 0.0
        for other in range(size):
            i, j = (row, other) if slope[_DOWN, other] > slope[_UP, row] else (other, row)
            descent, limit = slope[_DOWN, j] - slope[_UP, i], min(room[_UP, i], room[_DOWN, j])
            if descent > 0 and limit > 0 and i != j and not paired[row, other]:
                curvature = max(diagonal[i] + diagonal[j] - 2 * kernel[row, other], 1e-100)
                step = min(descent / curvature, limit)
                reward = step * (descent - curvature * step / 2) / (1 + uses[other])
                if reward > best:
                    best, forth[made] = reward, min(stretch * descent / curvature, limit)
                    pairs[made, 0], pairs[made, 1] = i, j
        if best > 0:
            i, j = pairs[made, 0], pairs[made, 1]
            retreat = min(forth[made], room[_DOWN, i], room[_UP, j])
            smooth = slope[_UP, i] == slope[_DOWN, i] and slope[_UP, j] == slope[_DOWN, j]
            back[made] = retreat if reversible and smooth and retreat >= forth[made] / 2 else 0.0
            room[_UP, i] -= forth[made]
            room[_DOWN, j] -= forth[made]
            room[_DOWN, i] -= back[made]
            room[_UP, j] -= back[made]
            uses[i] += 1
            uses[j] += 1
            paired[i, j] = paired[j, i] = True
            made += 1
    return pairs[:made], forth[:made], back[:made]


@jit
def _slopes_and_room(
    x: Floats, gradient: Floats, lower: Floats, upper: Floats, epsilon: float
) -> tuple[Floats, Floats]:
    slope, room = np.empty((2, len(x))), np.empty((2, len(x)))
    least = _NO_ROOM * max(x.max(), -x.min())
    for k in range(len(x)):
        slope[_UP, k] = gradient[k] + (-epsilon if x[k] < 0 else epsilon)
        slope[_DOWN, k] = gradient[k] + (epsilon if x[k] > 0 else -epsilon)
        # The objective has a kink at zero, so a multiplier stops there before it changes sign.
        up, down = (0.0 if x[k] < 0 else upper[k]) - x[k], x[k] - (0.0 if x[k] > 0 else lower[k])
        room[_UP, k], room[_DOWN, k] = up if up > least else 0.0, down if down > least else 0.0
    return slope, room


@jit
def _in_bits(
    kernel: Floats, slope: Floats, pairs: Indices, forth: Floats, back: Floats, bits: int
) -> tuple[Indices, Indices, Floats, Floats]:
    """A pair's bits count its way forth in binary. If it has room, the last one steps back."""
    count = len(pairs) * bits
    raised, lowered = np.empty(count, np.intp), np.empty(count, np.intp)
    sizes, qubo = np.empty(count), np.empty((count, count))
    for k in range(count):
        pair, bit = divmod(k, bits)
        i = raised[k] = pairs[pair, 0]
        j = lowered[k] = pairs[pair, 1]
        ahead = bits - 1 if back[pair] > 0 else bits
        sizes[k] = forth[pair] * 2.0**bit / (2.0**ahead - 1) if bit < ahead else -back[pair]
        for m in range(k + 1):
            a, b = raised[m], lowered[m]
            overlap = (kernel[i, a] - kernel[j, a]) - (kernel[i, b] - kernel[j, b])
            qubo[k, m] = qubo[m, k] = overlap * sizes[k] * sizes[m] / 2
        qubo[k, k] += sizes[k] * (slope[_UP, i] - slope[_DOWN, j])
    return raised, lowered, sizes, qubo
