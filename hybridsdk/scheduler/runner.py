"""Drives one algorithm on one backend, for a price or for a result."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hybridsdk import algorithms
from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.backends.requests import QuboRequest, Request, SampleRequest, Shortcut, StateRequest
from hybridsdk.jobs.base import AnyResult, Job, Source
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.scheduler.batching import Batcher
from hybridsdk.scheduler.checks import blaming, checked
from hybridsdk.scheduler.cost import price, record


def plan_job(job: Job[Any], batcher: Batcher) -> Usage:
    """Price the first batch and the most that can follow it. Nothing is sent."""
    algorithm, stage = _begin(job, batcher)
    batch = next(algorithm, None)
    algorithm.close()
    if batch is not None:
        stage += _own_share(stage, batch)
        for submission in batcher.split(itertools.chain(batch.requests, batch.later), []):
            stage += price(job.task, batcher.backend, submission.request)
    return Usage((stage,))


def run_job(job: Job[AnyResult], batcher: Batcher) -> AnyResult:
    """Answer the algorithm's batches until it returns."""
    backend = batcher.backend
    algorithm, stage = _begin(job, batcher)
    answers: list[Callable[[], Any]] = []
    try:
        batch = next(algorithm)
        while True:
            stage += _own_share(stage, batch)
            for submission in batcher.split(batch.requests, answers):
                with blaming(backend):
                    answer = _send(backend, submission.request)
                stage += price(job.task, backend, submission.request)
                submission.accept(checked(backend, submission.request, answer))
                del answer  # or it would stay in memory beside the next one
            batch = algorithm.send(_taken(answers))
    except StopIteration as stop:
        result: AnyResult = stop.value
    finally:
        if stage.submissions:
            record(Usage((stage,)))
    source: Source = "simulated" if backend.capabilities.simulated else "measured"
    source = "computed" if job.kind == "classical" else source
    return replace(result, backend=backend.name, source=source, usage=Usage((stage,)))


def _begin(job: Job[AnyResult], batcher: Batcher) -> tuple[Algorithm[AnyResult], Stage]:
    backend = batcher.backend
    with blaming(backend):
        backend.check()
        capabilities, metered = backend.capabilities, backend.billing.metered
    return algorithms.start(job, capabilities), Stage(job.task, backend.name, metered=metered)


def _own_share(stage: Stage, batch: Batch) -> Stage:
    return Stage(stage.task, stage.backend, executions=batch.drawn, note=batch.note)


def _taken(answers: list[Callable[[], Any]]) -> list[Any]:
    taken = [answer() for answer in answers]
    answers.clear()
    return taken


def _send(backend: Any, request: Request) -> Any:
    match request:
        case StateRequest():
            return backend.states(request)
        case SampleRequest() | QuboRequest():
            return backend.sample(request)
        case Shortcut():
            return backend.run(request)
        case _:
            return backend.solve(request)
