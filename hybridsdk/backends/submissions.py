"""A request cut to a backend's limits: what it costs, and how a backend is asked for its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from hybridsdk.backends.checks import blaming, checked, checked_amount
from hybridsdk.backends.interfaces import Backend, GateBackend
from hybridsdk.backends.requests import QuboRequest, Request, SampleRequest, Shortcut, StateRequest
from hybridsdk.jobs.base import Job, Receipt
from hybridsdk.jobs.usage import Stage


@dataclass(frozen=True)
class Submission:
    """One call to a backend, or one remote job."""

    request: Request
    compiled: Request
    """The request in the backend's own gates."""
    estimate: Stage
    accept: Callable[[Any], None]
    """Takes the answer. Answers may come in any order."""
    lender: Any = None
    """The journal's entry for an earlier submission that holds these rows, if there is one."""
    needed: bool = True
    """False if all its rows are cached: it may be replayed for its receipt, but is never sent."""


Deliver: TypeAlias = Callable[[Submission, Any, Receipt | None], None]


def price(task: str, backend: Backend, request: Request) -> Stage:
    """The estimated use of one submission."""
    with blaming(backend):
        billing = backend.billing
        executions, seconds = 0, 0.0
        if not isinstance(request, Job):  # A classical solver is asked for the job itself.
            executions, seconds = request.executions, backend.qpu_seconds(request)
        simulation = backend.simulation(request) if isinstance(backend, GateBackend) else None
    circuits = len(request.values) if isinstance(request, SampleRequest) else 0
    seconds = checked_amount(backend, "estimate of QPU time", seconds)
    cost = checked_amount(backend, "price", billing.cost(executions, seconds, max(circuits, 1)))
    metered, note = bool(billing.metered), "" if simulation is None else simulation.method
    return Stage(task, backend.name, 1, executions, seconds, cost, metered, note, circuits=circuits)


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
