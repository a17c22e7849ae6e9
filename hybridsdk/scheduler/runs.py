"""A run: jobs that belong together, such as those of one fit."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.budget import Budget, provider_of, still_to_pay
from hybridsdk.scheduler.ledger import Ledger, holding
from hybridsdk.seeds import derive_seed

Value = TypeVar("Value")


class Run:
    """What a `Scheduler.resumable` block works with. Offline, nothing needs keeping."""

    def remember(self, name: str, compute: Callable[[], Value]) -> Value:
        """`compute()`, which gives JSON data; in a resumed run, what it gave the first time."""
        return compute()

    def reserve(self, plan: Callable[[], Usage]) -> None:
        """Set aside the budget for all that `plan()` says is to come, or refuse to begin."""


@dataclass(frozen=True)
class Step:
    """One job's place in a run."""

    ledger: Ledger
    path: str

    def seed(self) -> int:
        """The seed of a job that has none."""
        return derive_seed(self.ledger.seed, self.path)


class Block(Run):
    """A block of a journalled run. Its steps and names lie under its `path`.

    `budgets` says whose budget each provider is paid from.
    """

    def __init__(self, ledger: Ledger, path: str, budgets: Mapping[str, Budget]) -> None:
        self.ledger, self._path, self._budgets = ledger, path, budgets
        self._counts: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)

    def remember(self, name: str, compute: Callable[[], Value]) -> Value:
        path = f"{self._path}{name!r}/"
        if path not in self.ledger:
            # A resumed run skips these jobs, so they are numbered apart from the block's others.
            with _entered(Block(self.ledger, path, self._budgets)):
                self.ledger[path] = compute()
        value: Value = self.ledger[path]
        return value

    def reserve(self, plan: Callable[[], Usage]) -> None:
        planned = [stage for stage in plan().stages if stage.metered]
        paid = [entry for entry in self.ledger.unclaimed() if entry.step.startswith(self._path)]
        with self.ledger.journal.transaction() as db:
            for provider, budget in self._budgets.items():
                need = still_to_pay(
                    (stage for stage in planned if provider_of(stage.backend) == provider),
                    (entry for entry in paid if provider_of(entry.backend) == provider),
                )
                budget.reserve(db, self.ledger.run, provider, need)

    def next_step(self) -> Step:
        return Step(self.ledger, self.numbered(""))

    def numbered(self, name: str) -> str:
        """The path of the next part of this block that is called `name`."""
        return f"{self._path}{name}#{next(self._counts[name])}"


_current: ContextVar[Block | None] = ContextVar("block", default=None)


def current_block(budget: Budget) -> Block | None:
    """The innermost open block, if it is this process's own and in the budget's journal."""
    block = _current.get()
    if block is None or block.ledger.pid != os.getpid() or block.ledger.stopping.is_set():
        return None
    return block if block.ledger.journal == budget.journal else None


@contextmanager
def open_block(key: str, owner: Budget, budgets: Mapping[str, Budget]) -> Iterator[Block]:
    """A block within the current one, or else the outermost block of a run."""
    with ExitStack() as stack:
        if (outer := current_block(owner)) is not None:
            block = Block(outer.ledger, outer.numbered(key) + "/", budgets)
        else:
            block = Block(stack.enter_context(holding(owner, key)), "", budgets)
        with _entered(block):
            yield block


@contextmanager
def _entered(block: Block) -> Iterator[None]:
    token = _current.set(block)
    try:
        yield
    finally:
        _current.reset(token)
