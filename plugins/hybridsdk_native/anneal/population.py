"""Anneals a population of reads on one thread, and fits the cooling into the time that is left."""

import math

import numpy as np

from hybridsdk.plugin import Bits, Search
from hybridsdk_native.anneal.route import DESCENT_SWEEPS, STAGE_SECONDS, Route
from hybridsdk_native.anneal.schedule import Schedule

_RESERVE = 0.05  # the share of the remaining time that is kept for recombining the reads
_SPARE_SWEEPS = 8  # computing the reads' energies takes as long as this many sweeps
_SECONDS_A_BIT = 1e-8  # the time to sort and copy the reads into the result
_SELECTIONS = 16  # the number of selections in one anneal
_REPLACED = 4  # a selection replaces one read in this many
_FEWEST_SWEEPS = 12  # between selections, each of which takes as long as a few sweeps
_SHORTEST_STAGE = 2e-4  # seconds, since threads wait for the GIL between stages


def cool(
    route: Route,
    bits: Bits,
    schedule: Schedule,
    search: Search,
    random: np.random.Generator,
    *,
    select: bool,
    start: float,
) -> None:
    """Anneal `bits` in place, from the share `start` of the schedule to its end.

    It takes fewer sweeps than the schedule's if they would leave no time to recombine the reads.
    To `select`, it replaces the worst reads with copies of the best every so often.
    """
    groups = route.groups(bits)
    seconds_a_sweep = route.sweep_seconds * len(groups)
    longest = math.ceil(STAGE_SECONDS / seconds_a_sweep)
    shortest = max(_FEWEST_SWEEPS, math.ceil(_SHORTEST_STAGE / seconds_a_sweep))
    reserve = _SECONDS_A_BIT * bits.size
    if search.request.time_limit is not None:
        reserve += _RESERVE * search.seconds_left
    done = selected = start
    while done < 1:
        affordable = (search.seconds_left - reserve) / seconds_a_sweep - _SPARE_SWEEPS
        left = max(round(min((1 - done) / (1 - start) * schedule.sweeps, affordable)), 1)
        count = min(max(math.ceil(left / (1 - done) / _SELECTIONS), shortest), longest, left)
        if done == start:  # a short first stage tells how fast this machine is
            count = min(count, _FEWEST_SWEEPS, math.ceil(left / 8))
        # After a hurried anneal, a descent takes several times as long as it usually does.
        descend = (
            count == left and search.seconds_left / seconds_a_sweep > left + 4 * DESCENT_SWEEPS
        )
        shares = done + (1 - done) / left * np.arange(1, count + 1)
        temperatures, began = schedule.temperatures(shares), search.elapsed
        with search.interruptible():
            for group in groups:
                seed = np.uint64(random.bit_generator.random_raw())
                route.sweep(group, temperatures, seed, descend)
            done = 1 if count == left else shares[-1]
        seconds_a_sweep = max((search.elapsed - began) / count, seconds_a_sweep / 2)
        if select and done < 1 and done - selected > 0.99 / _SELECTIONS:
            energies = route.energies(bits)
            if search.reaches_target(energies.min()):
                return
            ranks, share = np.argsort(energies, kind="stable"), math.ceil(len(bits) / _REPLACED)
            bits[ranks[-share:]] = bits[ranks[:share]]
            selected = done
        search.report()
