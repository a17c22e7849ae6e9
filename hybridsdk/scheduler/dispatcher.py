"""Gives each job its place: free work runs as it is, and paid work as a step of a run."""

import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

from hybridsdk.errors import HybridError
from hybridsdk.jobs.base import AnyResult, Job
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal import program
from hybridsdk.journal.budget import Payer, provider_of
from hybridsdk.journal.fingerprint import Substitute, fingerprint
from hybridsdk.journal.ledger import holding
from hybridsdk.journal.runs import Run, Search, Step, current_step, entered
from hybridsdk.journal.store import Journal
from hybridsdk.scheduler import config
from hybridsdk.scheduler.execution import Runner, YieldsPaidWork
from hybridsdk.scheduler.routing import Routes
from hybridsdk.scheduler.workers import background, in_task
from hybridsdk.seeds import derive_seed

Origin = tuple[Journal, str]
"""The journal and the program of a scheduler that was pickled."""

# While there are none, no key of a run can hold one, so offline work need not compute its keys.
_paying: "weakref.WeakSet[Dispatcher]" = weakref.WeakSet()


class Dispatcher:
    """What a scheduler and its copies share: their settings, backends and side of the journal."""

    def __init__(
        self,
        identity: str,
        routes: Routes,
        origin: Origin | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.identity, self.routes, self._origin, self._executor = (
            identity,
            routes,
            origin,
            executor,
        )
        if origin is not None or self.payer is not None:  # A pickle loads no backend until used.
            _paying.add(self)

    @functools.cached_property
    def shared_seed(self) -> int:
        return derive_seed(0, self.identity)

    @functools.cached_property
    def payer(self) -> Payer | None:
        """None unless a metered or remote backend is listed."""
        if not any(route.journalled for route in self.routes.chosen()):
            return None
        layers = self.routes.layers
        journal, origin = self._origin or (Journal(config.journal_path(layers)), program.identity())
        program.expect(journal)
        return Payer(
            journal=journal,
            scheduler=self.identity,
            account=self.identity,
            program=program.identity_after(origin, journal),
            limit=functools.partial(config.limit, layers),
            timeout=config.wait_limit(layers),
            fresh=bool(config.strongest(layers, "fresh")),
        )

    @property
    def workers(self) -> Executor | None:
        return None if in_task() else self._executor

    def plan(self, job: Job[Any]) -> Usage:
        step = self._open_step() if self.routes.is_paid(job) else None
        return Runner(self.routes, None, self.payer, step).plan(job)

    def run(self, job: Job[AnyResult]) -> AnyResult:
        return self._run(job, self._next_step(job))

    def submit(self, job: Job[AnyResult]) -> Future[AnyResult]:
        step = self._next_step(job)  # Steps are numbered now, so that they keep the caller's order.
        future = background(self.routes.is_paid(job)).submit(lambda: self._run(job, step))
        if step is not None:
            step.ledger.futures.append(future)
        return future

    def queue_all(self, jobs: Sequence[Job[AnyResult]]) -> list[AnyResult]:
        """Run jobs of which some are paid, as one run unless they are within one already."""
        paid = list(filter(self.routes.is_paid, jobs))
        with ExitStack() as stack:
            if self._open_step() is None:
                run = stack.enter_context(self.resumable(lambda: ("jobs", list(jobs))))
                run.reserve(lambda: sum(map(self.plan, paid), Usage()))
            return [future.result() for future in [self.submit(job) for job in jobs]]

    @contextmanager
    def resumable(
        self,
        key: Callable[[], object],
        search: Search | None = None,
        unwrap: Substitute = lambda part: part,
    ) -> Iterator[Run]:
        """A run or a step of one. `unwrap` gives the dispatcher of a scheduler in the key."""
        involved, own = [self], self.routes.key

        def by_backends(part: object) -> object:
            if not isinstance(part := unwrap(part), Dispatcher):
                return part
            involved.append(part)
            # An estimator that was on the default scheduler may be rerun with a larger budget.
            return None if part.routes.key == own else part.routes.key

        # The key may hold a scheduler that needs the journal, though this one does not.
        name = fingerprint((own, key()), by_backends) if _paying else ""
        if not any(one.payer for one in involved):
            yield Run()
            return
        with self._step(name, involved, search) as step:
            yield step

    def _open_step(self) -> Step | None:
        return None if self.payer is None else current_step(self.payer.journal)

    def _next_step(self, job: Job[Any]) -> Step | None:
        if (outer := self._open_step()) is None or not self.routes.is_paid(job):
            return None
        return outer.child(job.task, _payers([self]))

    def _run(self, job: Job[AnyResult], step: Step | None) -> AnyResult:
        runner = Runner(self.routes, self.workers, self.payer, step, record=self.routes.record)
        if step is None and not self.routes.is_paid(job):
            with suppress(YieldsPaidWork):
                return runner.run(job)
        if in_task():
            raise HybridError("only the coordinating machine submits paid or remote work")
        if step is None:
            key = fingerprint((self.routes.key, job))
            with self._step(key, [self], repeatable=job.seed is None) as run:
                return self._run(job, run.child(job.task))
        with step.watched():
            return runner.run(job)

    @contextmanager
    def _step(
        self,
        key: str,
        involved: Sequence["Dispatcher"],
        search: Search | None = None,
        repeatable: bool = False,
    ) -> Iterator[Step]:
        """A step within the open one, or else the first of a run."""
        payer = next(one.payer for one in involved if one.payer)
        with ExitStack() as stack:
            if (outer := current_step(payer.journal)) is not None:
                step = outer.child(key, _payers(involved))
            else:
                ledger = stack.enter_context(holding(payer, key, self.shared_seed, repeatable))
                step = Step(ledger, payers=_payers(involved))
                # The rest of a resumed search then asks for the rows that its first try measured.
                self.shared_seed = ledger.shared_seed
            if search is not None:
                step = replace(step, search=search._replace(name=f"{payer.owner}/{search.name}"))
            with entered(step), step.watched():
                yield step


def _payers(dispatchers: Sequence[Dispatcher]) -> dict[str, Payer]:
    """Who pays each provider: the first of these that lists it."""
    return {
        provider_of(route.name): one.payer
        for one in reversed(dispatchers)
        if one.payer is not None
        for route in one.routes.chosen()
    }
