"""The journal's file: an SQLite database that every process of one user shares."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from hybridsdk.errors import HybridError

FORMAT = 1
_APPLICATION = int.from_bytes(b"hsdk")
_TABLES = (
    """runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, budget TEXT NOT NULL,
        seed INTEGER NOT NULL, started REAL NOT NULL, finished REAL)""",
    """memories (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, name TEXT NOT NULL,
        value TEXT NOT NULL, PRIMARY KEY (run, name))""",
    """submissions (
        tag TEXT PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        step TEXT NOT NULL, task TEXT NOT NULL, kind TEXT NOT NULL, backend TEXT NOT NULL,
        executions INTEGER NOT NULL, qpu_seconds REAL NOT NULL, cost REAL NOT NULL,
        submitted REAL NOT NULL, state TEXT NOT NULL, job_id TEXT, finished REAL,
        detail TEXT NOT NULL, sketch TEXT NOT NULL, memo TEXT NOT NULL, seeds BLOB NOT NULL)""",
    """answers (
        tag TEXT PRIMARY KEY REFERENCES submissions ON DELETE CASCADE, arrays BLOB NOT NULL)""",
    """reservations (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, budget TEXT NOT NULL,
        provider TEXT NOT NULL, qpu_seconds REAL NOT NULL, cost REAL NOT NULL,
        PRIMARY KEY (run, budget, provider))""",
    # Charges outlive their runs, or pruning would refill a budget that is still in use.
    """charges (
        tag TEXT PRIMARY KEY, budget TEXT NOT NULL, provider TEXT NOT NULL,
        qpu_seconds REAL NOT NULL, cost REAL NOT NULL)""",
)
_INDEXES = ("runs (key)", "runs (budget)", "submissions (run)", "charges (budget, provider)")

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

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Sole access to the journal. Changes are on disk when the block ends, or none is."""
        try:
            with _in_transaction, closing(self._connect()) as db, db:
                db.execute("BEGIN IMMEDIATE")
                self._require_format(db)
                yield db
        except (sqlite3.Error, OSError) as error:
            raise HybridError(
                f"the job journal {self.path} cannot be used: {error}. Nothing is sent without "
                "it; HYBRIDSDK_JOURNAL names another file"
            ) from error

    def hold(self, name: int | str) -> BaseFileLock | None:
        """Take a lock, such as a run's, if it is free. The system frees it when its holder dies.

        Locks are taken and let go only within a transaction, which makes it safe to delete them.
        """
        folder = self.path.with_name(f"{self.path.name}.locks")
        folder.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(folder / str(name), thread_local=False, mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def let_go(self, lock: BaseFileLock) -> None:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)

    def is_held(self, run: int) -> bool:
        """Whether someone is working on a run."""
        if (lock := self.hold(run)) is not None:
            self.let_go(lock)
        return lock is None

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        db = sqlite3.connect(self.path, timeout=60, isolation_level=None)
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA foreign_keys = ON")
        if not self.path.stat().st_size:
            db.execute("PRAGMA auto_vacuum = FULL")  # so that pruning shrinks the file
        return db

    def _require_format(self, db: sqlite3.Connection) -> None:
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if application == _APPLICATION:
            if version > FORMAT:
                raise HybridError(
                    f"the job journal {self.path} has format {version}, and this release of "
                    f"hybridsdk reads up to {FORMAT}; upgrade hybridsdk"
                )
            return
        if db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise sqlite3.DatabaseError("it is another program's database")
        for table in _TABLES:
            db.execute(f"CREATE TABLE {table}")
        for number, index in enumerate(_INDEXES):
            db.execute(f"CREATE INDEX index_{number} ON {index}")
        db.execute(f"PRAGMA application_id = {_APPLICATION}")
        db.execute(f"PRAGMA user_version = {FORMAT}")
