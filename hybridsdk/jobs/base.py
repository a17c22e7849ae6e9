"""What all jobs and all results share."""

import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

from hybridsdk.arrays import whole_number
from hybridsdk.jobs.usage import Usage

Kind = Literal["gate", "anneal", "classical"]
Source = Literal["simulated", "measured", "replayed", "computed"]


@dataclass(frozen=True)
class Receipt:
    """A submission as its provider knows it."""

    job_id: str
    submitted: datetime
    finished: datetime


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """Where a result came from. The scheduler fills these fields in."""

    backend: str = ""
    source: Source = "simulated"
    usage: Usage = field(default=Usage(), repr=False)
    receipts: tuple[Receipt, ...] = field(default=(), repr=False)
    passed_over: tuple[str, ...] = field(default=(), repr=False)
    """Why each backend listed before this one did not run the job."""


AnyResult = TypeVar("AnyResult", bound=Result)


class Job(Generic[AnyResult]):
    """A validated, immutable description of work. Its attributes say all there is to it."""

    kind: ClassVar[Kind]
    task: ClassVar[str]
    seed: int | None

    def __init__(self, seed: int | None, **attributes: Any) -> None:
        vars(self).update(attributes, seed=seed if seed is None else whole_number("seed", seed, 0))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")

    def replace(self, **attributes: Any) -> Self:
        """A copy with some attributes replaced by values that are already valid."""
        other = copy.copy(self)
        vars(other).update(attributes)
        return other
