"""The compiled loops of the local search: compound moves that keep or restore feasibility.

A compound move changes one variable. While that leaves a constraint broken, it changes the
variable of that constraint which mends the most at the least cost. Then it takes the gains that
have become free. This is an ejection chain, and it needs no knowledge of the problem: it amounts
to a swap in a knapsack or a permutation, and to a transfer between integers with a fixed sum.
"""

from typing import NamedTuple

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.jit import jit

_DEPTH = 12  # the most variables that one compound move changes
_LONG_STEP = 1024.0
_ROUNDING = 1e-14
_SHIFT_EFFORT = 30  # a change costs as much as visiting so many entries, besides its own


class Structure(NamedTuple):
    """A model by entries. An entry is a variable's part in a row, and row 0 is the objective."""

    lower: Floats
    upper: Floats
    least: Floats
    """Each row's bounds, widened by rounding and scaled so that a typical slope is about 1."""
    most: Floats
    first_entry: Indices
    """Where each variable's entries begin. The first of them is in the objective."""
    row: Indices
    variable: Indices
    linear: Floats
    """Each entry's slope where all variables are zero."""
    square: Floats
    """The coefficient of the square of the entry's variable."""
    first_member: Indices
    """Where each row's entries begin in `members`."""
    members: Indices
    first_link: Indices
    """Where each variable's links begin. A link says how the variable alters an entry's slope."""
    linked_entry: Indices
    link_weight: Floats
    link_factors: Indices
    """The further variables that multiply each link's weight."""


class _State(NamedTuple):
    x: Floats
    sides: Floats
    slopes: Floats
    moved: Indices
    """For each variable, whether the current compound move has changed it."""
    queue: Indices
    """A ring of the rows that the compound move has broken, and `queued` marks them."""
    queued: Indices
    counters: Indices
    """The two ends of the queue, and how many entries have been visited in all."""


@jit
def descend(model: Structure, values: Floats, order: Indices, effort: int) -> None:
    """Lower the violation of `values` and then its objective, visiting about `effort` entries."""
    size, rows = len(values), len(model.least)
    state = _State(
        np.zeros(size + 1),
        np.zeros(rows),
        model.linear.copy(),
        np.zeros(size, np.intp),
        np.zeros(rows, np.intp),
        np.zeros(rows, np.intp),
        np.zeros(3, np.intp),
    )
    state.x[size] = 1.0
    for variable in range(size):
        if values[variable]:
            _shift(model, state, variable, values[variable], False)
    changed, steps = np.empty(size + 1, np.intp), np.empty(size + 1)
    # The first compound move starts from every broken row, and may be as long as it needs.
    for row in range(1, rows):
        _enqueue(state.queue, state.queued, state.counters, row)
    _compound_move(model, state, -1, 0.0, size, changed, steps)

    turn, unimproved = 0, 0
    while unimproved < size and state.counters[2] < effort:
        variable, step = order[turn % size], 1.0
        turn, unimproved = turn + 1, unimproved + 1
        # Steps far longer than the value would cost the sides their precision when undone.
        longest = max(abs(state.x[variable]), _LONG_STEP)
        while step <= min(longest, model.upper[variable] - model.lower[variable]):
            for signed in (step, -step):
                if not model.lower[variable] <= state.x[variable] + signed <= model.upper[variable]:
                    continue
                if _compound_move(model, state, variable, signed, _DEPTH, changed, steps):
                    unimproved = 0
            step *= 2
    for variable in range(size):
        values[variable] = state.x[variable]


@jit
def _compound_move(
    model: Structure,
    state: _State,
    first: int,
    step: float,
    depth: int,
    changed: Indices,
    steps: Floats,
) -> bool:
    """Make a chain of changes, and keep it as far as its best point. True if any is kept."""
    queue, queued, counters = state.queue, state.queued, state.counters
    length = kept = 0
    violation = cost = best_violation = best_cost = violation_noise = cost_noise = 0.0
    variable = first
    while length < depth:
        if variable < 0 and counters[0] < counters[1]:
            row = queue[counters[0] % len(queue)]
            variable, step = _best_repair(model, state, row)
            if variable < 0:
                queued[row] = 0
                counters[0] += 1
                continue
        elif variable < 0 and first >= 0:
            variable, step = _best_gain(model, state, first)
        if variable < 0:
            break
        more_violation, more_cost = _shift(model, state, variable, step, True)
        violation, cost = violation + more_violation, cost + more_cost
        violation_noise += _ROUNDING * (1 + abs(more_violation))
        cost_noise += _ROUNDING * abs(more_cost)
        state.moved[variable], changed[length], steps[length] = 1, variable, step
        length, variable = length + 1, -1
        cheaper = violation < best_violation + violation_noise and cost < best_cost - cost_noise
        if cheaper or violation < best_violation - 100 * violation_noise:
            kept, best_violation, best_cost = length, violation, cost
    for index in range(length - 1, -1, -1):
        state.moved[changed[index]] = 0
        if index >= kept:
            _shift(model, state, changed[index], -steps[index], False)
    for position in range(counters[0], counters[1]):
        queued[queue[position % len(queue)]] = 0
    counters[0] = counters[1] = 0
    return kept > 0


@jit
def _best_repair(model: Structure, state: _State, row: int) -> tuple[int, float]:
    """The variable and step that best mend a row, or -1 if it holds or nothing can help."""
    x, sides, slopes, least, most = state.x, state.sides, state.slopes, model.least, model.most
    need = min(max(sides[row], least[row]), most[row]) - sides[row]
    best, best_step, best_rank = -1, 0.0, (np.inf, np.inf)
    if not need:
        return best, best_step
    for member in range(model.first_member[row], model.first_member[row + 1]):
        entry = model.members[member]
        variable = model.variable[entry]
        if state.moved[variable] or not slopes[entry]:
            continue
        down, up = model.lower[variable] - x[variable], model.upper[variable] - x[variable]
        exact = min(max(need / slopes[entry], down), up)
        # The variable moves once in a chain, so it stops short only if it would overshoot.
        for step in (np.copysign(np.ceil(abs(exact)), exact), np.trunc(exact)):
            if not step:
                continue
            start, stop = model.first_entry[variable], model.first_entry[variable + 1]
            violation = 0.0
            for own in range(start + 1, stop):
                at = model.row[own]
                after = sides[at] + step * (slopes[own] + step * model.square[own])
                violation += _outside(after, least[at], most[at])
                violation -= _outside(sides[at], least[at], most[at])
            state.counters[2] += stop - start
            cost = step * (slopes[start] + step * model.square[start])
            # Steps that lower the total violation come first, by their cost for each unit of it.
            rank = (-1.0, cost / -violation) if violation < -1e-9 else (round(violation, 6), cost)
            if rank < best_rank:
                best, best_step, best_rank = variable, step, rank
            side = sides[row] + step * (slopes[entry] + step * model.square[entry])
            if step == exact or least[row] <= side <= most[row]:
                break
    return best, best_step


@jit
def _best_gain(model: Structure, state: _State, first: int) -> tuple[int, float]:
    """The best step of 1 that breaks nothing, among the variables that share a row with `first`."""
    x, sides, slopes, least, most = state.x, state.sides, state.slopes, model.least, model.most
    best, best_step, best_cost = -1, 0.0, 0.0
    for shared in range(model.first_entry[first] + 1, model.first_entry[first + 1]):
        row = model.row[shared]
        state.counters[2] += model.first_member[row + 1] - model.first_member[row]
        for member in range(model.first_member[row], model.first_member[row + 1]):
            variable = model.variable[model.members[member]]
            start, stop = model.first_entry[variable], model.first_entry[variable + 1]
            step = 1.0 if slopes[start] < 0 else -1.0
            cost = step * slopes[start] + model.square[start]
            if cost >= best_cost or state.moved[variable]:
                continue
            if not model.lower[variable] <= x[variable] + step <= model.upper[variable]:
                continue
            for own in range(start + 1, stop):
                at = model.row[own]
                if not least[at] <= sides[at] + step * slopes[own] + model.square[own] <= most[at]:
                    break
            else:
                best, best_step, best_cost = variable, step, cost
    return best, best_step


@jit
def _shift(
    model: Structure, state: _State, variable: int, step: float, watch: bool
) -> tuple[float, float]:
    """Change a variable, and return the changes in violation and objective.

    With `watch`, the rows that are broken afterwards join the queue.
    """
    x, sides, slopes, least, most = state.x, state.sides, state.slopes, model.least, model.most
    start, stop = model.first_entry[variable], model.first_entry[variable + 1]
    violation, cost = 0.0, step * (slopes[start] + step * model.square[start])
    for entry in range(start + 1, stop):
        row = model.row[entry]
        violation -= _outside(sides[row], least[row], most[row])
        sides[row] += step * (slopes[entry] + step * model.square[entry])
        outside = _outside(sides[row], least[row], most[row])
        violation += outside
        if watch and outside:
            _enqueue(state.queue, state.queued, state.counters, row)
    for link in range(model.first_link[variable], model.first_link[variable + 1]):
        change = step * model.link_weight[link]
        for position in range(model.link_factors.shape[1]):
            change *= x[model.link_factors[link, position]]
        slopes[model.linked_entry[link]] += change
    x[variable] += step
    links = model.first_link[variable + 1] - model.first_link[variable]
    state.counters[2] += _SHIFT_EFFORT + stop - start + links
    return violation, cost


@jit
def _enqueue(queue: Indices, queued: Indices, counters: Indices, row: int) -> None:
    if not queued[row]:
        queue[counters[1] % len(queue)], queued[row] = row, 1
        counters[1] += 1


@jit
def _outside(side: float, least: float, most: float) -> float:
    return max(least - side, side - most, 0.0)
