"""The running program: a main process and the workers that it starts.

The default budget is the program's, and its paid answers are kept for a rerun unless it ends
cleanly. Its main process holds a lock while it lives, so that a later program can tell that it was
killed.
"""

import contextlib
import functools
import hashlib
import multiprocessing
import os
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, NoReturn

from hybridsdk.errors import HybridError

if TYPE_CHECKING:  # The command line imports this module when it fails, and should do so quickly.
    from filelock import BaseFileLock

    from hybridsdk.journal.store import Journal
    from hybridsdk.journal.tables import Tables

_PID = os.getpid()
_MONITOR = 4  # one of the two tool ids that `sys.monitoring` leaves unassigned
_joined: dict["Journal", "BaseFileLock | None"] = {}


class _Mishaps:
    """What has gone wrong at the program's top level, where no run can see it."""

    survived: object = None
    """The last uncaught error before the latest paid work."""
    exit_status: object = None
    cell_began = 0.0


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
    _watch_for_mishaps()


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
        _Mishaps.survived, _Mishaps.exit_status = _uncaught_error(), None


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
    """Whether an error or a failing exit has reached the top level since paid work last began."""
    failed = _Mishaps.exit_status not in (None, 0)
    return failed or _uncaught_error() not in (None, _Mishaps.survived)


def has_written_output() -> bool:
    """Python's own last flush comes after the exit handlers, and fails on a full disk."""
    try:
        if sys.stdout is not None and not getattr(sys.stdout, "closed", False):
            sys.stdout.flush()
    except OSError:
        return False
    return True


@functools.cache
def _watch_for_mishaps() -> None:
    python_exit = sys.exit

    # Python tells exit handlers nothing of the status, and scripts often exit 1 after an error.
    @functools.wraps(python_exit)
    def exit_noting_status(status: Any = None, /) -> NoReturn:
        if threading.current_thread() is threading.main_thread():
            _Mishaps.exit_status = status
        python_exit(status)

    sys.exit = exit_noting_status
    if sys.version_info >= (3, 12) and sys.monitoring.get_tool(_MONITOR) is None:
        # This also sees `raise SystemExit(1)`, and a `sys.exit` looked up before it was wrapped.
        sys.monitoring.use_tool_id(_MONITOR, "hybridsdk")
        sys.monitoring.register_callback(_MONITOR, sys.monitoring.events.PY_UNWIND, _on_unwind)
        sys.monitoring.set_events(_MONITOR, sys.monitoring.events.PY_UNWIND)
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()) is not None:
        shell.events.register("post_run_cell", _after_cell)


def _on_unwind(code: object, offset: int, error: BaseException) -> None:
    if isinstance(error, SystemExit) and threading.current_thread() is threading.main_thread():
        _Mishaps.exit_status = error.code


def _after_cell(result: Any) -> None:
    """A notebook's cell that fails is rerun, as a program is."""
    for journal in list(_joined):
        if result is not None and not result.success and journal.path.exists():
            with journal.transaction() as db:
                db.offer_again(identity(), _Mishaps.cell_began)
    _Mishaps.cell_began = time.time()


def _uncaught_error() -> object:
    return getattr(sys, "last_value", None)


def _is_main() -> bool:
    return os.getpid() == _PID and multiprocessing.parent_process() is None
