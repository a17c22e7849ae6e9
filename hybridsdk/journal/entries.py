"""What the journal knows of one submission."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from hybridsdk.arrays import Seeds
from hybridsdk.backends.queue import Memo
from hybridsdk.jobs.base import Kind, Receipt
from hybridsdk.jobs.usage import Stage
from hybridsdk.journal.fingerprint import RoundedFingerprint
from hybridsdk.journal.waiting import tell

State = Literal["sending", "queued", "ready", "done", "failed", "cancelled"]


@dataclass(eq=False, kw_only=True)
class Entry:
    """One submission. It is `sending` from before it is sent until its job's id is known.

    It is `ready` if its answer is still with the provider, and `done` once that is in the journal.
    """

    kind: Kind
    backend: str
    memo: Memo = field(repr=False)
    tag: str = field(default_factory=lambda: f"hybridsdk-{uuid.uuid4().hex}")
    submitted: float = field(default_factory=time.time)
    state: State = "sending"
    job_id: str | None = None
    finished: float | None = None
    detail: str = ""

    run: int = 0
    step: str = ""
    task: str = ""
    route: str = ""
    """Which of the listed backends took it, since two of them may have one name."""
    request: RoundedFingerprint = field(default=RoundedFingerprint("", []), repr=False)
    seeds: Seeds = field(default_factory=lambda: np.empty(0, np.uint64), repr=False)
    """Those of a sampled request's rows, which say what rows went together."""
    circuit: str = ""
    """What a job that wants some of those rows finds it by."""

    circuits: int = 0
    executions: int = 0
    qpu_seconds: float = 0.0
    cost: float = 0.0
    estimated: bool = True
    """Whether the provider has yet to say what it charged."""

    @property
    def pending(self) -> bool:
        return self.state in ("sending", "queued")

    @property
    def usable(self) -> bool:
        """Whether it has an answer, or may yet have one."""
        return self.state not in ("failed", "cancelled")

    @property
    def label(self) -> str:
        return self.job_id or self.tag

    @property
    def used(self) -> Stage:
        figures = self.executions, self.qpu_seconds, self.cost
        return Stage(self.task, self.backend, 1, *figures, circuits=self.circuits)

    @property
    def receipt(self) -> Receipt:
        assert self.finished is not None
        times = (datetime.fromtimestamp(moment, UTC) for moment in (self.submitted, self.finished))
        return Receipt(self.label, *times)


def listed(entries: Sequence[Entry]) -> str:
    """A count of jobs, where they are, and the first few of their ids."""
    ids = ", ".join(entry.label for entry in entries[:5]) + (", ..." if entries[5:] else "")
    backends = " and ".join(dict.fromkeys(entry.backend for entry in entries))
    return f"{len(entries)} job{'s' if entries[1:] else ''} on {backends} ({ids})"


def announce_replay(entries: Sequence[Entry]) -> None:
    if entries:
        age = time.time() - min(entry.finished or entry.submitted for entry in entries)
        units = (("days", 86400), ("hours", 3600), ("minutes", 60))
        unit, length = next((one for one in units if age >= 2 * one[1]), ("seconds", 1))
        ago = f"{age / length:.0f} {unit} ago" if age >= 2 else "a moment ago"
        tell(
            f"replaying {listed(entries)} from an earlier try, {ago}; "
            "Scheduler(fresh=True) or --fresh measures anew"
        )
