"""Patience with remote services: back-off, retries, and word of what is being waited for."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import timedelta
from typing import TypeAlias, TypeVar

import tenacity

from hybridsdk.backends.queue import Status
from hybridsdk.display import printable
from hybridsdk.errors import RateLimited, TransientError, Unavailable

Value = TypeVar("Value")
Sleep: TypeAlias = Callable[[float], None]

DEFAULT_TIMEOUT = 24 * 3600.0
FIRST_PAUSE = 0.1
RETRY_SECONDS = 60.0
_QUIET_SECONDS = 2.0


def pauses(longest: float = 30.0) -> Iterator[float]:
    """Seconds to wait between polls: short for a quick job, and easy on a long queue."""
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(pause * 1.5, longest)


def retrying(
    call: Callable[[], Value],
    timeout: float,
    sleep: Sleep,
    passing: type[Exception] = TransientError,
) -> Value:
    """`call()`, tried again after each `passing` error, for a minute or `timeout` if less."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(passing),
        wait=tenacity.wait_exponential(multiplier=2 * FIRST_PAUSE, max=15),
        stop=tenacity.stop_before_delay(min(timeout, RETRY_SECONDS)),
        sleep=sleep,
        reraise=True,
    )(call)


def paced(call: Callable[[], Value], timeout: float, sleep: Sleep) -> Value:
    """`call()`, once the provider's rate limit lets it through, if that is within `timeout`."""
    while True:
        try:
            return call()
        except RateLimited as limit:
            pause = max(limit.retry_after, FIRST_PAUSE)
            if (timeout := timeout - pause) < 0:
                raise Unavailable(f"is rate limited for longer than `timeout`: {limit}") from limit
            if pause >= _QUIET_SECONDS:
                tell(f"waiting {pause:.0f} seconds: {limit}")
            wait_out(pause, sleep)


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
        if line != self._shown and waited >= _QUIET_SECONDS:
            self._shown = line
            tell(f"{self._backend} after {timedelta(seconds=round(waited))}: {line}")
