"""IBM's job queue, through its sampler."""

import contextlib
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from hybridsdk.plugin import (
    Bits,
    ForkSafeLock,
    HybridError,
    Memo,
    Queue,
    SampleRequest,
    Status,
    TransientError,
    Unavailable,
    Unsuitable,
)
from hybridsdk_ibm import pacing, sampler, usage
from hybridsdk_ibm.account import Instance
from hybridsdk_ibm.compiler import require_fit
from hybridsdk_ibm.devices import open_device
from hybridsdk_ibm.errors import Refused
from hybridsdk_ibm.options import IbmOptions

if TYPE_CHECKING:
    from hybridsdk_ibm.connection import Connection

Output = TypeVar("Output")

_BYTES_A_VALUE = 11  # a double that does not compress, in base64
_RAN_TOO_LONG = 1305
_ENDINGS: dict[str, Literal["done", "failed", "cancelled"]] = {
    "completed": "done",
    "failed": "failed",
    "cancelled": "cancelled",
}


class _Backend(Protocol):
    """What the queue needs of its backend."""

    options: IbmOptions
    target: str | None

    def check(self) -> None: ...

    def qpu_seconds(self, request: SampleRequest) -> float: ...

    def require_price(self) -> None: ...


@dataclass
class _Link:
    """What one process has open."""

    connection: "Connection"
    device: Any = None
    batch: pacing.OpenBatch | None = None


class IbmQueue(Queue[SampleRequest, Bits]):
    """One backend's jobs. It imports the client and signs in on first use."""

    whole_seconds = True

    def __init__(self, backend: _Backend) -> None:
        self._backend, self._options = backend, backend.options
        # By process: a forked child must not use its parent's sockets, or close its batch.
        self._links: dict[int, _Link] = {}
        self._connecting, self._submitting = ForkSafeLock(), ForkSafeLock()

    def __reduce__(self) -> tuple[type["IbmQueue"], tuple[_Backend]]:
        return IbmQueue, (self._backend,)

    @property
    def instance(self) -> Instance | None:
        """The instance that jobs are charged to, once this process has signed in."""
        link = self._links.get(os.getpid())
        return None if link is None else link.connection.instance

    @property
    def device(self) -> Any:
        """The named device, online or not; else the one chosen, which is named from then on."""
        with self._connecting:
            link = self._link
            if link.device is None:
                link.device = link.connection.call(
                    "choosing a device", lambda: open_device(link.connection, self._backend.target)
                )
                self._backend.target = link.device.name
            return link.device

    def with_time_cap(self, request: SampleRequest, memo: Memo, seconds: float) -> Memo:
        return memo | {"affordable_seconds": seconds}

    def submit(self, request: SampleRequest, tag: str, memo: Memo) -> str:
        options, connection = self._options, self._link.connection
        self._require_limits(request)
        self._backend.require_price()
        seconds = self._backend.qpu_seconds(request)
        affordable = memo.get("affordable_seconds", math.inf)
        settings = sampler.settings(request, options) | {
            "max_execution_time": usage.time_cap(seconds, options.max_job_seconds, affordable),
            "environment": {"job_tags": [tag, "hybridsdk", *options.tags]},
        }
        with self._submitting:
            pacing.require_turn(connection.user, options.submissions_per_minute)
            connection.call("preparing a job", lambda: self._require_time(seconds))
            job_id = self._send(request, settings)
            pacing.count_submission(connection.user)
            if self._link.batch is not None:
                self._link.batch.add(seconds)
        return job_id

    def flush(self) -> None:
        with self._submitting:
            if (link := self._links.get(os.getpid())) and link.batch:
                batch, link.batch = link.batch.batch, None
                # A batch that stays open costs nothing, and IBM closes it in time.
                with contextlib.suppress(HybridError):
                    link.connection.call("closing a batch", batch.close)

    def find(self, tag: str) -> str | None:
        def look_up(api: Any) -> str | None:
            jobs = api.jobs_get(job_tags=[tag], descending=False)["jobs"]
            return next((job["id"] for job in jobs if tag in job["tags"]), None)

        return self._ask("looking for a job", look_up)

    def status(self, job_id: str) -> Status:
        return self._ask(f"polling job {job_id}", lambda api: _status(api, job_id))

    def fetch(self, job_id: str, request: SampleRequest, memo: Memo) -> Bits:
        connection = self._link.connection

        def download() -> Bits:
            result = connection.service.job(job_id).result(timeout=0)
            if result is None:
                raise TransientError("it is done, but IBM has no result for it yet")
            return sampler.bits(result, request)

        return connection.call(f"fetching job {job_id}", download)

    def cancel(self, job_id: str) -> None:
        try:
            self._ask(f"cancelling job {job_id}", lambda api: api.job_cancel(job_id))
        except Refused:
            job = self._ask(f"polling job {job_id}", lambda api: api.job_get(job_id))
            if job["state"]["status"].lower() not in _ENDINGS:
                raise

    def charged_seconds(self, job_id: str) -> float | None:
        return usage.charged_seconds(self._final_usage(job_id))

    def charged_cost(self, job_id: str) -> float | None:
        if (price := self._options.price_per_resource_unit) is None:
            return None
        units: float | None = self._final_usage(job_id).get("value")
        return None if units is None else units * price

    def close(self) -> None:
        self.flush()
        if link := self._links.pop(os.getpid(), None):
            link.connection.close()

    @property
    def _link(self) -> _Link:
        with self._connecting:
            if os.getpid() not in self._links:
                self._backend.check()
                from hybridsdk_ibm.connection import Connection

                self._links[os.getpid()] = _Link(Connection(self._options))
            return self._links[os.getpid()]

    def _ask(self, action: str, question: Callable[[Any], Output]) -> Output:
        connection = self._link.connection
        return connection.call(action, lambda: question(connection.api))

    def _final_usage(self, job_id: str) -> dict[str, Any]:
        """A job's usage, which is empty for as long as IBM may still change it."""
        metrics = self._ask(f"reading job {job_id}'s usage", lambda api: api.job_metadata(job_id))
        used: dict[str, Any] = metrics.get("usage") or {}
        return {} if used.get("status", "pending") == "pending" else used

    def _send(self, request: SampleRequest, settings: dict[str, Any]) -> str:
        """Create the job, in the open batch if that will live long enough, or else in a new one."""
        from qiskit_ibm_runtime import Batch, SamplerV2

        link = self._link

        def send() -> str:
            if self._options.batch and link.batch is None:
                lifetime = link.connection.instance.batch_lifetime
                link.batch = pacing.OpenBatch(Batch(self.device), lifetime)
            mode = link.batch.batch if link.batch else self.device
            return str(SamplerV2(mode, settings).run([sampler.pub(request)]).job_id())

        if link.batch is not None and link.batch.has_room:
            # IBM may have closed the batch all the same. A refusal creates no job.
            with contextlib.suppress(Refused):
                return link.connection.call("submitting a job", send, TransientError)
        self.flush()
        return link.connection.call("submitting a job", send, TransientError)

    def _require_limits(self, request: SampleRequest) -> None:
        options = self._options
        require_fit(request.circuit, self.device.target, options.max_two_qubit_gates)
        if (executions := sampler.executions(request, options)) > options.max_executions:
            raise Unsuitable(
                f"a job of {executions:,} executions is over IBM's limit of "
                f"{options.max_executions:,}"
            )
        row_bytes = request.values.shape[1] * _BYTES_A_VALUE
        if len(request.values) * row_bytes > options.max_upload_bytes:
            raise Unsuitable(
                f"a job of {len(request.values):,} rows is too large to upload; set the option "
                f"max_rows to {options.max_upload_bytes // row_bytes}"
            )

    def _require_time(self, seconds: float) -> None:
        """The client only warns of these, and queues a job that cannot run."""
        if not self.device.status().operational:
            raise Unavailable(f"{self.device.name} is offline")
        usage.require_time(self._link.connection.service.usage(), seconds)


def _status(api: Any, job_id: str) -> Status:
    job = api.job_get(job_id)
    state, reason = job["state"]["status"].lower(), job["state"].get("reason") or ""
    if _RAN_TOO_LONG in (job["state"].get("reason_code"), job["state"].get("reasonCode")):
        return Status(
            "failed", f"it ran past its time cap; raise the budget or max_job_seconds ({reason})"
        )
    if state == "queued":
        device = api.backend_status(job["backend"])
        if not device["operational"]:
            raise Unavailable(f"{job['backend']} is offline, and the job stays in its queue")
        return Status("queued", f"{job['backend']} has {device['pending_jobs']:,} jobs waiting")
    return Status(_ENDINGS.get(state, "running"), reason)
