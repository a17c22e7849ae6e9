"""A clock that tests can move, so that none of them waits for real minutes."""

import multiprocessing
import time


class Clock:
    """Stands in for the `time` module. Sleeping moves it on at once, in forked children too."""

    def __init__(self):
        self._skipped = multiprocessing.RawValue("d", 0.0)

    def monotonic(self):
        return time.monotonic() + self._skipped.value

    def sleep(self, seconds):
        self._skipped.value += seconds


CLOCK = Clock()
