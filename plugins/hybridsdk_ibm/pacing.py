"""When to submit: within IBM's rate limit, and into a batch only while that is safe."""

import time
from collections import defaultdict, deque
from typing import Any

from hybridsdk.plugin import ForkSafeLock, RateLimited

MINUTE = 60.0
# A batch that has had no job for a minute goes back to the queue, while its lifetime runs on.
_LONGEST_GAP = 30.0

# IBM counts submissions by user, so every backend in this process shares the count.
_submitted: defaultdict[str, deque[float]] = defaultdict(deque)
_lock = ForkSafeLock()


def require_turn(user: str, per_minute: int) -> None:
    """Raise `RateLimited` if one more submission now would be over the limit."""
    with _lock:
        times, now = _submitted[user], time.monotonic()
        while times and now - times[0] >= MINUTE:
            times.popleft()
        if len(times) >= per_minute:
            wait = times[-per_minute] + MINUTE - now
            raise RateLimited(f"IBM takes {per_minute} jobs a minute", retry_after=wait)


def count_submission(user: str) -> None:
    """Call this once IBM has replied, so that a wait measured from now is long enough."""
    with _lock:
        _submitted[user].append(time.monotonic())


class OpenBatch:
    """The client's `Batch`, and the work in it. IBM fails the jobs that outlast its lifetime."""

    def __init__(self, batch: Any, lifetime: float) -> None:
        self.batch, self._lifetime = batch, lifetime
        self._opened = self._last_job = time.monotonic()
        self._qpu_seconds = 0.0

    def add(self, qpu_seconds: float) -> None:
        """Count a job that was submitted to the batch."""
        self._qpu_seconds += qpu_seconds
        self._last_job = time.monotonic()

    @property
    def has_room(self) -> bool:
        """Whether one more job would start in time, even if everything took twice as long."""
        now = time.monotonic()
        latest_start = now - self._opened + self._qpu_seconds
        return now - self._last_job < _LONGEST_GAP and 2 * latest_start < self._lifetime
