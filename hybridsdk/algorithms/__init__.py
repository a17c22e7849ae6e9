"""Turns jobs into backend requests, and their answers into results."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any, cast

from hybridsdk.algorithms.protocol import Algorithm
from hybridsdk.backends.capabilities import Capabilities
from hybridsdk.jobs.base import AnyResult, Job

# Named, not imported, so that a job loads only the libraries of its own algorithm.
_ALGORITHMS = {
    "KernelJob": "kernel:estimate_kernel",
    "QuboJob": "qubo.sampling:sample_qubo",
    "AnnealedDualJob": "qubo.dual:anneal_duals",
    "HHLJob": "hhl:solve_hhl",
    "Problem": "classical:solve_problem",
}


def start(job: Job[AnyResult], capabilities: Capabilities) -> Algorithm[AnyResult]:
    """The algorithm that runs `job` on a backend with these capabilities."""
    name = next(base.__name__ for base in type(job).__mro__ if base.__name__ in _ALGORITHMS)
    return _load(name)(job, capabilities)


@functools.cache
def _load(name: str) -> Callable[[Any, Any], Algorithm[Any]]:
    return cast("Callable[..., Any]", pkgutil.resolve_name(f"{__name__}.{_ALGORITHMS[name]}"))
