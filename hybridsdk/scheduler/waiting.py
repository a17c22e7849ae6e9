"""Patience with remote services: back-off, retries, and word of what is being waited for."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import timedelta
from typing import TypeVar

import tenacity

from hybridsdk.backends.queue import Status
from hybridsdk.errors import TransientError

Value = TypeVar("Value")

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
    sleep: Callable[[float], None],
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


def tell(message: str) -> None:
    """One plain line on standard error, which a terminal, a notebook and a log all show."""
    print(f"hybridsdk: {printable(message)}", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """A provider's text, without the characters that would steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


class Board:
    """Tells of a backend's queue whenever it changes, once the wait is long enough to notice."""

    def __init__(self, backend: str) -> None:
        self._backend, self._began, self._shown = backend, time.monotonic(), ""

    def show(self, statuses: Collection[Status], done: int) -> None:
        waited = time.monotonic() - self._began
        counts = Counter(status.state for status in statuses)
        line = ", ".join(f"{count} {state}" for state, count in counts.items()) + f", {done} done"
        if detail := next((status.detail for status in statuses if status.detail), ""):
            line += f" ({detail})"
        if line != self._shown and waited >= _QUIET_SECONDS:
            self._shown = line
            tell(f"{self._backend} after {timedelta(seconds=round(waited))}: {line}")
