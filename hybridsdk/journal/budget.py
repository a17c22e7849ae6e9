"""What a scheduler may spend with each provider, kept in the journal for all its workers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from hybridsdk.errors import BudgetExceeded
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.journal.entries import Entry
from hybridsdk.journal.store import Journal
from hybridsdk.journal.tables import Account, Tables

UNITS = "qpu_seconds", "cost"
_ROUNDING = 1e-9
# A budget of just the estimate would cap a job at it, and one that is cut off is still charged.
_ADVISED_MARGIN = 1.5


class Limit(NamedTuple):
    """What may be spent with one provider, in one unit."""

    allowed: float
    own: bool
    """Whether it was the scheduler's argument. Any other limit is the whole program's."""
    remark: str = ""


def provider_of(backend: str) -> str:
    return backend.partition(":")[0]


@dataclass(frozen=True)
class Payer:
    """A scheduler as the journal knows it. Its copies and pickles are the same payer."""

    journal: Journal
    scheduler: str
    account: str
    """Where the limits that are the scheduler's own are counted."""
    program: str
    limit: Callable[[str, str], Limit]
    """The limit in a unit with a provider."""
    timeout: float
    fresh: bool

    @property
    def owner(self) -> str:
        """Whose a run is. A pickle that a later program opens does not own the earlier runs."""
        return f"{self.program}/{self.scheduler}"

    def reserve(self, db: Tables, run: int, provider: str, plan: Usage, paid: Usage) -> None:
        """Have the unpaid part of a plan set aside for a run, or raise `BudgetExceeded`."""
        for unit in UNITS:
            need = getattr(plan, unit) - getattr(paid, unit)
            if need > _ROUNDING * getattr(plan, unit):
                account, reserved = self._require(db, run, provider, unit, need)
                db.reserve(run, account, max(reserved, need))

    def affords(self, db: Tables, run: int, stage: Stage) -> bool:
        """Whether the run could have the stage's price set aside."""
        try:
            for unit in UNITS:
                self._require(db, run, provider_of(stage.backend), unit, getattr(stage, unit))
        except BudgetExceeded:
            return False
        return True

    def charge(self, db: Tables, entry: Entry, amounts: Stage) -> None:
        """Pay for a submission out of its run's reservation, or raise `BudgetExceeded`."""
        for unit in UNITS:
            need = getattr(amounts, unit)
            account, reserved = self._require(db, entry.run, provider_of(entry.backend), unit, need)
            db.charge(entry.tag, account, need)
            db.reserve(entry.run, account, max(reserved - need, 0))

    def time_cap(self, db: Tables, estimate: Stage, price_per_second: float) -> float | None:
        """A submission's estimate, and its share of what is neither spent nor reserved.

        All that is queued or reserved has a share in proportion, so that the budget holds even if
        every job runs to its cap.
        """
        provider, margins = provider_of(estimate.backend), []
        for unit, per_second in zip(UNITS, (1.0, price_per_second), strict=True):
            account, need = self._account(provider, unit), getattr(estimate, unit)
            reserved = max(sum(db.reservations(account).values()), need)
            spare = self.limit(unit, provider).allowed - db.spent(account) - reserved
            share = need / (db.queued(account) + reserved) if need else 1.0
            if per_second and math.isfinite(spare):
                margins.append(max(spare, 0) * share / per_second)
        return estimate.qpu_seconds + min(margins) if margins else None

    def _account(self, provider: str, unit: str) -> Account:
        return self.account if self.limit(unit, provider).own else self.program, provider, unit

    def _require(
        self, db: Tables, run: int, provider: str, unit: str, need: float
    ) -> tuple[Account, float]:
        """The account, and what the run has reserved in it, if it has room for `need`."""
        account, limit = self._account(provider, unit), self.limit(unit, provider)
        others = db.reservations(account)
        reserved = others.pop(run, 0.0)
        held = sum(amount for other, amount in others.items() if self.journal.is_held(other))
        spent = db.spent(account)
        if need and not need + spent + held <= limit.allowed * (1 + _ROUNDING):
            raise BudgetExceeded(_refusal(provider, unit, limit, need, spent, held))
        return account, reserved


def _refusal(provider: str, unit: str, limit: Limit, need: float, spent: float, held: float) -> str:
    def shown(figure: float) -> str:
        return f"{figure:,.0f}" if figure >= 1000 else f"{figure:.4g}"

    use = f"cost {shown(need)}" if unit == "cost" else f"take {shown(need)} QPU seconds"
    scope = "" if limit.own else " for the whole program"
    uses = {"is spent": spent, "is reserved by other runs": held}
    taken = " and ".join(f"{shown(amount)} {how}" for how, amount in uses.items() if amount)
    enough = math.ceil((_ADVISED_MARGIN * need + spent + held) * 100) / 100
    return (
        f"this work could {use} on {provider}, and max_{unit} allows {shown(limit.allowed)}{scope}"
        f"{limit.remark}{f', of which {taken}' if taken else ''}, so it was not sent. To make it "
        "cheaper, use fewer rows, shots, reads or rounds, tune on a simulator, or rehearse "
        f"offline; `plan` and `--dry-run` give the price. To allow it, with room to overrun, "
        f"pass Scheduler(max_{unit}={enough:.15g}) or set HYBRIDSDK_MAX_{unit.upper()}"
    )
