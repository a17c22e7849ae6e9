"""The annealer as a dimod sampler, for code written against Ocean."""

from typing import Any

import dimod
import numpy as np
from dimod.core.sampler import Sampler

from hybridsdk.plugin import QuboJob, QuboRequest, fresh_seed
from hybridsdk_native.anneal.backend import NativeAnnealer


class NativeSampler(Sampler):
    """Stands in for `neal.SimulatedAnnealingSampler`, alone or inside a composite.

    Attributes
    ----------
    parameters : dict
        The keywords that `sample` takes, as dimod lists them.
    properties : dict
        Empty, since it has no limits to declare.

    Examples
    --------
    >>> from hybridsdk_native.anneal import NativeSampler
    >>> found = NativeSampler().sample_ising({"a": 1}, {("a", "b"): -1}, num_reads=5)
    >>> float(found.first.energy)
    -2.0
    """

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
        """Anneal a model.

        Parameters
        ----------
        bqm : dimod.BinaryQuadraticModel
            The model, over bits or spins.
        num_reads : int, default=32
            How many samples to draw.
        num_sweeps : int, optional
            How often a read visits each variable. By default, the problem decides.
        seed : int, optional
            Fixes the samples.
        **kwargs
            Other samplers' keywords, which are ignored with a warning.

        Returns
        -------
        dimod.SampleSet
            One row for each read, in the model's own labels and variable type.
        """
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
