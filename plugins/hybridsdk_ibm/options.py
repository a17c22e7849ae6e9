"""What a user can set on the `ibm` backend. Credentials are never options."""

from typing import Annotated, Literal

from pydantic import Field

from hybridsdk.plugin import BackendOptions

MAX_JOB_SECONDS = 3 * 3600

Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Tag = Annotated[str, Field(min_length=1, max_length=86)]


class IbmOptions(BackendOptions):
    """The options of `IbmBackend`, as `hybridsdk backends ibm` lists them."""

    incidental = (
        "price_per_second",
        "price_per_resource_unit",
        "batch",
        "tags",
        "max_job_seconds",
        "timeout",
        "submit_timeout",
        "max_rows",
        "max_executions",
        "max_upload_bytes",
        "max_two_qubit_gates",
        "submissions_per_minute",
    )

    account: str | None = Field(None, description="a saved account's name")
    instance: str | None = Field(None, description="an instance's name or CRN")
    price_per_second: Price = Field(0.0, description="what a QPU second costs, for plans")
    price_per_resource_unit: Price | None = Field(
        None, description="if set, finished jobs are priced by the resource units that IBM bills"
    )
    twirling: bool = Field(False, description="twirl two-qubit gates and measurements")
    randomizations: int = Field(32, ge=1, description="the most twirled circuits for one row")
    dynamical_decoupling: Literal["XX", "XpXm", "XY4"] | None = Field(
        None, description="the pulses that fill the time while a qubit waits: XX, XpXm or XY4"
    )
    batch: bool = Field(True, description="send jobs that belong together in batches")
    tags: tuple[Tag, ...] = Field((), max_length=6, description="up to six, added to every job")
    max_job_seconds: int | None = Field(
        None, ge=1, le=MAX_JOB_SECONDS, description="QPU time after which IBM cancels a job"
    )
    optimization_level: int = Field(2, ge=0, le=3, description="of Qiskit's transpiler")
    timeout: float = Field(60.0, gt=0, description="seconds to wait for a reply")
    submit_timeout: float = Field(900.0, gt=0, description="the same, for a job's upload")
    max_rows: int = Field(100_000, ge=1, description="rows in one job, to keep uploads small")

    # The service's limits, as IBM documents them. Its client checks none.
    max_executions: int = Field(10_000_000, ge=1, description="in one job")
    max_upload_bytes: int = Field(300_000_000, ge=1, description="in one job")
    max_two_qubit_gates: int = Field(5_000_000, ge=1, description="in one circuit")
    submissions_per_minute: int = Field(5, ge=1, description="from one user")
