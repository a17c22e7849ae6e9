"""The annealer as a backend."""

import numpy as np
from pydantic import Field, PositiveInt
from scipy import sparse

from hybridsdk.plugin import (
    AnnealBackend,
    AnnealCapabilities,
    BackendOptions,
    QuboRequest,
    Reads,
    derive_seed,
    thread_map,
)
from hybridsdk_native.anneal.dense import anneal, temperatures


class NativeAnnealer(AnnealBackend):
    """Simulated annealing in compiled code."""

    class Options(BackendOptions):
        sweeps: PositiveInt = Field(500, description="sweeps a read, unless the job sets them")

    options: Options
    capabilities = AnnealCapabilities(default_reads=32)

    def sample(self, request: QuboRequest) -> Reads:
        matrix = request.matrix.toarray() if sparse.issparse(request.matrix) else request.matrix
        bits = np.zeros((request.reads, request.variables), np.uint8)
        scale = np.abs(matrix).max(initial=0.0)
        if scale:
            couplings = matrix / scale
            linear = couplings.diagonal() / 2
            np.fill_diagonal(couplings, 0)
            schedule = temperatures(couplings, linear, request.sweeps or self.options.sweeps)
            seed = derive_seed(request.seed, "anneal")
            thread_map(
                lambda first: anneal(couplings, linear, schedule, seed + first, bits[first:][:4]),
                range(0, request.reads, 4),
            )
        return Reads(bits)
