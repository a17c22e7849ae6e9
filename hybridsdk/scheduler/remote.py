"""A backend's queue, made reliable: calls are retried, and no job is ever created twice."""

import contextlib
import json
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from hybridsdk.backends.checks import blaming, checked_amount, checked_status
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.queue import Memo, Queue, Status
from hybridsdk.backends.requests import Request
from hybridsdk.errors import HybridError, TransientError, Unavailable
from hybridsdk.journal import waiting
from hybridsdk.scheduler.entries import Entry, listed
from hybridsdk.scheduler.journal import Journal

Value = TypeVar("Value")


class Remote:
    """Moves journal entries through a backend's queue, and records each move."""

    def __init__(
        self,
        backend: Backend,
        journal: Journal,
        timeout: float,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._backend, self._journal, self._timeout, self._sleep = backend, journal, timeout, sleep

    @property
    def queue(self) -> Queue[Any, Any]:
        assert self._backend.queue is not None
        return self._backend.queue

    def call(self, method: Callable[..., Value], *arguments: Any) -> Value:
        """A call that is safe to repeat."""
        try:
            with blaming(self._backend):
                return waiting.retrying(lambda: method(*arguments), self._timeout, self._sleep)
        except TransientError as error:
            raise TransientError(f"{self._backend.name} keeps failing: {error}") from error

    def prepare(self, request: Request) -> Memo:
        """The request's memo, as a later process will read it."""
        memo: Memo = self.call(lambda: json.loads(json.dumps(self.queue.prepare(request))))
        return memo

    def submit(self, entry: Entry, request: Request) -> None:
        """Create the entry's job. After a doubtful attempt, it is looked up before the next."""
        doubted = False

        def attempt() -> None:
            nonlocal doubted
            try:
                job_id = self.queue.submit(request, entry.tag, entry.memo)
            except TransientError as error:
                doubted = True
                if not self.locate(entry):
                    raise _NotCreated(error) from error
            except HybridError as error:
                # An attempt that timed out may yet arrive, so a rerun will look for it again.
                if not doubted:
                    self.end(entry, Status("failed", f"refused: {error}"), seconds=None, free=True)
                raise
            else:
                self._update(entry, state="queued", job_id=job_id)

        try:
            with blaming(self._backend):
                waiting.retrying(attempt, self._timeout, self._sleep, _NotCreated)
        except _NotCreated as error:
            raise Unavailable(f"is accepting no jobs: {error}") from error

    def locate(self, entry: Entry) -> bool:
        """Find the job of an entry whose fate is unknown, and say whether it has one."""
        # A provider may list a job only a moment after accepting it.
        for pause in (0, 5 * waiting.FIRST_PAUSE):
            self._sleep(pause)
            if (job_id := self.call(self.queue.find, entry.tag)) is not None:
                self._update(entry, state="queued", job_id=job_id)
                return True
        return False

    def status(self, entry: Entry) -> Status:
        """The state of an entry's job. A job that ended without an answer is recorded."""
        status = checked_status(self._backend, self.call(self.queue.status, entry.job_id))
        if status.state in ("failed", "cancelled"):
            self.end(entry, status, self.charged_seconds(entry))
        return status

    def cancel(self, entry: Entry) -> None:
        """Cancel a pending entry's job. If that has run already, the entry is left `ready`."""
        if self._backend.queue is None:
            self.end(entry, Status("failed", "its process ended before the answer came"), None)
        elif entry.job_id is None and not self.locate(entry):
            self.end(entry, Status("cancelled", "it never reached the provider"), None, free=True)
        else:
            self.call(self.queue.cancel, entry.job_id)
            with contextlib.suppress(Unavailable):  # a device that is offline may say no more
                if self.status(entry).state == "done":
                    self._update(entry, state="ready")
            if entry.pending:  # the provider has yet to act on it
                self.end(entry, Status("cancelled"), None)

    def abandon(self, entries: Sequence[Entry]) -> list[str]:
        """Cancel the jobs among these that have not run, and say what became of them all."""
        for entry in entries:
            if entry.pending:
                self.cancel(entry)
        ran = [entry for entry in entries if entry.usable]
        stopped = [entry for entry in entries if not entry.usable]
        outcomes = (ran, "had run, and went unused"), (stopped, "got cancelled")
        return [f"{listed(group)} {outcome}" for group, outcome in outcomes if group]

    def charged_seconds(self, entry: Entry) -> float | None:
        """What the provider says it charged. Failing that, the estimate stands."""
        with contextlib.suppress(HybridError), blaming(self._backend):
            assert entry.job_id is not None
            seconds = self.queue.charged_seconds(entry.job_id)
            return seconds if seconds is None else checked_amount(self._backend, "charge", seconds)
        return None

    def end(
        self,
        entry: Entry,
        status: Status,
        seconds: float | None,
        *,
        answer: Any = None,
        free: bool = False,
    ) -> None:
        """Record how a submission ended, and what it really used."""
        used: dict[str, float] = {}
        if free:
            used = {"executions": 0, "qpu_seconds": 0.0, "cost": 0.0}
        elif seconds is not None:
            cost = self._backend.billing.cost(entry.executions, seconds)
            used = {"qpu_seconds": float(seconds), "cost": float(cost)}
        with self._journal.transaction() as db:
            if status.state == "done":
                entry.store_answer(db, answer)
            entry.update(db, state=status.state, detail=status.detail, finished=time.time(), **used)

    def _update(self, entry: Entry, **changes: Any) -> None:
        with self._journal.transaction() as db:
            entry.update(db, **changes)


class _NotCreated(HybridError):
    """An attempt to submit failed, and the provider has no job with its tag."""
