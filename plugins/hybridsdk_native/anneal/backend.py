"""The annealer as a backend: picks a route, and spreads the reads over threads."""

import math

import numpy as np
from pydantic import Field, PositiveInt

from hybridsdk.plugin import (
    AnnealBackend,
    AnnealCapabilities,
    BackendOptions,
    Bits,
    Floats,
    QuboMatrix,
    QuboRequest,
    Reads,
    Seeds,
    thread_map,
)
from hybridsdk_native.anneal.dense import DenseRoute
from hybridsdk_native.anneal.route import Route
from hybridsdk_native.anneal.schedule import plan_schedule
from hybridsdk_native.anneal.sparse import SparseRoute

_STAGE_SECONDS = 0.05  # compiled code cannot hear Ctrl-C, so it returns this often
_THREAD_SECONDS = 2e-4  # less work than this is over before another thread has woken
_DESCENT_SWEEPS = 30  # a descent takes about as long as this many sweeps


class NativeAnnealer(AnnealBackend):
    """Simulated annealing in Numba. Each read ends with a descent over flips and pairs."""

    class Options(BackendOptions):
        sweeps: PositiveInt | None = Field(
            None, description="sweeps a read, unless the job sets them; else from the problem"
        )

    options: Options
    capabilities = AnnealCapabilities(default_reads=32, reads_a_task=64)

    def sample(self, request: QuboRequest) -> Reads:
        if not request.variables:
            return Reads(np.zeros((request.reads, 0), np.uint8))
        route = pick_route(request.matrix, request.reads)
        sweeps = request.sweeps or self.options.sweeps
        return Reads(anneal(route, request.variables, request.reads, sweeps, request.seed))


def pick_route(matrix: QuboMatrix, reads: int) -> Route:
    """The faster route for this many reads, however the matrix is stored."""
    size = matrix.shape[0]
    if isinstance(matrix, np.ndarray):
        rows = matrix[:: size // 32 + 1]  # counting them all can take longer than annealing
        entries = int(np.count_nonzero(rows != 0)) * size // len(rows)
    else:
        entries = matrix.nnz
    # One group keeps only one thread busy, and so costs as much as two.
    groups = max(math.ceil(reads / SparseRoute.group), 2)
    faster = reads * DenseRoute.estimate(size) < groups * SparseRoute.estimate(size, entries)
    if faster and size**2 < 10 * entries:
        return DenseRoute(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())
    return SparseRoute(matrix)


def anneal(route: Route, variables: int, reads: int, sweeps: int | None, seed: int) -> Bits:
    """Every random number is tied to a group of reads, so threads cannot change the result."""
    random = np.random.default_rng(seed)
    shape = math.ceil(max(reads, 2) / route.group), route.group, variables
    groups = random.integers(2, size=shape, dtype=np.uint8)
    bits = groups.reshape(-1, variables)

    # The first two reads begin as the local minima that set the schedule.
    costs = [route.quench(group) for group in groups[: math.ceil(2 / route.group)]]
    schedule = plan_schedule(costs[0], bits[0] != bits[1], sweeps)

    groups = groups[: math.ceil(reads / route.group)]
    left = schedule.sweeps
    for temperatures in schedule.stages(math.ceil(_STAGE_SECONDS / route.sweep_seconds)):
        left -= len(temperatures)
        seeds = random.bit_generator.random_raw(len(groups))
        _run_stage(route, groups, temperatures, seeds, descend=not left)
    return bits[:reads]


def _run_stage(
    route: Route, groups: Bits, temperatures: Floats, seeds: Seeds, descend: bool
) -> None:
    def run(index: int) -> None:
        route.sweep(groups[index], temperatures, seeds[index], descend)

    if len(groups) * (len(temperatures) + _DESCENT_SWEEPS) * route.sweep_seconds > _THREAD_SECONDS:
        thread_map(run, range(len(groups)))
    else:
        for index in range(len(groups)):
            run(index)
