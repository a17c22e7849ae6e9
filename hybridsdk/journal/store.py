"""The journal's file, an SQLite database that every process of one user shares, and its locks."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from hybridsdk.errors import HybridError
from hybridsdk.journal.entries import Entry
from hybridsdk.journal.tables import FORMAT, Tables

# A child forked in the middle of a transaction would find SQLite's locks taken for good.
_in_transaction = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_in_transaction.acquire,
        after_in_parent=_in_transaction.release,
        after_in_child=_in_transaction.release,
    )


@dataclass(frozen=True)
class Journal:
    """The journal at `path`, which is created by its first transaction."""

    path: Path

    @property
    def locks(self) -> Path:
        return self.path.with_name(f"{self.path.name}.locks")

    @property
    def backup(self) -> Path:
        """Where a journal of format 1 is copied before its upgrade, if it has unfinished runs."""
        return self.path.with_name(f"{self.path.name}.format-1")

    @contextmanager
    def transaction(self) -> Iterator[Tables]:
        """Sole access to the journal. Changes are on disk when the block ends, or none is."""
        try:
            with _in_transaction, closing(self._connect()) as connection, connection:
                db = Tables(connection, new=not self.path.stat().st_size)
                if (found := db.format()) != FORMAT:
                    self._upgrade(db, found)
                yield db
        except (sqlite3.Error, OSError) as error:
            raise HybridError(
                f"the job journal {self.path} cannot be used: {error}. Nothing is sent without "
                "it; HYBRIDSDK_JOURNAL names another file"
            ) from error

    def save(self, entry: Entry, answer: Any = None) -> None:
        with self.transaction() as db:
            db.save(entry, answer)

    def hold(self, name: int | str) -> BaseFileLock | None:
        """Take a run's or a program's lock, if it is free. It is freed when its holder dies.

        Locks are taken and let go only within a transaction, which makes it safe to delete them.
        """
        self.locks.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(self.locks / str(name), thread_local=False, mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def let_go(self, lock: BaseFileLock) -> None:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)

    def is_held(self, name: int | str) -> bool:
        if not (self.locks / str(name)).exists():
            return False
        if (lock := self.hold(name)) is not None:
            self.let_go(lock)
        return lock is None

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        return sqlite3.connect(self.path, timeout=60, isolation_level=None)

    def _upgrade(self, db: Tables, found: int) -> None:
        if found > FORMAT:
            raise HybridError(
                f"the job journal {self.path} has format {found}, and this release of hybridsdk "
                f"reads up to {FORMAT}; upgrade hybridsdk"
            )
        if found and db.has_unfinished_runs():
            shutil.copy(self.path, self.backup)
        db.upgrade(found)
