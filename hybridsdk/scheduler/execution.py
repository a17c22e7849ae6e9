"""The one way that a job runs: it is routed, priced, batched and sent."""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from hybridsdk.algorithms.parts import divide
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.algorithms.registry import AlgorithmFunction, algorithms_for
from hybridsdk.arrays import Seeds
from hybridsdk.backends.checks import blaming
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.submissions import Submission
from hybridsdk.errors import BudgetExceeded, HybridError, TransientError, Unavailable, Unsuitable
from hybridsdk.jobs.base import AnyResult, Job, Receipt, Result, Source
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.journal.budget import Payer
from hybridsdk.journal.entries import Entry
from hybridsdk.journal.record import Recorder
from hybridsdk.journal.remote import Remote
from hybridsdk.journal.rows import JournalledRows
from hybridsdk.journal.runs import Step
from hybridsdk.journal.sending import JournalledSender
from hybridsdk.scheduler.batching import Splitter
from hybridsdk.scheduler.candidates import Broken
from hybridsdk.scheduler.cost import metering, record
from hybridsdk.scheduler.failover import Failover, usual_device
from hybridsdk.scheduler.routing import Device, Route, Routes, offline_routes
from hybridsdk.scheduler.samples import Cache
from hybridsdk.scheduler.sending import DirectSender
from hybridsdk.scheduler.workers import Item, queue_together, remote_map
from hybridsdk.seeds import derive_seed, fresh_seed
from hybridsdk.threads import serial_blas, thread_map

Outcome = TypeVar("Outcome")

_PIECES = 16  # A request's rows are cut into so many submissions, for an executor's workers.


class YieldsPaidWork(Exception):
    """A job for a free backend yields paid ones, so it must start again as a step of a run."""


@dataclass(frozen=True)
class Runner:
    """All that a job runs among. Work that is paid for or remote has a `payer` and a `step`."""

    routes: Routes
    executor: Executor | None = None
    payer: Payer | None = None
    step: Step | None = None
    device: Device | None = None
    """For a job that another has yielded: the device that it must stay on."""
    record: Path | None = None
    """The folder in which every submission is written down."""

    def plan(self, job: Job[Any]) -> Usage:
        planner = replace(self, step=replace(self.step, path="plan/")) if self.step else self
        return planner._route(job, planner._failover(job), _Attempt.price)[0]

    def run(self, job: Job[AnyResult]) -> AnyResult:
        failover = self._failover(job)
        result, reasons = self._route(job, failover, lambda attempt: attempt.run(failover))
        reasons += failover.leftovers if failover else []
        return cast("AnyResult", replace(result, passed_over=tuple(reasons)) if reasons else result)

    def _route(
        self, job: Job[Any], failover: Failover | None, act: Callable[["_Attempt"], Outcome]
    ) -> tuple[Outcome, list[str]]:
        """The outcome on the first backend that can run a job, and why others were passed over."""
        reasons: list[str] = []
        tried: set[Route | Broken] = set()
        unavailable: set[Route | Broken] = set()
        for algorithm, route in self._options(job):
            if route in tried and failover and failover.has_work_at_stake:
                break
            tried.add(route)
            if route in unavailable:
                continue
            if isinstance(route, Broken):
                unavailable.add(route)
                reasons.append(f"{route.name}: {route.reason}")
                continue
            device = route.device
            try:
                if failover:
                    device = failover.device(route)
                else:
                    device = self.device or usual_device(route, self.payer)
                # Each attempt starts afresh, so no result mixes two devices.
                return act(_Attempt(self, job, algorithm, device)), reasons
            except (Unavailable, Unsuitable) as error:
                if isinstance(error, Unavailable):
                    if self.device:  # The job that yielded this one moves whole, or not at all.
                        raise
                    unavailable.add(route)
                if failover:
                    failover.failed(device, error)
                if str(error):
                    reasons.append(str(error) if self.device else f"{device.backend.name}: {error}")
        if self.device:
            raise Unsuitable("; ".join(reasons))
        raise HybridError(f"no listed backend can run this {job.task} job. " + "; ".join(reasons))

    def _options(self, job: Job[Any]) -> Iterable[tuple[AlgorithmFunction, Route | Broken]]:
        if self.device is None:
            return self.routes.options(job)
        return zip(algorithms_for(job, job.kind), itertools.repeat(self.device.route))

    def _failover(self, job: Job[Any]) -> Failover | None:
        if self.payer is None or self.step is None or self.device is not None:
            return None
        return Failover(self.payer, self.step, job.task)


class _Quote(NamedTuple):
    usage: Usage
    headroom: Usage
    """What a provider's time caps may let it take beyond that."""
    paid: list[Entry]
    """The submissions in it that an earlier try has made."""
    uncached: list[tuple[Hashable, Seeds]]
    settled: Mapping[str, Any] | None


class _Attempt:
    """One algorithm on one device, driven for a price or for a result."""

    def __init__(
        self, runner: Runner, job: Job[Any], algorithm: AlgorithmFunction, device: Device
    ) -> None:
        self._runner, self._algorithm, self._device = runner, algorithm, device
        self._backend, route = device.backend, device.route
        payer, step = runner.payer, runner.step
        self._capabilities = _connect(device, payer)
        self._cache: Cache | None = None
        if job.seed is None:  # No other job can ask for the rows of a seed that is drawn.
            job = job.replace(seed=fresh_seed() if step is None else step.seed)
        elif route.cache_bytes:
            in_journal = payer and route.journalled and JournalledRows(payer, route.key, step)
            self._cache = in_journal or device.rows
        self._job, self._seed = job, cast("int", job.seed)
        self._journalled: JournalledSender | None = None
        if route.journalled and payer and step:
            self._journalled = JournalledSender(self._backend, route.key, payer, step, self._seed)
        threads = getattr(self._capabilities, "reads_a_task", None) is not None
        self._sender = self._journalled or DirectSender(self._backend, runner.executor, threads)
        self._recorder: Recorder | None = None
        self._receipts: list[Receipt] = []
        self._yielded: list[Result] = []
        self._numbers = itertools.count()

    def price(self) -> Usage:
        """The first batch and the most that can follow it. Nothing is sent."""
        return self._quote().usage

    def run(self, failover: Failover | None) -> Result:
        step = self._runner.step
        assert step is not None or not self._device.route.journalled
        with self._turn(), nullcontext() if step is None else self._reserved(step):
            if failover:
                failover.take_over(self._device)
            result = self._run_in_parts() or self._drive()
        if failover:
            failover.succeeded(self._device)
        return result

    def _quote(self) -> _Quote:
        algorithm = self._algorithm(self._job, self._capabilities)
        batch, splitter = next(algorithm, Batch()), self._splitter()
        algorithm.close()
        stages, headroom, paid = [self._own_share(batch.drawn, batch.note)], Usage(), []
        for request, times in _repeats(itertools.chain(batch.requests, batch.later)):
            for submission in splitter.split([request]):
                stages.append(_repeated(submission.estimate, times))
                if self._journalled is None:
                    continue
                if (entry := self._journalled.match(submission.request)) is not None:
                    paid.append(entry)
                else:
                    headroom += Usage((self._journalled.headroom(submission.estimate),))
        for jobs, offline in ((batch.jobs, batch.offline), (batch.later_jobs, False)):
            for job, times in _repeats(jobs):
                plan = self._runner_for(job, offline).plan(job)
                stages += [_repeated(stage, times) for stage in plan.stages]
        usage = Usage() + Usage(tuple(stages))
        return _Quote(usage, headroom, paid, splitter.uncached, batch.settled)

    def _turn(self) -> AbstractContextManager[None]:
        """Where shots are all that a free backend gives, jobs that may share rows take turns."""
        only_samples = getattr(self._capabilities, "exact_qubits", None) == 0
        if only_samples and self._cache is self._device.rows and self._runner.device is None:
            return self._device.turn(self._seed)
        return nullcontext()

    @contextmanager
    def _reserved(self, step: Step) -> Iterator[None]:
        """Claim the rows that the job will measure, and set its price aside."""
        ledger, route = step.ledger, self._device.route.key
        # Once work is sent, a rerun keeps the choices that rested on that day's calibration.
        settled = f"{step.path} settled on {route}"
        if settled in ledger and (ledger.was_finished or ledger.usable(route)):
            self._job = self._job.replace(**ledger[settled])
        quote = self._quote()
        if quote.settled:
            ledger[settled] = dict(quote.settled)
        claiming: AbstractContextManager[bool] = nullcontext(False)
        if isinstance(self._cache, JournalledRows) and quote.uncached:
            claiming = self._cache.claiming(quote.uncached)
        with claiming as waited:
            quote = self._quote() if waited else quote
            if self._journalled:
                self._journalled.read_late_charges()
            step.reserve(lambda: quote.usage + quote.headroom, quote.paid)
            yield

    def _drive(self) -> Result:
        """Answer the algorithm's batches until it returns."""
        if (folder := self._runner.record) is not None:
            self._recorder = Recorder(folder, self._backend, self._job)
        algorithm = self._algorithm(self._job, self._capabilities)
        drawn, note, succeeded = 0, "", False
        try:
            batch = next(algorithm)
            while True:
                drawn, note = drawn + batch.drawn, batch.note or note
                self._require_run_for(batch)
                try:
                    answers = self._answer(batch)
                except BaseException as error:
                    batch = algorithm.throw(error)
                else:
                    batch = algorithm.send(answers)
                    del answers
        except StopIteration as stop:
            result, succeeded = stop.value, True
        finally:
            if self._journalled:
                self._journalled.finish(succeeded)
            own = sum(self._sender.used, self._own_share(drawn, note))
            usage = Usage((own,))
            if own.submissions:
                record(usage)
        return self._labelled(result, sum((one.usage for one in self._yielded), usage))

    def _answer(self, batch: Batch) -> list[Any]:
        splitter = self._splitter()
        self._sender.send(splitter.split(batch.requests), self._deliver)
        return splitter.answers() + (self._run_jobs(batch) if batch.jobs else [])

    def _deliver(self, submission: Submission, answer: Any, receipt: Receipt | None) -> None:
        if self._recorder is not None:
            self._recorder.write(submission, answer, receipt)
        submission.accept(answer)
        if receipt is not None:
            self._receipts.append(receipt)

    def _run_jobs(self, batch: Batch) -> list[Result]:
        """Run the jobs that an algorithm yields, side by side."""
        step, tasks = self._runner.step, []
        for job in batch.jobs:
            if job.seed is None:
                job = job.replace(seed=derive_seed(self._seed, next(self._numbers)))
            runner = self._runner_for(job, batch.offline)
            if step and runner.step:
                runner = replace(runner, step=step.child(job.task))
            tasks.append(functools.partial(self._run_job, runner, job))
        if len(tasks) == 1:
            return [tasks[0]()]
        if step is not None and not batch.offline:
            return queue_together(tasks, step.ledger.stopping)
        with serial_blas:
            return thread_map(lambda task: task(), tasks)

    def _run_job(self, runner: Runner, job: Job[Any]) -> Result:
        result: Result = runner.run(job)
        self._yielded.append(Result(source=result.source, usage=result.usage))
        self._receipts += result.receipts
        return result

    def _runner_for(self, job: Job[Any], offline: bool) -> Runner:
        runner = self._runner
        if offline:
            return Runner(offline_routes(), runner.executor)
        return replace(runner, device=self._device if job.kind == self._backend.kind else None)

    def _require_run_for(self, batch: Batch) -> None:
        runner = self._runner
        if runner.payer is not None and runner.step is None:
            jobs = itertools.chain(() if batch.offline else batch.jobs, batch.later_jobs)
            if any(job.kind != self._backend.kind and runner.routes.is_paid(job) for job in jobs):
                raise YieldsPaidWork

    def _run_in_parts(self) -> Result | None:
        """Spread a free job over an executor, if it divides into smaller ones."""
        whole = self._device.route.journalled or self._runner.record is not None
        executor = None if whole else self._runner.executor
        if executor is None or (parts := divide(self._job, self._capabilities)) is None:
            return None
        self.price()  # This declines here what the whole job would be declined for.
        with metering() as meter:
            run_part = functools.partial(_run_part, self._backend)
            result = parts.join(remote_map(executor, run_part, parts.jobs))
        return self._labelled(result, meter.usage)

    def _splitter(self) -> Splitter:
        spread = self._runner.executor is not None and not self._device.route.journalled
        parts = self._device, self._capabilities, self._cache, self._journalled
        return Splitter(self._job.task, *parts, pieces=_PIECES if spread else 1)

    def _own_share(self, drawn: int, note: str) -> Stage:
        metered = bool(self._capabilities.billing.metered)
        return Stage(self._job.task, self._backend.name, 0, drawn, metered=metered, note=note)

    def _labelled(self, result: Result, usage: Usage) -> Result:
        source: Source = "simulated" if self._capabilities.simulated else "measured"
        if self._backend.kind == "classical":
            source = "computed"
        if any(one.source == "measured" for one in self._yielded):
            source = "measured"
        return replace(
            result,
            backend=self._backend.name,
            source="replayed" if usage.replayed else source,
            usage=usage,
            receipts=tuple(sorted(self._receipts, key=lambda receipt: receipt.submitted)),
        )


def _connect(device: Device, payer: Payer | None) -> Any:
    """A backend's capabilities, with its billing as that stands once it has connected."""
    backend = device.backend
    with blaming(backend):
        backend.check()
        if payer is None or not device.route.journalled:
            capabilities = backend.capabilities
        else:
            try:
                capabilities = Remote(backend, payer.timeout).call(lambda: backend.capabilities)
            except TransientError as error:
                raise Unavailable(f"cannot be reached: {error.__cause__}") from error
        billing = backend.billing
        if billing.metered and billing.missing_price:
            raise BudgetExceeded(
                f"{backend.name} bills by use at a price that is not known, so no budget can count "
                f"it and nothing was sent: {billing.missing_price}"
            )
        if billing.priced:
            return replace(capabilities, billing=billing)
        if capabilities.billing.priced:
            raise HybridError(
                f"{backend.name} gives its prices in `capabilities`, where no budget counts them, "
                "so nothing was sent; set the backend's own `billing` instead"
            )
        return capabilities


def _repeats(items: Iterable[Item]) -> Iterator[tuple[Item, int]]:
    """Each item with the number of times that it comes in a row, so that it is priced once."""
    for _, same in itertools.groupby(items, id):
        repeats = list(same)
        yield repeats[0], len(repeats)


def _repeated(stage: Stage, times: int) -> Stage:
    figures = "submissions", "circuits", "executions", "qpu_seconds", "cost"
    return replace(stage, **{name: times * getattr(stage, name) for name in figures})


def _run_part(backend: Backend, job: Job[AnyResult]) -> AnyResult:
    return Runner(offline_routes(), device=Route(backend, 0, cache_bytes=0).device).run(job)
