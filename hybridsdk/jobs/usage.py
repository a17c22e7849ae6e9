"""What work used or, in a plan, would use."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Stage:
    """One task on one backend. An execution is one shot or read of the device.

    A rehearsal shows the real device's `qpu_seconds` and `cost`, and is not `metered`.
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
    """The id and the finishing time of each remote job that an earlier try submitted."""
    circuits: int = 0

    def __add__(self, other: "Stage") -> "Stage":
        return replace(
            self,
            submissions=self.submissions + other.submissions,
            executions=self.executions + other.executions,
            circuits=self.circuits + other.circuits,
            qpu_seconds=self.qpu_seconds + other.qpu_seconds,
            cost=self.cost + other.cost,
            note=self.note or other.note,
            replayed=(*self.replayed, *other.replayed),
        )


@dataclass(frozen=True)
class Usage:
    """Stages and their totals. In a plan, adaptive stages count their capped worst case."""

    stages: tuple[Stage, ...] = ()

    def __add__(self, other: "Usage") -> "Usage":
        merged: dict[tuple[str, str], Stage] = {}
        for stage in self.stages + other.stages:
            key = stage.task, stage.backend
            merged[key] = merged[key] + stage if key in merged else stage
        return Usage(tuple(merged.values()))

    def as_task(self, task: str) -> "Usage":
        """The same work, listed under one task."""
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
        """The circuits that were sampled, one for each row of parameter values."""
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
