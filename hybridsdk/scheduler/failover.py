"""Runs a job as a step of a run: on the run's own device, or on the next one listed."""

import warnings
from dataclasses import replace
from typing import Any, Generic

from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import HybridError, Unavailable, Unsuitable
from hybridsdk.jobs.base import AnyResult, Job
from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.batching import Batcher
from hybridsdk.scheduler.budget import Budget
from hybridsdk.scheduler.config import wait_limit
from hybridsdk.scheduler.dispatch import JournalledSender, PatientSender
from hybridsdk.scheduler.entries import Entry
from hybridsdk.scheduler.ledger import Ledger
from hybridsdk.scheduler.remote import Remote
from hybridsdk.scheduler.routing import Route, Routes, first_able
from hybridsdk.scheduler.runner import Sender, plan_job, run_job
from hybridsdk.scheduler.runs import Step


class Choices:
    """Where a run does one task. For each backend that it has turned to, the journal holds:

    - `device`: the backend's name once connected;
    - `left`: the backends that it took over from, and why;
    - `used`: whether a whole job has run there, after which the run may not move.

    A choice binds the run only once there is work to show for it.
    """

    def __init__(self, ledger: Ledger, task: str, routes: Routes) -> None:
        self._ledger, self._task, self._routes = ledger, task, routes

    @property
    def left(self) -> dict[str, str]:
        choices = (self._binding(route.name) for route in self._routes)
        return {name: why for choice in choices for name, why in choice.get("left", {}).items()}

    def batcher(self, route: Route) -> Batcher:
        if (reason := self.left.get(route.name)) is not None:
            raise Unsuitable(f"{reason} (earlier in this run)")
        # A handle in another process has picked no device, and follows the scheduler's others.
        choices = self._ledger.in_all_runs(self._name(route.name))
        usual = next((one["device"] for one in choices if one["used"]), None)
        return route.on(self._binding(route.name).get("device", usual))

    def is_used(self, route: Route) -> bool:
        return bool(self._binding(route.name).get("used"))

    def submissions(self, device: str) -> list[Entry]:
        """This task's submissions to a device that are answered, or may yet be."""
        usable = (entry for entry in self._ledger.entries if entry.usable)
        return [entry for entry in usable if (entry.task, entry.backend) == (self._task, device)]

    def choose(self, route: Route, device: str, left: dict[str, str], used: bool) -> None:
        choice = {"device": device, "left": self.left | left, "used": used or self.is_used(route)}
        self._ledger[self._name(route.name)] = choice

    def _name(self, backend: str) -> str:
        return f"{self._task} on {backend}"

    def _binding(self, name: str) -> dict[str, Any]:
        key = self._name(name)
        choice: dict[str, Any] = self._ledger[key] if key in self._ledger else {}  # noqa: SIM401
        return choice if choice and (choice["used"] or self.submissions(choice["device"])) else {}


def plan_step(job: Job[Any], routes: Routes, budget: Budget, ledger: Ledger | None) -> Usage:
    """Price a job where it would run: in a resumed run, on the device that the run chose."""

    def attempt(route: Route) -> Usage:
        batcher = route.batcher
        if ledger is not None:
            batcher = Choices(ledger, job.task, routes).batcher(route)
        return plan_job(PatientSender(job, batcher, budget, ledger))

    return first_able(job, routes, attempt)[0]


def run_step(job: Job[AnyResult], routes: Routes, budget: Budget, step: Step) -> AnyResult:
    """Run a job on the first listed backend that can, given what its run has done so far."""
    attempts = _Attempts(job, Choices(step.ledger, job.task, routes), budget, step)
    try:
        result, reasons = first_able(job, routes, attempts.on)
    except BaseException:
        step.ledger.complete = False
        raise
    return replace(result, passed_over=(*reasons, *attempts.leftovers))


class _Attempts(Generic[AnyResult]):
    """One job's attempts. A backend that failed is left only once another can take over."""

    def __init__(self, job: Job[AnyResult], choices: Choices, budget: Budget, step: Step) -> None:
        self._job, self._choices, self._budget, self._step = job, choices, budget, step
        self._failed: list[tuple[Route, Backend, HybridError]] = []
        self._left: dict[str, str] = {}
        self.leftovers: list[str] = []
        """What became of the jobs on backends that were left."""

    def on(self, route: Route) -> AnyResult:
        batcher, sent = self._choices.batcher(route), list[Entry]()
        backend = batcher.backend
        try:
            if route.journalled:
                sender = JournalledSender(self._job, batcher, self._budget, self._step)
                sender.reserve()
                sent = sender.entries
                self._take_over(route, backend)
                result = sender.run()
            else:
                if self._failed:
                    plan_job(Sender(self._job, batcher))
                self._take_over(route, backend)
                result = run_job(Sender(self._job, batcher))
        except (Unavailable, Unsuitable) as error:
            if isinstance(error, Unavailable) or any(entry.usable for entry in sent):
                if self._choices.is_used(route):
                    raise HybridError(
                        f"{backend.name}: {error}. This run's earlier {self._job.task} jobs ran "
                        "there, and one run does not mix two devices"
                    ) from error
                self._failed.append((route, backend, error))
            raise
        self._choices.choose(route, backend.name, self._left, used=True)
        return result

    def _take_over(self, route: Route, successor: Backend) -> None:
        while self._failed:
            previous, backend, error = self._failed.pop(0)
            try:
                facts = self._withdraw(backend)
            except HybridError as refusal:
                raise HybridError(
                    f"{backend.name}: {error}. The work was not moved to {successor.name}, as "
                    f"jobs that may still run could not be cancelled: {refusal}"
                ) from refusal
            self._left[previous.name] = str(error)
            self.leftovers += facts
            report = [f"{backend.name}: {error}", f"moving to {successor.name}", *facts]
            warnings.warn("; ".join(report), RuntimeWarning, stacklevel=2)
        self._choices.choose(route, successor.name, self._left, used=False)

    def _withdraw(self, backend: Backend) -> list[str]:
        """Cancel what is queued on a backend, and say what became of its jobs."""
        remote = Remote(backend, self._budget.journal, wait_limit(self._budget.layers))
        return remote.abandon(self._choices.submissions(backend.name))
