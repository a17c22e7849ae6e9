"""Drives one algorithm on one backend, for a price or for a result."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Generic

from hybridsdk.algorithms.protocol import Batch
from hybridsdk.algorithms.registry import algorithms_for
from hybridsdk.backends.capabilities import Capabilities
from hybridsdk.backends.checks import blaming, checked
from hybridsdk.backends.requests import QuboRequest, Request, SampleRequest, Shortcut, StateRequest
from hybridsdk.jobs.base import AnyResult, Job, Receipt, Source
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.scheduler.batching import Batcher, History, Submission
from hybridsdk.scheduler.cost import price, record


class Sender(History, Generic[AnyResult]):
    """Takes one job's submissions to a backend, one at a time, and adds up what they use."""

    pieces = 1
    """The least number of submissions to cut many rows into."""

    def __init__(self, job: Job[AnyResult], batcher: Batcher) -> None:
        self.job, self.batcher, self.backend = job, batcher, batcher.backend
        with blaming(self.backend):
            self.backend.check()
            self.capabilities, metered = self._connect(), self.backend.billing.metered
        self.stage = Stage(job.task, self.backend.name, metered=bool(metered))
        self.receipts: list[Receipt] = []

    def deliver(self, submissions: Iterator[Submission]) -> None:
        """Have every submission accept its answer."""
        for submission in submissions:
            request = self.batcher.compiled(submission.request)
            answer = answer_of(self.backend, request)
            self.stage += price(self.job.task, self.backend, request)
            submission.accept(answer)
            del answer  # or it would stay in memory beside the next one

    def estimate(self, request: Request) -> Stage:
        """What one submission would use."""
        return price(self.job.task, self.backend, self.batcher.compiled(request))

    def _connect(self) -> Capabilities:
        return self.backend.capabilities


def answer_of(backend: Any, request: Request) -> Any:
    """A backend's answer to a compiled request, once it is checked."""
    with blaming(backend):
        match request:
            case StateRequest():
                answer = backend.states(request)
            case SampleRequest() | QuboRequest():
                answer = backend.sample(request)
            case Shortcut():
                answer = backend.run(request)
            case _:
                answer = backend.solve(request)
    return checked(backend, request, answer)


def plan_job(sender: Sender[Any]) -> Usage:
    """Price the first batch and the most that can follow it. Nothing is sent."""
    algorithm, stage = _start(sender), sender.stage
    batch = next(algorithm, None)
    algorithm.close()
    if batch is not None:
        stage += _own_share(stage, batch)
        requests = itertools.chain(batch.requests, batch.later)
        for submission in sender.batcher.split(requests, [], sender):
            stage += sender.estimate(submission.request)
    return Usage((stage,))


def run_job(sender: Sender[AnyResult]) -> AnyResult:
    """Answer the algorithm's batches until it returns."""
    algorithm = _start(sender)
    answers: list[Callable[[], Any]] = []
    try:
        batch = next(algorithm)
        while True:
            sender.stage += _own_share(sender.stage, batch)
            sender.deliver(sender.batcher.split(batch.requests, answers, sender, sender.pieces))
            batch = algorithm.send(_taken(answers))
    except StopIteration as stop:
        result: AnyResult = stop.value
    finally:
        usage = Usage((sender.stage,))
        if usage.submissions:
            record(usage)
    source: Source = "simulated" if sender.capabilities.simulated else "measured"
    source = "computed" if sender.job.kind == "classical" else source
    return replace(
        result,
        backend=sender.backend.name,
        source="replayed" if usage.replayed else source,
        usage=usage,
        receipts=tuple(sorted(sender.receipts, key=lambda receipt: receipt.submitted)),
    )


def _start(sender: Sender[Any]) -> Any:
    capabilities = replace(sender.capabilities, billing=sender.backend.billing)
    return next(algorithms_for(sender.job, sender.job.kind))(sender.job, capabilities)


def _own_share(stage: Stage, batch: Batch) -> Stage:
    return Stage(stage.task, stage.backend, executions=batch.drawn, note=batch.note)


def _taken(answers: list[Callable[[], Any]]) -> list[Any]:
    taken = [answer() for answer in answers]
    answers.clear()
    return taken
