"""The scheduler that the suites work through, so that none of their checks goes round a budget."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pytest

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.algorithms.registry import register_algorithm
from hybridsdk.backends.discovery import INTERFACES
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.requests import GateRequest, Request
from hybridsdk.jobs.base import AnyResult, Job, Result
from hybridsdk.journal.budget import Limit, Payer
from hybridsdk.journal.fingerprint import fingerprint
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
        listed: dict[str, Any] = {backend.kind: _Altered(backend, overrides)}
        super().__init__(**listed, **settings, hardware=False, cache_bytes=0)
        self.backend: Any = backend
        self._settings = settings
        if self._payer is not None:
            self._payer = _for_every_test(self._payer)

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
        before = _state(request)
        try:
            return self.run(_Probe(0, kind=self.backend.kind, request=request)).answer
        finally:
            require(_state(request) == before, "it changed the request, which is shared: copy it")


def _for_every_test(payer: Payer) -> Payer:
    def limit(unit: str, provider: str) -> Limit:
        return payer.limit(unit, provider)._replace(own=True)

    return replace(payer, account=_ACCOUNT, limit=limit)


@dataclass(frozen=True, eq=False)
class _Answer(Result):
    answer: Any


class _Probe(Job[_Answer]):
    """A job of one bare request."""

    task = "conformance"
    request: Request


def _ask(probe: _Probe, capabilities: object) -> Algorithm[_Answer]:
    (answer,) = yield Batch([probe.request])
    return _Answer(answer)


for _kind in INTERFACES:
    register_algorithm(_Probe, _kind, _ask)


class _Altered:
    """A backend with some attributes replaced. It passes for one of the backend's own class."""

    def __init__(self, backend: Backend, overrides: Mapping[str, Any]) -> None:
        vars(self).update(overrides, _backend=backend)

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__(self, "__dict__")
        if name == "__dict__":
            return own
        return own[name] if name in own else getattr(own["_backend"], name)


def _state(request: Request) -> str:
    # A template's key is cached, so it would not show a change to its circuit.
    return fingerprint((request, request.circuit if isinstance(request, GateRequest) else None))
