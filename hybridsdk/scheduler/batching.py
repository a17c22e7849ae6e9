"""Splits requests into submissions that fit a backend, and puts their answers together again."""

import functools
import math
import time
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hybridsdk.arrays import Indices, Seeds
from hybridsdk.backends.checks import blaming
from hybridsdk.backends.requests import (
    QuboRequest,
    Reads,
    Request,
    SampleRequest,
    SearchRequest,
    StateRequest,
)
from hybridsdk.backends.submissions import Submission, price
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.usage import Stage
from hybridsdk.journal.entries import Entry
from hybridsdk.journal.sending import JournalledSender, rows_of
from hybridsdk.scheduler.routing import Device
from hybridsdk.scheduler.samples import Cache, Samples
from hybridsdk.seeds import derive_seed, mix
from hybridsdk.threads import spans

_MAX_BITS = 2**25  # This bounds the answer to one submission, at a byte for each bit.
_DRIFT_SECONDS = 6 * 3600  # A calibration corrects only rows that were sent this close to it.
_LEAST_ROWS = 64  # Fewer are not worth a submission that is made only to share the work.


@dataclass
class Splitter:
    """Splits one batch's requests, into at least `pieces` submissions if there are many rows."""

    task: str
    device: Device
    limits: Any
    cache: Cache | None
    sender: JournalledSender | None
    pieces: int
    uncached: list[tuple[Hashable, Seeds]] = field(default_factory=list)
    """Each circuit that has rows to measure, with their seeds."""
    _answers: list[Callable[[], Any]] = field(default_factory=list)
    _calibrations: dict[tuple[SampleRequest, int], Samples] = field(default_factory=dict)
    _offered: dict[Samples, bool] = field(default_factory=dict)
    """The calibrations whose submissions have been made, and whether they were needed."""

    def split(self, requests: Iterable[Request]) -> Iterator[Submission]:
        """The submissions, which are made only as they are asked for."""
        for request in requests:
            _require_room(request, self.limits)
            match request:
                case SampleRequest():
                    yield from self._split_samples(request)
                case StateRequest():
                    yield from self._gathered(self._state_parts(request), _joined_states)
                # A search stays whole, since each part of it would take all of its time.
                case QuboRequest() if not isinstance(request, SearchRequest):
                    yield from self._gathered(self._qubo_parts(request), _joined_reads)
                case _:
                    yield from self._gathered([request], lambda parts: parts[0])

    def answers(self) -> list[Any]:
        """The answer to each request, once every submission has accepted its own."""
        return [answer() for answer in self._answers]

    def _submission(self, request: Request, accept: Callable[[Any], None]) -> Submission:
        compiled = self.device.compiled(request)
        estimate = price(self.task, self.device.backend, compiled)
        return Submission(request, compiled, estimate, accept)

    def _gathered(
        self, parts: Sequence[Request], join: Callable[[list[Any]], Any]
    ) -> Iterator[Submission]:
        received: list[Any] = [None] * len(parts)
        self._answers.append(lambda: join(received))

        for index, part in enumerate(parts):
            yield self._submission(part, functools.partial(received.__setitem__, index))

    def _state_parts(self, request: StateRequest) -> list[StateRequest]:
        if (limit := self.limits.max_rows) is None:
            return [request]
        return [
            replace(request, values=request.values[s]) for s in spans(len(request.values), limit)
        ]

    def _qubo_parts(self, request: QuboRequest) -> list[QuboRequest]:
        backend: Any = self.device.backend
        with blaming(backend):
            limit = backend.max_reads(request) or request.reads
        limit = min(limit, self.limits.reads_a_task or limit)
        return [
            replace(request, reads=s.stop - s.start, seed=derive_seed(request.seed, s.start))
            for s in spans(request.reads, limit)
        ]

    def _split_samples(self, request: SampleRequest) -> Iterator[Submission]:
        samples = Samples(request, self.device.backend.name, self.cache)
        self._answers.append(samples.answer)
        if len(missing := samples.missing()):
            self.uncached.append((samples.circuit, request.seeds[missing]))
        yield from self._sample_parts(request, samples, missing, needed=len(missing) > 0)

    def _sample_parts(
        self, request: SampleRequest, samples: Samples, missing: Indices, needed: bool
    ) -> Iterator[Submission]:
        limits = self.limits
        executions = _MAX_BITS // max(request.circuit.num_clbits, 1)
        executions = min(executions, limits.max_executions or executions)
        shots = min(request.shots, limits.max_shots or executions, executions)
        size = min(executions // shots, limits.max_rows or executions)
        size = min(size, max(-(-len(missing) // self.pieces), _LEAST_ROWS))
        # A seed that was drawn has no lenders, and nor has a calibration.
        oldest = time.time() - (_DRIFT_SECONDS if request.calibration else math.inf)
        borrows_since = oldest if samples.cache else math.inf
        for part in spans(request.shots, shots):
            seeds = mix(request.seeds, part.start)
            whole = replace(request, shots=part.stop - part.start, seeds=seeds, calibration=None)
            for rows, earlier, borrowed in self._groups(whole, missing, size, borrows_since):
                sent = None if borrowed else earlier
                calibration = yield from self._calibrate(request.calibration, sent, needed)
                accept = functools.partial(samples.add, rows, part, calibration)
                submission = self._submission(rows_of(whole, rows), accept)
                if earlier is not None and borrowed:
                    free = Stage(self.task, earlier.backend)
                    submission = replace(submission, estimate=free, lender=earlier)
                if not needed or (sent is not None and not np.isin(rows, missing).any()):
                    submission = replace(submission, needed=False)
                yield submission

    def _groups(
        self, request: SampleRequest, missing: Indices, size: int, borrows_since: float
    ) -> Iterator[tuple[Indices, Entry | None, bool]]:
        """Rows that go together: those of each earlier submission, and then the rest by `size`."""
        if self.sender is not None:
            for rows, entry, borrowed in self.sender.earlier(request, missing, borrows_since):
                missing = np.setdiff1d(missing, rows)
                yield rows, entry, borrowed
        for span in spans(len(missing), size):
            yield missing[span], None, False

    def _calibrate(
        self, circuits: SampleRequest | None, sent: Entry | None, needed: bool
    ) -> Generator[Submission, None, Samples | None]:
        """The calibration for rows that were `sent` before, or that are about to be.

        A run may be resumed days later, so its time is cut into periods with a calibration each.
        """
        if circuits is None:
            return None
        period = int(self.sender.run_age(sent) // _DRIFT_SECONDS) if self.sender else 0
        request = replace(circuits, seeds=mix(circuits.seeds, period)) if period else circuits
        if (circuits, period) not in self._calibrations:
            self._calibrations[circuits, period] = Samples(request, self.device.backend.name)
        calibration = self._calibrations[circuits, period]
        if self._offered.get(calibration) not in (True, needed):
            self._offered[calibration] = needed
            if len(missing := calibration.missing()):
                yield from self._sample_parts(request, calibration, missing, needed)
        return calibration


def _require_room(request: Request, limits: Any) -> None:
    """Decline a request that is too wide, since a plugin's algorithm may not have checked."""
    match request:
        case SampleRequest() | StateRequest():
            size, limit, unit = request.circuit.num_qubits, limits.max_qubits, "qubits"
        case QuboRequest():
            size, limit, unit = request.variables, limits.max_variables, "variables"
        case _:
            return
    if limit is not None and size > limit:
        raise Unsuitable(f"takes at most {limit} {unit}, and the job has {size}")


def _joined_states(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _joined_reads(parts: list[Reads]) -> Reads:
    breaks = [part.chain_breaks for part in parts if part.chain_breaks is not None]
    bits = np.concatenate([part.bits for part in parts])
    return Reads(bits, np.concatenate(breaks) if breaks else None)
