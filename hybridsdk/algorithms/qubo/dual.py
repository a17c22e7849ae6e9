"""SVM duals solved by an annealer alone: from zero, in rounds that fit it."""

import itertools

import numpy as np

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.algorithms.qubo.moves import Moves, offer_moves
from hybridsdk.arrays import Bits
from hybridsdk.backends.capabilities import AnnealCapabilities
from hybridsdk.backends.requests import QuboRequest
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.annealed_dual import AnnealedDual, AnnealedDualJob, AnnealedDualResult, Round
from hybridsdk.jobs.classical import SvmDual
from hybridsdk.jobs.qubo import qubo_energies
from hybridsdk.seeds import derive_seed

# After a round that finds nothing, moves get shorter. From 1 down, each one alone is a gain.
_STRETCHES = (3.0, 1.5, 1.0, 0.5, 0.25, 0.1)


def anneal_duals(
    job: AnnealedDualJob, capabilities: AnnealCapabilities
) -> Algorithm[AnnealedDualResult]:
    assert job.seed is not None
    limits = job.variables, capabilities.max_variables, capabilities.max_dense_variables
    variables = min(limit for limit in limits if limit is not None)
    if variables < job.bits:
        raise Unsuitable(f"takes {variables} variables, fewer than the {job.bits} bits of one move")
    reads = job.reads or capabilities.default_reads
    descents = [_Descent(problem, job, variables // job.bits) for problem in job.problems]

    largest = QuboRequest(np.ones((variables, variables)), reads, 0, job.sweeps)
    later = itertools.repeat(largest, sum(one.max_rounds - 1 for one in descents))
    most = max((one.max_rounds for one in descents), default=0)
    note = f"at most {most} rounds of {variables} variables a problem"
    for number in range(most):
        offers = [(i, moves) for i, one in enumerate(descents) if (moves := one.offer())]
        if not offers:
            break
        requests = [
            QuboRequest(moves.qubo, reads, derive_seed(job.seed, i, number), job.sweeps)
            for i, moves in offers
        ]
        answers = yield Batch(requests) if number else Batch(requests, later, note=note)
        for (i, moves), answer in zip(offers, answers, strict=True):
            descents[i].take(moves, answer.bits)
    return AnnealedDualResult(tuple(one.solution() for one in descents))


class _Descent:
    """One dual on its way down. It changes only by samples that lower the objective."""

    def __init__(self, problem: SvmDual, job: AnnealedDualJob, moves: int) -> None:
        self._problem, self._job, self._moves = problem, job, moves
        self._x, self._outputs = np.zeros(problem.shape), np.zeros(problem.shape)
        self._gap = problem.gap(self._x, self._outputs)
        self._rounds: list[Round] = []
        self._failures = 0
        # Every row may need moving some times over, and a round moves only so many.
        self.max_rounds = job.max_rounds or 200 + 25 * len(self._x) // moves

    def offer(self) -> Moves | None:
        """The next round's moves, or None if there is to be no other."""
        spent = len(self._rounds) == self.max_rounds or self._failures == len(_STRETCHES)
        if spent or self._gap <= self._job.tolerance:
            return None
        stretch = _STRETCHES[self._failures]
        return offer_moves(
            self._problem, self._x, self._outputs, self._moves, self._job.bits, stretch
        )

    def take(self, moves: Moves, samples: Bits) -> None:
        problem, energies = self._problem, qubo_energies(moves.qubo, samples)
        # A move and its reverse cancel, but only to within rounding.
        accepted = bool(energies.min() < -1e-13 * np.abs(moves.qubo.diagonal()).max())
        self._failures = 0 if accepted else self._failures + 1
        if accepted:
            step = moves.step(samples[energies.argmin()])
            rows, step = moves.rows[step != 0], step[step != 0]
            moved = (self._x[rows] + step).clip(problem.lower[rows], problem.upper[rows])
            self._x[rows] = np.where(np.abs(moved) > 1e-12 * np.abs(step), moved, 0.0)
            self._outputs += problem.gram.times(step, rows)
            self._gap = problem.gap(self._x, self._outputs)
        kept = (moves.qubo, samples) if self._job.keep_qubos else (None, None)
        objective = -problem.objective(self._x, self._outputs)
        self._rounds.append(Round(len(moves.qubo), accepted, objective, self._gap, *kept))

    def solution(self) -> AnnealedDual:
        converged = self._gap <= self._job.tolerance
        return AnnealedDual(self._x, self._gap, converged, tuple(self._rounds))
