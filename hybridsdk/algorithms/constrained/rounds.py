"""Rounds of penalised QUBOs, whose reads adapt the penalties and start a local search."""

import itertools
import logging
import math
from collections.abc import Iterator

import numpy as np

from hybridsdk.algorithms.constrained.local_search import LocalSearch
from hybridsdk.algorithms.constrained.penalties import Penalties
from hybridsdk.algorithms.constrained.reduction import quadratic_model
from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.algorithms.qubo.sampling import result_of
from hybridsdk.backends.capabilities import AnnealCapabilities, Capabilities
from hybridsdk.backends.requests import Reads
from hybridsdk.backends.search import clock
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.constrained import BinaryExpansion, Integers
from hybridsdk.jobs.qubo import ConstrainedJob, QuboJob
from hybridsdk.jobs.qubo_matrix import QuboMatrix
from hybridsdk.jobs.qubo_result import QuboResult, warned
from hybridsdk.seeds import derive_seed

_MAX_ROUNDS = 60  # on a backend that charges, or in a search with no time limit or target
_PATIENCE = 20  # the rounds without a gain that end a search with no time limit or target
_TARGET_SECONDS = 60.0  # how long a target is looked for, if there is no time limit
_DECOMPOSED_ROUNDS = 20
_WINDOW = 63  # how far apart the values of an integer may be in one round
_STARTS = 16  # the most reads that a round improves, and the number of crossovers that it adds
_MUTATIONS = 8
_KEPT = 32  # the best distinct solutions, kept for crossovers and for the result

_progress = logging.getLogger("hybridsdk.progress")


def solve_constrained(job: ConstrainedJob, capabilities: Capabilities) -> Algorithm[QuboResult]:
    """Minimise a constrained model with any backend that samples its QUBOs whole."""
    return _solve(job.replace(decompose=False), capabilities)


def solve_in_parts(job: ConstrainedJob, capabilities: AnnealCapabilities) -> Algorithm[QuboResult]:
    """Minimise a model that no listed annealer took whole, by decomposing each round's QUBO."""
    limits = capabilities.max_variables, capabilities.max_dense_variables
    if job.decompose is False or limits == (None, None):
        raise Unsuitable()
    if capabilities.billing.priced and not job.decompose:
        raise Unsuitable(
            f"decompose=True (--decompose) would solve it in at most {_MAX_ROUNDS} rounds, each of "
            "which takes many subproblems"
        )
    return (yield from _solve(job, capabilities))


def _solve(job: ConstrainedJob, capabilities: Capabilities) -> Algorithm[QuboResult]:
    if not job.shape[0]:
        return warned(job.result(np.zeros((1, 0), dtype=np.uint8)))
    rounds = _Rounds(job, capabilities.billing.priced)
    try:
        if not rounds.reached_target:
            note = f"at most {_MAX_ROUNDS} rounds" if rounds.counted else "rounds until time is up"
            (reads,) = yield Batch(jobs=[rounds.next_job()], later_jobs=rounds.later(), note=note)
            rounds.take(reads)
        while not rounds.finished:
            (reads,) = yield Batch(jobs=[rounds.next_job()])
            rounds.take(reads)
    except KeyboardInterrupt:
        if capabilities.billing.metered:
            raise  # so that the run stays open, and a rerun resumes it
        rounds.interrupted = True
    return warned(rounds.result())


class _Rounds:
    """The state of the search: its penalties, its best solutions and its clock."""

    def __init__(self, job: ConstrainedJob, priced: bool) -> None:
        self._began, self._job, self._model = clock(), job, job.model
        self._open_ended = job.time_limit is None and job.target is None
        self.counted, self.interrupted = priced or self._open_ended, False
        usual = math.inf if self.counted else _TARGET_SECONDS
        self._deadline = self._began + (job.time_limit or usual)
        self._random = np.random.default_rng(job.seed)
        self._search, self._quadratic = LocalSearch(job.model), quadratic_model(job.model)
        self._count = self._last_gain = 0
        self._asked = self._sampling_seconds = self._next_report = 0.0
        self._lowest_read = math.inf

        start = np.clip(0, job.model.lower, job.model.upper)[None]
        if job.initial is not None:
            start = job.model.expansion.values(job.initial[None])
        self._kept, self._best = start[:0], (math.inf, math.inf)
        self._keep(np.vstack([start, self._search.improve(start, self._random)]))
        self._expansion = self._window()
        # Step slightly away from the solution, so that no product of variables has zero slope.
        point = self._expansion.lower + self._expansion.places.sum(axis=1) / 2
        point[: start.shape[1]] += 0.9 * (self._kept[0] - point[: start.shape[1]])
        self._penalties = Penalties(self._quadratic, point)

    @property
    def reached_target(self) -> bool:
        (violation, energy), target = self._best, self._job.target
        return target is not None and not violation and energy <= target + 1e-12 * abs(target)

    @property
    def finished(self) -> bool:
        stalled = not self._best[0] and self._count - self._last_gain >= _PATIENCE
        return (
            self.interrupted
            or self.reached_target
            or clock() + self._sampling_seconds >= self._deadline
            or (self.counted and self._count >= _MAX_ROUNDS)
            or (self._open_ended and stalled)
        )

    def next_job(self) -> QuboJob:
        self._asked, self._expansion = clock(), self._window()
        return self._qubo_job(self._penalties.qubo(self._expansion, self._random))

    def later(self) -> Iterator[QuboJob]:
        """Stand-ins for the plan, with every coupling that a round can have."""
        largest = self._qubo_job(self._penalties.densest_qubo(self._expansion))
        yield from itertools.repeat(largest, _MAX_ROUNDS - 1)

    def take(self, reads: QuboResult) -> None:
        """Adapt the penalties to a round's reads, and search from the best of them."""
        self._count += 1
        self._sampling_seconds, self.interrupted = clock() - self._asked, reads.interrupted
        values = self._expansion.values(reads.samples)
        self._penalties.adapt(values[: max(len(values) // 2, 1)])
        values = _distinct(values[:, : len(self._model.variables)])[:_STARTS]
        energies, sides = self._model.evaluate(values)
        feasible = ~self._model.violations(sides).any(axis=1)
        self._lowest_read = energies[feasible].min(initial=self._lowest_read)
        starts = np.vstack([values, self._crosses(values)])
        improved = self._search.improve(starts, self._random, self._deadline)
        # The local search cannot see a violation that is a trillionth of a constraint's weights.
        self._keep(np.vstack([improved, values[feasible][:1]]))
        self._report()

    def result(self) -> QuboResult:
        raw = "None of the backend's own reads was feasible"
        if self._lowest_read < math.inf:
            raw = f"The backend's own best feasible read had the energy {self._lowest_read:.10g}"
        rounds = "1 round" if self._count == 1 else f"{self._count} rounds"
        note = f"The answer comes from {rounds} and a classical local search. {raw}."
        if not self._count:
            note = "The answer comes from a classical local search alone."
        bits = self._model.expansion.bits(self._kept)
        return result_of(self._job, Reads(bits, interrupted=self.interrupted), note=note)

    def _qubo_job(self, matrix: QuboMatrix) -> QuboJob:
        job = self._job
        assert job.seed is not None
        seed = derive_seed(job.seed, self._count)
        # A decomposition runs long, so it gets only a share of the time.
        timed = job.time_limit if job.decompose is not False and not self.counted else None
        return QuboJob(
            matrix,
            job.method,
            time_limit=timed and timed / _DECOMPOSED_ROUNDS,
            decompose=job.decompose,
            reads=job.reads,
            sweeps=job.sweeps,
            seed=seed,
        )

    def _window(self) -> BinaryExpansion:
        """Bits for the values near the best solution, since a wide integer anneals badly."""
        lower, upper = self._quadratic.lower, self._quadratic.upper
        centre = np.append(self._kept[0], lower[self._kept.shape[1] :])
        lower = np.maximum(np.minimum(centre - _WINDOW // 2, upper - _WINDOW), lower)
        return BinaryExpansion(lower, np.minimum(lower + _WINDOW, upper))

    def _crosses(self, reads: Integers) -> Integers:
        """Good solutions in which some variables come from a read, and a few are drawn anew."""
        random, size = self._random, reads.shape[1]
        parents = self._kept[(random.random(_STARTS) ** 2 * len(self._kept)).astype(int)]
        from_read = random.random((_STARTS, size)) < random.uniform(0, 0.6, (_STARTS, 1))
        crosses = np.where(from_read, random.choice(reads, _STARTS), parents)
        # As many are drawn among the raised variables as among the rest, which are often far more.
        raised = crosses > self._model.lower
        counts = raised.sum(axis=1, keepdims=True)
        drawn = random.random(raised.shape) * np.where(raised, counts, size - counts) < _MUTATIONS
        bits = random.integers(2, size=(_STARTS, self._expansion.places.shape[1]), dtype=np.uint8)
        return np.where(drawn, self._expansion.values(bits)[:, :size], crosses)

    def _keep(self, values: Integers) -> None:
        # Newer solutions win ties, so that the search can drift across a plateau.
        values = _distinct(np.vstack([values, self._kept]))
        energies, sides = self._model.evaluate(values)
        violations = self._model.violations(sides).sum(axis=1)
        order = np.lexsort((energies, violations))[:_KEPT]
        self._kept, best = values[order], (violations[order[0]], energies[order[0]])
        if best < self._best:
            self._best, self._last_gain = best, self._count

    def _report(self) -> None:
        if (elapsed := clock() - self._began) >= self._next_report:
            self._next_report = math.floor(elapsed) + 1
            violation, energy = self._best
            found = "nothing feasible yet" if violation else f"the lowest energy is {energy:.10g}"
            _progress.info("Round %d: %s", self._count, found)


def _distinct(values: Integers) -> Integers:
    """The first copy of each row."""
    firsts = {row.tobytes(): index for index, row in reversed(list(enumerate(values)))}
    return values[sorted(firsts.values())]
