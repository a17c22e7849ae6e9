"""What a user can set on the `ibm` backend. Credentials are never options."""

from pydantic import Field

from hybridsdk.plugin import BackendOptions

MAX_JOB_SECONDS = 3 * 3600


class IbmOptions(BackendOptions):
    account: str | None = Field(None, description="a saved account's name")
    instance: str | None = Field(None, description="an instance's name or CRN")
    price_per_second: float = Field(0.0, ge=0, description="what a paid plan charges")
    batch: bool = Field(True, description="send jobs that belong together as one batch")
    tags: tuple[str, ...] = Field((), max_length=3, description="added to every job")
    max_job_seconds: int | None = Field(
        None, ge=1, le=MAX_JOB_SECONDS, description="QPU time after which IBM cancels a job"
    )
    optimization_level: int = Field(2, ge=0, le=3, description="of Qiskit's transpiler")
    timeout: float = Field(60.0, gt=0, description="seconds to wait for a reply")
    submit_timeout: float = Field(900.0, gt=0, description="the same, for a job's upload")

    # The service's limits, as IBM documents them. Its client checks none.
    max_executions: int = Field(10_000_000, ge=1, description="in one job")
    max_rows: int = Field(100_000, ge=1, description="parameter rows in one job")
    max_upload_bytes: int = Field(300_000_000, ge=1, description="in one job")
    max_two_qubit_gates: int = Field(400_000, ge=1, description="in one circuit")
