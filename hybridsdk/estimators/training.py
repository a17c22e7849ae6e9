"""Trains a task's duals on one kernel matrix, for one set of rows or for several folds at once."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.splits import Split
from hybridsdk.estimators.methods.base import Fit, Method
from hybridsdk.estimators.tasks import Task
from hybridsdk.jobs.classical import SvmDual
from hybridsdk.jobs.gram import DenseGram, FactoredGram, Gram
from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.seeds import derive_seed

_GROUP_BYTES = 2**28  # of sub-matrices held at a time


@dataclass(frozen=True, eq=False)
class Machine:
    """A trained task. `design(gram) @ coefficients.T + intercepts` gives its outputs."""

    coefficients: Floats
    intercepts: Floats
    fits: tuple[Fit, ...]


def design(gram: Gram) -> Floats:
    return gram.matrix if isinstance(gram, DenseGram) else gram.factor


@dataclass(frozen=True)
class Trainer:
    """A method, where it runs, and its seed."""

    method: Method
    scheduler: Scheduler
    seed: int

    def surrogate(self) -> "Trainer":
        """One that trains the same model quickly and offline."""
        return Trainer(self.method.surrogate(), self.scheduler.simulator, self.seed)

    def train(self, task: Task, gram: Gram, C: float, row_sets: Sequence[Indices]) -> list[Machine]:
        """One machine for each set of rows. Their problems go to the backend together."""
        duals = [task.duals(rows) for rows in row_sets]
        fits = itertools.chain.from_iterable(
            self.method.train(group, self.scheduler, derive_seed(self.seed, number))
            for number, group in enumerate(_groups(task, gram, C, duals))
        )
        return [_machine(task, gram, own, fits) for own in duals]

    def plan(self, task: Task, gram: Gram, C: float, row_sets: Sequence[Indices]) -> Usage:
        groups = _groups(task, gram, C, [task.duals(rows) for rows in row_sets])
        return sum((self.method.plan(group, self.scheduler) for group in groups), Usage())

    def held_out(self, task: Task, gram: Gram, C: float, splits: Sequence[Split]) -> list[Floats]:
        """For each split, the outputs on its test rows of a machine trained on its others."""
        machines = self.train(task, gram, C, [train for train, _ in splits])
        return [
            design(gram)[test] @ machine.coefficients.T + machine.intercepts
            for machine, (_, test) in zip(machines, splits, strict=True)
        ]


def stand_in_gram(rows: int, rank: int | None) -> Gram:
    """For plans: a matrix of the right size, and as badly conditioned as a fidelity kernel gets."""
    if rank is None:
        return DenseGram(np.broadcast_to(1.0, (rows, rows)))
    return FactoredGram(np.broadcast_to(rank**-0.5, (rows, rank)))


def _trainable(task: Task, targets: Floats) -> bool:
    """False for a pair of classes of which a fold lacks one."""
    return task.epsilon is not None or bool(len(targets) and np.ptp(targets))


def _groups(
    task: Task, gram: Gram, C: float, duals: list[list[tuple[Indices, Floats]]]
) -> Iterator[list[SvmDual]]:
    group: list[SvmDual] = []
    held = 0
    for rows, targets in itertools.chain(*duals):
        if _trainable(task, targets):
            whole = len(rows) == len(gram) and (np.diff(rows) == 1).all()
            part = gram if whole else gram.subset(rows)
            group.append(SvmDual(part, targets, C * task.weights[rows], epsilon=task.epsilon))
            held += design(part).nbytes
        if held > _GROUP_BYTES:
            yield group
            group, held = [], 0
    if group:
        yield group


def _machine(
    task: Task, gram: Gram, duals: list[tuple[Indices, Floats]], fits: Iterator[Fit]
) -> Machine:
    coefficients = np.zeros((len(duals), design(gram).shape[1]))
    intercepts, own = np.zeros(len(duals)), []
    for i, (rows, targets) in enumerate(duals):
        if _trainable(task, targets):
            own.append(next(fits))
            columns = rows if isinstance(gram, DenseGram) else slice(None)
            coefficients[i, columns], intercepts[i] = own[-1].coefficients, own[-1].bias
        else:
            intercepts[i] = np.sign(targets.sum())
    return Machine(coefficients, intercepts, tuple(own))
