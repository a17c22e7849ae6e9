"""A run: jobs that belong together, such as those of one fit, each in a step of its own."""

import itertools
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from hybridsdk.errors import BudgetExceeded, HybridError
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.journal.budget import Payer, provider_of
from hybridsdk.journal.entries import Entry, listed
from hybridsdk.journal.ledger import Ledger
from hybridsdk.journal.store import Journal
from hybridsdk.journal.tables import Tables
from hybridsdk.seeds import derive_seed

Value = TypeVar("Value")


class Run:
    """What the body of `Scheduler.resumable` works with. Offline, nothing needs keeping."""

    def remember(self, name: str, compute: Callable[[], Value]) -> Value:
        """Compute a value once for the whole run, however often it is resumed.

        Parameters
        ----------
        name : str
            What to keep the value under.
        compute : callable
            Gives the value, as JSON data.

        Returns
        -------
        object
            What `compute` gave the first time.
        """
        return compute()

    def reserve(self, plan: Callable[[], Usage]) -> None:
        """Set aside the budget for all that is to come, or raise `BudgetExceeded`.

        Parameters
        ----------
        plan : callable
            Gives the `Usage` to reserve. It is not called if every listed backend is free.
        """

    def affords(self, stage: Stage) -> bool:
        """Tell whether what is left of the budget covers some work. Nothing is set aside.

        Parameters
        ----------
        stage : Stage
            The work, with its backend and its price.

        Returns
        -------
        bool
            Whether `reserve` would take it.
        """
        return True


class Search(NamedTuple):
    """A run's part in a search. Once the budget refuses any part, later fits spend nothing."""

    name: str
    fitting: bool


@dataclass(frozen=True)
class Step(Run):
    """A place in a journalled run. The paths of the steps within it begin with its own."""

    ledger: Ledger
    path: str = ""
    payers: Mapping[str, Payer] = field(default_factory=dict)
    """Who pays each provider."""
    search: Search | None = None
    _counts: dict[str, Iterator[int]] = field(default_factory=dict, init=False)

    @property
    def seed(self) -> int:
        """The seed of a job that has none."""
        return derive_seed(self.ledger.seed, self.path)

    def child(self, name: str, payers: Mapping[str, Payer] | None = None) -> "Step":
        """The next step within this one that is called `name`."""
        number = next(self._counts.setdefault(name, itertools.count()))
        return replace(self, path=f"{self.path}{name}#{number}/", payers=payers or self.payers)

    def remember(self, name: str, compute: Callable[[], Value]) -> Value:
        path = f"{self.path}{name!r}/"
        if path not in self.ledger:
            # A resumed run skips these jobs, so they are numbered apart from the others.
            with entered(replace(self, path=path)):
                self.ledger[path] = compute()
        value: Value = self.ledger[path]
        return value

    def reserve(self, plan: Callable[[], Usage], matched: Collection[Entry] = ()) -> None:
        """What an earlier try sent from this step is paid, and so are the entries `matched`."""
        if self.ledger.was_finished:  # A replay sends nothing, though its plan allows for more.
            return
        planned = [stage for stage in plan().stages if stage.metered]
        earlier = (entry for entry in self.ledger.unclaimed if entry.step.startswith(self.path))
        paid = [entry.used for entry in {*earlier, *matched}]
        with self.ledger.journal.transaction() as db:
            for provider, payer in self.payers.items():
                if payer.journal != self.ledger.journal:
                    continue
                plan_there, paid_there = (
                    Usage(tuple(one for one in stages if provider_of(one.backend) == provider))
                    for stages in (planned, paid)
                )
                if plan_there.submissions > paid_there.submissions:
                    self._require_leave_to_spend(db, payer, provider)
                payer.reserve(db, self.ledger.run, provider, plan_there, paid_there)

    def affords(self, stage: Stage) -> bool:
        payer = self.payers.get(provider_of(stage.backend))
        if payer is None or not stage.metered:
            return True
        with payer.journal.transaction() as db:
            return payer.affords(db, self.ledger.run, stage)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Note what goes wrong in this step, though the caller may catch it and go on."""
        try:
            yield
        except BaseException as error:
            self.ledger.errors.append(type(error))
            if isinstance(error, BudgetExceeded) and self.search is not None:
                with self.ledger.journal.transaction() as db:
                    db.refuse_search(self.search.name)
            raise

    def _require_leave_to_spend(self, db: Tables, payer: Payer, provider: str) -> None:
        if self.search is not None and self.search.fitting and db.is_refused(self.search.name):
            raise BudgetExceeded(
                "the budget refused an earlier fit or prediction of this search, so later fits "
                "spend nothing. Run it again with a larger budget or a new estimator"
            )
        stranded = [one for one in db.stranded_entries() if provider_of(one.backend) == provider]
        if stranded and not payer.fresh:
            runs = " ".join(dict.fromkeys(f"--run {entry.run}" for entry in stranded))
            raise HybridError(
                f"nothing was sent: hybridsdk 0.1 left work unfinished, with {listed(stranded)}, "
                "and this release cannot resume it. To finish it, run it under 0.1 with "
                f"HYBRIDSDK_JOURNAL={payer.journal.backup}. Then, or to give it up, run `hybridsdk "
                f"jobs cancel {runs}` and `hybridsdk jobs prune {runs}`. To measure anew and leave "
                "it where it is, pass Scheduler(fresh=True) or --fresh"
            )


# A fit reaches the scheduler through scikit-learn's and users' code, which cannot pass a step on.
_current: ContextVar[Step | None] = ContextVar("step", default=None)


def current_step(journal: Journal) -> Step | None:
    """The innermost open step, if it is this process's own and in this journal."""
    step = _current.get()
    if step is None or step.ledger.pid != os.getpid() or step.ledger.stopping.is_set():
        return None
    return step if step.ledger.journal == journal else None


@contextmanager
def entered(step: Step) -> Iterator[Step]:
    token = _current.set(step)
    try:
        yield step
    finally:
        _current.reset(token)
