"""Looks after the journal from outside its runs: listing, cancelling and pruning."""

import sqlite3
from collections.abc import Collection, Sequence
from typing import Literal

from hybridsdk.errors import HybridError, TransientError, Unavailable
from hybridsdk.scheduler.candidates import Broken, open_listed
from hybridsdk.scheduler.config import journal_path, read_layers, wait_limit
from hybridsdk.scheduler.entries import Entry, listed, read_entries
from hybridsdk.scheduler.journal import Journal
from hybridsdk.scheduler.ledger import was_cut_short
from hybridsdk.scheduler.remote import Remote

Progress = Literal["active", "unfinished", "finished"]


class Upkeep:
    """The journal that the user's settings name. If there is none yet, none is created."""

    def __init__(self) -> None:
        self._layers = read_layers({})
        self.journal = Journal(journal_path(self._layers))

    def read(self) -> tuple[dict[int, Progress], list[Entry]]:
        """How far each run is, and every submission as it was last seen. Nothing connects."""
        if not self.journal.path.exists():
            return {}, []
        with self.journal.transaction() as db:
            runs = db.execute("SELECT * FROM runs").fetchall()
            return {run["id"]: self._progress(run) for run in runs}, read_entries(db)

    def cancel(self, entries: Sequence[Entry]) -> dict[Entry, str]:
        """Cancel pending jobs, and return the reason for each that could not be."""
        progress, _ = self.read()
        remotes: dict[tuple[str, str], Remote] = {}
        refusals = {}
        for entry in entries:
            try:
                if entry.job_id is None and progress.get(entry.run) == "active":
                    raise TransientError("it is being sent at this moment")
                if (place := (entry.kind, entry.backend)) not in remotes:
                    remotes[place] = self._remote(entry)
                remotes[place].cancel(entry)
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
            runs = {run["id"]: run for run in db.execute("SELECT * FROM runs").fetchall()}
            doomed = list(chosen) or [n for n, run in runs.items() if self._is_spent(db, run)]
            for number in doomed:
                if number not in runs:
                    raise ValueError(f"the journal has no run {number}")
                if self.journal.is_held(number):
                    raise HybridError(f"run {number} is active; stop its process first")
                pending = [entry for entry in read_entries(db, number) if entry.pending]
                if pending and not force:
                    raise HybridError(
                        f"run {number} has {listed(pending)} that may still be queued; cancel "
                        "them first, or pass --force to lose track of them"
                    )
            for number in doomed:
                db.execute("DELETE FROM runs WHERE id = ?", (number,))
        return doomed

    def _progress(self, run: sqlite3.Row) -> Progress:
        if run["finished"] is not None:
            return "finished"
        return "active" if self.journal.is_held(run["id"]) else "unfinished"

    def _is_spent(self, db: sqlite3.Connection, run: sqlite3.Row) -> bool:
        entries = read_entries(db, run["id"])
        if run["finished"] is None:
            return not any(one.usable for one in entries) and not self.journal.is_held(run["id"])
        return not any(one.pending for one in entries) and not was_cut_short(db, self.journal, run)

    def _remote(self, entry: Entry) -> Remote:
        backend = open_listed(entry.kind, entry.backend, self._layers)
        if isinstance(backend, Broken):
            raise Unavailable(backend.reason)
        return Remote(backend, self.journal, wait_limit(self._layers))
