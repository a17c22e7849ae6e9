"""One run's part of the journal, held by one process at a time."""

import json
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from filelock import BaseFileLock

from hybridsdk.errors import BudgetExceeded, HybridError
from hybridsdk.journal import program
from hybridsdk.journal.budget import Payer
from hybridsdk.journal.entries import Entry, announce_replay, listed
from hybridsdk.journal.fingerprint import RoundedFingerprint
from hybridsdk.journal.tables import TO_ITS_OWNER_TOO, Tables
from hybridsdk.journal.waiting import pauses, tell

_GLANCE_SECONDS = 0.2


class Ledger:
    """What a run has drawn, chosen and sent, in this process and in any before it."""

    def __init__(self, payer: Payer, db: Tables, run: int) -> None:
        row = db.run(run)
        assert row is not None
        db.take_run(run, payer.owner, payer.program)
        self.journal, self.run, self.pid = payer.journal, run, os.getpid()
        self.seed: int = row["seed"]
        self.shared_seed = db.shared_seed(payer.owner)
        self.was_finished = row["finished"] is not None
        self.entries = db.entries(run)
        self.unclaimed = [entry for entry in self.entries if entry.usable]
        """Earlier submissions that no request has claimed. The list is replaced, never edited."""
        self.taken: set[Entry] = set()
        """The entries that this try has sent or replayed."""
        self._memories, self._lock = db.memories(run), threading.Lock()
        self.futures: list[Future[Any]] = []
        self.stopping = threading.Event()
        self.errors: list[type[BaseException]] = []
        """What its jobs have raised, whether or not the program went on."""

    @property
    def has_failed(self) -> bool:
        """Whether the budget has refused one of its jobs, or a backend has failed one."""
        return any(issubclass(error, HybridError) for error in self.errors)

    def __contains__(self, name: str) -> bool:
        return name in self._memories

    def __getitem__(self, name: str) -> Any:
        return json.loads(self._memories[name])

    def __setitem__(self, name: str, value: Any) -> None:
        text = json.dumps(value, default=lambda array: array.tolist())
        if self._memories.get(name) != text:
            with self.journal.transaction() as db:
                db.remember(self.run, name, text)
            self._memories[name] = text

    def usable(self, route: str) -> list[Entry]:
        """The run's submissions to a listed backend that are answered, or may yet be."""
        return [entry for entry in self.entries if entry.usable and entry.route == route]

    def match(self, route: str, step: str, request: RoundedFingerprint) -> Entry | None:
        """The earlier submission of this request, from its own step if there is a choice."""
        equal = (e for e in self.unclaimed if e.route == route and e.request.matches(request))
        return min(equal, key=lambda entry: entry.step != step, default=None)

    def claim(self, route: str, step: str, request: RoundedFingerprint) -> Entry | None:
        with self._lock:
            if (entry := self.match(route, step, request)) is not None:
                self.unclaimed = [other for other in self.unclaimed if other is not entry]
            return entry

    def give_back(self, entries: list[Entry]) -> None:
        """Offer the submissions of a job that failed to whichever job asks for them next."""
        with self._lock:
            self.unclaimed = self.unclaimed + [entry for entry in entries if entry.usable]

    def drop(self, entries: list[Entry]) -> None:
        with self._lock:
            self.unclaimed = [entry for entry in self.unclaimed if entry not in entries]

    def sleep(self, seconds: float) -> None:
        _sleep(seconds, self.stopping)


@contextmanager
def holding(payer: Payer, key: str, shared_seed: int, repeatable: bool) -> Iterator[Ledger]:
    """Open the run with this key where it stopped, or begin it. It finishes with the block.

    If someone else is working on it, wait for them and then replay their answers. If the run is
    `repeatable`, a scheduler that asks twice at once gets two runs instead.
    """
    ledger, lock = _take(payer, key, shared_seed, repeatable)
    finished = False
    try:
        announce_replay(ledger.unclaimed)
        yield ledger
        wait(ledger.futures)
        if pending := [entry for entry in ledger.entries if entry.pending]:
            tell(f"{listed(pending)} may still be queued; see `hybridsdk jobs`")
        finished = not ledger.has_failed and not (ledger.errors and pending)
    except BaseException as error:
        ledger.errors.append(type(error))
        ledger.stopping.set()
        wait(ledger.futures)
        _say_what_is_left(ledger, error)
        raise
    finally:
        ledger.stopping.set()
        try:
            with payer.journal.transaction() as db:
                _close(db, payer, ledger, finished)
                payer.journal.let_go(lock)
        finally:
            lock.release()


def _close(db: Tables, payer: Payer, ledger: Ledger, finished: bool) -> None:
    """The program may go on after an error, as a notebook does, and then repeat earlier work."""
    db.release(ledger.run)
    if finished:
        db.finish_run(ledger.run)
    elif BudgetExceeded in ledger.errors:
        db.offer(program=payer.program)
    elif ledger.entries or ledger.has_failed:
        db.offer(owner=payer.owner)
    else:  # Nothing was sent or refused, so the program can still end cleanly.
        db.disown(ledger.run)


def _take(
    payer: Payer, key: str, shared_seed: int, repeatable: bool
) -> tuple[Ledger, BaseFileLock]:
    run: int | None = None
    waits, deadline = pauses(longest=1.0), time.monotonic() + payer.timeout
    while True:
        with payer.journal.transaction() as db:
            program.join(payer.journal, db, payer.program)
            awaited, row = run, None if run is None else db.run(run)
            if row is None or (repeatable and row["owner"] == payer.owner):
                run = _choose(db, payer, key, repeatable)
            run = run or db.begin_run(key, payer.owner, shared_seed)
            if (lock := payer.journal.hold(run)) is not None:
                try:
                    return Ledger(payer, db, run), lock
                except BaseException:
                    lock.release()
                    raise
        if run != awaited:
            tell(f"run {run} is being worked on by another process or thread; waiting for it")
        if time.monotonic() > deadline:
            raise HybridError(f"gave up waiting for run {run}, which is being worked on elsewhere")
        _sleep(next(waits), threading.Event())


def _choose(db: Tables, payer: Payer, key: str, repeatable: bool) -> int | None:
    """The earlier run to carry on with or to replay, if there is one."""
    for row in db.open_runs(key, payer.program):
        run: int = row["id"]
        if row["owner"] == payer.owner:
            replays = row["offered"] == TO_ITS_OWNER_TOO and not payer.fresh
            if (replays or not row["offered"]) and not (repeatable and payer.journal.is_held(run)):
                return run
        elif not payer.fresh:
            return run
        elif not payer.journal.is_held(run):
            # Otherwise the next program would replay answers that are older than the fresh ones.
            db.finish_run(run)
            if pending := [entry for entry in db.entries(run) if entry.pending]:
                tell(f"{listed(pending)} may still be queued; see `hybridsdk jobs cancel`")
    return None


def _sleep(seconds: float, stopping: threading.Event) -> None:
    """After Ctrl-C or a crash, Python would otherwise wait out the queues of background jobs."""
    end = time.monotonic() + seconds
    while not stopping.wait(min(end - time.monotonic(), _GLANCE_SECONDS)):
        if not threading.main_thread().is_alive() and program.has_crashed():
            break
        if time.monotonic() >= end:
            return
    raise HybridError("the run that this job belongs to was broken off")


def _say_what_is_left(ledger: Ledger, error: BaseException) -> None:
    done = [entry for entry in ledger.entries if entry.state == "done"]
    pending = [entry for entry in ledger.entries if entry.pending]
    if not (done or pending):
        return
    facts = [f"{listed(pending)} may still be queued"] if pending else []
    facts += [f"the answers of {listed(done)} are kept"] if done else []
    advice = "run the same command again to carry on"
    advice += f", or `hybridsdk jobs cancel --run {ledger.run}` to give up" if pending else ""
    note = f"{'; '.join(facts)}: {advice}"
    if isinstance(error, HybridError) and threading.main_thread().is_alive():
        error.args = (f"{error}. {note[0].upper()}{note[1:]}",)
    else:
        tell(note)
