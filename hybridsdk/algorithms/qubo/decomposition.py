"""Solves a QUBO that is too large for the annealer, in rounds of subproblems that fit.

The annealer does the searching, since a state changes only by one of its reads. It takes a random
state down until a round gains nothing. It then works on the variables in which that state and the
best one differ, and starts again. The host adds one descent by single flips at the very end.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.algorithms.qubo.rounds import keeping_the_best
from hybridsdk.algorithms.qubo.sampling import result_of, search_request
from hybridsdk.algorithms.qubo.subproblems import choose_variables, descend, subproblem
from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.capabilities import AnnealCapabilities
from hybridsdk.backends.requests import QuboRequest, Reads
from hybridsdk.backends.search import Search
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.qubo import QuboJob, QuboResult, qubo_energies

_ROUNDS_A_PASS = 8  # at most, so a large problem has several subproblems a round
_PASSES = 30  # over all the variables, unless a free annealer has a time limit or a target
_CONFIRMATIONS = 4  # starts that end at the best energy, after which no more are worth making


def decompose_qubo(job: QuboJob, capabilities: AnnealCapabilities) -> Algorithm[QuboResult]:
    limits = capabilities.max_variables, capabilities.max_dense_variables
    variables, billing = job.matrix.shape[0], capabilities.billing
    size = min((limit for limit in limits if limit is not None), default=variables)
    if size >= variables or job.decompose is False:
        raise Unsuitable()
    count = math.ceil(variables / size / _ROUNDS_A_PASS)
    most = math.ceil(_PASSES * variables / size / count)
    shape = f"rounds of {size} variables" if count == 1 else f"rounds of {count} x {size} variables"
    if billing.priced and not job.decompose:
        raise Unsuitable(f"decompose=True (--decompose) would solve it in at most {most} {shape}")

    search = Search(search_request(job, capabilities.default_reads, counted=billing.priced))
    limited = search.request.time_limit is not None
    timed = limited and not billing.priced
    note = f"{shape} until the time limit or the target" if timed else f"at most {most} {shape}"
    state, rounds = _State(search, (count, size)), 0
    with keeping_the_best(search, billing):
        while not rounds or (not search.finished and (timed or rounds < most)):
            began, requests = search.elapsed, state.offer()
            later = _stand_ins(requests[0], capabilities, 0 if timed else (most - 1) * count)
            state.take((yield Batch(requests) if rounds else Batch(requests, later, note=note)))
            rounds += 1
            confirmed = state.confirmations == _CONFIRMATIONS and not limited
            if confirmed or search.seconds_left < search.elapsed - began:
                break
    note = f"{rounds} {shape}, out of {variables}; {state.finish()}"
    yield Batch([], note=note)
    return result_of(job, search.best_reads(), note=note)


def _stand_ins(
    first: QuboRequest, capabilities: AnnealCapabilities, count: int
) -> Iterator[QuboRequest]:
    """Requests that cost the most that later ones can. On a chip, those are fully connected."""
    if capabilities.max_dense_variables == first.variables:
        first = replace(first, matrix=np.ones(first.matrix.shape))
    return itertools.repeat(first, count)


class _State:
    """The current assignment of all variables. Each step is added to the search's reads."""

    _sets: Indices

    def __init__(self, search: Search, shape: tuple[int, int]) -> None:
        self._search, self._shape = search, shape
        self._matrix = sparse.csr_array(search.request.matrix)
        self._random = np.random.default_rng(search.request.seed)
        self._breaks: Floats | None = None
        self._rival: Bits | None = None  # the best state before this start
        self._start(search.request.initial)
        self._first_energy = self._energy(self._bits)
        self.confirmations = 0

    def offer(self) -> list[QuboRequest]:
        """The next round's subproblems."""
        matrix, bits, whole = self._matrix, self._bits, self._search.request
        self._sets = choose_variables(matrix, bits, self._disputed, self._shape, self._random)
        seeds = self._random.integers(2**63, size=len(self._sets)).tolist()
        return [
            QuboRequest(subproblem(matrix, bits, free), whole.reads, seed, whole.sweeps)
            for free, seed in zip(self._sets, seeds, strict=True)
        ]

    def take(self, answers: list[Reads]) -> None:
        """Take the best read of each subproblem, unless it is worse than the state."""
        gained = False
        for free, answer in zip(self._sets, answers, strict=True):
            # The earlier answers of this round have changed the subproblem a little.
            current = subproblem(self._matrix, self._bits, free)
            energies = qubo_energies(current, np.vstack([answer.bits, self._bits[free]]))
            best = int(energies[:-1].argmin())
            if energies[best] <= energies[-1]:
                self._bits[free] = answer.bits[best]
                gained |= not math.isclose(energies[best], energies[-1], rel_tol=1e-12)
            if answer.chain_breaks is not None:
                self._breaks = answer.chain_breaks[[best]]
        if not (self._search.bits == self._bits).all(axis=1).any():
            self._search.add(Reads(self._bits[None], self._breaks))
        self._search.report()
        if not gained:
            self._move_on()

    def finish(self) -> str:
        """Make the flips that the annealer has missed, and say what share of the work it did."""
        search = self._search
        first, annealed = self._first_energy, float(search.energies[0])
        lower = descend(self._matrix, search.bits[0])
        last = self._energy(lower)
        if last >= annealed or np.array_equal(lower, search.bits[0]):
            if annealed >= first:
                return "nothing improved on the starting state"
            return "the annealer did all of the work"
        search.add(Reads(lower[None], self._breaks))
        share, offset = min((first - annealed) / (first - last), 0.999), search.request.offset
        return (
            f"the annealer made {share:.1%} of the fall in energy, to {annealed + offset:.10g}, "
            "and single flips on this computer made the rest"
        )

    def _move_on(self) -> None:
        best, rival = self._search.bits[0], self._rival
        if rival is None:
            self._rival = best
            self._start(None)
            return
        energy, earlier = self._energy(self._bits), self._energy(rival)
        if math.isclose(energy, earlier, rel_tol=1e-12):
            self.confirmations += 1
        elif energy < earlier:
            self.confirmations = 0
        disputed = self._bits != rival
        self._rival = None
        self._start(best)
        # In a cut, a state's complement is as good, so take the smaller set of differences.
        self._disputed = disputed if disputed.mean() <= 0.5 else ~disputed

    def _start(self, bits: Bits | None) -> None:
        if bits is None:
            bits = self._random.integers(2, size=self._matrix.shape[0], dtype=np.uint8)
        self._bits, self._disputed = bits.copy(), np.zeros(len(bits), dtype=bool)

    def _energy(self, bits: Bits) -> float:
        return float(qubo_energies(self._matrix, bits[None])[0])
