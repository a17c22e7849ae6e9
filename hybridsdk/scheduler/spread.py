"""Runs one free job on many threads or workers. The result is that of running it in one piece."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, cast

from hybridsdk.algorithms.parts import divide
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.requests import QuboRequest, Request, SampleRequest
from hybridsdk.jobs.base import AnyResult, Job
from hybridsdk.scheduler.batching import Batcher, Submission
from hybridsdk.scheduler.cost import metering, price
from hybridsdk.scheduler.runner import Sender, answer_of, plan_job, run_job
from hybridsdk.scheduler.workers import remote_map
from hybridsdk.threads import thread_map

_PIECES = 16  # that a request's rows are cut into, for workers


def run_spread(job: Job[AnyResult], batcher: Batcher, executor: Executor | None) -> AnyResult:
    sender = _SpreadSender(job, batcher, executor)
    if executor is None or (parts := divide(job, sender.capabilities)) is None:
        return run_job(sender)
    plan_job(sender)  # refuses here what the whole job would be refused for
    run_part = functools.partial(_run_part, batcher.backend)
    with metering() as meter:
        result = parts.join(remote_map(executor, run_part, parts.jobs))
    labelled = replace(result, backend=batcher.backend.name, usage=meter.usage)
    return cast("AnyResult", labelled)


def _run_part(backend: Backend, job: Job[AnyResult]) -> AnyResult:
    return run_job(Sender(job, Batcher(backend, cache_bytes=0)))


class _SpreadSender(Sender[AnyResult]):
    """Sends a batch's shots and reads side by side, where it has several submissions of them."""

    def __init__(self, job: Job[AnyResult], batcher: Batcher, executor: Executor | None) -> None:
        super().__init__(job, batcher)
        self._executor = executor
        self._threaded = getattr(self.capabilities, "reads_a_task", None) is not None
        self.pieces = 1 if executor is None else _PIECES

    def deliver(self, submissions: Iterator[Submission]) -> None:
        if self._executor is None and not self._threaded:
            return super().deliver(submissions)
        first = list(itertools.islice(submissions, 2))
        submissions = itertools.chain(first, submissions)
        if len(first) < 2 or not isinstance(first[0].request, SampleRequest | QuboRequest):
            return super().deliver(submissions)
        compiled = ((one, self.batcher.compiled(one.request)) for one in submissions)
        ahead, behind = itertools.tee(compiled)
        answers = self._answers(request for _, request in ahead)
        for answer, (submission, request) in zip(answers, behind, strict=True):
            self.stage += price(self.job.task, self.backend, request)
            submission.accept(answer)
        return None

    def _answers(self, requests: Iterable[Request]) -> Iterable[Any]:
        answer = functools.partial(answer_of, self.backend)
        if self._executor is None:
            return thread_map(answer, list(requests))
        return remote_map(self._executor, answer, requests)
