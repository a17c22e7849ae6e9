"""The options of every `leap` target. Each target reads those that concern it."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from hybridsdk.plugin import BackendOptions

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]

# With these changed, an answer would not be the reads that were asked for, or not be found again.
_RESERVED = ("num_reads", "max_answers", "answer_mode", "label", "annealing_time")


class LeapOptions(BackendOptions):
    """The options of `LeapBackend`, as `hybridsdk backends leap` lists them."""

    incidental = ("timeout",)

    annealing_time: Positive | None = Field(None, description="microseconds a read, on a QPU")
    chain_strength: Positive | None = Field(
        None, description="the Ising coupling within a chain; by default derived from each QUBO"
    )
    parameters: dict[str, Any] = Field(
        {}, description="other solver parameters for a QPU, such as anneal_schedule"
    )
    embedding_seconds: Positive = Field(10, description="the search for a sparse QUBO's embedding")
    time_limit: Positive | None = Field(
        None, description="seconds a read, on the hybrid solver; by default the least it takes"
    )
    noise: float = Field(
        0, ge=0, le=1, description="leap:mock's coefficient error, as a share of the chip's range"
    )
    timeout: Positive = Field(60, description="seconds to wait for one reply from Leap")

    @field_validator("parameters")
    @classmethod
    def _not_reserved(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        if parameters.keys() & _RESERVED:
            raise ValueError(f"must not hold {', '.join(_RESERVED)}, which hybridsdk sets")
        return parameters
