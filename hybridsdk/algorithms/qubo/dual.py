"""SVM duals solved by an annealer alone: in rounds that fit it."""

import itertools
import math

import numpy as np

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.algorithms.qubo.moves import Moves, draw_violators, offer_moves, slopes_and_room
from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.capabilities import AnnealCapabilities
from hybridsdk.backends.requests import QuboRequest
from hybridsdk.errors import Unsuitable
from hybridsdk.jit import jit
from hybridsdk.jobs.annealed_dual import AnnealedDual, AnnealedDualJob, AnnealedDualResult, Round
from hybridsdk.jobs.classical import SvmDual
from hybridsdk.jobs.qubo import qubo_energies
from hybridsdk.seeds import derive_seed

# Moves get shorter after a round that finds nothing. At a stretch of 1 or less, any single move
# lowers the objective.
_STRETCHES = (3.0, 1.5, 1.0, 0.5, 0.25, 0.1)
# A round's cost grows with the working set, and the cost of choosing a new set with the whole dual.
# To balance them, the set has 16 * sqrt(rows) rows, and is kept one round for each 100 of those.
_WORKING_SET, _ROWS_A_ROUND = 16, 100
_FEWEST_MOVES = 16
# Where rounds cost only our own time, more of them with fewer reads each is quickest.
_FREE_READS, _FREE_PATIENCE = 4, 5


def anneal_duals(
    job: AnnealedDualJob, capabilities: AnnealCapabilities
) -> Algorithm[AnnealedDualResult]:
    assert job.seed is not None
    limits = job.variables, capabilities.max_variables, capabilities.max_dense_variables
    variables = min(limit for limit in limits if limit is not None)
    if variables < job.bits:
        raise Unsuitable(f"takes {variables} variables, fewer than the {job.bits} bits of one move")
    reads, patience = capabilities.default_reads, 1
    if not capabilities.billing.priced:
        reads, patience = min(reads, _FREE_READS), _FREE_PATIENCE
    reads = job.reads or reads
    descents = [_Descent(one, job, variables // job.bits, patience) for one in job.problems]

    largest = QuboRequest(np.ones((variables, variables)), reads, 0, job.sweeps)
    # Packing afresh, as duals finish, never takes more QUBOs than keeping these groups would.
    later = sum(max(one.max_rounds for one in group) - 1 for group in _packed(descents, variables))
    most = max((one.max_rounds for one in descents), default=0)
    size = f"up to {variables} variables"
    running = descents
    for number in range(most):
        if not (running := [one for one in running if one.offer()]):
            break
        groups, seed = _packed(running, variables), derive_seed(job.seed, number)
        requests = [QuboRequest(_joined(group), reads, seed, job.sweeps) for group in groups]
        if number:
            answers = yield Batch(requests, note=f"{number + 1} rounds of {size}")
        else:
            note = f"at most {most} rounds of {size}"
            answers = yield Batch(requests, itertools.repeat(largest, later), note=note)
        for group, answer in zip(groups, answers, strict=True):
            start = 0
            for one in group:
                one.take(answer.bits[:, start : (start := start + len(one.moves.qubo))])
    return AnnealedDualResult(tuple(one.solution() for one in descents))


def _packed(descents: list["_Descent"], variables: int) -> list[list["_Descent"]]:
    """The duals of each QUBO. Small ones share, since each QUBO has a price."""
    groups: list[list[_Descent]] = []
    room = 0
    for one in descents:
        if one.variables > room:
            groups.append([])
            room = variables
        groups[-1].append(one)
        room -= one.variables
    return groups


def _joined(group: list["_Descent"]) -> Floats:
    """The duals' QUBOs along a diagonal, brought to one size so that one temperature suits all."""
    qubos = [one.moves.qubo for one in group]
    if len(qubos) == 1:
        return qubos[0]
    joined, start = np.zeros((sum(map(len, qubos)),) * 2), 0
    for qubo in qubos:
        own = slice(start, start := start + len(qubo))
        joined[own, own] = qubo / (np.abs(qubo).max() or 1.0)
    return joined


class _Descent:
    """One dual on its way down. It changes only by samples that lower the objective.

    In a large dual, rounds draw on a working set. The other rows are brought up to date, and the
    gap is measured, only when that set is renewed, so a round's cost does not grow with the rows.
    """

    moves: Moves
    """Those on offer in this round."""
    _rows: Indices
    _part: SvmDual
    _outputs: Floats
    _gap: float
    _age: int  # steps taken since the working set was renewed

    def __init__(self, problem: SvmDual, job: AnnealedDualJob, moves: int, patience: int) -> None:
        rows = len(problem.targets)
        # More moves than this would only share out the same rows' room more finely.
        moves = min(moves, max(rows, _FEWEST_MOVES))
        self._whole, self._job, self._count = problem, job, moves
        self.variables = moves * job.bits
        # Among few rows, few moves cancel each other, so the longest would seldom be taken.
        self._stretches = _STRETCHES[1:] if rows <= 2 * moves else _STRETCHES
        self._x = problem.start
        self._rng = np.random.default_rng(job.seed)
        self._rounds: list[Round] = []
        self._objective = -problem.objective(self._x, problem.gram.times(self._x))
        self._failures = 0
        # Every row may need moving some times over, and a round moves only so many.
        self.max_rounds = job.max_rounds or patience * (60 + min(rows, 140) + 25 * rows // moves)
        self._renew()

    def offer(self) -> bool:
        """Set the next round's `moves`, unless there is to be no other round."""
        spent = len(self._rounds) == self.max_rounds or self._failures == len(self._stretches)
        if not spent and self._gap > self._job.tolerance:
            x, stretch = self._x[self._rows], self._stretches[self._failures]
            moves = offer_moves(
                self._part, x, self._outputs, self._count, self._job.bits, stretch, self._rng
            )
            if moves is not None:
                self.moves = moves
                return True
        if not self._age:
            return False
        self._renew()
        return self.offer()

    def take(self, samples: Bits) -> None:
        """Make the moves of the best sample, if that is a gain."""
        moves = self.moves
        energies = qubo_energies(moves.qubo, samples)
        best = energies.argmin()
        # A move and its reverse cancel, but only to within rounding.
        accepted = bool(energies[best] < -1e-13 * np.abs(moves.qubo.diagonal()).max())
        self._failures = 0 if accepted else self._failures + 1
        if accepted:
            self._objective -= float(energies[best])
            step = moves.step(samples[best])
            moved = step.nonzero()
            self._apply(moves.rows[moved], step[moved])
        if self._age and (not accepted or self._age >= len(self._rows) / _ROWS_A_ROUND):
            self._renew()
        kept = (moves.qubo, samples) if self._job.keep_qubos else (None, None)
        self._rounds.append(Round(len(moves.qubo), accepted, self._objective, self._gap, *kept))

    def solution(self) -> AnnealedDual:
        if self._age:
            self._renew()
        converged = self._gap <= self._job.tolerance
        return AnnealedDual(self._x, self._gap, converged, tuple(self._rounds))

    def _apply(self, rows: Indices, step: Floats) -> None:
        part = self._part
        _move(self._x, self._rows[rows], step, self._whole.lower, self._whole.upper)
        self._outputs += part.gram.times(step, rows)
        if part is self._whole:
            self._gap = part.gap(self._x, self._outputs)
        else:
            self._age += 1

    def _renew(self) -> None:
        whole = self._whole
        outputs = whole.gram.times(self._x)
        self._gap, self._age = whole.gap(self._x, outputs), 0
        self._rows, self._part = np.arange(len(outputs)), whole
        size = _WORKING_SET * math.isqrt(len(outputs))
        if len(outputs) > 4 * size:
            slope, room = slopes_and_room(whole, self._x, outputs)
            self._rows = draw_violators(slope, room, size // 2, self._rng)
            self._part = whole.subset(self._rows)
        self._outputs = outputs[self._rows]


@jit
def _move(x: Floats, rows: Indices, step: Floats, lower: Floats, upper: Floats) -> None:
    """Add `step` to these rows of `x`. Rounding must not cross a bound, nor stop just off zero."""
    for k, row in enumerate(rows):
        moved = min(max(x[row] + step[k], lower[row]), upper[row])
        x[row] = moved if abs(moved) > 1e-12 * abs(step[k]) else 0.0
