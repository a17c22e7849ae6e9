"""D-Wave's simulated annealer as an annealing backend."""

import warnings
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from hybridsdk.plugin import AnnealBackend, AnnealCapabilities, BackendOptions, QuboRequest, Reads


class NealBackend(AnnealBackend):
    """`neal.SimulatedAnnealingSampler`, which is the backend named `neal`.

    Parameters
    ----------
    target : None
        This backend has no devices to choose among.
    **options
        `sweeps` is the length of a read unless the job sets it, and is 1,000 by default.
        `beta_range` holds the first and last inverse temperature, which otherwise come from the
        problem. `schedule` spaces those between, and is "geometric" or "linear".

    Examples
    --------
    >>> from hybridsdk import QuboJob, Scheduler
    >>> scheduler = Scheduler(anneal="neal", options={"neal": {"sweeps": 200}})
    >>> scheduler.run(QuboJob([[-1, 0], [0, 2]])).energy
    -1.0
    """

    class Options(BackendOptions):
        sweeps: PositiveInt = Field(1000, description="sweeps a read, unless the job sets them")
        beta_range: tuple[PositiveFloat, PositiveFloat] | None = Field(
            None, description="first and last inverse temperature"
        )
        schedule: Literal["geometric", "linear"] = Field("geometric", description="of the betas")

    options: Options
    capabilities = AnnealCapabilities(default_reads=10, reads_a_task=5)

    def sample(self, request: QuboRequest) -> Reads:
        import neal

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "All bqm biases are zero")
            sampleset = neal.SimulatedAnnealingSampler().sample(
                request.to_bqm(),
                num_reads=request.reads,
                num_sweeps=request.sweeps or self.options.sweeps,
                beta_range=self.options.beta_range,
                beta_schedule_type=self.options.schedule,
                seed=request.seed % 2**31,  # neal's limit, though its error message says 2**32
            )
        return Reads.from_sampleset(sampleset)
