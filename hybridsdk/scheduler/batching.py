"""Splits requests into submissions that fit a backend, and puts their answers together again."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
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
from hybridsdk.jobs.usage import Stage
from hybridsdk.journal.fingerprint import request_fingerprint
from hybridsdk.journal.sending import JournalledSender
from hybridsdk.scheduler.routing import Device
from hybridsdk.scheduler.samples import Cache, Samples
from hybridsdk.seeds import derive_seed, mix
from hybridsdk.threads import spans

_MAX_BITS = 2**25  # This bounds the answer to one submission, at a byte for each bit.
_DRIFT_SECONDS = 6 * 3600  # A borrowed row is corrected by its borrower's calibration.
_LEAST_ROWS = 64  # Fewer are not worth a submission that is made only to share the work.


class Splitter:
    """Splits the requests of one batch, into at least `pieces` submissions if there are many rows.

    Rows that the `sender` has sent before in one submission stay together, so that it is replayed.
    """

    def __init__(
        self,
        task: str,
        device: Device,
        limits: Any,
        cache: Cache | None,
        sender: JournalledSender | None,
        pieces: int,
    ) -> None:
        self._task, self._device, self._limits, self._cache = task, device, limits, cache
        self._sender, self._pieces = sender, pieces
        self._sent_before = [e for e in sender.sent_before() if len(e.seeds)] if sender else []
        self._answers: list[Callable[[], Any]] = []
        self._calibrations: dict[SampleRequest, Samples] = {}
        self._calibrated: set[Samples] = set()
        self.uncached: list[tuple[Hashable, Seeds]] = []
        """Each circuit that has rows to measure, with their seeds."""

    def split(self, requests: Iterable[Request]) -> Iterator[Submission]:
        """The submissions, which are made only as they are asked for."""
        for request in requests:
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

    def _submission(self, request: Request, accept: Callable[[Any, float], None]) -> Submission:
        compiled = self._device.compiled(request)
        estimate = price(self._task, self._device.backend, compiled)
        return Submission(request, compiled, estimate, accept)

    def _gathered(
        self, parts: Sequence[Request], join: Callable[[list[Any]], Any]
    ) -> Iterator[Submission]:
        received: list[Any] = [None] * len(parts)
        self._answers.append(lambda: join(received))

        def accept(index: int, answer: Any, measured: float) -> None:
            received[index] = answer

        for index, part in enumerate(parts):
            yield self._submission(part, functools.partial(accept, index))

    def _state_parts(self, request: StateRequest) -> list[StateRequest]:
        if (limit := self._limits.max_rows) is None:
            return [request]
        return [
            replace(request, values=request.values[s]) for s in spans(len(request.values), limit)
        ]

    def _qubo_parts(self, request: QuboRequest) -> list[QuboRequest]:
        backend: Any = self._device.backend
        with blaming(backend):
            limit = backend.max_reads(request) or request.reads
        limit = min(limit, self._limits.reads_a_task or limit)
        return [
            replace(request, reads=s.stop - s.start, seed=derive_seed(request.seed, s.start))
            for s in spans(request.reads, limit)
        ]

    def _split_samples(self, request: SampleRequest) -> Iterator[Submission]:
        name, calibration = self._device.backend.name, None
        if (circuits := request.calibration) is not None:
            if circuits not in self._calibrations:
                self._calibrations[circuits] = Samples(circuits, name, None, None)
            calibration = self._calibrations[circuits]
        samples = Samples(request, name, self._cache, calibration)
        self._answers.append(samples.answer)
        # Rows that are all cached need nothing that stands for the device's present state.
        missing = samples.missing(request.max_age if self.uncached else None)
        if len(missing):
            self.uncached.append((samples.circuit, request.seeds[missing]))
        for submission in self._sample_parts(request, samples, missing):
            if circuits and calibration and calibration not in self._calibrated:
                self._calibrated.add(calibration)
                yield from self._sample_parts(circuits, calibration, calibration.missing(None))
            yield submission

    def _sample_parts(
        self, request: SampleRequest, samples: Samples, missing: Indices
    ) -> Iterator[Submission]:
        limits = self._limits
        executions = _MAX_BITS // max(request.circuit.num_clbits, 1)
        executions = min(executions, limits.max_executions or executions)
        shots = min(request.shots, limits.max_shots or executions, executions)
        size = min(executions // shots, limits.max_rows or executions)
        size = min(size, max(-(-len(missing) // self._pieces), _LEAST_ROWS))
        for part in spans(request.shots, shots):
            seeds = mix(request.seeds, part.start)
            whole = replace(request, shots=part.stop - part.start, seeds=seeds, calibration=None)
            submission, rest = functools.partial(self._of_rows, whole, samples, part), missing
            for rows in self._sent_together(whole):
                rest = np.setdiff1d(rest, rows)
                yield replace(submission(rows), needed=bool(np.isin(rows, missing).any()))
            # A seed that was drawn has no lenders, and nor has a calibration.
            if self._sender and samples.is_cached and len(rest):
                for lender in self._sender.lenders(_rows_of(whole, rest), _max_age(request)):
                    if len(rows := rest[np.isin(seeds[rest], lender.seeds)]):
                        rest, free = np.setdiff1d(rest, rows), Stage(self._task, lender.backend)
                        yield replace(submission(rows), estimate=free, lender=lender)
            for span in spans(len(rest), size):
                yield submission(rest[span])

    def _of_rows(
        self, request: SampleRequest, samples: Samples, shots: slice, rows: Indices
    ) -> Submission:
        accept = functools.partial(samples.add, rows, shots)
        return self._submission(_rows_of(request, rows), accept)

    def _sent_together(self, request: SampleRequest) -> list[Indices]:
        """The groups of a request's rows that an earlier try submitted."""
        if not self._sent_before or not len(request.seeds):
            return []
        order = np.argsort(request.seeds)
        ordered, free = request.seeds[order], np.ones(len(order), dtype=bool)
        groups = []
        for entry in self._sent_before:
            rows = order[ordered.searchsorted(entry.seeds).clip(max=len(order) - 1)]
            present = free[rows].all() and np.array_equal(request.seeds[rows], entry.seeds)
            if present and entry.request.matches(request_fingerprint(_rows_of(request, rows))):
                free[rows] = False
                groups.append(rows)
        return groups


def _max_age(request: SampleRequest) -> float:
    """How old a row may be and still be borrowed."""
    ages = request.max_age, request.calibration and _DRIFT_SECONDS
    return min((age for age in ages if age is not None), default=math.inf)


def _rows_of(request: SampleRequest, rows: Indices) -> SampleRequest:
    return replace(request, values=request.values[rows], seeds=request.seeds[rows])


def _joined_states(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _joined_reads(parts: list[Reads]) -> Reads:
    breaks = [part.chain_breaks for part in parts if part.chain_breaks is not None]
    bits = np.concatenate([part.bits for part in parts])
    return Reads(bits, np.concatenate(breaks) if breaks else None)
