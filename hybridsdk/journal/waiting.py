"""Waiting for remote services: how long to pause, and word of what is being waited for."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import timedelta
from typing import TypeAlias

from hybridsdk.backends.queue import Status
from hybridsdk.display import printable

Sleep: TypeAlias = Callable[[float], None]

DEFAULT_TIMEOUT = 24 * 3600.0
FIRST_PAUSE = 0.1
RETRY_SECONDS = 60.0
QUIET_SECONDS = 2.0


def pauses(longest: float = 30.0) -> Iterator[float]:
    """Seconds to wait between polls: short for a quick job, and easy on a long queue."""
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(pause * 1.5, longest)


def wait_out(seconds: float, sleep: Sleep) -> None:
    """Let a rate limit pass. A stand-in with a clock of its own replaces this."""
    sleep(seconds)


def tell(message: str) -> None:
    """One plain line on standard error, which a terminal, a notebook and a log all show."""
    print(f"hybridsdk: {printable(message)}", file=sys.stderr, flush=True)


class Progress:
    """Tells of a backend's queue whenever it changes, once the wait is long enough to notice."""

    def __init__(self, backend: str) -> None:
        self._backend, self._began, self._shown = backend, time.monotonic(), ""
        self.done = 0

    def show(self, statuses: Collection[Status]) -> None:
        waited = time.monotonic() - self._began
        counts = Counter(status.state for status in statuses)
        line = "".join(f"{count} {state}, " for state, count in counts.items())
        line += f"{self.done} done"
        if detail := next((status.detail for status in statuses if status.detail), ""):
            line += f" ({detail})"
        if line != self._shown and waited >= QUIET_SECONDS:
            self._shown = line
            tell(f"{self._backend} after {timedelta(seconds=round(waited))}: {line}")
