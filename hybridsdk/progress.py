"""Says what long work is doing: to a logger always, and on a terminal or in a notebook."""

import contextvars
import logging
import multiprocessing
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0
"""Work that ends sooner than this shows nothing."""
_TICK_SECONDS = 0.5

logger = logging.getLogger("hybridsdk.progress")
_line: contextvars.ContextVar["_Line | None"] = contextvars.ContextVar("line", default=None)
_muted = contextvars.ContextVar("muted", default=False)


def report(stage: str) -> None:
    """Say what the work is doing from now on."""
    if _muted.get():
        return
    logger.info(stage)
    if line := _line.get():
        line.stage = stage


@contextmanager
def as_one_stage(stage: str) -> Iterator[None]:
    """Report a stage, and none of the many small steps within it."""
    report(stage)
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


@contextmanager
def showing_progress(first: str) -> Iterator[None]:
    """Keep one line of standard error up to date with what is reported, if someone is watching.

    A handler on the logger takes the place of the line, so a `NullHandler` turns it off.
    """
    if _line.get() or logger.handlers or not _is_watched():
        yield
        return
    line = _Line(first)
    token = _line.set(line)
    line.start()
    try:
        yield
    finally:
        _line.reset(token)
        line.finished.set()
        line.join()


def _is_watched() -> bool:
    """Workers of a parallel search stay quiet, since they would write over each other."""
    if multiprocessing.parent_process() or threading.current_thread() != threading.main_thread():
        return False
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class _Line(threading.Thread):
    """Redraws the line by a carriage return, which terminals and notebooks both understand."""

    def __init__(self, stage: str) -> None:
        super().__init__(name="hybridsdk-progress", daemon=True)
        self.stage, self.finished = stage, threading.Event()

    def run(self) -> None:
        began, width = time.monotonic(), 0
        while not self.finished.wait(_TICK_SECONDS if width else QUIET_SECONDS):
            text = f"{self.stage} ({time.monotonic() - began:.0f} s)"
            width = max(width, len(text))
            print(f"\r{text:{width}}", end="", file=sys.stderr, flush=True)
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
