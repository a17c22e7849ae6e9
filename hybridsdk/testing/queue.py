"""The checks on a remote backend's queue. Its jobs are held to the standard of `sample`'s."""

import contextlib
import uuid
from dataclasses import dataclass
from typing import Any

import pytest

from hybridsdk.backends.checks import checked, checked_amount, checked_status
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.queue import Memo, Queue, Status
from hybridsdk.errors import HybridError
from hybridsdk.journal.fingerprint import fingerprint
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.common import Suite


class QueueSuite(Suite):
    """The other checks already go through the queue, if there is one."""

    def test_sample_answers_without_the_queue(self, bench: Bench) -> None:
        _require_queue(bench)
        self._exercise(bench.altered(queue=None))

    def test_queue_knows_its_jobs_in_a_later_process(self, bench: Bench) -> None:
        job, later = self._finished(bench), _reopened(bench.backend)
        with contextlib.closing(later):
            queue = later.queue
            assert queue is not None
            require(
                (found := queue.find(job.tag)) == job.id,
                f"on a new instance, find(tag) gave {found!r} and not {job.id!r}, so work could be "
                "paid for twice: store the tag with the provider, and not in this process",
            )
            require(
                (found := queue.find(f"hybridsdk-{uuid.uuid4().hex}")) is None,
                f"find(tag) gave {found!r} for a tag that was never submitted, and must give None",
            )
            queue.cancel(job.id)
            require(
                (state := checked_status(later, queue.status(job.id)).state) == "done",
                f"a job that was done is {state!r} after cancel(), which must leave it as it is",
            )
            again = checked(later, job.request, queue.fetch(job.id, job.request, job.memo))
            require(
                fingerprint(again) == fingerprint(checked(later, job.request, job.answer)),
                "on a new instance, fetch() gave another answer: what it needs beside the request "
                "belongs in the memo that prepare() returns",
            )
            if (seconds := queue.charged_seconds(job.id)) is not None:
                checked_amount(later, "charge", seconds)

    def test_queue_ends_a_cancelled_job(self, bench: Bench) -> None:
        _require_queue(bench)
        watched = _Watched(bench.backend, cancelling=True)
        try:
            self._exercise(bench.altered(queue=watched))  # the job may be too quick to cancel
        except HybridError:
            if watched.state != "cancelled":
                raise

    def _finished(self, bench: Bench) -> "_Job":
        _require_queue(bench)
        watched = _Watched(bench.backend)
        self._exercise(bench.altered(queue=watched))
        return next(iter(watched.jobs.values()))


@dataclass
class _Job:
    id: str
    tag: str
    request: Any
    memo: Memo
    answer: Any = None


class _Watched:
    """A backend's queue, with a record of what the scheduler does on it."""

    def __init__(self, backend: Backend, cancelling: bool = False) -> None:
        assert backend.queue is not None
        self._backend, self._queue, self._cancelling = backend, backend.queue, cancelling
        self.jobs: dict[str, _Job] = {}
        self.state: str | None = None

    def submit(self, request: Any, tag: str, memo: Memo) -> str:
        job_id = self._queue.submit(request, tag, memo)
        require(isinstance(job_id, str), f"submit() must return a string, and gave {job_id!r}")
        self.jobs[job_id] = _Job(job_id, tag, request, memo)
        if self._cancelling:
            self._queue.cancel(job_id)
        return job_id

    def status(self, job_id: str) -> Status:
        status = checked_status(self._backend, self._queue.status(job_id))
        self.state = status.state
        return status

    def fetch(self, job_id: str, request: Any, memo: Memo) -> Any:
        answer = self.jobs[job_id].answer = self._queue.fetch(job_id, request, memo)
        return answer

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)


def _require_queue(bench: Bench) -> None:
    if (queue := bench.backend.queue) is None:
        pytest.skip("it declares no queue")
    require(isinstance(queue, Queue), f"`queue` must be a Queue, and is a {type(queue).__name__}")


def _reopened(backend: Backend) -> Backend:
    """The backend as a later process makes it: from its name and options alone."""
    target = [] if backend.target is None else [backend.target]
    try:
        return type(backend)(*target, **dict(backend.options))
    except TypeError as error:
        pytest.fail(
            f"a later process could not make it from its target and options ({error}): move its "
            "constructor's arguments to its Options",
            pytrace=False,
        )
