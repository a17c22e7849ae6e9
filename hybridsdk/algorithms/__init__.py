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
    "TomographyJob": "kernel:estimate_states",
    "QuboJob": "qubo.sampling:sample_qubo",
    "AnnealedDualJob": "qubo.dual:anneal_duals",
    "HHLJob": "hhl:solve_hhl",
    "HHLObservableJob": "hhl.observable:measure_observable",
    "Problem": "classical:solve_problem",
}
_SETTLERS = {"EncodingJob": "kernel:settle_blocks"}


def start(job: Job[AnyResult], capabilities: Capabilities) -> Algorithm[AnyResult]:
    """The algorithm that runs `job` on a backend with these capabilities."""
    return cast("Algorithm[AnyResult]", _load(_listed(job, _ALGORITHMS)[0])(job, capabilities))


def settled(job: Job[Any], capabilities: Capabilities) -> dict[str, Any]:
    """Attributes of `job`, as JSON data, that fix the choices a recalibration would change."""
    names = _listed(job, _SETTLERS)
    return dict(_load(names[0])(job, capabilities)) if names else {}


def _listed(job: Job[Any], table: dict[str, str]) -> list[str]:
    return [table[base.__name__] for base in type(job).__mro__ if base.__name__ in table]


@functools.cache
def _load(name: str) -> Callable[[Any, Any], Any]:
    return cast("Callable[..., Any]", pkgutil.resolve_name(f"{__name__}.{name}"))
