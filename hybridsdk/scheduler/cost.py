"""A meter that adds up the jobs that are run while it is open."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hybridsdk.jobs.usage import Usage


class Meter:
    """What `metering` gives: the jobs run so far inside it, on any scheduler."""

    def __init__(self) -> None:
        self._records: list[Usage] = []

    @property
    def usage(self) -> Usage:
        """The sum of their usage."""
        return sum(self._records, Usage())


_meters: ContextVar[tuple[Meter, ...]] = ContextVar("meters", default=())


@contextmanager
def metering() -> Iterator[Meter]:
    """Add up the usage of every job that the body of a `with` statement runs or submits.

    Yields
    ------
    Meter
        Its `usage` is the sum so far.

    Examples
    --------
    >>> from hybridsdk import QuboJob, Scheduler, metering
    >>> with metering() as meter:
    ...     for reads in (10, 20):
    ...         result = Scheduler().run(QuboJob([[-1]], reads=reads))
    >>> meter.usage.executions
    30
    """
    meter = Meter()
    token = _meters.set((*_meters.get(), meter))
    try:
        yield meter
    finally:
        _meters.reset(token)


def record(usage: Usage) -> None:
    """Count a job's usage on every meter that is open."""
    for meter in _meters.get():
        meter._records.append(usage)
