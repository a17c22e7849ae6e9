"""The annealer as a dimod sampler, for code written against Ocean."""

from typing import Any

import dimod
import numpy as np
from dimod.core.sampler import Sampler

from hybridsdk.plugin import QuboJob, QuboRequest, fresh_seed
from hybridsdk_native.anneal.backend import NativeAnnealer


class NativeSampler(Sampler):
    """Stands in for `neal.SimulatedAnnealingSampler`, alone or inside a composite."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {"num_reads": [], "num_sweeps": [], "seed": []}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        *,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> dimod.SampleSet:
        """One row a read, in the model's own labels and variable type."""
        self.remove_unknown_kwargs(**kwargs)
        job, annealer = (
            QuboJob(bqm, reads=num_reads, sweeps=num_sweeps, seed=seed),
            NativeAnnealer(),
        )
        reads = job.reads or annealer.capabilities.default_reads
        seed = fresh_seed() if job.seed is None else job.seed
        bits = annealer.sample(QuboRequest(job.matrix, reads, seed, job.sweeps)).bits.view(np.int8)
        samples = 2 * bits - 1 if bqm.vartype is dimod.SPIN else bits
        return dimod.SampleSet.from_samples_bqm((samples, job.variables), bqm)  # type: ignore[no-any-return,no-untyped-call]
