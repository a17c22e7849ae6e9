"""One run's part of the journal, held by one process at a time."""

import json
import os
import sqlite3
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from filelock import BaseFileLock

from hybridsdk.errors import HybridError
from hybridsdk.journal.waiting import pauses, tell
from hybridsdk.scheduler.budget import Budget, release
from hybridsdk.scheduler.config import wait_limit
from hybridsdk.scheduler.entries import Entry, listed, read_entries
from hybridsdk.scheduler.journal import Journal
from hybridsdk.scheduler.sketch import Sketch
from hybridsdk.seeds import fresh_seed

_open: "weakref.WeakSet[Ledger]" = weakref.WeakSet()
_dying = threading.Event()


class Ledger:
    """What a run has drawn, chosen and sent, in this process and in any before it."""

    def __init__(self, budget: Budget, db: sqlite3.Connection, run: int) -> None:
        self.journal, self.run, self.pid = budget.journal, run, os.getpid()
        self._identity = budget.identity
        db.execute(
            "UPDATE runs SET budget = ?, finished = NULL WHERE id = ?", (budget.identity, run)
        )
        release(db, run)
        (self.seed,) = db.execute("SELECT seed FROM runs WHERE id = ?", (run,)).fetchone()
        memories = db.execute("SELECT name, value FROM memories WHERE run = ?", (run,))
        self._memories: dict[str, str] = {name: value for name, value in memories}  # noqa: C416
        self.entries = read_entries(db, run)
        self._unclaimed = [entry for entry in self.entries if entry.usable]
        self._lock = threading.Lock()
        self.futures: list[Future[Any]] = []
        self.stopping = threading.Event()
        _open.add(self)
        if _dying.is_set():
            self.stopping.set()
        self.complete = True
        """False once a job has failed, which a rerun may want to pick up."""

    def __contains__(self, name: str) -> bool:
        return name in self._memories

    def __getitem__(self, name: str) -> Any:
        return json.loads(self._memories[name])

    def __setitem__(self, name: str, value: Any) -> None:
        text = json.dumps(value, default=lambda array: array.tolist())
        if self._memories.get(name) != text:
            with self.journal.transaction() as db:
                db.execute("REPLACE INTO memories VALUES (?, ?, ?)", (self.run, name, text))
            self._memories[name] = text

    def in_all_runs(self, name: str) -> list[Any]:
        """The different values that the scheduler's runs hold under a name, oldest first."""
        with self.journal.transaction() as db:
            rows = db.execute(
                """SELECT value FROM runs JOIN memories ON run = id WHERE budget = ? AND name = ?
                GROUP BY value ORDER BY min(run)""",
                (self._identity, name),
            )
            return [json.loads(value) for (value,) in rows]

    def unclaimed(self, backend: str | None = None) -> list[Entry]:
        """Earlier submissions that no request has yet been matched with."""
        with self._lock:
            return [entry for entry in self._unclaimed if backend in (None, entry.backend)]

    def claim(self, backend: str, step: str, sketch: Sketch) -> Entry | None:
        """Take the earlier submission of this request, from its own step if there is a choice."""
        with self._lock:
            equal = (
                e for e in self._unclaimed if e.backend == backend and e.sketch.matches(sketch)
            )
            entry = min(equal, key=lambda entry: entry.step != step, default=None)
            if entry is not None:
                self._unclaimed.remove(entry)
            return entry

    def give_back(self, entries: list[Entry]) -> None:
        """Offer the submissions of a job that failed to whichever job asks for them next."""
        with self._lock:
            self._unclaimed += [entry for entry in entries if entry.usable]

    def drop(self, entries: list[Entry]) -> None:
        with self._lock:
            self._unclaimed = [entry for entry in self._unclaimed if entry not in entries]

    def pending(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.pending]


@contextmanager
def holding(budget: Budget, key: str, afresh: bool = False) -> Iterator[Ledger]:
    """Open the run with this key where it stopped, or begin it. It finishes with the block.

    If someone else is working on it, wait for them and then replay their answers. With `afresh`,
    a scheduler that asks twice gets two runs.
    """
    ledger, lock = _take(budget, key, afresh)
    finished = None
    try:
        yield ledger
        wait(ledger.futures)
        if pending := ledger.pending():
            tell(f"{listed(pending)} may still be queued; see `hybridsdk jobs`")
        if ledger.complete or not pending:
            finished = time.time()
    except BaseException as error:
        ledger.stopping.set()
        wait(ledger.futures)
        _say_what_is_left(ledger, error)
        raise
    finally:
        ledger.stopping.set()
        try:
            with ledger.journal.transaction() as db:
                db.execute("UPDATE runs SET finished = ? WHERE id = ?", (finished, ledger.run))
                release(db, ledger.run)
                ledger.journal.let_go(lock)
        finally:
            lock.release()


@contextmanager
def taking_turns(budget: Budget, seed: int) -> Iterator[None]:
    """Wait for the scheduler's other job with this seed, whose rows may save measuring ours."""
    journal, waits = budget.journal, pauses(longest=1.0)
    while True:
        with journal.transaction():
            if (lock := journal.hold(f"{budget.identity}-{seed}")) is not None:
                break
        if _dying.wait(next(waits)):  # the other job's `timeout` bounds this wait
            raise HybridError("the program ended while this job waited for its turn")
    try:
        yield
    finally:
        try:
            with journal.transaction():
                journal.let_go(lock)
        finally:
            lock.release()


def _take(budget: Budget, key: str, afresh: bool) -> tuple[Ledger, BaseFileLock]:
    run, waits = None, pauses(longest=1.0)
    deadline = time.monotonic() + wait_limit(budget.layers)
    while True:
        with budget.journal.transaction() as db:
            awaited, run = run, _choose(db, budget, key, afresh, run)
            if (lock := budget.journal.hold(run)) is not None:
                try:
                    return Ledger(budget, db, run), lock
                except BaseException:
                    lock.release()
                    raise
        if run != awaited:
            tell(f"run {run} is being worked on by another process or thread; waiting for it")
        if _dying.wait(next(waits)) or time.monotonic() > deadline:
            raise HybridError(f"gave up waiting for run {run}, which is being worked on elsewhere")


def _choose(
    db: sqlite3.Connection, budget: Budget, key: str, afresh: bool, awaited: int | None
) -> int:
    for row in db.execute(
        "SELECT * FROM runs WHERE key = ? ORDER BY finished IS NOT NULL, id", (key,)
    ).fetchall():
        run: int = row["id"]
        mine = row["budget"] == budget.identity
        if row["finished"] is None:
            if not (afresh and mine and budget.journal.is_held(run)):
                return run
        elif (run == awaited and not (afresh and mine)) or (
            not mine and was_cut_short(db, budget.journal, row)
        ):
            return run
    values = key, budget.identity, fresh_seed(), time.time()
    inserted = db.execute(
        "INSERT INTO runs (key, budget, seed, started) VALUES (?, ?, ?, ?)", values
    )
    assert inserted.lastrowid is not None
    return inserted.lastrowid


def was_cut_short(db: sqlite3.Connection, journal: Journal, finished: sqlite3.Row) -> bool:
    """Whether a finished run's scheduler broke off later work, so that its program may be rerun.

    A script that dies while predicting must not pay for its finished fit a second time.
    """
    broken_off = db.execute(
        """SELECT DISTINCT id FROM runs JOIN submissions ON run = id
        WHERE budget = :budget AND runs.finished IS NULL
        AND (submissions.finished IS NULL OR submissions.finished >= :finished)""",
        dict(finished),
    ).fetchall()
    return any(not journal.is_held(run) for (run,) in broken_off)


def _say_what_is_left(ledger: Ledger, error: BaseException) -> None:
    done = [entry for entry in ledger.entries if entry.state == "done"]
    pending = ledger.pending()
    if not (done or pending):
        return
    facts = [f"{listed(pending)} may still be queued"] if pending else []
    facts += [f"the answers of {listed(done)} are kept"] if done else []
    advice = "run the same command again to carry on"
    advice += f", or `hybridsdk jobs cancel --run {ledger.run}` to give up" if pending else ""
    note = f"{'; '.join(facts)}: {advice}"
    if isinstance(error, HybridError) and not _dying.is_set():
        error.args = (f"{error}. {note[0].upper()}{note[1:]}",)
    else:
        tell(note)


def _stop_if_dying() -> None:
    """After Ctrl-C or a crash, Python would wait out the queues of all background jobs."""
    if hasattr(sys, "last_value"):
        _dying.set()
        for ledger in list(_open):
            ledger.stopping.set()


# Handlers in `atexit` run only once those threads have ended.
threading._register_atexit(_stop_if_dying)  # type: ignore[attr-defined]
