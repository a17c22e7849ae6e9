"""Kernels and states of a feature map: exact where the backend can be, otherwise from shots."""

import numpy as np

from hybridsdk.algorithms.kernel import exact, matrix_products
from hybridsdk.algorithms.kernel.design import Design
from hybridsdk.algorithms.kernel.limits import require_memory, require_qubits
from hybridsdk.algorithms.kernel.rows import Rows
from hybridsdk.algorithms.kernel.sampled import sampled_kernel
from hybridsdk.algorithms.kernel.tomography import measured_qubits, measured_states
from hybridsdk.algorithms.protocol import Algorithm
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.jobs.kernel import KernelJob, KernelResult
from hybridsdk.jobs.tomography import TomographyJob, TomographyResult


def estimate_kernel(job: KernelJob, capabilities: GateCapabilities) -> Algorithm[KernelResult]:
    require_memory(*job.shape)
    if job.shots is None and all(job.shape) and matrix_products.serves(job, capabilities):
        return KernelResult((yield from matrix_products.matrix_product_kernel(job)))
    require_qubits(job, capabilities, reduced=False)
    design = Design.of(job, capabilities)
    if 0 in job.shape:
        return KernelResult(np.empty(job.shape), None if design is None else design.shots)
    if design is None:
        return KernelResult((yield from exact.exact_kernel(job, capabilities)))
    return (yield from sampled_kernel(job, design))


def estimate_states(
    job: TomographyJob, capabilities: GateCapabilities
) -> Algorithm[TomographyResult]:
    shape = len(job.X), 3 * job.qubits if job.reduced else 4**job.qubits
    require_memory(*shape)
    require_qubits(job, capabilities, job.reduced)
    design = Design.of(job, capabilities)
    if not len(job.X):
        return TomographyResult(np.empty(shape), None if design is None else design.shots)
    if design is not None:
        rows = Rows.of(job, job.X)
        means, errors = yield from (measured_qubits if job.reduced else measured_states)(
            design, rows
        )
        return TomographyResult(means[rows.index], design.shots, errors[rows.index])
    return TomographyResult((yield from exact.exact_expectations(job, capabilities)))
