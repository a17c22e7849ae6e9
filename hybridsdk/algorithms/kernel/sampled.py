"""The kernel from shots, by the estimator that takes the fewest."""

from collections.abc import Generator
from typing import Any

import numpy as np

from hybridsdk.algorithms.kernel import paulis
from hybridsdk.algorithms.kernel.design import Design
from hybridsdk.algorithms.kernel.diagnosis import LEAST_ROWS, diagnose, judge
from hybridsdk.algorithms.kernel.exact import exact_kernel
from hybridsdk.algorithms.kernel.forecast import Forecast
from hybridsdk.algorithms.kernel.overlap import (
    drawn_overlaps,
    measured_overlaps,
    measures_equal_rows,
    overlap_shots,
)
from hybridsdk.algorithms.kernel.repair import repaired
from hybridsdk.algorithms.kernel.rows import Pairs
from hybridsdk.algorithms.kernel.tomography import fidelity_errors, measured_states, row_shots
from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.arrays import Floats
from hybridsdk.jobs.kernel import KernelJob, KernelResult

# Wider states have so many settings that their parameter rows cost more than their shots save.
WIDEST_PAULI = 4


def cheapest_estimator(design: Design, rows: int, pairs: int) -> str:
    if design.draws or design.job.qubits > WIDEST_PAULI:
        return "overlap"
    return "pauli" if rows * row_shots(design) < overlap_shots(design, rows, pairs) else "overlap"


def sampled_kernel(job: KernelJob, design: Design) -> Algorithm[KernelResult]:
    pairs, estimator = Pairs(job), job.estimator
    if estimator == "auto":
        estimator = cheapest_estimator(design, len(pairs.rows), len(pairs))
    if not (len(pairs) or measures_equal_rows(design)):
        return KernelResult(np.ones(job.shape), design.shots, np.zeros(job.shape), estimator)
    matrix, errors = yield from (_by_rows if estimator == "pauli" else _by_pairs)(
        job, design, pairs
    )
    return KernelResult(matrix, design.shots, errors, estimator)


def _by_rows(
    job: KernelJob, design: Design, pairs: Pairs
) -> Generator[Batch, list[Any], tuple[Floats, Floats]]:
    remark = _remark(job, Forecast(design, "pauli"))
    states, errors = yield from measured_states(design, pairs.rows, remark)
    left, right = ((states[side], errors[side]) for side in (pairs.left, pairs.right))
    matrix = paulis.overlaps(left[0], None if job.Y is None else right[0])
    if job.mitigation is False:
        return matrix, fidelity_errors(design, matrix, left, right)
    equal = pairs.left[:, None] == pairs.right
    matrix = np.where(equal, 1.0, matrix.clip(0, 1))
    return matrix, np.where(equal, 0.0, fidelity_errors(design, matrix, left, right))


def _by_pairs(
    job: KernelJob, design: Design, pairs: Pairs
) -> Generator[Batch, list[Any], tuple[Floats, Floats]]:
    forecast = Forecast(design, "overlap")
    if design.draws:
        drawn = len(pairs) * design.shots
        exact = pairs.picked((yield from exact_kernel(job, design.capabilities, drawn)))
        if job.diagnosis and min(job.shape) >= LEAST_ROWS and len(pairs.rows) >= LEAST_ROWS:
            judge(forecast, exact)
        estimates, errors = drawn_overlaps(exact, pairs, design.shots)
    else:
        estimates, errors = yield from measured_overlaps(design, pairs, _remark(job, forecast))
    matrix = pairs.distinct(estimates, 1.0)
    if job.Y is None and job.mitigation is not False:
        matrix = repaired(matrix)
    return pairs.spread(matrix), pairs.spread(pairs.distinct(errors, 0.0))


def _remark(job: KernelJob, forecast: Forecast) -> str:
    return diagnose(forecast, job.rows) if job.diagnosis else ""
