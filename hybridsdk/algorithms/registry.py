"""Which algorithm runs which type of job on which kind of backend.

An entry point in the group `hybridsdk.algorithms` is named `JobClass.kind`, or
`JobClass.kind.label` for one that is tried only after every backend has declined those before it.
"""

import functools
from collections.abc import Callable, Iterator
from importlib.metadata import EntryPoint
from typing import Any, TypeAlias, get_args

from hybridsdk.algorithms.protocol import Algorithm
from hybridsdk.backends.discovery import entry_points, load_entry_point
from hybridsdk.errors import HybridError, Unavailable
from hybridsdk.jobs.base import Job, Kind

GROUP = "hybridsdk.algorithms"

AlgorithmFunction: TypeAlias = Callable[[Any, Any], Algorithm[Any]]

_registered: dict[type, dict[str, AlgorithmFunction]] = {}


def register_algorithm(
    job_type: type[Job[Any]], kind: Kind, function: AlgorithmFunction, label: str = ""
) -> None:
    """Register an algorithm in this process, as an entry point does for an installed package.

    Parameters
    ----------
    job_type : type
        A subclass of `Job`. Its own subclasses inherit the algorithm.
    kind : {"gate", "anneal", "classical"}
        The kind of backend that the algorithm runs on.
    function : callable
        A generator function of a job and a backend's capabilities. It yields `Batch`es, receives
        their answers and returns the job's result, or raises `Unsuitable` to decline the backend.
    label : str, default=""
        The algorithms of one job type and kind are tried in the order of their labels, each on
        every listed backend before the next.
    """
    if not (isinstance(job_type, type) and issubclass(job_type, Job)):
        raise TypeError(f"job_type must be a subclass of Job, got {job_type!r}")
    if kind not in get_args(Kind):
        raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}, got {kind!r}")
    name = f"{kind}.{label}" if label else kind
    _registered.setdefault(job_type, {})[name] = function
    _entries.cache_clear()


def algorithms_for(job: Job[Any], kind: Kind) -> Iterator[AlgorithmFunction]:
    """The algorithms to try on a kind of backend, in order. Each is imported when it is reached."""
    job_type: type = type(job)
    if not (entries := _entries(job_type, kind)):
        name = job_type.__name__
        raise HybridError(
            f"no algorithm runs a {name} on {kind} backends. Its package should have the entry "
            f"point '{name}.{kind}' in the group {GROUP!r}, or call register_algorithm"
        )
    return (entry if callable(entry) else _load(entry) for entry in entries)


@functools.cache
def _entries(job_type: type, kind: Kind) -> list[AlgorithmFunction | tuple[EntryPoint, ...]]:
    """Those of the nearest class that has any. Several packages may claim one name."""
    for base in job_type.__mro__:
        found: dict[str, Any] = {}
        for entry in entry_points(GROUP):
            owner, _, name = entry.name.partition(".")
            if owner == base.__name__:
                found[name] = (*found.get(name, ()), entry)
        found |= _registered.get(base, {})
        if names := sorted(name for name in found if name.partition(".")[0] == kind):
            return [found[name] for name in names]
    return []


@functools.cache
def _load(claimants: tuple[EntryPoint, ...]) -> AlgorithmFunction:
    try:
        function: AlgorithmFunction = load_entry_point(claimants)
    except Unavailable as error:  # which would otherwise be taken for a backend's fault
        raise HybridError(f"the algorithm {claimants[0].name!r} cannot be used: {error}") from error
    return function
