"""Fidelity kernels: from exact states where the backend has them, otherwise from shots."""

import numpy as np
import psutil

from hybridsdk.algorithms.kernel.exact import exact_kernel
from hybridsdk.algorithms.kernel.overlap import drawn_overlaps, measured_overlaps
from hybridsdk.algorithms.protocol import Algorithm
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.errors import HybridError, Unsuitable
from hybridsdk.jobs.kernel import KernelJob, KernelResult

_MEMORY = psutil.virtual_memory().total


def estimate_kernel(job: KernelJob, capabilities: GateCapabilities) -> Algorithm[KernelResult]:
    _require_room(job, capabilities)
    exact = job.qubits <= capabilities.exact_qubits
    shots = job.shots or (None if exact else capabilities.default_shots)
    if 0 in job.shape:
        return KernelResult(np.empty(job.shape), shots)
    if shots is None:
        return KernelResult((yield from exact_kernel(job)))
    estimator = drawn_overlaps if exact and capabilities.ideal else measured_overlaps
    return KernelResult((yield from estimator(job, shots)), shots)


def _require_room(job: KernelJob, capabilities: GateCapabilities) -> None:
    rows, columns = job.shape
    if 8 * rows * columns > _MEMORY / 2:
        raise HybridError(
            f"a {rows} by {columns} kernel matrix takes {8 * rows * columns / 2**30:.1f} GiB, over "
            f"half of this machine's {_MEMORY / 2**30:.1f} GiB of memory"
        )
    if job.qubits > capabilities.max_qubits:
        reason = f"takes at most {capabilities.max_qubits} qubits, and the job has {job.qubits}"
        if capabilities.exact_qubits == capabilities.max_qubits:
            reason += f" (one state would take {2.0 ** (job.qubits - 26):.3g} GiB of memory)"
        raise Unsuitable(reason)
