"""Chooses among the listed backends: the first that can run a job."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, TypeVar

from hybridsdk.backends.checks import blaming
from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import HybridError, Unavailable, Unsuitable
from hybridsdk.jobs.base import AnyResult, Job
from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.batching import Batcher
from hybridsdk.scheduler.candidates import Broken
from hybridsdk.scheduler.runner import Sender, plan_job
from hybridsdk.scheduler.spread import run_spread
from hybridsdk.threads import ForkSafeLock

Outcome = TypeVar("Outcome")


class Route:
    """A listed backend. `name` is as the user gave it, before the plugin picked a device."""

    def __init__(self, backend: Backend, cache_bytes: int) -> None:
        self.name, self.batcher = backend.name, Batcher(backend, cache_bytes)
        with blaming(backend):
            self.journalled = backend.billing.metered or backend.queue is not None
        self._cache_bytes, self._lock = cache_bytes, ForkSafeLock()
        self._others: dict[str, Batcher] = {}

    def on(self, device: str | None) -> Batcher:
        """The backend on the device that an earlier process chose, if it chose one."""
        backend = self.batcher.backend
        if device is None or device == backend.name:
            return self.batcher
        with self._lock:
            if device not in self._others:
                with blaming(backend):
                    twin = type(backend)(device.partition(":")[2], **dict(backend.options))
                twin.plugin = backend.plugin
                self._others[device] = Batcher(twin, self._cache_bytes)
            if backend.name == self.name:  # it has picked none yet, so later jobs follow this run
                self.batcher = self._others[device]
            return self._others[device]

    def close(self) -> None:
        for batcher in {self.batcher, *self._others.values()}:
            batcher.backend.close()


Routes = Sequence[Route | Broken]


def first_able(
    job: Job[Any], routes: Routes, attempt: Callable[[Route], Outcome]
) -> tuple[Outcome, tuple[str, ...]]:
    """The outcome on the first backend that can run a job, and why others were passed over."""
    reasons = []
    for route in routes:
        if isinstance(route, Broken):
            reasons.append(f"{route.name}: {route.reason}")
            continue
        try:
            # Each attempt starts afresh, so no result mixes two devices.
            return attempt(route), tuple(reasons)
        except (Unavailable, Unsuitable) as error:
            reasons.append(f"{route.batcher.backend.name}: {error}")
    raise HybridError(f"no listed backend can run this {job.task} job. " + "; ".join(reasons))


def run_offline(job: Job[AnyResult], routes: Routes, executor: Executor | None) -> AnyResult:
    """Run a job whose listed backends are all local and free."""
    result, reasons = first_able(
        job, routes, lambda route: run_spread(job, route.batcher, executor)
    )
    return replace(result, passed_over=reasons) if reasons else result


def plan_offline(job: Job[Any], routes: Routes) -> Usage:
    return first_able(job, routes, lambda route: plan_job(Sender(job, route.batcher)))[0]
