"""Leap's queue of problems."""

import contextlib
import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from hybridsdk.plugin import (
    HybridError,
    Memo,
    QuboRequest,
    Queue,
    Reads,
    Status,
    TransientError,
    Unavailable,
    Unsuitable,
)
from hybridsdk_leap.chains import unembed

if TYPE_CHECKING:
    from hybridsdk_leap.backend import LeapBackend

Outcome = TypeVar("Outcome")

_STATES: dict[str, Literal["queued", "running", "done", "failed", "cancelled"]] = {
    "PENDING": "queued",
    "IN_PROGRESS": "running",
    "COMPLETED": "done",
    "FAILED": "failed",
    "CANCELLED": "cancelled",
}
_PATIENCE = 3600  # seconds that `run` waits beyond the problem's own time


class LeapQueue(Queue[QuboRequest, Reads]):
    """Only `prepare` and `submit` need the solver, so answers outlive it."""

    def __init__(self, backend: "LeapBackend") -> None:
        self._backend = backend
        self._last_charge: dict[str, float] = {}

    def prepare(self, request: QuboRequest) -> Memo:
        return self._backend.solver.prepare(request)

    def submit(self, request: QuboRequest, tag: str, memo: Memo) -> str:
        solver = self._backend.solver
        if request.reads > (limit := solver.max_reads(request)):
            raise Unsuitable(f"takes {limit} reads of this QUBO at a time, got {request.reads}")
        now = self._require_online(solver.identity.name)
        if "graph" in memo and memo["graph"] != now.version.graph_id:
            self._backend.forget_solver()
            raise Unavailable(f"the working qubits of {now.name} have changed; run this again")
        service = self._backend.service
        return service.submit(
            solver=solver.identity, label=tag, **solver.encode(request, memo, service)
        )

    def find(self, tag: str) -> str | None:
        return self._backend.service.find(tag)

    def status(self, job_id: str) -> Status:
        reply = self._backend.service.status(job_id)
        state = _STATES.get(reply.status.value, "queued")
        reason = getattr(reply, "error_message", None) or ""
        if state == "queued" or "solver is offline" in reason.lower():
            self._require_online(reply.solver.name)
        return Status(state, reason)

    def fetch(self, job_id: str, request: QuboRequest, memo: Memo) -> Reads:
        answer = self._backend.service.answer(job_id)
        if answer is None:
            raise HybridError(f"problem {job_id} has no answer")
        self._last_charge = {job_id: answer["seconds"]}
        if "sampleset" in answer:
            return Reads(Reads.from_sampleset(answer["sampleset"].truncate(1)).bits[:1])
        bits = answer["solutions"][:, np.concatenate(memo["chains"])] > 0
        return unembed(bits.view(np.uint8).repeat(answer["num_occurrences"], 0), memo["chains"])

    def cancel(self, job_id: str) -> None:
        self._backend.service.cancel(job_id)

    def charged_seconds(self, job_id: str) -> float | None:
        if (charge := self._last_charge.get(job_id)) is not None:
            return charge
        answer = self._backend.service.answer(job_id)
        return None if answer is None else float(answer["seconds"])

    def run(self, request: QuboRequest) -> Reads:
        """Submit once and wait, with no journal. A problem that is given up is cancelled."""
        tag, memo = f"hybridsdk-{uuid.uuid4().hex}", self.prepare(request)
        deadline = time.monotonic() + _PATIENCE + self._backend.qpu_seconds(request)
        try:
            job_id = self.submit(request, tag, memo)
        except TransientError:
            if (found := _retried(self.find, tag)) is None:
                raise
            job_id = found
        try:
            while (status := _retried(self.status, job_id)).state in ("queued", "running"):
                if time.monotonic() > deadline:
                    raise HybridError(f"gave up on problem {job_id}, still {status.state}")
                time.sleep(0.1)  # Leap itself holds each poll for up to a second
        except BaseException:
            with contextlib.suppress(HybridError):
                self.cancel(job_id)
            raise
        if status.state != "done":
            raise HybridError(f"problem {job_id} ended as {status.state}. {status.detail}".strip())
        return _retried(self.fetch, job_id, request, memo)

    def _require_online(self, name: str) -> Any:
        """The solver's present identity. If it is offline, the next backend listed may step in."""
        for solver in self._backend.service.solvers("none,+identity,+status"):
            if solver.identity.name == name and solver.status.upper() == "ONLINE":
                return solver.identity
        raise Unavailable(f"the solver {name} is offline")


def _retried(call: Callable[..., Outcome], *arguments: Any) -> Outcome:
    return Retrying(
        retry=retry_if_exception_type(TransientError),
        stop=stop_after_attempt(6),
        wait=wait_exponential(0.2),
        reraise=True,
    )(call, *arguments)
