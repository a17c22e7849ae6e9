"""Samples one QUBO whole, or searches it until a time limit or a target."""

import warnings
from typing import Any

import numpy as np

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.algorithms.qubo.rounds import search_in_rounds
from hybridsdk.backends.capabilities import AnnealCapabilities
from hybridsdk.backends.requests import QuboRequest, Reads, SearchRequest
from hybridsdk.backends.search import Search
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.qubo import QuboJob, QuboMatrix, QuboResult

_SECONDS_FOR_A_TARGET = 60.0  # how long a free search with no time limit looks for its target


def sample_qubo(job: QuboJob, capabilities: AnnealCapabilities) -> Algorithm[QuboResult]:
    assert job.seed is not None
    request = QuboRequest(job.matrix, job.reads or capabilities.default_reads, job.seed, job.sweeps)
    _require_room(job.matrix, capabilities)
    if not request.variables:
        return job.result(np.zeros((request.reads, 0), dtype=np.uint8))
    priced = capabilities.billing.priced
    if job.time_limit is None and job.target is None and job.initial is None:
        (reads,) = yield Batch([request])
    elif capabilities.searches and not priced:
        (reads,) = yield Batch([search_request(job, request.reads, counted=False)])
    else:
        search = Search(search_request(job, request.reads, counted=priced))
        if not search.reaches_target(search.energies.min(initial=np.inf)):
            yield from search_in_rounds(search, capabilities.billing)
        reads = search.best_reads()
    return result_of(job, reads)


def search_request(job: QuboJob, default_reads: int, counted: bool) -> SearchRequest:
    """The search that a job asks for. One whose rounds are `counted` needs no limit on its time."""
    assert job.seed is not None
    time_limit = job.time_limit
    if time_limit is None and job.target is not None:
        time_limit = np.inf if counted else _SECONDS_FOR_A_TARGET
    return SearchRequest(
        job.matrix,
        job.reads or default_reads,
        job.seed,
        job.sweeps,
        time_limit=time_limit,
        target=job.target,
        offset=job.offset,
        initial=job.initial,
    )


def result_of(job: QuboJob, reads: Reads, **fields: Any) -> QuboResult:
    """The job's result, with a warning if Ctrl-C cut it short."""
    if reads.interrupted:
        message = "the search was interrupted, and its result is the best so far"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return job.result(reads.bits, reads.chain_breaks, interrupted=reads.interrupted, **fields)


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
