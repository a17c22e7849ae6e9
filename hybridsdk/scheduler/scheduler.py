"""The scheduler: a handle that routes each job to the first listed backend that can run it."""

import contextvars
import functools
import multiprocessing
import os
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from hybridsdk.arrays import whole_number
from hybridsdk.backends.discovery import INTERFACES
from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import HybridError, Unavailable
from hybridsdk.jobs.base import AnyResult, Job, Kind
from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.budget import Budget, provider_of
from hybridsdk.scheduler.candidates import (
    Broken,
    list_candidates,
    require_known_options,
    require_known_providers,
)
from hybridsdk.scheduler.config import OFFLINE, Layer, journal_path, read_layers, strongest
from hybridsdk.scheduler.digest import digest
from hybridsdk.scheduler.dispatch import MAX_QUEUED
from hybridsdk.scheduler.failover import plan_step, run_step
from hybridsdk.scheduler.journal import Journal
from hybridsdk.scheduler.ledger import Ledger, holding, taking_turns
from hybridsdk.scheduler.routing import Route, Routes, plan_offline, run_offline
from hybridsdk.scheduler.runs import Run, Step, current_block, open_block
from hybridsdk.scheduler.workers import Item, Output, as_executor, in_task, remote_map
from hybridsdk.seeds import derive_seed, fresh_seed
from hybridsdk.threads import ForkSafeLock, after_fork, serial_blas, thread_map

_handles: "weakref.WeakValueDictionary[str, Scheduler]" = weakref.WeakValueDictionary()
_defaults: dict[str, "Scheduler"] = {}
_journalling: "weakref.WeakSet[Scheduler]" = weakref.WeakSet()


class Scheduler:
    """Runs jobs on the backends that are listed, and on no others.

    Each of `gate`, `anneal` and `classical` takes a name, an instance or a list in order of
    preference. `options` holds each plugin's options under its name. `hardware=True` takes the
    providers that have credentials. `cache_bytes` bounds the measurements kept for each backend.

    `max_qpu_seconds` (60 by default) and `max_cost` (10) bound all that this scheduler spends with
    each provider; either may be a mapping by provider. Metered and remote work is written to the
    `journal` file first. A wait ends after `timeout` seconds (a day) in which no job ends.

    Free work is spread over `executor`, a `concurrent.futures` executor or a Dask client.

    A scheduler is a handle: its copies and pickles share its budget, devices and measurements.
    """

    _executor: Executor | None = None  # a handle that was pickled to another process has none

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
        timeout: float | None = None,
        journal: str | os.PathLike[str] | None = None,
        cache_bytes: int = 2**27,
        executor: Any = None,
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
                "timeout": timeout,
                "journal": journal,
            }
        )
        require_known_options(layers)
        self._attach(uuid.uuid4().hex, layers, whole_number("cache_bytes", cache_bytes, 0))
        self._executor = None if executor is None else as_executor(executor)
        # What the caller chose is checked now; the rest is loaded when a job needs it.
        if strongest(layers, "hardware"):
            self._require_hardware()
        chosen = [route for kind in self._chosen_kinds() for route in self._routes(kind)]
        require_known_providers(layers, [provider_of(route.name) for route in chosen])
        if _any_journalled(chosen):
            self._open_account(Journal(journal_path(layers)))

    @classmethod
    def default(cls) -> "Scheduler":
        """The scheduler of whatever is given none.

        If the settings list paid backends, it is the same one each time, in worker processes too,
        and so has one budget.
        """
        scheduler = cls()
        if (budget := scheduler._budget) is None:
            return scheduler
        program = bytes(multiprocessing.current_process().authkey)  # random; workers inherit it
        identity = digest((program, budget.layers, budget.journal))
        shared = _reattach(identity, scheduler._layers, scheduler._cache_bytes, budget.journal)
        return _defaults.setdefault(identity, shared)

    def _attach(self, identity: str, layers: tuple[Layer, ...], cache_bytes: int) -> None:
        self._identity, self._layers, self._cache_bytes = identity, layers, cache_bytes
        self._listed: dict[Kind, Routes] = {}
        self._budget: Budget | None = None
        self._lock = ForkSafeLock()
        _handles[identity] = self

    def _open_account(self, journal: Journal) -> None:
        self._budget = Budget(self._identity, self._layers, journal)
        _journalling.add(self)

    def run(self, job: Job[AnyResult]) -> AnyResult:
        """Run a job and return its result."""
        budget, step = self._budget_for(job), self._next_step(job)
        if budget is None or job.kind != "gate" or job.seed is None or not self._cache_bytes:
            return self._run(job, step)
        with taking_turns(budget, job.seed):
            return self._run(job, step)

    def run_all(self, jobs: Sequence[Job[AnyResult]]) -> list[AnyResult]:
        """Run independent jobs side by side. Remote ones queue together."""
        if len(jobs) == 1:
            return [self.run(jobs[0])]
        remote = [job for job in jobs if self._budget_for(job) is not None]
        if not remote or self._budget is None:
            return self.map(self.run, jobs)
        with ExitStack() as stack:
            if current_block(self._budget) is None:  # as one run, they stop and resume together
                run = stack.enter_context(self.resumable(lambda: ("jobs", list(jobs))))
                run.reserve(lambda: sum(map(self.plan, remote), Usage()))
            return [future.result() for future in [self.submit(job) for job in jobs]]

    def map(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """`function` of each item, on the executor or else on threads. It may run free jobs."""
        # Work on kernels consults the gate backend, and a remote one is reached only from here.
        if self._workers is not None and not _any_journalled(self._routes("gate")):
            return list(remote_map(self._workers, function, items))
        with serial_blas:
            return thread_map(function, items)

    def submit(self, job: Job[AnyResult]) -> Future[AnyResult]:
        """Start a job in the background."""
        step = self._next_step(job)  # now, so that steps are numbered in the caller's order
        pool = _background(remote=self._budget_for(job) is not None)
        future = pool.submit(contextvars.copy_context().run, lambda: self._run(job, step))
        if step is not None:
            step.ledger.futures.append(future)
        return future

    def plan(self, job: Job[Any]) -> Usage:
        """Where a job would run and the most that it would use. Nothing is spent."""
        budget, job = self._budget_for(job), _seeded(job, fresh_seed)
        if budget is None:
            return plan_offline(job, self._routes(job.kind))
        block = current_block(budget)
        return plan_step(job, self._routes(job.kind), budget, block.ledger if block else None)

    @contextmanager
    def resumable(self, key: Callable[[], object]) -> Iterator[Run]:
        """Treat the jobs in a block as one run, which `key()` identifies by its inputs.

        Until the outermost block ends without an error, the same key picks up where it stopped.
        """
        handles: list[Scheduler] = []

        def by_backends(part: object) -> object:
            if not isinstance(part, Scheduler):
                return part
            handles.append(part)
            return part._names()

        # The key may hold a scheduler that needs the journal, though this one does not.
        name = digest((self, key()), by_backends) if _journalling else ""
        accounts = [(one, one._budget) for one in handles if one._budget is not None]
        if not accounts:
            yield Run()
            return
        owner = accounts[0][1]
        budgets = {
            provider_of(backend): budget
            for handle, budget in reversed(accounts)
            for backends in handle._names().values()
            for backend in backends
            if budget.journal == owner.journal
        }
        with open_block(name, owner, budgets) as block:
            self._share_seed_with(block.ledger)
            yield block

    def backends(self, kind: Kind) -> tuple[Backend, ...]:
        """The listed backends of one kind that loaded, in order of preference."""
        return tuple(one.batcher.backend for one in self._routes(kind) if isinstance(one, Route))

    @functools.cached_property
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
        for routes in list(self._listed.values()):
            for route in routes:
                if isinstance(route, Route):
                    route.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        journal = None if self._budget is None else self._budget.journal
        seed = {"shared_seed": self.shared_seed} if "shared_seed" in vars(self) else None
        return _reattach, (self._identity, self._layers, self._cache_bytes, journal), seed

    def __repr__(self) -> str:
        given = self._layers[0].settings
        shown = (
            f"{name}={value!r}" for name, value in given if value is not None and name != "options"
        )
        return f"Scheduler({', '.join(shown)})"

    @property
    def _workers(self) -> Executor | None:
        return None if in_task() else self._executor

    def _run(self, job: Job[AnyResult], step: Step | None) -> AnyResult:
        routes, budget = self._routes(job.kind), self._budget_for(job)
        if budget is None:
            return run_offline(_seeded(job, fresh_seed), routes, self._workers)
        if in_task():
            raise HybridError("only the coordinating machine submits paid or remote work")
        if step is not None:
            return run_step(_seeded(job, step.seed), routes, budget, step)
        key = digest(([route.name for route in routes], job))
        with holding(budget, key, afresh=job.seed is None) as ledger:
            return self._run(job, Step(ledger, "#0"))

    def _share_seed_with(self, ledger: Ledger) -> None:
        """Take up a resumed run's shared seed, so that the rest of a search reuses its rows."""
        if earlier := ledger.in_all_runs("shared seed"):
            vars(self).setdefault("shared_seed", earlier[0])
        if "shared seed" not in ledger:
            ledger["shared seed"] = self.shared_seed

    def _next_step(self, job: Job[Any]) -> Step | None:
        budget = self._budget_for(job)
        block = None if budget is None else current_block(budget)
        return None if block is None else block.next_step()

    def _budget_for(self, job: Job[Any]) -> Budget | None:
        """The budget, if a backend listed for this job is metered or remote."""
        if not isinstance(job, Job):
            raise TypeError(f"expected a job, such as a KernelJob, got {type(job).__name__}")
        if not _any_journalled(self._routes(job.kind)):
            return None
        with self._lock:
            if self._budget is None:  # a plugin that was broken where this handle was pickled
                self._open_account(Journal(journal_path(self._layers)))
        return self._budget

    def _routes(self, kind: Kind) -> Routes:
        with self._lock:
            if kind not in self._listed:
                self._listed[kind] = tuple(
                    one if isinstance(one, Broken) else Route(one, self._cache_bytes)
                    for one in list_candidates(kind, self._layers)
                )
            return self._listed[kind]

    def _chosen_kinds(self) -> list[Kind]:
        """The kinds of backend that are not left at their offline defaults."""
        hardware = strongest(self._layers, "hardware")
        return [
            kind for kind in INTERFACES if hardware or strongest(self._layers, kind) is not None
        ]

    def _names(self) -> dict[Kind, tuple[str, ...]]:
        chosen = {
            kind: tuple(one.name for one in self._routes(kind)) for kind in self._chosen_kinds()
        }
        return {**OFFLINE, **chosen}

    def _require_hardware(self) -> None:
        if not any(one.billing.metered for one in self.backends("gate") + self.backends("anneal")):
            raise Unavailable(
                "hardware was asked for, but no provider with credentials is in use; "
                "`hybridsdk backends` says what each one lacks"
            )


def _any_journalled(routes: Routes) -> bool:
    return any(isinstance(route, Route) and route.journalled for route in routes)


def _seeded(job: Job[AnyResult], draw: Callable[[], int]) -> Job[AnyResult]:
    return job if job.seed is not None else job.replace(seed=draw())


def _reattach(
    identity: str, layers: tuple[Layer, ...], cache_bytes: int, journal: Journal | None
) -> Scheduler:
    scheduler = _handles.get(identity)
    if scheduler is None:
        scheduler = Scheduler.__new__(Scheduler)
        scheduler._attach(identity, layers, cache_bytes)
        if journal is not None:
            scheduler._open_account(journal)
    return scheduler


@functools.cache
def _background(remote: bool) -> ThreadPoolExecutor:
    # Remote jobs mostly wait, and must not hold up each other or local ones.
    return ThreadPoolExecutor(MAX_QUEUED if remote else None, thread_name_prefix="hybridsdk-job")


after_fork(_background.cache_clear)
