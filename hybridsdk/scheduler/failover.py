"""Keeps a run on its device, or moves it whole to the next backend listed."""

import warnings

from hybridsdk.errors import HybridError, Unavailable, Unsuitable
from hybridsdk.journal.budget import Payer
from hybridsdk.journal.entries import Entry
from hybridsdk.journal.remote import Remote
from hybridsdk.journal.runs import Step
from hybridsdk.scheduler.routing import Device, Route


def usual_device(route: Route, payer: Payer | None) -> Device:
    """A handle in another process has picked no device, and follows the scheduler's others."""
    picks = route.journalled and route.device.backend.takes_target
    if payer is None or not picks or not payer.journal.path.exists():
        return route.device
    with payer.journal.transaction() as db:
        name = db.device(payer.scheduler, route.key)
    return route.on(name)


class Failover:
    """One job's attempts. A backend that failed is left only once another can take over.

    The run remembers where each task has completed a job, after which it may not move, and what it
    has left, to which it does not go back.
    """

    def __init__(self, payer: Payer, step: Step, task: str) -> None:
        self._payer, self._step, self._ledger, self._task = payer, step, step.ledger, task
        self._failed: list[tuple[Device, HybridError]] = []
        self.leftovers: list[str] = []
        """What became of the jobs on the backends that were left."""

    @property
    def has_work_at_stake(self) -> bool:
        return any(self._has_begun(device) for device, _ in self._failed)

    def device(self, route: Route) -> Device:
        if (name := self._left(route.key)) in self._ledger:
            reason, successor = self._ledger[name]
            # A move binds the run only once there is work to show for it.
            if self._ran(successor) in self._ledger or self._ledger.usable(successor):
                raise Unsuitable(f"{reason} (earlier in this run)")
        sent = self._ledger.usable(route.key)
        return route.on(sent[0].backend) if sent else usual_device(route, self._payer)

    def failed(self, device: Device, error: Unavailable | Unsuitable) -> None:
        if isinstance(error, Unavailable) or self._has_begun(device):
            if self._ran(device.route.key) in self._ledger:
                raise HybridError(
                    f"{device.backend.name}: {error}. This run's earlier {self._task} jobs ran "
                    "there, and one run does not mix two devices"
                ) from error
            self._failed.append((device, error))

    def take_over(self, successor: Device) -> None:
        """Cancel what is queued on the backends that failed, and say what became of their jobs."""
        while self._failed:
            device, error = self._failed.pop(0)
            failure, name = f"{device.backend.name}: {error}", successor.backend.name
            remote = Remote(device.backend, self._payer.timeout, self._payer.journal.save)
            try:
                facts = remote.abandon(self._sent(device))
            except HybridError as refusal:
                raise HybridError(
                    f"{failure}. The work was not moved to {name}, as jobs that may still run "
                    f"could not be cancelled: {refusal}"
                ) from refusal
            self._ledger[self._left(device.route.key)] = str(error), successor.route.key
            self.leftovers += facts
            report = "; ".join([failure, f"moving to {name}", *facts])
            warnings.warn(report, RuntimeWarning, stacklevel=2)

    def succeeded(self, device: Device) -> None:
        self._ledger[self._ran(device.route.key)] = True
        if device.backend.takes_target:
            with self._payer.journal.transaction() as db:
                db.set_device(self._payer.scheduler, device.route.key, device.backend.name)

    def _has_begun(self, device: Device) -> bool:
        """Whether this try has sent or replayed work there. Until it has, it merely declines."""
        return not self._ledger.taken.isdisjoint(self._sent(device))

    def _sent(self, device: Device) -> list[Entry]:
        sent = self._ledger.usable(device.route.key)
        return [entry for entry in sent if entry.step.startswith(self._step.path)]

    def _ran(self, route: str) -> str:
        return f"{self._task} ran on {route}"

    def _left(self, route: str) -> str:
        return f"{self._task} left {route}"
