"""Leap's queue of problems."""

from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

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
    from hybridsdk_leap.service import Service
    from hybridsdk_leap.solvers import Solver

_STATES: dict[str, Literal["queued", "running", "done", "failed", "cancelled"]] = {
    "PENDING": "queued",
    "IN_PROGRESS": "running",
    "COMPLETED": "done",
    "FAILED": "failed",
    "CANCELLED": "cancelled",
}


class _Backend(Protocol):
    """What the queue needs of its backend."""

    @property
    def service(self) -> "Service": ...

    @property
    def solver(self) -> "Solver": ...

    def forget_solver(self) -> None: ...


class LeapQueue(Queue[QuboRequest, Reads]):
    """Only `prepare` and `submit` need the solver, so answers outlive it."""

    def __init__(self, backend: _Backend) -> None:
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
        try:
            return service.submit(
                solver=solver.identity, label=tag, **solver.encode(request, memo, service)
            )
        except (TransientError, Unavailable):
            raise
        except HybridError:
            self._require_online(now.name)  # It may have gone offline since it was asked.
            raise

    def find(self, tag: str) -> str | None:
        return self._backend.service.find(tag)

    def status(self, job_id: str) -> Status:
        reply = self._backend.service.status(job_id)
        state = _STATES.get(reply.status.value, "queued")
        if state in ("queued", "failed"):  # Leap fails the problems of a solver that goes offline.
            self._require_online(reply.solver.name)
        return Status(state, getattr(reply, "error_message", None) or "")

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

    def _require_online(self, name: str) -> Any:
        """The solver's present identity. If it is offline, the next backend listed may step in."""
        for solver in self._backend.service.solvers("none,+identity,+status"):
            if solver.identity.name == name and solver.status.upper() == "ONLINE":
                return solver.identity
        raise Unavailable(f"the solver {name} is offline")
