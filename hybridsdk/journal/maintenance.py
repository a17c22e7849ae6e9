"""Looks after the journal from outside its runs: listing, cancelling and pruning."""

import functools
import sqlite3
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import HybridError, TransientError, Unavailable
from hybridsdk.jobs.base import Kind
from hybridsdk.journal import program
from hybridsdk.journal.entries import Entry, listed
from hybridsdk.journal.remote import Remote
from hybridsdk.journal.store import Journal

RunState = Literal["active", "unfinished", "finished"]


@dataclass(frozen=True)
class Maintenance:
    """A journal, and the way to reach its backends. If there is no journal yet, none is created."""

    journal: Journal
    open_backend: Callable[[Kind, str], Backend]
    timeout: float

    def read(self) -> tuple[dict[int, RunState], list[Entry]]:
        """How far each run is, and every submission as it was last seen. Nothing connects."""
        if not self.journal.path.exists():
            return {}, []
        with self.journal.transaction() as db:
            return {run["id"]: self._state(run) for run in db.runs()}, db.entries()

    def cancel(self, entries: Sequence[Entry]) -> dict[Entry, str]:
        """Cancel pending jobs, and return the reason for each that could not be."""
        states, refusals = self.read()[0], {}
        open_backend = functools.cache(self.open_backend)
        for entry in entries:
            try:
                if entry.job_id is None and states.get(entry.run) == "active":
                    raise TransientError("it is being sent at this moment")
                backend = open_backend(entry.kind, entry.backend)
                Remote(backend, self.timeout, self.journal.save).cancel(entry)
            except (TransientError, Unavailable) as error:
                refusals[entry] = str(error)
            except HybridError as error:
                refusals[entry] = (
                    f"{error}. If the provider no longer has it, `hybridsdk jobs prune --run "
                    f"{entry.run} --force` lets the run start afresh"
                )
        return refusals

    def prune(self, chosen: Collection[int] = (), force: bool = False) -> list[int]:
        """Forget the `chosen` runs or else all that no rerun needs, and return their numbers."""
        if not self.journal.path.exists() and not chosen:
            return []
        with self.journal.transaction() as db:
            program.end_dead_programs(self.journal, db, program.identity())
            runs = {run["id"]: run for run in db.runs()}
            for number in chosen:
                if number not in runs:
                    raise ValueError(f"the journal has no run {number}")
                if self.journal.is_held(number):
                    raise HybridError(f"run {number} is active; stop its process first")
                if not force and (pending := [one for one in db.entries(number) if one.pending]):
                    raise HybridError(
                        f"run {number} has {listed(pending)} that may still be queued; cancel "
                        "them first, or pass --force to lose track of them"
                    )
            doomed = list(chosen) or [n for n, run in runs.items() if not self._is_needed(run)]
            db.forget_runs(doomed)
        return doomed

    def _state(self, run: sqlite3.Row) -> RunState:
        if run["finished"] is not None:
            return "finished"
        return "active" if self.journal.is_held(run["id"]) else "unfinished"

    def _is_needed(self, run: sqlite3.Row) -> bool:
        # Another program that is still running may yet fail, and need its finished runs.
        running = run["program"] not in ("", program.identity()) or self._state(run) == "active"
        return bool(running or run["pending"] or (run["replayable"] and run["usable"]))
