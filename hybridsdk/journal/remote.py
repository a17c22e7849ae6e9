"""The submit-and-poll loop: calls to a queue are retried, and no job is ever created twice."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import tenacity

from hybridsdk.backends.checks import blaming, checked, checked_amount, checked_status
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.queue import Memo, Queue, Status
from hybridsdk.backends.requests import Request
from hybridsdk.errors import HybridError, RateLimited, TransientError, Unavailable
from hybridsdk.journal import waiting
from hybridsdk.journal.entries import Entry, listed

Value = TypeVar("Value")

_POLLED = 3


def submit_and_wait(backend: Backend, request: Request) -> Any:
    """Run one request through a backend's queue, with no journal and no budget.

    This is all that the `sample` of a backend with a queue needs to do. Passing faults are
    retried, and the job is cancelled if the wait is broken off.

    Parameters
    ----------
    backend : Backend
        A backend that has a `queue`.
    request : SampleRequest or QuboRequest
        A request within the backend's limits, and compiled for it.

    Returns
    -------
    ndarray or Reads
        The job's answer.
    """
    remote = Remote(backend)
    entry = Entry(kind=backend.kind, backend=backend.name, memo=remote.prepare(request))
    try:
        try:
            remote.submit(entry, request)
        finally:
            remote.flush()
        ((_, answer),) = remote.wait({entry: request})
    except BaseException:
        if entry.pending:
            with contextlib.suppress(HybridError):
                remote.cancel(entry)
        raise
    return answer


class Remote:
    """Moves entries through a backend's queue, and calls `save(entry, answer)` after each move."""

    def __init__(
        self,
        backend: Backend,
        timeout: float = waiting.DEFAULT_TIMEOUT,
        save: Callable[[Entry, Any], None] = lambda entry, answer: None,
        sleep: waiting.Sleep = time.sleep,
    ) -> None:
        self._backend, self._timeout, self._save, self._sleep = backend, timeout, save, sleep
        self._progress: waiting.Progress | None = None

    @property
    def queue(self) -> Queue[Any, Any]:
        assert self._backend.queue is not None
        return self._backend.queue

    def call(self, method: Callable[..., Value], *arguments: Any) -> Value:
        """A call that is safe to repeat."""
        try:
            return self._retrying(lambda: self._paced(method, *arguments), TransientError)
        except TransientError as error:
            raise TransientError(f"{self._backend.name} keeps failing: {error}") from error

    def prepare(self, request: Request, time_cap: float | None = None) -> Memo:
        """The request's memo, as a later process will read it."""
        memo: Memo = self.call(self.queue.prepare, request)
        with blaming(self._backend):
            if time_cap is not None:
                memo = self.queue.with_time_cap(request, memo, time_cap)
            return dict(json.loads(json.dumps(memo)))

    def submit(self, entry: Entry, request: Request) -> None:
        """Create the entry's job. After a doubtful attempt, it is looked up before the next."""
        doubted = False

        def attempt() -> None:
            nonlocal doubted
            try:
                job_id = self._paced(self.queue.submit, request, entry.tag, entry.memo)
            except TransientError as error:
                doubted = True
                if not self.locate(entry):
                    raise _NotCreated(error) from error
            except HybridError as error:
                # An attempt that timed out may yet arrive, so a rerun will look for it again.
                if not doubted:
                    self.end(entry, Status("failed", f"refused: {error}"), free=True)
                raise
            else:
                self._update(entry, state="queued", job_id=job_id)

        try:
            self._retrying(attempt, _NotCreated)
        except _NotCreated as error:
            raise Unavailable(f"is accepting no jobs: {error}") from error

    def flush(self) -> None:
        # The jobs are queued whether or not the provider hears that no more follow.
        with contextlib.suppress(HybridError), blaming(self._backend):
            self.queue.flush()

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
            self.end(entry, status)
        return status

    def is_alive(self, entry: Entry) -> bool:
        """Whether an earlier try's submission reached the queue, and has not failed since."""
        if self._backend.queue is None or (entry.job_id is None and not self.locate(entry)):
            return False
        return self.status(entry).state not in ("failed", "cancelled")

    def wait(self, requests: Mapping[Entry, Request]) -> Iterator[tuple[Entry, Any]]:
        """Poll until some of these jobs end, and give their answers."""
        self._progress = progress = self._progress or waiting.Progress(self._backend.name)
        deadline = time.monotonic() + self._timeout
        for pause in waiting.pauses():
            left: list[Status] = []
            for entry, request in requests.items():
                # Queues run oldest first, so jobs behind a few that still wait are waiting too.
                behind = sum(one.state == "queued" for one in left) >= _POLLED
                status = Status("queued") if behind else self.status(entry)
                if status.state == "done":
                    progress.done += 1
                    yield entry, self._fetch(entry, request, status)
                elif entry.usable:
                    left.append(status)
            for entry in requests:
                if not entry.usable:
                    ending = "failed" if entry.state == "failed" else "was cancelled"
                    why = f": {entry.detail}" if entry.detail else ""
                    raise HybridError(f"job {entry.label} on {entry.backend} {ending}{why}")
            if left:
                progress.show(left)
            if len(left) < len(requests):
                return
            if (remaining := deadline - time.monotonic()) <= 0:
                raise TransientError(
                    f"timed out: no job on {self._backend.name} ended within {self._timeout:g} "
                    "seconds, the scheduler's `timeout`"
                )
            self._sleep(min(pause, remaining))

    def cancel(self, entry: Entry) -> None:
        """Cancel a pending entry's job. If that has run already, the entry is left `ready`."""
        if self._backend.queue is None:
            self.end(entry, Status("failed", "its process ended before the answer came"))
        elif entry.job_id is None and not self.locate(entry):
            self.end(entry, Status("cancelled", "it never reached the provider"), free=True)
        else:
            self.call(self.queue.cancel, entry.job_id)
            with contextlib.suppress(Unavailable):  # A device that is offline may say no more.
                if self.status(entry).state == "done":
                    self._update(entry, state="ready")
            if entry.pending:  # The provider has yet to act on it.
                self._update(entry, state="cancelled", finished=time.time())

    def abandon(self, entries: Sequence[Entry]) -> list[str]:
        """Cancel the jobs among these that have not run, and say what became of them all."""
        for entry in entries:
            if entry.pending:
                self.cancel(entry)
        ran = [entry for entry in entries if entry.usable]
        stopped = [entry for entry in entries if not entry.usable]
        outcomes = (ran, "had run, and went unused"), (stopped, "got cancelled")
        return [f"{listed(group)} {outcome}" for group, outcome in outcomes if group]

    def end(self, entry: Entry, status: Status, answer: Any = None, free: bool = False) -> None:
        """Record how a submission ended, and what it really used."""
        nothing = {"circuits": 0, "executions": 0, "qpu_seconds": 0, "cost": 0, "estimated": False}
        used = nothing if free else self._charge(entry)
        ending = {"state": status.state, "detail": status.detail, "finished": time.time()}
        self._update(entry, answer, **ending, **used)

    def read_charges(self, entries: Sequence[Entry]) -> None:
        """Ask again for the charges that the provider had yet to work out when these jobs ended."""
        for entry in entries:
            if entry.estimated and (used := self._charge(entry)):
                self._update(entry, **used)

    def _fetch(self, entry: Entry, request: Request, status: Status) -> Any:
        answer = self.call(self.queue.fetch, entry.job_id, request, entry.memo)
        answer = checked(self._backend, request, answer)
        self.end(entry, status, answer)
        return answer

    def _charge(self, entry: Entry) -> dict[str, Any]:
        """What the provider says it charged. Until it says, the estimate stands."""
        backend = self._backend
        with contextlib.suppress(HybridError), blaming(backend):
            seconds = None if entry.job_id is None else self.queue.charged_seconds(entry.job_id)
            if entry.job_id is not None and seconds is not None:
                seconds = checked_amount(backend, "charge", seconds)
                if (cost := self.queue.charged_cost(entry.job_id)) is None:
                    cost = backend.billing.cost(entry.executions, seconds, max(entry.circuits, 1))
                cost = checked_amount(backend, "charge", cost)
                return {"qpu_seconds": seconds, "cost": cost, "estimated": False}
        return {}

    def _retrying(self, call: Callable[[], Value], passing: type[Exception]) -> Value:
        """`call()`, tried again after each `passing` error, for a minute or the timeout if less."""
        with blaming(self._backend):
            return tenacity.Retrying(
                retry=tenacity.retry_if_exception_type(passing),
                wait=tenacity.wait_exponential(multiplier=2 * waiting.FIRST_PAUSE, max=15),
                stop=tenacity.stop_before_delay(min(self._timeout, waiting.RETRY_SECONDS)),
                sleep=self._sleep,
                reraise=True,
            )(call)

    def _paced(self, method: Callable[..., Value], *arguments: Any) -> Value:
        """A call, once the provider's rate limit lets it through, if that is within the timeout."""
        left = self._timeout
        while True:
            try:
                return method(*arguments)
            except RateLimited as limit:
                pause = max(limit.retry_after, waiting.FIRST_PAUSE)
                if (left := left - pause) < 0:
                    message = f"is rate limited for longer than `timeout`: {limit}"
                    raise Unavailable(message) from limit
                if pause >= waiting.QUIET_SECONDS:
                    waiting.tell(f"waiting {pause:.0f} seconds: {limit}")
                waiting.wait_out(pause, self._sleep)

    def _update(self, entry: Entry, answer: Any = None, **changes: Any) -> None:
        before = dict(vars(entry))
        vars(entry).update(changes)
        try:
            self._save(entry, answer)
        except BaseException:  # An entry must not pass for done while the journal lacks its answer.
            vars(entry).update(before)
            raise


class _NotCreated(HybridError):
    """An attempt to submit failed, and the provider has no job with its tag."""
