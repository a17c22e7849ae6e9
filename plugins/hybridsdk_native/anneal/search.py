"""Searches in rounds that grow in length, until a time limit or a target.

In a round, each thread anneals a population, and recombines its reads into one winner. It then
recombines that with the winners of earlier rounds. Every other population starts from the best
winner so far, at a temperature low enough to keep its overall structure.
"""

import math
import sys
from dataclasses import replace

import numpy as np

from hybridsdk.plugin import Bits, Floats, Reads, Search, thread_count, thread_map
from hybridsdk_native.anneal.compound import plan_compound_moves
from hybridsdk_native.anneal.population import cool
from hybridsdk_native.anneal.recombination import Recombiner
from hybridsdk_native.anneal.route import Route
from hybridsdk_native.anneal.schedule import probe
from hybridsdk_native.anneal.sparse import Rows

_PROBES = 8  # quenched reads that tell what kind of problem this is
_MOST_WINNERS = 64
_FIRST_LENGTH = 0.7  # the first round's sweeps, as a share of a plain read's
_GROWTH = 1.5
_REHEATED = 0.3  # the share of the cooling that a population skips if it starts from a winner


def run_search(route: Route, rows: Rows, search: Search, sweeps: int | None) -> None:
    """Add reads to `search` until it is finished. Given `sweeps`, every round has that length."""
    request, random = search.request, np.random.default_rng(search.request.seed)
    if search.finished and len(search.bits):
        return
    with search.interruptible():
        rounds = _Rounds(route, rows, search, sweeps, random)
        populations = 2 if request.time_limit is None else max(thread_count(), 2)
        needed = math.ceil(request.reads / rounds.population)
        quickest = latest = rounds.run(max(populations, needed))
        while request.time_limit and not search.finished and search.seconds_left > quickest:
            if sweeps is None:
                # If there is no time for three more rounds, one takes all that is left.
                last = search.seconds_left < 6 * latest
                rounds.lengthen(sys.maxsize if last else _GROWTH)
            latest = rounds.run(populations)
            quickest = min(quickest, latest)


class _Rounds:
    """How one QUBO is annealed, and the winners so far."""

    def __init__(
        self,
        route: Route,
        rows: Rows,
        search: Search,
        sweeps: int | None,
        random: np.random.Generator,
    ) -> None:
        self._search, self._random, self._recombiner = search, random, Recombiner(rows)
        self._winners = list(zip(search.energies, search.bits, strict=True))
        bits = route.random_bits(_PROBES, random)
        costs, schedule = probe(route, bits, sweeps)
        minima, energies = _ranked(route, bits, _PROBES)
        # A penalised problem is annealed twice, and it is the second anneal that grows.
        first = sweeps or math.ceil(_FIRST_LENGTH * schedule.sweeps)
        self._anneals = [(route, replace(schedule.trimmed(), sweeps=first))]
        if second := plan_compound_moves(route, costs, minima, schedule.sweeps):
            self._anneals.append(second)
        self.population = self._anneals[-1][0].population
        # Selection makes reads alike, so it is left out where recombining them gains much.
        seconds = search.seconds_left / 10
        gain = -self._recombiner.improve(minima[0], minima[1:], patience=2, seconds=seconds)
        self._select = gain <= (energies[-2] - energies[1]) / 2

    def lengthen(self, factor: float) -> None:
        route, schedule = self._anneals[-1]
        sweeps = min(math.ceil(schedule.sweeps * factor), sys.maxsize)
        self._anneals[-1] = route, replace(schedule, sweeps=sweeps)

    def run(self, populations: int) -> float:
        """Run a round, and return the seconds that it took."""
        began, randoms = self._search.elapsed, self._random.spawn(populations)
        best = self._winners[0][1] if self._winners else None

        def evolve(index: int) -> tuple[Bits, Floats] | None:
            if index and self._search.seconds_left < (self._search.elapsed - began) / 4:
                return None  # it has waited for a thread until there is too little time
            return self._evolve(randoms[index], None if index % 2 else best)

        for bits, energies in filter(None, thread_map(evolve, range(populations))):
            self._search.add(Reads(bits), energies)
            self._winners.append((energies[0], bits[0].copy()))
        self._winners = sorted(self._winners, key=lambda winner: winner[0])[:_MOST_WINNERS]
        return self._search.elapsed - began

    def _evolve(self, random: np.random.Generator, initial: Bits | None) -> tuple[Bits, Floats]:
        """One population's reads and their energies, with the winner first."""
        search, start, first_route = self._search, 0.0, self._anneals[0][0]
        bits = first_route.random_bits(first_route.population, random)
        if initial is not None:
            bits[:], start = initial, _REHEATED
        for route, schedule in self._anneals:
            bits = np.asarray(bits[: route.population], order=route.layout)
            select = self._select and route is self._anneals[-1][0]
            cool(route, bits, schedule, search, random, select=select, start=start)
            bits, energies = _ranked(route, bits, len(bits))
        patience = 4 + schedule.sweeps // 100
        for others in (bits[1:], np.array([read for _, read in self._winners])):
            if len(others) and not search.reaches_target(energies[0]):
                seconds = search.seconds_left / 2
                energies[0] += self._recombiner.improve(bits[0], others, patience, seconds)
        return bits, energies


def _ranked(route: Route, bits: Bits, count: int) -> tuple[Bits, Floats]:
    """A copy of the first `count` reads, lowest first, and their energies."""
    energies = route.energies(bits)[:count]
    ranks = np.argsort(energies, kind="stable")
    return np.ascontiguousarray(bits[ranks]), energies[ranks]
