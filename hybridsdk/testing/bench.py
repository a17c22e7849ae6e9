"""The scheduler that the suites work through, so that none of their checks goes round a budget."""

import os
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

import pytest

from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.requests import GateRequest, Request
from hybridsdk.jobs.base import AnyResult, Job, Result
from hybridsdk.scheduler.batching import Batcher
from hybridsdk.scheduler.digest import digest
from hybridsdk.scheduler.dispatch import JournalledSender
from hybridsdk.scheduler.journal import Journal
from hybridsdk.scheduler.ledger import holding
from hybridsdk.scheduler.routing import Route
from hybridsdk.scheduler.runner import Sender
from hybridsdk.scheduler.runs import Step
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.testing.billing import require_priced, require_sound_billing

# Every test of one pytest run pays from one budget, in xdist's workers too.
_ACCOUNT = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid.uuid4().hex


def require(holds: object, fault: str) -> None:
    """Fail the test with `fault` alone: the suite's own frames would tell its user nothing."""
    if not holds:
        pytest.fail(fault, pytrace=False)


class Bench(Scheduler):
    """A scheduler of one backend that also sends bare requests. It caches and resumes nothing.

    `overrides` replace attributes of the backend, such as its queue, as the scheduler sees it.
    """

    def __init__(self, backend: Backend, settings: Mapping[str, Any], **overrides: Any) -> None:
        require_sound_billing(backend)
        listed: dict[str, Any] = {backend.kind: backend}
        super().__init__(**listed, **settings, hardware=False, cache_bytes=0)
        self.backend: Any = backend
        self._settings, self._seen = settings, cast("Backend", _Altered(backend, overrides))
        self._listed[backend.kind] = (Route(self._seen, 0),)

    def altered(self, **overrides: Any) -> "Bench":
        return Bench(self.backend, self._settings, **overrides)

    def run(self, job: Job[AnyResult]) -> AnyResult:
        for stage in self.plan(job).stages:
            require_priced(stage)
        # Under a key of its own, or an earlier version of the plugin's answers could be replayed.
        with self.resumable(uuid.uuid4):
            return super().run(job)

    def send(self, request: Request) -> Any:
        """The answer to a request, which is compiled, split, paid for and checked as a job's is."""
        probe, batcher, before = _Probe(self.backend.kind), Batcher(self._seen, 0), _state(request)
        try:
            if (budget := self._budget_for(probe)) is None:
                return _answer(Sender(probe, batcher), request)
            with holding(budget, uuid.uuid4().hex) as ledger:
                sender = JournalledSender(probe, batcher, budget, Step(ledger, "#0"))
                return _answer(sender, request)
        finally:
            require(_state(request) == before, "it changed the request, which is shared: copy it")

    def _open_account(self, journal: Journal) -> None:
        super()._open_account(journal)
        assert self._budget is not None
        self._budget = replace(self._budget, identity=_ACCOUNT)


class _Probe(Job[Result]):
    """What the journal files a bare request under."""

    task = "conformance"

    def __init__(self, kind: str) -> None:
        super().__init__(0, kind=kind)


class _Altered:
    def __init__(self, backend: Backend, overrides: Mapping[str, Any]) -> None:
        vars(self).update(overrides, _backend=backend)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)


def _answer(sender: Sender[Any], request: Request) -> Any:
    answers: list[Callable[[], Any]] = []
    submissions = list(sender.batcher.split([request], answers, sender))
    for submission in submissions:
        require_priced(sender.estimate(submission.request))
    sender.deliver(iter(submissions))
    return answers[0]()


def _state(request: Request) -> str:
    # A template's key is cached, so it would not show a change to its circuit.
    return digest((request, request.circuit if isinstance(request, GateRequest) else None))
