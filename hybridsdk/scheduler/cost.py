"""What submissions use, and a meter that adds up the jobs run inside a block."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hybridsdk.backends.checks import blaming, checked_amount
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.requests import Request
from hybridsdk.jobs.classical import Problem
from hybridsdk.jobs.usage import Stage, Usage


def price(task: str, backend: Backend, request: Request) -> Stage:
    """The estimated use of one submission."""
    with blaming(backend):
        billing = backend.billing
        executions, seconds = 0, 0.0
        if not isinstance(request, Problem):
            executions, seconds = request.executions, backend.qpu_seconds(request)
    seconds = checked_amount(backend, "estimate of QPU time", seconds)
    cost = billing.cost(executions, seconds)
    return Stage(task, backend.name, 1, executions, seconds, cost, bool(billing.metered))


class Meter:
    """The usage of the jobs run so far in a `metering` block, on any scheduler."""

    def __init__(self) -> None:
        self._records: list[Usage] = []

    @property
    def usage(self) -> Usage:
        return sum(self._records, Usage())


_meters: ContextVar[tuple[Meter, ...]] = ContextVar("meters", default=())


@contextmanager
def metering() -> Iterator[Meter]:
    """Add up the usage of every job that this block runs or submits."""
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
