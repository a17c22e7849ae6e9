"""Samples one QUBO."""

import numpy as np

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.backends.capabilities import AnnealCapabilities
from hybridsdk.backends.requests import QuboRequest, Reads
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.qubo import QuboJob, QuboMatrix, QuboResult, qubo_energies


def sample_qubo(job: QuboJob, capabilities: AnnealCapabilities) -> Algorithm[QuboResult]:
    assert job.seed is not None
    request = QuboRequest(job.matrix, job.reads or capabilities.default_reads, job.seed, job.sweeps)
    _require_room(job.matrix, capabilities)
    reads = Reads(np.zeros((request.reads, 0), dtype=np.uint8))
    if request.variables:
        (reads,) = yield Batch([request])
    energies = qubo_energies(job.matrix, reads.bits) + job.offset
    order = np.argsort(energies, kind="stable")
    breaks = None if reads.chain_breaks is None else reads.chain_breaks[order]
    return QuboResult(reads.bits[order], energies[order], job.variables, breaks)


def _require_room(matrix: QuboMatrix, capabilities: AnnealCapabilities) -> None:
    size = matrix.shape[0]
    limit, dense_limit = capabilities.max_variables, capabilities.max_dense_variables
    if limit is not None and size > limit:
        raise Unsuitable(f"takes at most {limit} variables, and the QUBO has {size}")
    if dense_limit is not None and size > dense_limit:
        # A chip that holds a clique of n has room for little more than that clique's couplers.
        couplers = (len(matrix.nonzero()[0]) - np.count_nonzero(matrix.diagonal())) // 2
        if couplers > dense_limit * (dense_limit - 1):
            raise Unsuitable(
                f"takes at most {dense_limit} fully connected variables, and the QUBO has {size} "
                f"with {couplers} couplers"
            )
