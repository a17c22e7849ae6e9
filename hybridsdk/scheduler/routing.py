"""Where a job may go: the listed backends that loaded, and the devices behind them."""

import functools
import itertools
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from hybridsdk.algorithms.registry import AlgorithmFunction, algorithms_for
from hybridsdk.backends.checks import blaming, checked_compilation
from hybridsdk.backends.discovery import INTERFACES
from hybridsdk.backends.interfaces import Backend, GateBackend
from hybridsdk.backends.requests import GateRequest, Request, SampleRequest
from hybridsdk.errors import HybridError
from hybridsdk.jobs.base import Job, Kind
from hybridsdk.jobs.template import Template
from hybridsdk.journal.fingerprint import fingerprint
from hybridsdk.scheduler.candidates import Broken, list_candidates
from hybridsdk.scheduler.config import CACHE_BYTES, Layer, given_path, offline_layers, strongest
from hybridsdk.scheduler.samples import RowCache
from hybridsdk.threads import ForkSafeLock


class Device:
    """A backend on one device, with the circuits that it has compiled and the rows it measured."""

    def __init__(self, route: "Route", backend: Backend) -> None:
        self.route, self.backend, self.rows = route, backend, RowCache(route.cache_bytes)
        self._compile_once = functools.lru_cache(maxsize=32)(self._compile)
        self._turns: weakref.WeakValueDictionary[int, ForkSafeLock] = weakref.WeakValueDictionary()
        self._lock = ForkSafeLock()

    def compiled(self, request: Request) -> Request:
        """The request in the backend's own gates."""
        if not isinstance(request, GateRequest):
            return request
        blocks = request.blocks if isinstance(request, SampleRequest) else None
        with self._lock:
            template, kept = self._compile_once(request.template, blocks)
        if template is request.template:
            return request
        values = request.values if kept is None else request.values[:, kept]
        return replace(request, template=template, values=values)

    def turn(self, seed: int) -> ForkSafeLock:
        """What free jobs with one seed take turns by, since one's rows may serve the next."""
        with self._lock:
            return self._turns.setdefault(seed, ForkSafeLock())

    def _compile(self, template: Template, blocks: Any) -> tuple[Template, list[int] | None]:
        """The compiled template, and the columns of values that it takes, unless it takes all."""
        given, qubits = template.circuit, None if blocks is None else sum(blocks, ())
        with blaming(self.backend):
            circuit = cast("GateBackend", self.backend).compile(given, qubits)
        if checked_compilation(self.backend, given, circuit) is given:
            return template, None
        # Compiling can drop a parameter, such as the angle of a phase before a measurement.
        position = {parameter.name: i for i, parameter in enumerate(given.parameters)}
        columns = [position[parameter.name] for parameter in circuit.parameters]
        return Template(circuit), None if len(columns) == len(position) else columns


class Route:
    """A listed backend. `name` is as the user gave it, before the plugin picked a device."""

    def __init__(self, backend: Backend, position: int, cache_bytes: int) -> None:
        self.name, self.cache_bytes, self._position = backend.listed_name, cache_bytes, position
        with blaming(backend):
            self.metered = bool(backend.billing.metered)
            self.journalled = self.metered or backend.queue is not None
        self.device = self._listed = Device(self, backend)
        self._others: dict[str, Device] = {}
        self._lock = ForkSafeLock()

    @functools.cached_property
    def key(self) -> str:
        """What the journal knows it by: its name, its options and its place in the list."""
        backend = self._listed.backend
        return fingerprint((backend.kind, self._position, backend))

    def on(self, name: str | None) -> Device:
        """The backend on the device that an earlier process picked, if it picked one."""
        backend = self.device.backend
        if name is None or name == backend.name:
            return self.device
        with self._lock:
            if name not in self._others:
                with blaming(backend):
                    twin = type(backend)(name.partition(":")[2], **dict(backend.options))
                twin.plugin = backend.plugin
                self._others[name] = Device(self, twin)
            if backend.name == self.name:  # It has picked none yet, so later jobs follow this one.
                self.device = self._others[name]
            return self._others[name]

    def close(self) -> None:
        for device in (self._listed, *self._others.values()):
            device.backend.close()


class Routes:
    """The backends that some settings list. Those of a kind are loaded when a job needs them."""

    def __init__(self, layers: Sequence[Layer], cache_bytes: int) -> None:
        self.layers, self.cache_bytes, self._lock = layers, cache_bytes, ForkSafeLock()
        self.record = given_path(layers, "record")
        self._loaded: dict[Kind, tuple[Route | Broken, ...]] = {}
        self._named = [kind for kind in INTERFACES if strongest(layers, kind) is not None]
        self._chosen = list(INTERFACES) if strongest(layers, "hardware") else self._named

    def __getitem__(self, kind: Kind) -> tuple[Route | Broken, ...]:
        if kind in self._loaded:
            return self._loaded[kind]
        with self._lock:
            if kind not in self._loaded:
                self._loaded[kind] = tuple(
                    one if isinstance(one, Broken) else Route(one, position, self.cache_bytes)
                    for position, one in enumerate(list_candidates(kind, self.layers))
                )
            return self._loaded[kind]

    def chosen(self) -> list[Route | Broken]:
        """The backends of every kind that is not left at its offline default."""
        return [route for kind in self._chosen for route in self[kind]]

    @property
    def key(self) -> list[str]:
        """What tells a run on these backends from the same run on others."""
        return [route.key for route in self.chosen()]

    def options(self, job: Job[Any]) -> Iterator[tuple[AlgorithmFunction, Route | Broken]]:
        """What to try, in order: each algorithm on every backend, before the next algorithm."""
        kinds = self._kinds(job)
        for algorithms in itertools.zip_longest(*[algorithms_for(job, kind) for kind in kinds]):
            for kind, algorithm in zip(kinds, algorithms, strict=True):
                if algorithm is not None:
                    for route in self[kind]:
                        yield algorithm, route

    def is_paid(self, job: Job[Any]) -> bool:
        """Whether a backend that may get this job is metered or remote."""
        if not isinstance(job, Job):
            raise TypeError(f"expected a job, such as a KernelJob, got {type(job).__name__}")
        if not (getattr(job, "kind", None) in INTERFACES and hasattr(job, "task")):
            name, kinds = type(job).__name__, ", ".join(INTERFACES)
            raise HybridError(f"a {name} cannot be run: it needs a `task`, and a `kind` of {kinds}")
        if not self._chosen:
            return False
        return any(route.journalled for kind in self._kinds(job) for route in self[kind])

    def close(self) -> None:
        for route in itertools.chain(*self._loaded.values()):
            if isinstance(route, Route):
                route.close()

    def _kinds(self, job: Job[Any]) -> list[Kind]:
        """What the user has listed comes before the offline defaults."""
        others = [kind for kind in job.other_kinds if kind in self._named]
        return [job.kind, *others] if job.kind in self._chosen else [*others, job.kind]


@functools.cache
def offline_routes() -> Routes:
    return Routes(offline_layers(), CACHE_BYTES)
