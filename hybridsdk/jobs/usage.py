"""What work used or, in a plan, would use."""

from dataclasses import dataclass, replace

from hybridsdk.display import Table, Tabular

_REPLAYS_SHOWN = 5
_COLUMNS = {
    "submissions": "Submissions",
    "circuits": "Circuits",
    "executions": "Executions",
    "qpu_seconds": "QPU seconds",
    "cost": "Cost",
}


@dataclass(frozen=True)
class Stage:
    """One task on one backend, as a line of a `Usage`.

    Attributes
    ----------
    task : str
        What the work was for, such as "kernel" or "training".
    backend : str
        The backend that did it.
    submissions : int
        The calls or remote jobs.
    circuits : int
        The circuits that were sampled, one for each row of parameter values.
    executions : int
        The shots or reads of the device.
    qpu_seconds, cost : float
        The device's time, and its price. A rehearsal shows those of the real device.
    metered : bool
        Whether the time and the price were really charged.
    note : str
        A choice that was made, such as the estimator.
    replayed : tuple of str
        The id and the finishing time of each remote job that an earlier try submitted.
    """

    task: str
    backend: str
    submissions: int = 0
    executions: int = 0
    qpu_seconds: float = 0.0
    cost: float = 0.0
    metered: bool = False
    note: str = ""
    replayed: tuple[str, ...] = ()
    circuits: int = 0

    def __add__(self, other: "Stage") -> "Stage":
        return Stage(
            self.task,
            self.backend,
            self.submissions + other.submissions,
            self.executions + other.executions,
            self.qpu_seconds + other.qpu_seconds,
            self.cost + other.cost,
            self.metered,
            self.note or other.note,
            (*self.replayed, *other.replayed),
            self.circuits + other.circuits,
        )


@dataclass(frozen=True)
class Usage(Tabular):
    """What work used or, as a plan, the most that it would use. It prints as a table.

    Usages add with `+`. In a plan, a stage that adapts as it runs counts its worst case.

    Attributes
    ----------
    stages : tuple of Stage
        The work by task and backend.
    submissions, circuits, executions : int
        The totals of the stages.
    qpu_seconds, cost : float
        The totals of the stages.
    backends : tuple of str
        The backends that took part. `backend` joins them with commas.
    notes, replayed : tuple of str
        Those of all the stages.
    """

    stages: tuple[Stage, ...] = ()

    def __add__(self, other: "Usage") -> "Usage":
        merged: dict[tuple[str, str], Stage] = {}
        for stage in self.stages + other.stages:
            key = stage.task, stage.backend
            merged[key] = merged[key] + stage if key in merged else stage
        return Usage(tuple(merged.values()))

    def as_task(self, task: str) -> "Usage":
        """List the same work under one task.

        Parameters
        ----------
        task : str
            The name of the task.

        Returns
        -------
        Usage
            One stage for each backend.
        """
        return Usage() + Usage(tuple(replace(stage, task=task) for stage in self.stages))

    @property
    def backends(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(stage.backend for stage in self.stages))

    @property
    def backend(self) -> str:
        return ", ".join(self.backends)

    @property
    def submissions(self) -> int:
        return sum(stage.submissions for stage in self.stages)

    @property
    def circuits(self) -> int:
        return sum(stage.circuits for stage in self.stages)

    @property
    def executions(self) -> int:
        return sum(stage.executions for stage in self.stages)

    @property
    def qpu_seconds(self) -> float:
        return sum((stage.qpu_seconds for stage in self.stages), 0.0)

    @property
    def cost(self) -> float:
        return sum((stage.cost for stage in self.stages), 0.0)

    @property
    def replayed(self) -> tuple[str, ...]:
        return tuple(job for stage in self.stages for job in stage.replayed)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(stage.note for stage in self.stages if stage.note)

    def _table(self) -> Table:
        shown = [name for name in _COLUMNS if name == "submissions" or getattr(self, name)]

        def figures(part: Stage | Usage) -> list[str]:
            values = (getattr(part, name) for name in shown)
            return [f"{value:,}" if isinstance(value, int) else f"{value:,.2f}" for value in values]

        rows = []
        for stage in self.stages:
            rehearsed = not stage.metered and (stage.qpu_seconds or stage.cost)
            backend = f"{stage.backend} (rehearsal, free)" if rehearsed else stage.backend
            rows.append([stage.task, backend, *figures(stage)])
        if len(rows) > 1 and (self.qpu_seconds or self.cost):
            rows.append(["total", "", *figures(self)])
        notes = [f"Note: {note}" for note in dict.fromkeys(self.notes)]
        notes += [f"Replayed job {job}" for job in self.replayed[:_REPLAYS_SHOWN]]
        if (more := len(self.replayed) - _REPLAYS_SHOWN) > 0:
            notes.append(f"Replayed {more:,} more jobs")
        return Table(["Stage", "Backend", *map(_COLUMNS.__getitem__, shown)], rows, 2, notes)
