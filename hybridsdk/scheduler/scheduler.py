"""`Scheduler`: the handle by which users, copies and pickles reach one dispatcher."""

import atexit
import functools
import os
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from typing import Any, Self

from hybridsdk.arrays import whole_number
from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import HybridError
from hybridsdk.jobs.base import AnyResult, Job, Kind
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal import program
from hybridsdk.journal.fingerprint import fingerprint
from hybridsdk.journal.runs import Run, Search
from hybridsdk.journal.store import Journal
from hybridsdk.scheduler import config
from hybridsdk.scheduler.candidates import require_known_options, require_listed
from hybridsdk.scheduler.config import CACHE_BYTES, OFFLINE, Layer
from hybridsdk.scheduler.dispatcher import Dispatcher, Origin
from hybridsdk.scheduler.routing import Route, Routes, offline_routes
from hybridsdk.scheduler.workers import Item, Output, as_executor, remote_map
from hybridsdk.threads import serial_blas, thread_map

_handles: "weakref.WeakValueDictionary[str, Scheduler]" = weakref.WeakValueDictionary()
_defaults: dict[str, "Scheduler"] = {}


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
        executor = None if executor is None else as_executor(executor)
        self._attach(Dispatcher(uuid.uuid4().hex, routes, executor=executor))

    @classmethod
    def default(cls) -> "Scheduler":
        """The scheduler of whatever is given none, as the variables and files set it.

        Returns
        -------
        Scheduler
            If the settings list paid backends, the same one each time, in worker processes too.
        """
        scheduler = cls()
        if (payer := scheduler._dispatcher.payer) is None:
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
        return Scheduler.__new__(Scheduler)._attach(Dispatcher(uuid.uuid4().hex, offline_routes()))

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
        return self._dispatcher.run(job)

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
        return self._dispatcher.submit(job)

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
        if any(map(self._routes.is_paid, jobs)):
            return self._dispatcher.queue_all(jobs)
        return self.map(self.run, jobs)

    def map(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """Call a function on each item, on the executor or else on threads.

        Parameters
        ----------
        function : callable
            It may run free jobs.
        items : sequence
            Its arguments.

        Returns
        -------
        list
            What it returned for each, in order.
        """
        workers = self._dispatcher.workers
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
        return self._dispatcher.plan(job)

    def resumable(
        self, key: Callable[[], object], search: Search | None = None
    ) -> AbstractContextManager[Run]:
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
        return self._dispatcher.resumable(key, search, _dispatcher_of)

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
    def shared_seed(self) -> int:
        """The seed of estimators that have none, so that a search shares their measurements."""
        return self._dispatcher.shared_seed

    @functools.cached_property
    def simulator(self) -> "Scheduler":
        """Where tuning runs: the offline simulators, and the listed solvers that are free."""
        if config.strongest(self._routes.layers, "classical") is None:
            return Scheduler.offline()
        solvers = [one for one in self.backends("classical") if not one.billing.metered]
        layers = config.offline_layers(classical=[*solvers, *OFFLINE["classical"]])
        return _reattach(uuid.uuid4().hex, layers, CACHE_BYTES, None)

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
        if (payer := self._dispatcher.payer) is not None:
            origin = payer.journal, payer.program
            # Workers on other machines see from the journal that their program is still running.
            with suppress(HybridError), payer.journal.transaction() as db:
                program.join(payer.journal, db, payer.program)
        layers = config.only_options_of(routes.layers, [one.name for one in routes.chosen()])
        shared = self._dispatcher.identity, layers, routes.cache_bytes, origin
        return _reattach, (*shared, self.shared_seed)

    def __repr__(self) -> str:
        given = self._routes.layers[0].settings
        shown = (
            f"{name}={value!r}" for name, value in given if value is not None and name != "options"
        )
        return f"Scheduler({', '.join(shown)})"

    def _attach(self, dispatcher: Dispatcher) -> Self:
        self._dispatcher, self._routes = dispatcher, dispatcher.routes
        _handles[dispatcher.identity] = self
        return self


def _dispatcher_of(part: object) -> object:
    return part._dispatcher if isinstance(part, Scheduler) else part


def _reattach(
    identity: str,
    layers: Sequence[Layer],
    cache_bytes: int,
    origin: Origin | None,
    shared_seed: int | None = None,
) -> Scheduler:
    """The scheduler with this identity, which is made if this process does not have it."""
    if (scheduler := _handles.get(identity)) is None:
        dispatcher = Dispatcher(identity, Routes(layers, cache_bytes), origin)
        scheduler = Scheduler.__new__(Scheduler)._attach(dispatcher)
    if shared_seed is not None:
        scheduler._dispatcher.shared_seed = shared_seed
    return scheduler


@atexit.register
def _end_program() -> None:
    # The program's workers may have paid on the default scheduler, though this process made none.
    with suppress(HybridError, OSError):
        program.expect(Journal(config.journal_path(config.read_layers({}))))
    program.end(cleanly=not program.has_crashed())
