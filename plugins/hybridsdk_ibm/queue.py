"""IBM's job queue, through its sampler."""

import contextlib
import math
import os
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
import tenacity
from qiskit import QuantumCircuit

from hybridsdk.plugin import (
    Bits,
    Floats,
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
from hybridsdk_ibm.compiler import require_fit
from hybridsdk_ibm.errors import Refused
from hybridsdk_ibm.options import MAX_JOB_SECONDS

if TYPE_CHECKING:
    from hybridsdk_ibm.backend import IbmBackend
    from hybridsdk_ibm.connection import Connection

Output = TypeVar("Output")

_BYTES_A_VALUE = 11  # a double that does not compress, in base64
_RAN_TOO_LONG = 1305
_ENDINGS: dict[str, Literal["done", "failed", "cancelled"]] = {
    "completed": "done",
    "failed": "failed",
    "cancelled": "cancelled",
}


@dataclass
class _Link:
    """What one process has open."""

    connection: "Connection"
    device: Any = None
    batch: Any = None


class IbmQueue(Queue[SampleRequest, Bits]):
    """One backend's jobs. It imports the client and signs in on first use."""

    def __init__(self, backend: "IbmBackend") -> None:
        self._backend, self._options = backend, backend.options
        # By process: a forked child must not use its parent's sockets, or close its batch.
        self._links: dict[int, _Link] = {}
        self._connecting, self._submitting = ForkSafeLock(), ForkSafeLock()

    def __reduce__(self) -> tuple[type["IbmQueue"], tuple["IbmBackend"]]:
        return IbmQueue, (self._backend,)

    @property
    def device(self) -> Any:
        """The named device, online or not; else the least busy, which is named from then on."""
        with self._connecting:
            link = self._link
            if link.device is None:
                link.device = link.connection.call("choosing a device", self._open_device)
                self._backend.target = link.device.name
            return link.device

    def submit(self, request: SampleRequest, tag: str, memo: Memo) -> str:
        link = self._link
        from qiskit_ibm_runtime import Batch, SamplerV2

        self._require_limits(request)
        connection, seconds = link.connection, self._backend.qpu_seconds(request)
        connection.call("preparing a job", lambda: self._require_time(seconds))
        # IBM cancels a job at its cap and still charges, so the cap only guards against a runaway.
        cap = self._options.max_job_seconds or min(math.ceil(3 * seconds) + 30, MAX_JOB_SECONDS)
        settings = {
            "max_execution_time": cap,
            "environment": {"job_tags": [tag, "hybridsdk", *self._options.tags]},
        }

        def send() -> str:
            if self._options.batch and link.batch is None:
                link.batch = Batch(self.device)
            sampler = SamplerV2(link.batch or self.device, settings)
            return str(sampler.run([_pub(request)]).job_id())

        with self._submitting:
            if link.batch is not None:
                # IBM closes a batch that has outlived its time. A refusal creates no job.
                with contextlib.suppress(Refused):
                    return connection.call("submitting a job", send, TransientError)
                self.flush()
            return connection.call("submitting a job", send, TransientError)

    def flush(self) -> None:
        with self._submitting:
            if (link := self._links.get(os.getpid())) and link.batch:
                batch, link.batch = link.batch, None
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
        connection, shape = self._link.connection, (len(request.values), request.shots, -1)

        def download() -> Bits:
            (result,) = connection.service.job(job_id).result(timeout=0)
            bits: Bits = result.data.c.to_bool_array(order="little").reshape(shape).view(np.uint8)
            return bits

        return connection.call(f"fetching job {job_id}", download)

    def cancel(self, job_id: str) -> None:
        try:
            self._ask(f"cancelling job {job_id}", lambda api: api.job_cancel(job_id))
        except Refused:
            job = self._ask(f"polling job {job_id}", lambda api: api.job_get(job_id))
            if job["state"]["status"].lower() not in _ENDINGS:
                raise

    def charged_seconds(self, job_id: str) -> float | None:
        metrics = self._ask(f"reading job {job_id}'s usage", lambda api: api.job_metadata(job_id))
        usage = metrics.get("usage", {})
        seconds: float | None = usage.get("qpu_charge_time_seconds")
        return None if usage.get("status", "pending") == "pending" else seconds

    def run(self, request: SampleRequest) -> Bits:
        """Submit once and wait, for a caller without a scheduler."""
        persist = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            wait=tenacity.wait_exponential(0.1, max=30),
            stop=tenacity.stop_after_attempt(12),
            reraise=True,
        )
        tag, pause = f"hybridsdk-{uuid.uuid4().hex}", 0.05
        try:
            job_id = self.submit(request, tag, {})
        except TransientError:
            if (found := persist(self.find, tag)) is None:
                raise
            job_id = found
        finally:
            self.flush()
        while (status := persist(self.status, job_id)).state in ("queued", "running"):
            time.sleep(pause := min(1.5 * pause, 15))
        if status.state != "done":
            raise HybridError(f"IBM job {job_id} ended as {status.state}: {status.detail}")
        return persist(self.fetch, job_id, request, {})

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

    def _open_device(self) -> Any:
        connection = self._link.connection
        devices = [one for one in connection.api.list_backends() if one.get("class") != "mock"]
        name = self._backend.target
        if name is None:
            online = [one for one in devices if one["status"]["name"] == "online"]
            if not online:
                raise Unavailable("no device of this instance is online")
            name = min(online, key=lambda one: one["queue_length"])["name"]
        elif name not in (names := sorted(one["name"] for one in devices)):
            raise Unavailable(
                f"this instance has no {name!r}; it has: {', '.join(names) or 'none'}"
            )
        connection.api.backend_configuration(name)  # `backend` would hide an error in this
        device = connection.service.backend(name)
        device.properties()  # the client would otherwise fetch these later, outside `call`
        return device

    def _require_limits(self, request: SampleRequest) -> None:
        options = self._options
        require_fit(request.circuit, self.device.target, options.max_two_qubit_gates)
        if request.executions > options.max_executions:
            raise Unsuitable(
                f"a job of {request.executions:,} executions is over IBM's limit of "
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
        usage = self._link.connection.service.usage()
        left = 0 if usage.get("usage_limit_reached") else usage.get("usage_remaining_seconds")
        if left is not None and left < seconds:
            raise Unavailable(
                f"this instance has {left:,.0f} QPU seconds left, and the job needs about "
                f"{seconds:,.0f}"
            )


def _pub(request: SampleRequest) -> tuple[QuantumCircuit, Floats | None, int]:
    """The request for the sampler, which returns bits by register: here the one named `c`."""
    source = request.circuit
    circuit = QuantumCircuit(source.num_qubits, source.num_clbits).compose(source)
    if circuit.num_parameters:
        return circuit, request.values, request.shots
    return circuit, None, request.executions  # the sampler drops rows that have no values


def _status(api: Any, job_id: str) -> Status:
    job = api.job_get(job_id)
    state, reason = job["state"]["status"].lower(), job["state"].get("reason") or ""
    if _RAN_TOO_LONG in (job["state"].get("reason_code"), job["state"].get("reasonCode")):
        return Status("failed", f"it ran past its time cap; raise max_job_seconds ({reason})")
    if state == "queued":
        device = api.backend_status(job["backend"])
        if not device["operational"]:
            raise Unavailable(f"{job['backend']} is offline, and the job stays in its queue")
        return Status("queued", f"{job['backend']} has {device['pending_jobs']:,} jobs waiting")
    return Status(_ENDINGS.get(state, "running"), reason)
