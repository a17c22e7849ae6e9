"""The running program: a main process and the workers that it starts.

The default budget is the program's, and its paid answers are kept for a rerun unless it ends
cleanly. Its main process holds a lock while it lives, so that a later program can tell that it was
killed.
"""

import contextlib
import hashlib
import multiprocessing
import os
import sys
import threading
from typing import TYPE_CHECKING

from hybridsdk.errors import HybridError

if TYPE_CHECKING:  # The command line imports this module when it fails, and should do so quickly.
    from filelock import BaseFileLock

    from hybridsdk.journal.store import Journal
    from hybridsdk.journal.tables import Tables

_PID = os.getpid()
_joined: dict["Journal", "BaseFileLock | None"] = {}
_survived: list[object] = [None]


def identity() -> str:
    # This key is random, and the workers of multiprocessing, joblib and a local Dask inherit it.
    key = bytes(multiprocessing.current_process().authkey)
    return hashlib.blake2b(key, digest_size=16).hexdigest()


def identity_after(origin: str, journal: "Journal") -> str:
    """The program of a scheduler that the program `origin` pickled.

    While that one lives, this process is a worker of it on some other machine.
    """
    if origin != identity() and journal.path.exists():
        with journal.transaction():
            if journal.is_held(origin):
                return origin
    return identity()


def expect(journal: "Journal") -> None:
    """Note a journal that the program or its workers may use, without touching it."""
    _joined.setdefault(journal, None)


def join(journal: "Journal", db: "Tables", program: str) -> None:
    """Write down that the program is at work, and offer the runs of any that has died."""
    end_dead_programs(journal, db, program)
    db.add_program(program)
    if program != identity() or not _is_main():
        journal.locks.mkdir(mode=0o700, exist_ok=True)
        (journal.locks / f"{program}.workers").touch(mode=0o600)
    elif _joined.get(journal) is None:
        _joined[journal] = journal.hold(program)
    if threading.current_thread() is threading.main_thread():
        _survived[0] = _uncaught_error()


def end_dead_programs(journal: "Journal", db: "Tables", own: str) -> None:
    for other in db.programs():
        if other != own and not journal.is_held(other):
            db.end_program(other, cleanly=False)


def end(cleanly: bool) -> None:
    """End the program in every journal that it has used. Only its main process can."""
    while _joined and _is_main():
        journal, lock = _joined.popitem()
        workers = journal.locks / f"{identity()}.workers"
        if journal.path.exists() and (lock is not None or workers.exists()):
            # If this cannot be written, the program counts as killed, which loses nothing.
            with contextlib.suppress(HybridError), journal.transaction() as db:
                db.end_program(identity(), cleanly)
                workers.unlink(missing_ok=True)
                if lock is not None:
                    journal.let_go(lock)


def has_crashed() -> bool:
    """Whether an error has reached the top level since the program last began paid work."""
    return _uncaught_error() not in (None, _survived[0])


def _uncaught_error() -> object:
    return getattr(sys, "last_value", None)


def _is_main() -> bool:
    return os.getpid() == _PID and multiprocessing.parent_process() is None
