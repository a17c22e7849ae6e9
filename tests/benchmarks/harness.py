"""What every benchmark shares: timing, and the rows of the table."""

import statistics
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Our time beside a peer's. `target` is the least that `speedup` should be."""

    work: str
    against: str
    ours: float
    theirs: float
    target: float | None = None
    note: str = ""
    excused: bool = False

    @property
    def speedup(self):
        return self.theirs / self.ours

    @property
    def holds(self):
        return self.excused or self.target is None or self.speedup >= self.target


def median_time(function, budget=1.0, most=25, least=1):
    """The median seconds of warm calls, as many as fit in `budget`, and the last call's value.

    There are at least `least` calls. If the first is the only one, it is taken as it is.
    """
    times = []
    while len(times) < least or (sum(times) < budget and len(times) <= most):
        start = time.perf_counter()
        value = function()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), value
