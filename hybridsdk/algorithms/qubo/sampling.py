"""Samples one QUBO."""

import numpy as np

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.backends.capabilities import AnnealCapabilities
from hybridsdk.backends.requests import QuboRequest, Reads
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.qubo import QuboJob, QuboMatrix, QuboResult


def sample_qubo(job: QuboJob, capabilities: AnnealCapabilities) -> Algorithm[QuboResult]:
    assert job.seed is not None
    request = QuboRequest(job.matrix, job.reads or capabilities.default_reads, job.seed, job.sweeps)
    _require_room(job.matrix, capabilities)
    reads = Reads(np.zeros((request.reads, 0), dtype=np.uint8))
    if request.variables:
        (reads,) = yield Batch([request])
    return job.result(reads.bits, reads.chain_breaks)


def _require_room(matrix: QuboMatrix, capabilities: AnnealCapabilities) -> None:
    size = matrix.shape[0]
    limit, dense_limit = capabilities.max_variables, capabilities.max_dense_variables
    advice = capabilities.advice and f"; {capabilities.advice}"
    if limit is not None and size > limit:
        raise Unsuitable(f"takes at most {limit} variables, and the QUBO has {size}{advice}")
    # Whether a sparser problem fits depends on the chip, so the backend judges that.
    if dense_limit is not None and size > dense_limit and _fully_connected(matrix):
        raise Unsuitable(
            f"takes at most {dense_limit} fully connected variables, "
            f"and the QUBO has {size}{advice}"
        )


def _fully_connected(matrix: QuboMatrix) -> bool:
    size = matrix.shape[0]
    return bool((matrix != 0).sum() - np.count_nonzero(matrix.diagonal()) == size * (size - 1))
