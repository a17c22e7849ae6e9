"""Kernels and states of a feature map: exact where the backend can be, otherwise from shots."""

from typing import Any

import numpy as np
import psutil

from hybridsdk.algorithms.kernel import chains, exact
from hybridsdk.algorithms.kernel.design import Design
from hybridsdk.algorithms.kernel.rows import Rows
from hybridsdk.algorithms.kernel.sampled import sampled_kernel
from hybridsdk.algorithms.kernel.tomography import measured_qubits, measured_states
from hybridsdk.algorithms.protocol import Algorithm
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.errors import HybridError, Unsuitable
from hybridsdk.jobs.kernel import EncodingJob, KernelJob, KernelResult
from hybridsdk.jobs.tomography import TomographyJob, TomographyResult

_MEMORY = psutil.virtual_memory().total


def estimate_kernel(job: KernelJob, capabilities: GateCapabilities) -> Algorithm[KernelResult]:
    require_memory(*job.shape)
    if job.shots is None and all(job.shape) and chains.serves(job, capabilities):
        return KernelResult((yield from chains.chain_kernel(job)))
    require_qubits(job, capabilities)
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
    require_qubits(job, capabilities)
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


def settle_blocks(job: EncodingJob[Any], capabilities: GateCapabilities) -> dict[str, Any]:
    """The qubits that today's calibration puts a job on, if it puts it on any."""
    design = Design.of(job, capabilities)
    return {} if design is None or design.blocks is None else {"blocks": design.blocks}


def require_memory(rows: int, columns: int) -> None:
    if 8 * rows * columns > _MEMORY / 2:
        raise HybridError(
            f"a {rows} by {columns} kernel matrix takes {8 * rows * columns / 2**30:.1f} GiB, over "
            f"half of this machine's {_MEMORY / 2**30:.1f} GiB of memory"
        )


def require_qubits(job: EncodingJob[Any], capabilities: GateCapabilities) -> None:
    if job.qubits > capabilities.max_qubits:
        reason = f"takes at most {capabilities.max_qubits} qubits, and the job has {job.qubits}"
        if capabilities.exact_qubits == capabilities.max_qubits:
            reason += f" (one state would take {2.0 ** (job.qubits - 26):.3g} GiB of memory)"
        raise Unsuitable(reason)
