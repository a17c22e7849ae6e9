"""How an algorithm talks to the scheduler.

An algorithm is a generator over a job and a backend's capabilities. It yields batches of requests,
receives each batch's answers in order, and returns the result. It does no I/O, so the same code
serves plans, local runs and remote queues. To decline a backend, it raises `Unsuitable` before
its first batch. The job that it gets always has a seed.
"""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from hybridsdk.backends.requests import Request
from hybridsdk.jobs.base import AnyResult


@dataclass(frozen=True)
class Batch:
    """Requests that do not depend on each other's answers. The scheduler splits them to fit."""

    requests: Iterable[Request]
    """Read once, and lazily, so that a large batch need not be in memory whole."""
    later: Iterable[Request] = ()
    """In the first batch: stand-ins for the most that can follow, for pricing."""
    drawn: int = 0
    """Shots that the algorithm draws itself from an ideal backend's states."""
    note: str = ""
    """In the first batch: a choice that the plan should show."""


Algorithm: TypeAlias = Generator[Batch, list[Any], AnyResult]
