"""Submissions and their answers, as the journal holds them: plain values, JSON and arrays."""

import dataclasses
import io
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np

from hybridsdk.arrays import Seeds
from hybridsdk.backends.queue import Memo
from hybridsdk.backends.requests import Reads
from hybridsdk.jobs.base import Kind, Receipt
from hybridsdk.jobs.classical import Solution
from hybridsdk.scheduler.sketch import Sketch

State = Literal["sending", "queued", "ready", "done", "failed", "cancelled"]


@dataclass(eq=False, kw_only=True)
class Entry:
    """One submission. It is `sending` from before it is sent until its job's id is known.

    It is `ready` if its answer is still with the provider, and `done` once that is in the journal.
    """

    tag: str
    run: int
    step: str
    task: str
    kind: Kind
    backend: str
    executions: int
    qpu_seconds: float
    cost: float
    submitted: float
    state: State = "sending"
    job_id: str | None = None
    finished: float | None = None
    detail: str = ""
    sketch: Sketch = field(repr=False)
    memo: Memo = field(repr=False)
    seeds: Seeds = field(repr=False)
    """Those of a sampled request's rows, which say what rows went together."""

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
    def receipt(self) -> Receipt:
        assert self.finished is not None
        times = (datetime.fromtimestamp(time, UTC) for time in (self.submitted, self.finished))
        return Receipt(self.label, *times)

    def insert(self, db: sqlite3.Connection) -> None:
        row = vars(self) | {
            "sketch": json.dumps(dataclasses.asdict(self.sketch)),
            "memo": json.dumps(self.memo),
            "seeds": self.seeds.astype("<u8").tobytes(),
        }
        slots = ", ".join(f":{name}" for name in row)
        db.execute(f"INSERT INTO submissions ({', '.join(row)}) VALUES ({slots})", row)

    def update(self, db: sqlite3.Connection, **changes: Any) -> None:
        """Change fields. What the provider is charged with follows `qpu_seconds` and `cost`."""
        slots = ", ".join(f"{name} = :{name}" for name in changes)
        row = vars(self) | changes
        db.execute(f"UPDATE submissions SET {slots} WHERE tag = :tag", row)
        if "cost" in changes:
            db.execute(
                "UPDATE charges SET qpu_seconds = :qpu_seconds, cost = :cost WHERE tag = :tag", row
            )
        vars(self).update(changes)

    def store_answer(self, db: sqlite3.Connection, answer: Any) -> None:
        db.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (self.tag, _packed(answer)))

    def load_answer(self, db: sqlite3.Connection) -> Any:
        (arrays,) = db.execute("SELECT arrays FROM answers WHERE tag = ?", (self.tag,)).fetchone()
        return _unpacked(arrays)


def read_entries(db: sqlite3.Connection, run: int | None = None) -> list[Entry]:
    """The submissions of one run, or of all, oldest first."""
    where, values = ("", ()) if run is None else ("WHERE run = ?", (run,))
    rows = db.execute(f"SELECT * FROM submissions {where} ORDER BY rowid", values)
    return [_entry(dict(row)) for row in rows]


def read_measured(
    db: sqlite3.Connection, budget: str, backend: str, circuit: str, other_than: int | None
) -> list[Entry]:
    """The answered submissions of one circuit to a backend, in a budget's other runs."""
    rows = db.execute(
        """SELECT submissions.* FROM runs JOIN submissions ON run = id
        WHERE budget = ? AND backend = ? AND json_extract(sketch, '$.circuit') = ?
        AND run IS NOT ? AND state = 'done' ORDER BY submissions.rowid""",
        (budget, backend, circuit, other_than),
    )
    return [_entry(dict(row)) for row in rows]


def listed(entries: Sequence[Entry]) -> str:
    """A count of jobs, where they are, and the first few of their ids."""
    ids = ", ".join(entry.label for entry in entries[:5]) + (", ..." if entries[5:] else "")
    backends = " and ".join(dict.fromkeys(entry.backend for entry in entries))
    return f"{len(entries)} job{'s' if entries[1:] else ''} on {backends} ({ids})"


def _entry(row: dict[str, Any]) -> Entry:
    row["sketch"], row["memo"] = Sketch(**json.loads(row["sketch"])), json.loads(row["memo"])
    row["seeds"] = np.frombuffer(row["seeds"], "<u8")
    return Entry(**row)


def _packed(answer: Any) -> bytes:
    arrays: dict[str, Any]
    match answer:
        case Reads():
            arrays = {"bits": answer.bits, "chain_breaks": answer.chain_breaks}
        case Solution():
            arrays = {"x": answer.x, "converged": answer.converged}
        case _:
            arrays = {"array": answer}
    file = io.BytesIO()
    given = {name: array for name, array in arrays.items() if array is not None}
    np.savez_compressed(file, allow_pickle=False, **given)
    return file.getvalue()


def _unpacked(packed: bytes) -> Any:
    with np.load(io.BytesIO(packed), allow_pickle=False) as file:
        arrays = dict(file)
    if "bits" in arrays:
        return Reads(**arrays)
    if "x" in arrays:
        return Solution(arrays["x"], bool(arrays["converged"]))
    return arrays["array"]
