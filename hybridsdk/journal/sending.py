"""Sends submissions that are paid for or remote: journalled first, and never sent twice."""

import contextlib
import itertools
import math
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from hybridsdk.arrays import Bits, Indices
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.queue import Status
from hybridsdk.backends.requests import QuboRequest, Request, SampleRequest
from hybridsdk.backends.submissions import Deliver, Submission, answer_of
from hybridsdk.errors import HybridError, Unavailable, Unsuitable
from hybridsdk.jobs.usage import Stage
from hybridsdk.journal.budget import Payer
from hybridsdk.journal.entries import Entry, announce_replay, listed
from hybridsdk.journal.fingerprint import RoundedFingerprint, fingerprint, request_fingerprint
from hybridsdk.journal.remote import Remote
from hybridsdk.journal.runs import Step

MAX_QUEUED = 100
"""The most submissions of one job that wait in a provider's queue at a time."""
_LATE_CHARGE_SECONDS = 24 * 3600


class JournalledSender:
    """Sends what a job's run does not already hold, and waits for all of it together."""

    def __init__(self, backend: Backend, route: str, payer: Payer, step: Step, seed: int) -> None:
        self._backend, self._route, self._payer = backend, route, payer
        self._step, self._ledger, self._journal = step, step.ledger, payer.journal
        self._remote = Remote(backend, payer.timeout, payer.journal.save, step.ledger.sleep)
        self._entries: list[Entry] = []
        self._inherited: set[Entry] = set()
        self._borrowed: list[Entry] = []
        # Only a lender's own run has its whole request, so a borrower saves nothing of its entry.
        self._reader = Remote(backend, payer.timeout, sleep=step.ledger.sleep)
        self._scope = route, backend.name, seed

    def read_late_charges(self) -> None:
        """Before the budget is checked, learn what earlier jobs really cost."""
        if self._backend.queue is None:
            return
        with self._journal.transaction() as db:
            late = db.estimated_entries(self._route, time.time() - _LATE_CHARGE_SECONDS)
        self._remote.read_charges(late)

    @property
    def used(self) -> list[Stage]:
        """What each answered submission used. A lender has paid for the rows that it lends."""
        done = [entry for entry in self._entries if entry.state == "done"]
        return [
            *(
                self._noted(entry, entry.used) if entry in self._inherited else entry.used
                for entry in done
            ),
            *(self._noted(entry, Stage(entry.task, entry.backend)) for entry in self._borrowed),
        ]

    def earlier(
        self, request: SampleRequest, missing: Indices, since: float
    ) -> Iterator[tuple[Indices, Entry, bool]]:
        """Earlier submissions of a request's rows: the rows, the entry and whether it is borrowed.

        The run's own come first, whole, so that they are replayed. Those that other jobs have sent
        `since` some time then lend any rows that are still `missing`.
        """
        if not len(request.seeds):
            return
        order = np.argsort(request.seeds)
        ordered, free = request.seeds[order], np.ones(len(order), dtype=bool)
        for entry in (one for one in self._unclaimed() if len(one.seeds)):
            rows = order[ordered.searchsorted(entry.seeds).clip(max=len(order) - 1)]
            present = free[rows].all() and np.array_equal(request.seeds[rows], entry.seeds)
            if present and entry.request.matches(request_fingerprint(rows_of(request, rows))):
                free[rows] = False
                yield rows, entry, False
        missing = missing[free[missing]]
        if len(missing) and since <= time.time():
            for lender in self._lenders(rows_of(request, missing), since):
                if (lent := np.isin(request.seeds[missing], lender.seeds)).any():
                    yield missing[lent], lender, True
                    missing = missing[~lent]

    def run_age(self, entry: Entry | None) -> float:
        """The seconds from the run's first submission to this one, or to now."""
        moment, entries = time.time() if entry is None else entry.submitted, self._ledger.entries
        return max(moment - entries[0].submitted, 0) if entries else 0

    def match(self, request: Request) -> Entry | None:
        if not self._unclaimed():
            return None
        return self._ledger.match(self._route, self._step.path, request_fingerprint(request))

    def headroom(self, estimate: Stage) -> Stage:
        """What a submission's least time cap adds to its estimate."""
        queue, seconds = self._backend.queue, estimate.qpu_seconds
        extra = math.ceil(seconds) - seconds if queue is not None and queue.whole_seconds else 0.0
        cost = extra * self._backend.billing.price_per_second
        return Stage(estimate.task, estimate.backend, 0, 0, extra, cost, estimate.metered)

    def send(self, submissions: Iterator[Submission], deliver: Deliver) -> None:
        waiting: dict[Entry, Submission] = {}
        borrowing: list[Submission] = []
        room = 0
        while waiting or not room:  # Room that is left over means that nothing more is to be sent.
            room, sent = MAX_QUEUED - len(waiting), len(self._entries)
            try:
                for submission in itertools.islice(submissions, room):
                    room -= 1
                    if submission.lender is not None:
                        borrowing.append(submission)
                    elif (entry := self._begin(submission, deliver)) is not None:
                        waiting[entry] = submission
            finally:
                if waiting and len(self._entries) > sent:
                    self._remote.flush()
            if waiting:
                requests = {entry: submission.compiled for entry, submission in waiting.items()}
                for entry, answer in self._remote.wait(requests):
                    deliver(waiting.pop(entry), answer, entry.receipt)
        for submission in borrowing:
            bits = self._borrow(submission.lender, cast("SampleRequest", submission.compiled))
            deliver(submission, bits, submission.lender.receipt)

    def finish(self, succeeded: bool) -> None:
        if not succeeded:
            self._ledger.give_back(self._entries)
            return
        self._remote.read_charges(self._entries)
        if stale := [entry for entry in self._unclaimed() if entry.step == self._step.path]:
            self._ledger.drop(stale)
            facts = [listed(stale)]
            with contextlib.suppress(HybridError):  # The result is good all the same.
                facts = self._remote.abandon(stale)
            message = f"this rerun asks for other work than its first try: {'; '.join(facts)}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def _begin(self, submission: Submission, deliver: Deliver) -> Entry | None:
        """Deliver a submission's answer if it is to be had now, or else give its queued entry."""
        self._ledger.sleep(0)
        request, identity = submission.compiled, request_fingerprint(submission.request)
        sampled = isinstance(request, SampleRequest | QuboRequest)
        queued = sampled and self._backend.queue is not None
        if (earlier := self._ledger.claim(self._route, self._step.path, identity)) is not None:
            self._take(earlier)
            self._inherited.add(earlier)
            if earlier.state == "done":
                with self._journal.transaction() as db:
                    answer = db.answer(earlier)
                deliver(submission, answer, earlier.receipt)
                return None
            if queued and self._remote.is_alive(earlier):
                return earlier
            if earlier.pending:
                self._remote.end(earlier, Status("failed", "no answer came"), free=queued)
        if not submission.needed:
            return None
        entry = self._write_down(submission, identity, queued)
        if queued:
            self._remote.submit(entry, request)
            return entry
        deliver(submission, self._ask_directly(entry, request), entry.receipt)
        return None

    def _write_down(
        self, submission: Submission, identity: RoundedFingerprint, queued: bool
    ) -> Entry:
        """Journal a submission and charge it to the budget, before it is sent."""
        estimate = submission.estimate
        held = estimate + self.headroom(estimate)
        entry = Entry(
            kind=self._backend.kind,
            backend=self._backend.name,
            memo=self._remote.prepare(submission.compiled, self._time_cap(held)) if queued else {},
            run=self._ledger.run,
            step=self._step.path,
            task=estimate.task,
            route=self._route,
            request=identity,
            circuits=estimate.circuits,
            executions=int(estimate.executions),
            qpu_seconds=estimate.qpu_seconds,
            cost=estimate.cost,
            estimated=queued,
        )
        if isinstance(rows := submission.request, SampleRequest):
            entry.seeds, entry.circuit = rows.seeds, self._circuit(rows)
        with self._journal.transaction() as db:
            if estimate.metered:
                self._payer.charge(db, entry, held)
            db.save(entry)
        self._ledger.entries.append(entry)
        self._take(entry)
        return entry

    def _unclaimed(self) -> list[Entry]:
        return [entry for entry in self._ledger.unclaimed if entry.route == self._route]

    def _circuit(self, request: SampleRequest) -> str:
        """Among the submissions with one such key, a row's seed identifies what is measured."""
        return fingerprint((self._scope, request.template, request.blocks, request.shots))

    def _lenders(self, request: SampleRequest, since: float) -> list[Entry]:
        """Other jobs' submissions in open runs that hold some of these rows and have not failed."""
        payer, own = self._payer, {entry.tag for entry in self._entries}
        with self._journal.transaction() as db:
            entries = [
                entry
                for entry, owner in db.lenders(self._circuit(request), payer.owner, payer.program)
                if entry.tag not in own and entry.submitted > since
                if owner == payer.owner or not (payer.fresh or self._journal.is_held(entry.run))
                if np.isin(entry.seeds, request.seeds).any()
            ]
        return [entry for entry in entries if entry.state == "done" or self._reader.is_alive(entry)]

    def _borrow(self, lender: Entry, request: SampleRequest) -> Bits:
        """Wait for a lender's answer, and take this request's rows from it."""
        announce_replay([lender])
        order = np.argsort(lender.seeds)
        rows = order[lender.seeds[order].searchsorted(request.seeds)]
        with self._journal.transaction() as db:
            db.lend(lender.run, self._payer.program)
            bits = db.answer(lender) if lender.state == "done" else None
        if bits is None:
            values = np.zeros((len(lender.seeds), request.values.shape[1]))
            values[rows] = request.values
            whole = replace(request, values=values, seeds=lender.seeds)
            ((_, bits),) = self._reader.wait({lender: whole})
        self._borrowed.append(lender)
        return cast("Bits", bits)[rows]

    def _take(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._ledger.taken.add(entry)

    def _time_cap(self, estimate: Stage) -> float | None:
        if not estimate.metered:
            return None
        with self._journal.transaction() as db:
            return self._payer.time_cap(db, estimate, self._backend.billing.price_per_second)

    def _ask_directly(self, entry: Entry, request: Request) -> Any:
        try:
            answer = answer_of(self._backend, request)
        except BaseException as error:
            refused = isinstance(error, Unavailable | Unsuitable)
            self._remote.end(entry, Status("failed", type(error).__name__), free=refused)
            raise
        self._remote.end(entry, Status("done"), answer)
        return answer

    @staticmethod
    def _noted(entry: Entry, used: Stage) -> Stage:
        label = f"{entry.label}, finished {entry.receipt.finished:%Y-%m-%d %H:%M %Z}"
        return replace(used, replayed=(label,))


def rows_of(request: SampleRequest, rows: Indices) -> SampleRequest:
    return replace(request, values=request.values[rows], seeds=request.seeds[rows])
