"""`Scheduler`: free work runs as it is, and paid work as a step of a run."""

import atexit
import functools
import os
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any, Self

from hybridsdk.arrays import whole_number
from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import HybridError
from hybridsdk.jobs.base import AnyResult, Job, Kind
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal import program
from hybridsdk.journal.budget import Payer, provider_of
from hybridsdk.journal.fingerprint import fingerprint
from hybridsdk.journal.ledger import holding
from hybridsdk.journal.runs import Run, Search, Step, current_step, entered
from hybridsdk.journal.store import Journal
from hybridsdk.scheduler import config
from hybridsdk.scheduler.candidates import require_known_options, require_listed
from hybridsdk.scheduler.config import CACHE_BYTES, OFFLINE, Layer
from hybridsdk.scheduler.execution import Runner, YieldsPaidWork
from hybridsdk.scheduler.routing import Route, Routes, offline_routes
from hybridsdk.scheduler.workers import Item, Output, as_executor, background, in_task, remote_map
from hybridsdk.seeds import derive_seed
from hybridsdk.threads import serial_blas, thread_map

Origin = tuple[Journal, str]
"""The journal and the program of a scheduler that was pickled."""

_handles: "weakref.WeakValueDictionary[str, Scheduler]" = weakref.WeakValueDictionary()
_defaults: dict[str, "Scheduler"] = {}
# While there are none, no key of a run can hold one, so offline work need not compute its keys.
_paying: "weakref.WeakSet[Scheduler]" = weakref.WeakSet()


class Scheduler:
    """Runs jobs on the backends that are listed, and on no others.

    With no settings it is offline and free. A setting that is left out is read from its
    `HYBRIDSDK_*` variable, and then from `hybridsdk.toml`. A scheduler is a handle: its copies and
    pickles share its budget, devices and measurements.

    Parameters
    ----------
    gate, anneal, classical : str, Backend or list, optional
        The backends of each kind, in order of preference. A name is `plugin` or `plugin:target`.
    options : mapping, optional
        Each plugin's options, under `plugin`, `kind.plugin` or `plugin:target`.
    hardware : bool, optional
        True takes the metered providers that have credentials. False leaves out the metered
        backends that the variables or a file list.
    max_qpu_seconds : float or mapping, optional
        The QPU time that may be spent with each provider, or a mapping of it by provider. A
        figure given here is this scheduler's own. Otherwise the whole program shares 60 seconds.
    max_cost : float or mapping, optional
        The same for money, in the currency of the backend's prices. The default is 10.
    timeout : float, optional
        The seconds to wait while no queued job ends. The default is a day.
    journal : path, optional
        The file in which paid and remote work is written down before it is sent.
    fresh : bool, optional
        Whether to measure anew, and replay nothing that an earlier program paid for.
    record : path, optional
        A folder in which to write all that is sent and received, as plain files: circuits in
        OpenQASM 3, parameter values, physical qubits, raw counts, job ids and calibrations.
    cache_bytes : int, default=2**27
        The bound on the sampled rows that are kept in memory for each backend. 0 keeps none.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to spread free work.

    Examples
    --------
    >>> from hybridsdk import QuboJob, Scheduler
    >>> scheduler = Scheduler(anneal="neal")
    >>> result = scheduler.run(QuboJob([[-1, 0], [0, 2]], seed=0))
    >>> result.backend, result.energy
    ('neal', -1.0)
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
        timeout: float | None = None,
        journal: str | os.PathLike[str] | None = None,
        fresh: bool | None = None,
        record: str | os.PathLike[str] | None = None,
        cache_bytes: int = CACHE_BYTES,
        executor: Any = None,
    ) -> None:
        given = locals()
        layers = config.read_layers({name: given[name] for name in config.Settings.model_fields})
        require_known_options(layers)
        routes = Routes(layers, whole_number("cache_bytes", cache_bytes, 0))
        # What the caller chose is checked now, and the rest is loaded when a job needs it.
        require_listed(layers, {one.name: one.metered for one in routes.chosen()})
        self._start(routes, executor=None if executor is None else as_executor(executor))

    @classmethod
    def default(cls) -> "Scheduler":
        """The scheduler of whatever is given none, as the variables and files set it.

        Returns
        -------
        Scheduler
            If the settings list paid backends, the same one each time, in worker processes too.
        """
        scheduler = cls()
        if (payer := scheduler._payer) is None:
            return scheduler
        layers = scheduler._routes.layers
        identity = fingerprint((payer.program, layers, payer.journal))
        shared = _reattach(identity, layers, CACHE_BYTES, (payer.journal, payer.program))
        return _defaults.setdefault(identity, shared)

    @staticmethod
    @functools.cache
    def offline() -> "Scheduler":
        """The offline simulators and solvers, whatever the variables and files say.

        Returns
        -------
        Scheduler
            The same one each time.
        """
        return Scheduler.__new__(Scheduler)._start(offline_routes())

    def run(self, job: Job[AnyResult]) -> AnyResult:
        """Run a job on the first listed backend that can.

        Parameters
        ----------
        job : Job
            What to run.

        Returns
        -------
        Result
            The result of that type of job.
        """
        return self._run(job, self._next_step(job))

    def submit(self, job: Job[AnyResult]) -> Future[AnyResult]:
        """Start a job in the background.

        Parameters
        ----------
        job : Job
            What to run.

        Returns
        -------
        concurrent.futures.Future
            The result to come.
        """
        step = self._next_step(job)  # Steps are numbered now, so that they keep the caller's order.
        future = background(self._routes.is_paid(job)).submit(lambda: self._run(job, step))
        if step is not None:
            step.ledger.futures.append(future)
        return future

    def run_all(self, jobs: Sequence[Job[AnyResult]]) -> list[AnyResult]:
        """Run independent jobs side by side. Remote ones queue together, and resume together.

        Parameters
        ----------
        jobs : sequence of Job
            What to run. If the budget cannot cover them all, none is sent.

        Returns
        -------
        list of Result
            Their results, in order.
        """
        if len(jobs) == 1:
            return [self.run(jobs[0])]
        if not (paid := list(filter(self._routes.is_paid, jobs))):
            return self.map(self.run, jobs)
        with ExitStack() as stack:
            if self._open_step() is None:
                run = stack.enter_context(self.resumable(lambda: ("jobs", list(jobs))))
                run.reserve(lambda: sum(map(self.plan, paid), Usage()))
            return [future.result() for future in [self.submit(job) for job in jobs]]

    def map(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """Call a function on each item, on the executor or else on threads.

        Parameters
        ----------
        function : callable
            It takes one item, and may run jobs on free backends only.
        items : sequence
            What to call it on.

        Returns
        -------
        list
            What it returned for each, in order.
        """
        workers = None if in_task() else self._executor
        # Work on kernels consults the gate backend, and a remote one is reached only from here.
        if workers is not None and not any(one.journalled for one in self._routes["gate"]):
            return list(remote_map(workers, function, items))
        with serial_blas:
            return thread_map(function, items)

    def plan(self, job: Job[Any]) -> Usage:
        """Say where a job would run and the most that it would use. Nothing is spent.

        Parameters
        ----------
        job : Job
            What to price.

        Returns
        -------
        Usage
            Its submissions, executions, QPU time and cost.
        """
        step = self._open_step() if self._routes.is_paid(job) else None
        return Runner(self._routes, None, self._payer, step).plan(job)

    @contextmanager
    def resumable(self, key: Callable[[], object], search: Search | None = None) -> Iterator[Run]:
        """Treat the jobs in the body of a `with` statement as one run, which resumes as a whole.

        Parameters
        ----------
        key : callable
            Gives the inputs that identify the run: plain values, arrays, circuits, functions, jobs,
            estimators and containers of them.
        search : Search, optional
            For estimators: the search or cross-validation that this run is part of.

        Yields
        ------
        Run
            It can `remember` values for a rerun, and `reserve` the budget.
        """
        involved, own = [self], self._routes.key

        def by_backends(part: object) -> object:
            if not isinstance(part, Scheduler):
                return part
            involved.append(part)
            # An estimator that was on the default scheduler may be rerun with a larger budget.
            return None if part._routes.key == own else part._routes.key

        # The key may hold a scheduler that needs the journal, though this one does not.
        name = fingerprint((own, key()), by_backends) if _paying else ""
        if any(one._payer for one in involved):
            with self._step(name, involved, search) as step:
                yield step
        else:
            yield Run()

    def backends(self, kind: Kind) -> tuple[Backend, ...]:
        """List the backends of one kind that loaded.

        Parameters
        ----------
        kind : {"gate", "anneal", "classical"}
            Which to list.

        Returns
        -------
        tuple of Backend
            In order of preference.
        """
        return tuple(one.device.backend for one in self._routes[kind] if isinstance(one, Route))

    @property
    def priced(self) -> bool:
        """Whether any gate backend or annealer is metered, or is a rehearsal of one that is."""
        listed = *self.backends("gate"), *self.backends("anneal")
        return any(backend.billing.priced for backend in listed)

    @property
    def shared_seed(self) -> int:
        """The seed of estimators that have none, so that a search shares their measurements."""
        return self._shared_seed

    @functools.cached_property
    def simulator(self) -> "Scheduler":
        """Where tuning runs: the offline simulators, and the listed solvers that are free."""
        if config.strongest(self._routes.layers, "classical") is None:
            return Scheduler.offline()
        solvers = [one for one in self.backends("classical") if not one.billing.metered]
        layers = config.offline_layers(classical=[*solvers, *OFFLINE["classical"]])
        return Scheduler.__new__(Scheduler)._start(Routes(layers, CACHE_BYTES))

    def close(self) -> None:
        """Release the backends' connections. The scheduler can still be used."""
        self._routes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        routes, origin = self._routes, None
        if (payer := self._payer) is not None:
            origin = payer.journal, payer.program
            # Workers on other machines see from the journal that their program is still running.
            with suppress(HybridError), payer.journal.transaction() as db:
                program.join(payer.journal, db, payer.program)
        layers = config.only_options_of(routes.layers, [one.name for one in routes.chosen()])
        return _reattach, (self._identity, layers, routes.cache_bytes, origin, self._shared_seed)

    def __repr__(self) -> str:
        given = self._routes.layers[0].settings
        shown = (
            f"{name}={value!r}" for name, value in given if value is not None and name != "options"
        )
        return f"Scheduler({', '.join(shown)})"

    def _start(
        self,
        routes: Routes,
        identity: str | None = None,
        origin: Origin | None = None,
        executor: Executor | None = None,
    ) -> Self:
        self._routes, self._origin, self._executor = routes, origin, executor
        self._identity = identity or uuid.uuid4().hex
        self._shared_seed = derive_seed(0, self._identity)
        if origin is not None or self._payer is not None:  # A pickle loads no backend until used.
            _paying.add(self)
        _handles[self._identity] = self
        return self

    @functools.cached_property
    def _payer(self) -> Payer | None:
        """None unless a metered or remote backend is listed."""
        if not any(route.journalled for route in self._routes.chosen()):
            return None
        layers = self._routes.layers
        journal, origin = self._origin or (Journal(config.journal_path(layers)), program.identity())
        program.expect(journal)
        return Payer(
            journal=journal,
            scheduler=self._identity,
            account=self._identity,
            program=program.identity_after(origin, journal),
            limit=functools.partial(config.limit, layers),
            timeout=config.wait_limit(layers),
            fresh=bool(config.strongest(layers, "fresh")),
        )

    def _open_step(self) -> Step | None:
        return None if self._payer is None else current_step(self._payer.journal)

    def _next_step(self, job: Job[Any]) -> Step | None:
        if (outer := self._open_step()) is None or not self._routes.is_paid(job):
            return None
        return outer.child(job.task, _payers([self]))

    def _run(self, job: Job[AnyResult], step: Step | None) -> AnyResult:
        workers = None if in_task() else self._executor
        runner = Runner(self._routes, workers, self._payer, step, record=self._routes.record)
        if step is None and not self._routes.is_paid(job):
            with suppress(YieldsPaidWork):
                return runner.run(job)
        if in_task():
            raise HybridError("only the coordinating machine submits paid or remote work")
        if step is None:
            key = fingerprint((self._routes.key, job))
            with self._step(key, [self], repeatable=job.seed is None) as run:
                return self._run(job, run.child(job.task))
        with step.watched():
            return runner.run(job)

    @contextmanager
    def _step(
        self,
        key: str,
        involved: Sequence["Scheduler"],
        search: Search | None = None,
        repeatable: bool = False,
    ) -> Iterator[Step]:
        """A step within the open one, or else the first of a run."""
        payer = next(one._payer for one in involved if one._payer)
        with ExitStack() as stack:
            if (outer := current_step(payer.journal)) is not None:
                step = outer.child(key, _payers(involved))
            else:
                ledger = stack.enter_context(holding(payer, key, self._shared_seed, repeatable))
                step = Step(ledger, payers=_payers(involved))
                # The rest of a resumed search then asks for the rows that its first try measured.
                self._shared_seed = ledger.shared_seed
            if search is not None:
                step = replace(step, search=search._replace(name=f"{payer.owner}/{search.name}"))
            with entered(step), step.watched():
                yield step


def _payers(schedulers: Sequence[Scheduler]) -> dict[str, Payer]:
    """Who pays each provider: the first of these that lists it."""
    return {
        provider_of(route.name): one._payer
        for one in reversed(schedulers)
        if one._payer is not None
        for route in one._routes.chosen()
    }


def _reattach(
    identity: str,
    layers: Sequence[Layer],
    cache_bytes: int,
    origin: Origin | None,
    shared_seed: int | None = None,
) -> Scheduler:
    """The scheduler with this identity, which is made if this process does not have it."""
    if (scheduler := _handles.get(identity)) is None:
        routes = Routes(layers, cache_bytes)
        scheduler = Scheduler.__new__(Scheduler)._start(routes, identity, origin)
    if shared_seed is not None:
        scheduler._shared_seed = shared_seed
    return scheduler


@atexit.register
def _end_program() -> None:
    # The program's workers may have paid on the default scheduler, though this process made none.
    with suppress(HybridError, OSError):
        program.expect(Journal(config.journal_path(config.read_layers({}))))
    program.end(cleanly=not program.has_crashed() and program.has_written_output())
