"""The annealer as a backend. It picks a route, and then makes plain reads or searches."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field, PositiveInt

from hybridsdk.plugin import (
    AnnealBackend,
    AnnealCapabilities,
    BackendOptions,
    QuboMatrix,
    QuboRequest,
    Reads,
    Search,
    SearchRequest,
)
from hybridsdk_native.anneal.dense import DenseRoute
from hybridsdk_native.anneal.elimination import Elimination
from hybridsdk_native.anneal.integer import IntegerRoute
from hybridsdk_native.anneal.reads import anneal
from hybridsdk_native.anneal.route import Route
from hybridsdk_native.anneal.search import run_search
from hybridsdk_native.anneal.sparse import SparseRoute
from hybridsdk_native.anneal.tables import common_unit

# Plain reads of a smaller problem are over too soon to be worth compiling the integer route.
_FEWEST_INTEGER_VARIABLES = 256


class NativeAnnealer(AnnealBackend):
    """Simulated annealing in Numba, which is the backend named `native`.

    Two random states are quenched to local minima. The cost of flipping the variables on which
    they disagree sets the first temperature, and the cheapest tenth of all flips sets the last.
    Each read makes Metropolis sweeps, and then flips single bits and pairs while that gains.

    The size, the density, the weights and the number of reads pick one of three routes, however
    the matrix is stored. A vector holds 16 variables of one read on the dense route, one variable
    of 16 reads on the sparse route, and one variable of 32 reads on the integer route. Threads
    take whole vectors of reads.

    Parameters
    ----------
    target : None
        This backend has no devices to choose among.
    **options
        The one option is `sweeps`, which is the length of a read unless the job sets it. By
        default, it is from 50 to 250, and more the more variables the two minima disagree on.

    Examples
    --------
    >>> from hybridsdk import QuboJob, Scheduler
    >>> from hybridsdk_native.anneal import NativeAnnealer
    >>> Scheduler(anneal=NativeAnnealer(sweeps=100)).run(QuboJob([[-1, 0], [0, 2]])).energy
    -1.0
    """

    class Options(BackendOptions):
        sweeps: PositiveInt | None = Field(
            None, description="sweeps a read, unless the job sets them; else from the problem"
        )

    options: Options
    capabilities = AnnealCapabilities(default_reads=32, reads_a_task=64, searches=True)

    def sample(self, request: QuboRequest) -> Reads:
        """Make independent reads, or search if the request is a `SearchRequest`."""
        if not request.variables:
            return Reads(np.zeros((request.reads, 0), np.uint8))
        sweeps = request.sweeps or self.options.sweeps
        if isinstance(request, SearchRequest):
            return _search(request, sweeps)
        route = pick_route(request.matrix, request.reads)
        return Reads(anneal(route, request.reads, sweeps, request.seed))


def pick_route(matrix: QuboMatrix, reads: int) -> Route:
    """The fastest route for this many independent reads, however the matrix is stored."""
    if _dense_is_faster(matrix, reads):
        return DenseRoute(matrix, reads)
    sparse = SparseRoute(matrix)
    large = reads > sparse.group and matrix.shape[0] >= _FEWEST_INTEGER_VARIABLES
    if large and (unit := common_unit(sparse.rows)):
        # One group of reads would leave a core idle, so anneal two and keep the better half.
        return IntegerRoute(sparse, unit, spare=sparse.group if reads <= IntegerRoute.group else 0)
    return sparse


def _search(request: SearchRequest, sweeps: int | None) -> Reads:
    whole = Search(request)
    smaller = Elimination(whole)
    search = Search(
        replace(
            request,
            matrix=smaller.matrix,
            offset=request.offset + smaller.offset,
            initial=None if request.initial is None else request.initial[smaller.kept],
            # Restoring the eliminated variables takes about as long as eliminating them did.
            time_limit=request.time_limit and max(whole.seconds_left - whole.elapsed, 1e-9),
        )
    )
    if len(smaller.kept):
        sparse = SparseRoute(smaller.matrix)
        run_search(_search_route(sparse), sparse.rows, search, sweeps)
    # A search that ends at once has too few reads, so they repeat.
    bits = smaller.restore(np.resize(search.bits, (request.reads, len(smaller.kept))))
    return Reads(bits, interrupted=search.interrupted)


def _search_route(sparse: SparseRoute) -> Route:
    if unit := common_unit(sparse.rows):
        return IntegerRoute(sparse, unit, spare=sparse.group)
    if _dense_is_faster(sparse.matrix, reads := 2 * sparse.population):
        return DenseRoute(sparse.matrix, reads)
    return sparse


def _dense_is_faster(matrix: QuboMatrix, reads: int) -> bool:
    size = matrix.shape[0]
    if isinstance(matrix, np.ndarray):
        rows = matrix[:: size // 32 + 1]  # counting them all can take longer than annealing
        entries = int(np.count_nonzero(rows != 0)) * size // len(rows)
    else:
        entries = matrix.nnz
    # One group keeps only one thread busy, and so costs as much as two.
    groups = max(math.ceil(reads / SparseRoute.group), 2)
    faster = reads * DenseRoute.estimate(size) < groups * SparseRoute.estimate(size, entries)
    return bool(faster and size**2 < 10 * entries)
