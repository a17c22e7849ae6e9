"""Splits requests into submissions that fit a backend, and puts their answers together again."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.checks import blaming, checked_compilation
from hybridsdk.backends.interfaces import AnnealBackend, Backend, GateBackend
from hybridsdk.backends.requests import (
    GateRequest,
    QuboRequest,
    Reads,
    Request,
    SampleRequest,
    StateRequest,
)
from hybridsdk.jobs.template import Template
from hybridsdk.scheduler.cache import RowCache
from hybridsdk.seeds import derive_seed, mix
from hybridsdk.threads import ForkSafeLock, spans

_MAX_BITS = 2**25  # in the answer to one submission, at a byte each
_LEAST_ROWS = 64  # that are worth a submission made only to share the work


class History:
    """What is known of earlier submissions, beyond the cache. Without a journal, nothing is."""

    def sent_together(self, request: SampleRequest) -> list[Indices]:
        """Groups of the request's rows that an earlier try of this run submitted."""
        return []

    def measured(self, request: SampleRequest, rows: Indices) -> Iterable[tuple[Indices, Bits]]:
        """Groups of these rows that the scheduler's other runs measured, with their shots."""
        return ()


@dataclass(frozen=True)
class Submission:
    """A request within the limits, and where its answer goes. Answers may come in any order."""

    request: Request
    accept: Callable[[Any], None]


class Batcher:
    """Fits requests to one backend. It remembers compiled circuits and measured rows."""

    def __init__(self, backend: Backend, cache_bytes: int) -> None:
        self.backend = backend
        self._rows, self._caching = RowCache(cache_bytes), cache_bytes > 0
        self._compiled: LRUCache[Any, tuple[Template, list[int] | None]] = LRUCache(32)
        self._lock = ForkSafeLock()

    def split(
        self,
        requests: Iterable[Request],
        answers: list[Callable[[], Any]],
        history: History,
        pieces: int = 1,
    ) -> Iterator[Submission]:
        """Submissions, made lazily. Once all are accepted, `answers[i]()` answers request i.

        Rows that were submitted together before stay together, whatever is cached.
        """
        for request in requests:
            match request:
                case SampleRequest():
                    yield from self._split_samples(request, answers, history, pieces)
                case StateRequest():
                    yield from _gathered(self._state_parts(request), _joined_states, answers)
                case QuboRequest():
                    yield from _gathered(self._qubo_parts(request), _joined_reads, answers)
                case _:
                    yield from _gathered([request], lambda parts: parts[0], answers)

    def compiled(self, request: Request) -> Request:
        """The request in the backend's own gates."""
        if not isinstance(request, GateRequest):
            return request
        qubits = _physical_qubits(request) if isinstance(request, SampleRequest) else None
        key = request.template, qubits
        with self._lock:
            if key not in self._compiled:
                with blaming(self.backend):
                    circuit = cast("GateBackend", self.backend).compile(request.circuit, qubits)
                circuit = checked_compilation(self.backend, request.circuit, circuit)
                # Compiling can drop a parameter, such as the angle of a phase before a measurement.
                position = {p.name: i for i, p in enumerate(request.circuit.parameters)}
                columns = [position[parameter.name] for parameter in circuit.parameters]
                template = request.template if circuit is request.circuit else Template(circuit)
                self._compiled[key] = template, None if len(columns) == len(position) else columns
            template, kept = self._compiled[key]
        if template is request.template:
            return request
        values: Floats = request.values if kept is None else request.values[:, kept]
        return replace(request, template=template, values=values)

    def _state_parts(self, request: StateRequest) -> list[StateRequest]:
        limit = cast("GateBackend", self.backend).capabilities.max_rows
        if limit is None:
            return [request]
        return [
            replace(request, values=request.values[s]) for s in spans(len(request.values), limit)
        ]

    def _qubo_parts(self, request: QuboRequest) -> list[QuboRequest]:
        backend = cast("AnnealBackend", self.backend)
        with blaming(backend):
            limit = backend.max_reads(request) or request.reads
        limit = min(limit, backend.capabilities.reads_a_task or limit)
        return [
            replace(request, reads=s.stop - s.start, seed=derive_seed(request.seed, s.start))
            for s in spans(request.reads, limit)
        ]

    def _split_samples(
        self,
        request: SampleRequest,
        answers: list[Callable[[], Any]],
        history: History,
        pieces: int,
    ) -> Iterator[Submission]:
        assert request.tally is not None
        circuit = request.template.key, _physical_qubits(request), request.tally, request.shots
        tallies = _Tallies(request, functools.partial(self._rows.put, circuit))
        answers.append(lambda: tallies.counts)
        missing = tallies.fill(self._rows.get(circuit, request.seeds))

        limits = cast("GateBackend", self.backend).capabilities
        executions = _MAX_BITS // max(request.circuit.num_clbits, 1)
        executions = min(executions, limits.max_executions or executions)
        shots = min(request.shots, limits.max_shots or executions, executions)
        size = min(executions // shots, limits.max_rows or executions)
        size = min(size, max(-(-len(missing) // pieces), _LEAST_ROWS))
        for part in spans(request.shots, shots):
            whole = replace(
                request, shots=part.stop - part.start, seeds=mix(request.seeds, part.start)
            )
            groups = history.sent_together(whole)
            rest = np.setdiff1d(missing, np.concatenate(groups)) if groups else missing
            if self._caching and len(rest):
                for rows, bits in history.measured(whole, rest):
                    tallies.add(rows, bits)
                    rest = np.setdiff1d(rest, rows)
            for rows in (*groups, *(rest[span] for span in spans(len(rest), size))):
                yield Submission(rows_of(whole, rows), functools.partial(tallies.add, rows))


def rows_of(request: SampleRequest, rows: Indices) -> SampleRequest:
    return replace(request, values=request.values[rows], seeds=request.seeds[rows])


def _physical_qubits(request: SampleRequest) -> tuple[int, ...] | None:
    return None if request.blocks is None else sum(request.blocks, ())


class _Tallies:
    """One request's counts by row. A row goes to the cache as soon as it has all its shots."""

    def __init__(self, request: SampleRequest, store: Callable[..., None]) -> None:
        assert request.tally is not None
        self._tally, self._seeds, self._store = request.tally, request.seeds, store
        no_shots = np.zeros((len(request.seeds), 0, request.circuit.num_clbits), dtype=np.uint8)
        self.counts: NDArray[Any] = np.array(self._tally(no_shots))
        self._shots_left = np.full(len(request.seeds), request.shots)

    def fill(self, known: dict[int, NDArray[Any]]) -> Indices:
        """Take the rows that are known, and return the others."""
        if known:
            self.counts[list(known)] = list(known.values())
            self._shots_left[list(known)] = 0
        return np.flatnonzero(self._shots_left)

    def add(self, rows: Indices, bits: Any) -> None:
        wanted = self._shots_left[rows] > 0  # a replayed group may hold rows that were cached
        rows = rows[wanted]
        self.counts[rows] += self._tally(bits)[wanted]
        self._shots_left[rows] -= bits.shape[1]
        done = rows[self._shots_left[rows] == 0]
        self._store(self._seeds[done], self.counts[done])


def _gathered(
    parts: Iterable[Request], join: Callable[[list[Any]], Any], answers: list[Callable[[], Any]]
) -> Iterator[Submission]:
    received: dict[int, Any] = {}
    answers.append(lambda: join([received[index] for index in sorted(received)]))
    for index, part in enumerate(parts):
        yield Submission(part, functools.partial(received.__setitem__, index))


def _joined_states(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _joined_reads(parts: list[Reads]) -> Reads:
    breaks = [part.chain_breaks for part in parts if part.chain_breaks is not None]
    bits = np.concatenate([part.bits for part in parts])
    return Reads(bits, np.concatenate(breaks) if breaks else None)
