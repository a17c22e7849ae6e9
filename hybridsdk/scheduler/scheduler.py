"""The scheduler: a handle that routes each job to the first listed backend that can run it."""

import contextvars
import functools
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self, TypeVar

from hybridsdk.arrays import whole_number
from hybridsdk.backends.discovery import INTERFACES
from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import HybridError, Unavailable, Unsuitable
from hybridsdk.jobs.base import AnyResult, Job, Kind
from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.batching import Batcher
from hybridsdk.scheduler.candidates import Broken, list_candidates, require_known_options
from hybridsdk.scheduler.config import OFFLINE, Layer, read_layers
from hybridsdk.scheduler.runner import plan_job, run_job
from hybridsdk.scheduler.runs import Run
from hybridsdk.seeds import derive_seed, fresh_seed
from hybridsdk.threads import ForkSafeLock, after_fork

Outcome = TypeVar("Outcome")

_handles: "weakref.WeakValueDictionary[str, Scheduler]" = weakref.WeakValueDictionary()


class Scheduler:
    """Runs jobs on the backends that are listed, and on no others.

    Each of `gate`, `anneal` and `classical` takes a name, an instance or a list in order of
    preference. `options` holds each plugin's options under its name. `hardware=True` takes the
    providers that have credentials. `cache_bytes` bounds the measurements kept for each backend.

    A scheduler is a handle: its copies and pickles share its budget and, in one process, its cache.
    """

    def __init__(
        self,
        gate: Any = None,
        anneal: Any = None,
        classical: Any = None,
        *,
        options: Mapping[str, Mapping[str, Any]] | None = None,
        hardware: bool | None = None,
        max_qpu_seconds: float | Mapping[str, float] | None = None,
        max_cost: float | Mapping[str, float] | None = None,
        cache_bytes: int = 2**27,
    ) -> None:
        layers = read_layers(
            {
                "gate": gate,
                "anneal": anneal,
                "classical": classical,
                "options": options,
                "hardware": hardware,
                "max_qpu_seconds": max_qpu_seconds,
                "max_cost": max_cost,
            }
        )
        require_known_options(layers)
        self._attach(uuid.uuid4().hex, layers, whole_number("cache_bytes", cache_bytes, 0))
        # What the caller chose is checked now; the rest is loaded when a job needs it.
        for kind in INTERFACES:
            if any(getattr(layer.settings, kind) is not None for layer in layers):
                self._routes(kind)
        if next(
            (one.settings.hardware for one in layers if one.settings.hardware is not None), False
        ):
            self._require_hardware()

    def _attach(self, identity: str, layers: tuple[Layer, ...], cache_bytes: int) -> None:
        self._identity, self._layers, self._cache_bytes = identity, layers, cache_bytes
        self._listed: dict[Kind, tuple[Batcher | Broken, ...]] = {}
        self._lock = ForkSafeLock()
        _handles[identity] = self

    def run(self, job: Job[AnyResult]) -> AnyResult:
        """Run a job and return its result."""
        attempt: Callable[[Job[AnyResult], Batcher], AnyResult] = run_job
        result, passed_over = self._route(job, attempt)
        return replace(result, passed_over=passed_over) if passed_over else result

    def submit(self, job: Job[AnyResult]) -> Future[AnyResult]:
        """Start a job in the background."""
        return _background().submit(contextvars.copy_context().run, lambda: self.run(job))

    def plan(self, job: Job[Any]) -> Usage:
        """Where a job would run and the most that it would use. Nothing is spent."""
        return self._route(job, plan_job)[0]

    @contextmanager
    def resumable(self, key: Callable[[], object]) -> Iterator[Run]:
        """Treat the jobs in a block as one run, which `key()` identifies by its inputs."""
        yield Run()

    def backends(self, kind: Kind) -> tuple[Backend, ...]:
        """The listed backends of one kind that loaded, in order of preference."""
        return tuple(route.backend for route in self._routes(kind) if isinstance(route, Batcher))

    @property
    def shared_seed(self) -> int:
        """The seed of estimators that have none, so that a search shares their measurements."""
        return derive_seed(0, self._identity)

    @functools.cached_property
    def simulator(self) -> "Scheduler":
        """Where tuning runs: the offline simulators, and the listed solvers that are free."""
        solvers = [one for one in self.backends("classical") if not one.billing.metered]
        classical = [*solvers, *OFFLINE["classical"]]
        return Scheduler(OFFLINE["gate"], OFFLINE["anneal"], classical, hardware=False)

    def close(self) -> None:
        """Release the backends' connections. The scheduler can still be used."""
        for kind in list(self._listed):
            for backend in self.backends(kind):
                backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _reattach, (self._identity, self._layers, self._cache_bytes)

    def __repr__(self) -> str:
        given = self._layers[0].settings
        shown = (
            f"{name}={value!r}" for name, value in given if value is not None and name != "options"
        )
        return f"Scheduler({', '.join(shown)})"

    def _routes(self, kind: Kind) -> tuple[Batcher | Broken, ...]:
        with self._lock:
            if kind not in self._listed:
                self._listed[kind] = tuple(
                    one if isinstance(one, Broken) else Batcher(one, self._cache_bytes)
                    for one in list_candidates(kind, self._layers)
                )
            return self._listed[kind]

    def _require_hardware(self) -> None:
        if not any(one.billing.metered for one in self.backends("gate") + self.backends("anneal")):
            raise Unavailable(
                "hardware was asked for, but no provider with credentials is in use; "
                "`hybridsdk backends` says what each one lacks"
            )

    def _route(
        self, job: Job[Any], attempt: Callable[[Any, Batcher], Outcome]
    ) -> tuple[Outcome, tuple[str, ...]]:
        """The first listed backend's outcome, and why any before it were passed over."""
        if not isinstance(job, Job):
            raise TypeError(f"expected a job, such as a KernelJob, got {type(job).__name__}")
        if job.seed is None:
            job = job.replace(seed=fresh_seed())
        reasons = []
        for route in self._routes(job.kind):
            if isinstance(route, Broken):
                reasons.append(f"{route.name}: {route.reason}")
                continue
            try:
                # Each attempt starts afresh, so no result mixes two devices.
                return attempt(job, route), tuple(reasons)
            except (Unavailable, Unsuitable) as error:
                reasons.append(f"{route.backend.name}: {error}")
        raise HybridError(f"no listed backend can run this {job.task} job. " + "; ".join(reasons))


def _reattach(identity: str, layers: tuple[Layer, ...], cache_bytes: int) -> Scheduler:
    scheduler = _handles.get(identity)
    if scheduler is None:
        scheduler = Scheduler.__new__(Scheduler)
        scheduler._attach(identity, layers, cache_bytes)
    return scheduler


@functools.cache
def _background() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="hybridsdk-job")


after_fork(_background.cache_clear)
