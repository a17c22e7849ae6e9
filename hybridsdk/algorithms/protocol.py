"""How an algorithm talks to the scheduler.

An algorithm is a generator over a job and a backend's capabilities. It yields batches, receives
each batch's answers in order, and returns the result. It does no I/O, so the same code serves
plans, local runs and remote queues. To decline a backend, it raises `Unsuitable` before its first
batch. Whatever goes wrong with a batch, Ctrl-C included, is raised at the `yield`. The job that it
gets always has a seed.
"""

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from hybridsdk.backends.requests import Request
from hybridsdk.jobs.base import AnyResult, Job


@dataclass(frozen=True)
class Batch:
    """Work that an algorithm yields, no part of which depends on another's answer.

    The algorithm receives one list: the answers to `requests`, and then the results of `jobs`.
    A plan reads only the first batch, so that one also says what can follow.

    Parameters
    ----------
    requests : iterable of requests, default=()
        What to ask of the backend. The scheduler splits them to fit its limits. They are read
        once, and lazily, so that a large batch need not be in memory whole.
    later : iterable of requests, default=()
        In the first batch, stand-ins for the most requests that can follow.
    drawn : int, default=0
        The shots that the algorithm draws itself from an ideal backend's states.
    note : str, default=""
        A choice that the plan and the usage should show. A later note replaces an earlier one.
    jobs : sequence of Job, default=()
        Other jobs to run, whose cost counts as this one's. A job for the running backend's kind
        stays on that backend, and any other is routed among the listed backends.
    later_jobs : iterable of Job, default=()
        In the first batch, stand-ins for the most jobs that can follow.
    offline : bool, default=False
        Whether `jobs` go to the offline simulators instead, as tuning does.
    settled : mapping, optional
        In the first batch, attributes of the job, as JSON data, that fix the choices which a
        recalibration of the device would change. A rerun starts from the job with those.
    """

    requests: Iterable[Request] = ()
    later: Iterable[Request] = ()
    drawn: int = 0
    note: str = ""
    jobs: Sequence[Job[Any]] = ()
    later_jobs: Iterable[Job[Any]] = ()
    offline: bool = False
    settled: Mapping[str, Any] | None = None


Algorithm: TypeAlias = Generator[Batch, list[Any], AnyResult]
