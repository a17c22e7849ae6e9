"""Sends free, local work straight to its backend. Paid and remote work goes by the journal."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any

from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.requests import QuboRequest, Request, SampleRequest
from hybridsdk.backends.submissions import Deliver, Submission, answer_of
from hybridsdk.jobs.usage import Stage
from hybridsdk.scheduler.workers import remote_map
from hybridsdk.threads import thread_map


class DirectSender:
    """Asks for one answer at a time. Shots and reads may go to an executor, or reads to threads."""

    def __init__(self, backend: Backend, executor: Executor | None, threads: bool) -> None:
        self._backend, self._executor, self._threads = backend, executor, threads
        self.used: list[Stage] = []

    def send(self, submissions: Iterator[Submission], deliver: Deliver) -> None:
        if self._executor is not None or self._threads:
            first = list(itertools.islice(submissions, 2))
            submissions = itertools.chain(first, submissions)
            if len(first) == 2 and isinstance(first[0].request, SampleRequest | QuboRequest):
                submissions, ahead = itertools.tee(submissions)
                answers = self._spread(submission.compiled for submission in ahead)
                for answer, submission in zip(answers, submissions, strict=True):
                    self.used.append(submission.estimate)
                    deliver(submission, answer, None)
        for submission in submissions:
            # No name is given to the answer, or it would stay in memory beside the next one.
            deliver(submission, answer_of(self._backend, submission.compiled), None)
            self.used.append(submission.estimate)

    def _spread(self, requests: Iterator[Request]) -> Iterable[Any]:
        answer = functools.partial(answer_of, self._backend)
        if self._executor is None:
            return thread_map(answer, list(requests))
        return remote_map(self._executor, answer, requests)
