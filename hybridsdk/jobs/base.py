"""What all jobs and all results share."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Generic, Literal, Self, TypeVar

from hybridsdk.arrays import whole_number
from hybridsdk.display import Table, Tabular, brief
from hybridsdk.jobs.usage import Usage

Kind = Literal["gate", "anneal", "classical"]
Source = Literal["simulated", "measured", "replayed", "computed"]


@dataclass(frozen=True)
class Receipt:
    """A submission as its provider knows it.

    Attributes
    ----------
    job_id : str
        The provider's id for it.
    submitted, finished : datetime
        When it was sent, and when its answer arrived.
    """

    job_id: str
    submitted: datetime
    finished: datetime


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(Tabular):
    """Where a result came from. The scheduler fills these fields in.

    A job type's own result is a frozen dataclass that adds its fields to these. It prints as a
    short table of them, without those that have `repr=False`.

    Attributes
    ----------
    backend : str
        The backend that ran the job.
    source : {"simulated", "measured", "replayed", "computed"}
        "replayed" means that some or all of the work was submitted by an earlier try.
    usage : Usage
        What the job used, with all the jobs that it yielded.
    receipts : tuple of Receipt
        The paid or remote submissions, oldest first.
    passed_over : tuple of str
        Why each backend listed before this one did not run the job.
    """

    backend: str = ""
    source: Source = "simulated"
    usage: Usage = field(default=Usage(), repr=False)
    receipts: tuple[Receipt, ...] = field(default=(), repr=False)
    passed_over: tuple[str, ...] = field(default=(), repr=False)

    def _figures(self) -> dict[str, object]:
        """The result's own rows in its printed table. Values of None are left out."""
        shown = [one.name for one in fields(self) if one.repr and one.name not in vars(Result)]
        return {name: getattr(self, name) for name in shown}

    def _table(self) -> Table:
        usage = self.usage
        figures = self._figures() | {
            "backend": f"{self.backend} ({self.source})" if self.backend else None,
            "executions": usage.executions or None,
            "qpu_seconds": round(usage.qpu_seconds, 2) or None,
            "cost": round(usage.cost, 2) or None,
        }
        rows = [[name, brief(value)] for name, value in figures.items() if value is not None]
        return Table([type(self).__name__, ""], rows, words=2)


AnyResult = TypeVar("AnyResult", bound=Result)


class Job(Generic[AnyResult]):
    """A validated, immutable description of work. Its attributes say all there is to it.

    A job type is a subclass with a `kind`, a `task` and a registered algorithm.

    Parameters
    ----------
    seed : int or None
        Fixes the job's offline result. With None, the scheduler draws one.
    **attributes
        The job's other attributes, once they are validated.

    Attributes
    ----------
    kind : {"gate", "anneal", "classical"}
        The kind of backend that runs it. It may depend on the job's attributes.
    other_kinds : tuple of str
        Further kinds that may run it, where the user has listed such backends.
    task : str
        What plans and usage call this work.
    """

    kind: Kind
    other_kinds: tuple[Kind, ...] = ()
    task: str
    seed: int | None

    def __init__(self, seed: int | None, **attributes: Any) -> None:
        vars(self).update(attributes, seed=seed if seed is None else whole_number("seed", seed, 0))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")

    def replace(self, **attributes: Any) -> Self:
        """A copy with some attributes replaced by values that are already valid.

        Parameters
        ----------
        **attributes
            The new values, by name.

        Returns
        -------
        Job
            A job of the same type.
        """
        other = object.__new__(type(self))
        vars(other).update(vars(self), **attributes)
        return other
