"""What a scheduler may spend with each provider, kept in the journal for all its workers."""

import math
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hybridsdk.errors import BudgetExceeded
from hybridsdk.jobs.usage import Stage
from hybridsdk.scheduler.config import Layer, limit
from hybridsdk.scheduler.entries import Entry
from hybridsdk.scheduler.journal import Journal

_ROUNDING = 1e-9


class Amount(NamedTuple):
    """Something spent, reserved or allowed."""

    qpu_seconds: float
    cost: float


def provider_of(backend: str) -> str:
    return backend.partition(":")[0]


def total(items: Iterable[Stage | Entry]) -> Amount:
    items = list(items)
    return Amount(sum(item.qpu_seconds for item in items), sum(item.cost for item in items))


def still_to_pay(planned: Iterable[Stage], paid: Iterable[Entry]) -> Amount:
    pairs = zip(total(planned), total(paid), strict=True)
    return Amount(*(max(whole - part, 0.0) for whole, part in pairs))


@dataclass(frozen=True)
class Budget:
    """One scheduler's limits. Its copies have the same `identity`, and so the same account."""

    identity: str
    layers: Sequence[Layer]
    journal: Journal

    def reserve(self, db: sqlite3.Connection, run: int, provider: str, need: Amount) -> None:
        """Have at least `need` set aside for a run, or raise `BudgetExceeded`."""
        self._require(db, run, provider, need)
        db.execute(
            """INSERT INTO reservations VALUES (?, ?, ?, ?, ?) ON CONFLICT (run, budget, provider)
            DO UPDATE SET qpu_seconds = max(qpu_seconds, excluded.qpu_seconds),
                cost = max(cost, excluded.cost)""",
            (run, self.identity, provider, *need),
        )

    def charge(self, db: sqlite3.Connection, entry: Entry) -> None:
        """Pay for a submission out of its run's reservation, or raise `BudgetExceeded`."""
        provider, price = provider_of(entry.backend), total([entry])
        self._require(db, entry.run, provider, price)
        db.execute(
            "INSERT INTO charges VALUES (?, ?, ?, ?, ?)",
            (entry.tag, self.identity, provider, *price),
        )
        db.execute(
            """UPDATE reservations
            SET qpu_seconds = max(qpu_seconds - ?, 0), cost = max(cost - ?, 0)
            WHERE run = ? AND budget = ? AND provider = ?""",
            (*price, entry.run, self.identity, provider),
        )

    def _require(self, db: sqlite3.Connection, run: int, provider: str, need: Amount) -> None:
        account = self.identity, provider
        sums = "SELECT total(qpu_seconds), total(cost) FROM {} WHERE budget = ? AND provider = ?"
        for (other,) in db.execute(
            "SELECT run FROM reservations WHERE budget = ? AND provider = ? AND run != ?",
            (*account, run),
        ).fetchall():
            if not self.journal.is_held(other):
                release(db, other)
        spent = db.execute(sums.format("charges"), account).fetchone()
        reserved = db.execute(
            sums.format("reservations") + " AND run != ?", (*account, run)
        ).fetchone()
        for field, *figures in zip(Amount._fields, need, spent, reserved, strict=True):
            allowed, remark = limit(self.layers, f"max_{field}", provider)
            if figures[0] and not sum(figures) <= allowed * (1 + _ROUNDING):
                raise BudgetExceeded(_refusal(provider, field, allowed, remark, *figures))


def release(db: sqlite3.Connection, run: int) -> None:
    """Free what a run reserved and did not spend."""
    db.execute("DELETE FROM reservations WHERE run = ?", (run,))


def _refusal(
    provider: str, field: str, allowed: float, remark: str, need: float, spent: float, held: float
) -> str:
    def shown(figure: float) -> str:
        return f"{figure:,.0f}" if figure >= 1000 else f"{figure:.4g}"

    use = f"cost {shown(need)}" if field == "cost" else f"take {shown(need)} QPU seconds"
    taken = [f"{shown(spent)} is spent"] * bool(spent)
    taken += [f"{shown(held)} is reserved by other runs"] * bool(held)
    enough = need + spent + held
    enough = math.ceil(enough * 100) / 100 if math.isfinite(enough) else enough
    return (
        f"this work could {use} on {provider}, and max_{field} allows {shown(allowed)}{remark}"
        f"{', of which ' + ' and '.join(taken) if taken else ''}, so it was not sent. To make it "
        "cheaper, use fewer rows, shots, reads or rounds, tune on a simulator, or rehearse "
        f"offline; `plan` and `--dry-run` give the price. To allow it, pass "
        f"Scheduler(max_{field}={enough:g}) or set HYBRIDSDK_MAX_{field.upper()}"
    )
