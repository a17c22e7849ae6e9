"""Divides a job into smaller ones that give the same result, for other machines to run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hybridsdk.backends.shortcuts import widest_exact
from hybridsdk.jobs.annealed_dual import AnnealedDualJob, AnnealedDualResult
from hybridsdk.jobs.base import Job, Result
from hybridsdk.jobs.kernel import KernelJob, KernelResult
from hybridsdk.threads import spans

_TILES_A_SIDE = 8  # each tile computes its own states, so more tiles repeat more work


@dataclass(frozen=True)
class Parts:
    """Independent jobs, and the function from their results, in order, to the whole one's."""

    jobs: Sequence[Job[Any]]
    join: Callable[[Iterable[Any]], Result]


def divide(job: Job[Any], capabilities: Any) -> Parts | None:
    """The parts of a job, if it has several. Shots and reads are divided as submissions instead."""
    parts = None
    if isinstance(job, AnnealedDualJob) and not _may_share_a_qubo(job):
        parts = Parts(
            [job.replace(problems=(problem,)) for problem in job.problems],
            lambda results: AnnealedDualResult(tuple(result.duals[0] for result in results)),
        )
    elif isinstance(job, KernelJob) and job.shots is None:
        parts = (
            _tiles(job, capabilities.exact_qubits)
            if job.qubits <= widest_exact(capabilities)
            else None
        )
    return parts if parts is not None and len(parts.jobs) > 1 else None


def _may_share_a_qubo(job: AnnealedDualJob) -> bool:
    """Small duals are annealed together, and would come out differently if they were apart."""
    rows = sorted(len(problem.targets) for problem in job.problems)
    return sum(rows[:2]) * job.bits <= job.variables


def _tiles(job: KernelJob, state_qubits: int) -> Parts:
    # Long state vectors are worth sending in fewer rows.
    least = min(max(2**22 >> job.qubits, 8), 256) if job.qubits <= state_qubits else 256
    side = max(-(-max(job.shape) // _TILES_A_SIDE), least)
    symmetric, Y = job.Y is None, job.X if job.Y is None else job.Y
    places = [
        (rows, columns)
        for rows in spans(len(job.X), side)
        for columns in spans(len(Y), side)
        if not symmetric or columns.start >= rows.start
    ]

    def join(results: Iterable[KernelResult]) -> KernelResult:
        matrix = np.empty(job.shape)
        for (rows, columns), result in zip(places, results, strict=True):
            matrix[rows, columns] = result.matrix
            if symmetric:
                matrix[columns, rows] = result.matrix.T
        return KernelResult(matrix)

    jobs = [
        job.replace(X=job.X[rows], Y=None if symmetric and rows == columns else Y[columns])
        for rows, columns in places
    ]
    return Parts(jobs, join)
