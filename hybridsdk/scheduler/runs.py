"""A run: jobs that belong together, such as those of one fit."""

from collections.abc import Callable
from typing import TypeVar

from hybridsdk.jobs.usage import Usage

Value = TypeVar("Value")


class Run:
    """What a `Scheduler.resumable` block works with. Offline, nothing needs keeping."""

    def remember(self, name: str, compute: Callable[[], Value]) -> Value:
        """`compute()`, which gives JSON data; in a resumed run, what it gave the first time."""
        return compute()

    def reserve(self, plan: Callable[[], Usage]) -> None:
        """Set aside the budget for all that `plan()` says is to come, or refuse to begin."""
