"""Sends submissions that are paid for or remote: journalled first, and never sent twice."""

import contextlib
import itertools
import time
import uuid
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hybridsdk import algorithms
from hybridsdk.arrays import Bits, Indices
from hybridsdk.backends.capabilities import Capabilities
from hybridsdk.backends.checks import blaming, checked
from hybridsdk.backends.queue import Status
from hybridsdk.backends.requests import QuboRequest, Request, SampleRequest
from hybridsdk.errors import HybridError, TransientError, Unavailable, Unsuitable
from hybridsdk.jobs.base import AnyResult, Job
from hybridsdk.jobs.usage import Stage
from hybridsdk.journal.waiting import Progress as Board
from hybridsdk.journal.waiting import pauses
from hybridsdk.scheduler.batching import Batcher, Submission, rows_of
from hybridsdk.scheduler.budget import Budget, provider_of, still_to_pay
from hybridsdk.scheduler.config import wait_limit
from hybridsdk.scheduler.cost import price
from hybridsdk.scheduler.entries import Entry, listed, read_measured
from hybridsdk.scheduler.ledger import Ledger
from hybridsdk.scheduler.remote import Remote
from hybridsdk.scheduler.runner import Sender, answer_of, plan_job, run_job
from hybridsdk.scheduler.runs import Step
from hybridsdk.scheduler.sketch import Sketch, circuit_key, sketch

MAX_QUEUED = 100
"""The most submissions of one job that wait in a provider's queue at a time."""
_POLLED = 3


@dataclass(frozen=True)
class _Waiting:
    entry: Entry
    request: Request
    submission: Submission


class PatientSender(Sender[AnyResult]):
    """A sender whose backend may take several tries to reach, and which may be one of workers."""

    def __init__(
        self, job: Job[AnyResult], batcher: Batcher, budget: Budget, ledger: Ledger | None
    ) -> None:
        self._run = None if ledger is None else ledger.run
        self._budget, self._timeout = budget, wait_limit(budget.layers)
        self.remote = Remote(batcher.backend, budget.journal, self._timeout, self._sleep)
        super().__init__(job, batcher)

    def measured(self, request: SampleRequest, rows: Indices) -> Iterator[tuple[Indices, Bits]]:
        journal, place = self._budget.journal, (self.backend.name, circuit_key(request))
        if not journal.path.exists():  # and a plan creates none
            return
        with journal.transaction() as db:
            entries = read_measured(db, self._budget.identity, *place, other_than=self._run)
        for entry in entries:
            _, ours, theirs = np.intersect1d(request.seeds[rows], entry.seeds, return_indices=True)
            if len(ours):
                with journal.transaction() as db:
                    bits = entry.load_answer(db)
                yield rows[ours], bits[theirs]
                rows = np.delete(rows, ours)

    def _connect(self) -> Capabilities:
        try:
            return self.remote.call(super()._connect)
        except TransientError as error:
            raise Unavailable(f"cannot be reached: {error.__cause__}") from error

    def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class JournalledSender(PatientSender[AnyResult]):
    """Sends what the journal does not already hold, and waits for all of it together."""

    def __init__(self, job: Job[AnyResult], batcher: Batcher, budget: Budget, step: Step) -> None:
        self._step, self._ledger = step, step.ledger
        self.entries: list[Entry] = []
        """The submissions that this job has made or taken over."""
        self._paid: set[Entry] = set()
        self._inherited: set[Entry] = set()
        super().__init__(job, batcher, budget, step.ledger)
        self.job = job.replace(**self._settled())

    def reserve(self) -> None:
        """Set aside the budget for all of the job that an earlier process has not paid for."""
        # Later rounds are planned by stand-ins, so those that are paid are known by their step.
        self._paid.update(self._earlier())
        need = still_to_pay(plan_job(self).stages, self._paid)
        if self.stage.metered:
            with self._ledger.journal.transaction() as db:
                self._budget.reserve(db, self._ledger.run, provider_of(self.backend.name), need)

    def estimate(self, request: Request) -> Stage:
        if earlier := self._ledger.unclaimed(self.backend.name):
            drawn = sketch(request)
            self._paid.update(entry for entry in earlier if entry.sketch.matches(drawn))
        return super().estimate(request)

    def run(self) -> AnyResult:
        try:
            result = run_job(self)
        except BaseException:
            self._ledger.give_back(self.entries)
            raise
        if stale := self._earlier():
            self._ledger.drop(stale)
            facts = [listed(stale)]
            with contextlib.suppress(HybridError):  # the result is good all the same
                facts = self.remote.abandon(stale)
            message = f"this rerun asks for other work than its first try: {'; '.join(facts)}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return result

    def sent_together(self, request: SampleRequest) -> list[Indices]:
        earlier = [entry for entry in self._ledger.unclaimed(self.backend.name) if len(entry.seeds)]
        if not earlier or not len(request.seeds):
            return []
        order = np.argsort(request.seeds)
        ordered, free = request.seeds[order], np.ones(len(order), dtype=bool)
        groups = []
        for entry in earlier:
            rows = order[ordered.searchsorted(entry.seeds).clip(max=len(order) - 1)]
            present = free[rows].all() and np.array_equal(request.seeds[rows], entry.seeds)
            if present and entry.sketch.matches(sketch(rows_of(request, rows))):
                free[rows] = False
                groups.append(rows)
        return groups

    def deliver(self, submissions: Iterator[Submission]) -> None:
        waiting: list[_Waiting] = []
        board = Board(self.backend.name)
        while True:
            room, sent = MAX_QUEUED - len(waiting), len(self.entries)
            try:
                for submission in itertools.islice(submissions, room):
                    room -= 1
                    waiting += self._begin(submission)
            finally:
                if waiting and len(self.entries) > sent:
                    # The jobs are queued whether or not the provider hears that no more follow.
                    with contextlib.suppress(HybridError), blaming(self.backend):
                        self.remote.queue.flush()
            if waiting:
                waiting = self._wait(waiting, board)
            elif room:
                return

    def _settled(self) -> dict[str, Any]:
        """Choices that rest on the device's calibration. Once work is sent, a rerun keeps them."""
        name = f"{self._step.path} on {self.backend.name}"
        begun = any(one.usable and one.backend == self.backend.name for one in self._ledger.entries)
        if not (begun and name in self._ledger):
            if not (choices := algorithms.settled(self.job, self.capabilities)):
                return {}
            self._ledger[name] = choices
        return dict(self._ledger[name])

    def _earlier(self) -> list[Entry]:
        """What an earlier process sent for this step, and no request has yet been matched with."""
        unclaimed = self._ledger.unclaimed(self.backend.name)
        return [entry for entry in unclaimed if entry.step == self._step.path]

    def _begin(self, submission: Submission) -> list[_Waiting]:
        """Answer a submission now, or see that it is queued."""
        self._sleep(0)
        request, drawn = self.batcher.compiled(submission.request), sketch(submission.request)
        queued = self.backend.queue is not None and isinstance(request, SampleRequest | QuboRequest)
        entry = self._ledger.claim(self.backend.name, self._step.path, drawn)
        if entry is not None:
            self.entries.append(entry)
            if entry.state == "done":
                self._inherited.add(entry)
                with self._ledger.journal.transaction() as db:
                    answer = entry.load_answer(db)
                self._accept(entry, submission, checked(self.backend, request, answer))
                return []
            if queued and self._is_alive(entry):
                self._inherited.add(entry)
                return [_Waiting(entry, request, submission)]
            if entry.pending:
                self.remote.end(entry, Status("failed", "no answer came"), None, free=queued)

        entry = self._journalled(request, drawn, queued)
        if queued:
            self.remote.submit(entry, request)
            return [_Waiting(entry, request, submission)]
        self._accept(entry, submission, self._answer_directly(entry, request))
        return []

    def _is_alive(self, entry: Entry) -> bool:
        """Whether an earlier process's submission reached the queue, and has not failed since."""
        if entry.job_id is None and not self.remote.locate(entry):
            return False
        return self.remote.status(entry).state not in ("failed", "cancelled")

    def _journalled(self, request: Request, drawn: Sketch, queued: bool) -> Entry:
        memo = self.remote.prepare(request) if queued else {}
        estimate = price(self.job.task, self.backend, request)
        entry = Entry(
            tag=f"hybridsdk-{uuid.uuid4().hex}",
            run=self._ledger.run,
            step=self._step.path,
            task=self.job.task,
            kind=self.job.kind,
            backend=self.backend.name,
            executions=int(estimate.executions),
            qpu_seconds=float(estimate.qpu_seconds),
            cost=float(estimate.cost),
            submitted=time.time(),
            sketch=drawn,
            memo=memo,
            seeds=request.seeds if isinstance(request, SampleRequest) else np.empty(0, np.uint64),
        )
        with self._ledger.journal.transaction() as db:
            if estimate.metered:
                self._budget.charge(db, entry)
            entry.insert(db)
        self._ledger.entries.append(entry)
        self.entries.append(entry)
        return entry

    def _answer_directly(self, entry: Entry, request: Request) -> Any:
        try:
            answer = answer_of(self.backend, request)
        except BaseException as error:
            refused = isinstance(error, Unavailable | Unsuitable)
            self.remote.end(entry, Status("failed", type(error).__name__), None, free=refused)
            raise
        self.remote.end(entry, Status("done"), None, answer=answer)
        return answer

    def _wait(self, waiting: list[_Waiting], board: Board) -> list[_Waiting]:
        """Poll until some job ends, and return the others."""
        deadline = time.monotonic() + self._timeout
        for pause in pauses():
            statuses = self._poll_front(waiting)
            for entry, status in statuses.items():
                if not entry.usable:
                    ending = "failed" if entry.state == "failed" else "was cancelled"
                    why = f": {status.detail}" if status.detail else ""
                    raise HybridError(f"job {entry.label} on {entry.backend} {ending}{why}")
            left = [one for one in waiting if one.entry.pending]
            if left:
                board.done = len(self.receipts)
                board.show([statuses[one.entry] for one in left])
            if len(left) < len(waiting):
                break
            if (remaining := deadline - time.monotonic()) <= 0:
                raise TransientError(
                    f"timed out: no job on {self.backend.name} ended within {self._timeout:g} "
                    "seconds, the scheduler's `timeout`"
                )
            self._sleep(min(pause, remaining))
        return left

    def _poll_front(self, waiting: list[_Waiting]) -> dict[Entry, Status]:
        """Queues run oldest first, so jobs behind a few that still wait are taken to wait too."""
        statuses, queued = {}, 0
        for one in waiting:
            statuses[one.entry] = self._poll(one) if queued < _POLLED else Status("queued")
            queued += statuses[one.entry].state == "queued"
        return statuses

    def _poll(self, waiting: _Waiting) -> Status:
        entry, request = waiting.entry, waiting.request
        status = self.remote.status(entry)
        if status.state == "done":
            answer = self.remote.call(self.remote.queue.fetch, entry.job_id, request, entry.memo)
            answer = checked(self.backend, request, answer)
            self.remote.end(entry, status, self.remote.charged_seconds(entry), answer=answer)
            self._accept(entry, waiting.submission, answer)
        return status

    def _accept(self, entry: Entry, submission: Submission, answer: Any) -> None:
        used = entry.executions, entry.qpu_seconds, entry.cost
        receipt = entry.receipt
        label = f"{receipt.job_id}, finished {receipt.finished:%Y-%m-%d %H:%M %Z}"
        replayed = (label,) if entry in self._inherited else ()
        self.stage += Stage(entry.task, entry.backend, 1, *used, replayed=replayed)
        self.receipts.append(receipt)
        submission.accept(answer)

    def _sleep(self, seconds: float) -> None:
        if self._ledger.stopping.wait(seconds):
            raise HybridError("the run that this job belongs to was broken off")
