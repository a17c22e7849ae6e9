"""A stand-in for IBM Quantum: sign-in, devices, batches, and a queue that really runs its jobs.

    with IbmStandIn() as ibm:
        for name, value in ibm.environment.items():
            monkeypatch.setenv(name, value)  # or subprocess.run(..., env=os.environ | ...)
        Scheduler(gate="ibm").run(job)
        assert ibm.executions == ...

`environment` is all that the unmodified client needs. The devices, from least to most busy:

    ibm_ideal    16 qubits, and it advertises and has no noise
    ibm_manila   5 qubits in a line, with that device's noise
    ibm_fez      156 qubits, with that device's noise

Paths for faults and hooks are in `SUBMIT`, `POLL` and the like: `ibm.lose_reply(*SUBMIT)`.
"""

import functools
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs

import jwt
import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.utils.backend_converter import convert_to_target
from qiskit_ibm_runtime.utils.backend_decoder import (
    configuration_from_server_data,
    properties_from_server_data,
)
from qiskit_ibm_runtime.utils.utils import is_isa_circuit

from hybridsdk.plugin import SampleRequest, Template
from hybridsdk_aer import DeviceNoise, Simulator
from tests.standins.server import Reply, StandIn, route

TOKEN = "stand-in-api-key-5f1c0de7a9b3"

# The client keeps a URL as it is only if it holds this word.
_API = "/experimental"
SIGN_IN = "POST", "/identity/token"
DEVICES = "GET", f"{_API}/backends"
USAGE = "GET", f"{_API}/instances/usage"
OPEN_BATCH = "POST", f"{_API}/sessions"
CLOSE_BATCH = "PATCH", f"{_API}/sessions/([^/]+)"
SUBMIT = "POST", f"{_API}/jobs"
FIND = "GET", f"{_API}/jobs"
POLL = "GET", f"{_API}/jobs/([^/]+)"
FETCH = "GET", f"{_API}/jobs/([^/]+)/results"
CANCEL = "POST", f"{_API}/jobs/([^/]+)/cancel"
METRICS = "GET", f"{_API}/jobs/([^/]+)/metrics"

_SNAPSHOTS = {"ibm_ideal": "guadalupe", "ibm_manila": "manila", "ibm_fez": "fez"}
_ENDED = ("Completed", "Failed", "Cancelled")


def crn(instance):
    return f"crn:v1:bluemix:public:quantum-computing:us-east:a/standin:{instance}::"


@dataclass
class Job:
    id: str
    device: str
    instance: str
    tags: list[str]
    batch: str | None
    cap: int | None
    program: object = field(repr=False)
    state: dict = field(default_factory=lambda: {"status": "Queued"})
    runs: int = 0
    result: str = field(default="", repr=False)

    @property
    def status(self):
        return self.state["status"]

    @property
    def circuits(self):
        return self.program.circuits.to_python()

    @property
    def executions(self):
        return self.program.shots * sum(math.prod(_shape(item)) for item in self.program.items)

    @property
    def seconds(self):
        return 2 + 0.00035 * self.executions


class IbmStandIn(StandIn):
    """`instances` maps a name to its plan's pricing type. The other arguments are limits."""

    def __init__(
        self,
        devices=tuple(_SNAPSHOTS),
        instances=None,
        *,
        quota_seconds=100_000,
        max_executions=10_000_000,
        max_upload_bytes=300_000_000,
        max_tags=5,
        seed=0,
    ):
        super().__init__()
        self.queue_lengths = {name: place for place, name in enumerate(devices)}
        self.instances = instances or {"open": "free"}
        self.quota_seconds, self.max_executions = quota_seconds, max_executions
        self.max_upload_bytes, self.max_tags = max_upload_bytes, max_tags
        self.jobs: dict[str, Job] = {}
        """Every job that was accepted, in order."""
        self.batches: dict[str, bool] = {}
        """Whether each batch still takes jobs."""
        self.token_seconds = 3600
        self.access_tokens = set()
        self._offline, self._held, self._doomed = set(), False, []
        self._random = np.random.default_rng(seed)
        self._worker = ThreadPoolExecutor(1)

    @property
    def environment(self):
        """The variables that point every one of the client's endpoints here."""
        return {
            "QISKIT_IBM_TOKEN": TOKEN,
            "QISKIT_IBM_URL": self.url + _API,
            "IAM_URL": self.url,
            "GLOBAL_SEARCH_URL": self.url,
            "GLOBAL_CATALOG_URL": f"{self.url}/catalog",
            "USAGE_DATA_OPT_OUT": "True",  # or the client inspects the stack for every request
        }

    @property
    def jobs_run(self):
        """The jobs that really ran, once those that are free to run have done so."""
        self._worker.submit(lambda: None).result()
        return [job for job in self.jobs.values() if job.runs]

    @property
    def executions(self):
        """The executions that really ran."""
        return sum(job.runs * job.executions for job in self.jobs_run)

    def hold(self):
        """Keep jobs in the queue until `release`."""
        self._held = True

    def release(self):
        self._held = False
        self._dispatch()

    def fail_job(self, reason="the control system lost its calibration", *, after=0):
        """Let `after` more jobs run, then fail the next one without running it."""
        self._doomed += [None] * after + [reason]

    def set_online(self, device, online):
        """An offline device refuses new jobs, and keeps those that it has in its queue."""
        (self._offline.discard if online else self._offline.add)(device)
        self._dispatch()

    def stop(self):
        self.hold()
        super().stop()

    def error(self, status, message=None):
        text = super().error(status, message).body["error"]
        return Reply({"errors": [{"code": status, "message": text}]}, status)

    def handle(self, request):
        if not request.matches(*SIGN_IN):
            bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if bearer not in self.access_tokens:
                return self.error(401)
        if request.path.startswith(_API):
            if request.headers["Service-CRN"] not in map(crn, self.instances):
                return self.error(403)
            job_id = request.path.removeprefix(f"{_API}/jobs/").partition("/")[0]
            if job_id and job_id not in self._own_jobs(request):
                return self.error(404, f"job {job_id} not found")
        return super().handle(request)

    @route(*SIGN_IN)
    def _sign_in(self, request):
        if parse_qs(request.body.decode()).get("apikey") != [TOKEN]:
            return self.error(400, "Provided API key could not be found.")
        now = int(time.time())
        token = jwt.encode({"iat": now, "exp": now + self.token_seconds}, "k" * 32)
        self.access_tokens.add(token)
        return {"access_token": token, "refresh_token": "unused", "expires_in": self.token_seconds}

    @route("POST", "/v3/resources/search")
    def _search(self, request):
        shared = {"tags": [], "doc": {"extensions": {"allocated": True}}}
        items = [
            {"crn": crn(name), "name": name, "service_plan_unique_id": pricing} | shared
            for name, pricing in self.instances.items()
        ]
        return {"items": items}

    @route("GET", r"/catalog/(\w+)")
    def _plan(self, request, pricing):
        name = "open" if pricing == "free" else pricing
        return {
            "overview_ui": {"en": {"display_name": name}},
            "metadata": {"pricing": {"type": pricing}},
        }

    @route(*DEVICES)
    def _devices(self, request):
        devices = [
            {
                "name": name,
                "status": {"name": "offline" if name in self._offline else "online"},
                "qubits": _snapshot(name)["configuration"]["n_qubits"],
                "queue_length": length,
            }
            for name, length in self.queue_lengths.items()
        ]
        return {"devices": devices}

    @route("GET", rf"{_API}/backends/(\w+)/(configuration|properties)")
    def _describe(self, request, device, part):
        return _snapshot(device)[part]

    @route("GET", rf"{_API}/backends/(\w+)/status")
    def _device_status(self, request, device):
        online = device not in self._offline
        waiting = sum(job.device == device and job.status == "Queued" for job in self.jobs.values())
        return {
            "state": online,
            "status": "active" if online else "offline",
            "length_queue": self.queue_lengths[device] + waiting,
        }

    @route(*USAGE)
    def _usage(self, request):
        used = sum(job.runs * job.seconds for job in self._own_jobs(request).values())
        return {
            "usage_limit_seconds": self.quota_seconds,
            "usage_consumed_seconds": used,
            "usage_limit_reached": used >= self.quota_seconds,
        }

    @route(*OPEN_BATCH)
    def _open_batch(self, request):
        if request.json()["mode"] != "batch":
            return self.error(400, "this plan has no sessions")
        self.batches[batch := f"batch{len(self.batches)}"] = True
        return {"id": batch}

    @route(*CLOSE_BATCH)
    def _close_batch(self, request, batch):
        self.batches[batch] = request.json()["accepting_jobs"]
        return Reply(status=204)

    @route(*SUBMIT)
    def _submit(self, request):
        if len(request.body) > self.max_upload_bytes:
            return self.error(413)
        body = request.json()
        job = Job(
            id=f"job{self._server.server_port}n{len(self.jobs)}",
            device=body["backend"],
            instance=request.headers["Service-CRN"],
            tags=body.get("tags", []),
            batch=body.get("session_id"),
            cap=body.get("cost"),
            program=schema.ParamsModel.model_validate(body["params"]).quantum_program,
        )
        if job.device in self._offline:
            return self.error(409, f"{job.device} is offline")
        if job.batch and not self.batches[job.batch]:
            return self.error(400, "the session has been closed")
        if len(job.tags) > self.max_tags:
            return self.error(400, f"a job takes at most {self.max_tags} tags")
        self.jobs[job.id] = job
        self._dispatch()
        return {"id": job.id, "backend": job.device}

    @route(*FIND)
    def _find(self, request):
        tags = set(request.query.get("tags", ()))
        jobs = [_summary(job) for job in self._own_jobs(request).values() if tags <= set(job.tags)]
        return {"jobs": jobs, "count": len(jobs)}

    @route(*POLL)
    def _poll(self, request, job_id):
        job = self.jobs[job_id]
        # A small job ends within the first poll, which spares tests the wait for a second.
        self.lock.wait_for(lambda: job.status in _ENDED or self._waits(job), timeout=0.1)
        return _summary(job)

    @route(*FETCH)
    def _fetch(self, request, job_id):
        return self.jobs[job_id].result

    @route(*CANCEL)
    def _cancel(self, request, job_id):
        if self.jobs[job_id].status != "Queued":
            return self.error(409, "the job is not in a cancellable state")
        self.jobs[job_id].state = {"status": "Cancelled"}
        return Reply(status=204)

    @route(*METRICS)
    def _metrics(self, request, job_id):
        job = self.jobs[job_id]
        status = "complete" if job.status in _ENDED else "pending"
        return {"usage": {"status": status, "qpu_charge_time_seconds": job.runs * job.seconds}}

    def _own_jobs(self, request):
        instance = request.headers["Service-CRN"]
        return {job.id: job for job in self.jobs.values() if job.instance == instance}

    def _waits(self, job):
        return self._held or job.device in self._offline

    def _dispatch(self):
        for job in list(self.jobs.values()):
            if job.status == "Queued":
                self._worker.submit(self._work, job)

    def _work(self, job):
        with self.lock:
            if job.status != "Queued" or self._waits(job):
                return
            job.state = {"status": "Running"}
        try:
            state = self._verdict(job)
            if state["status"] == "Completed":
                job.result = self._execute(job)
                job.runs += 1
        except Exception as crash:
            self._crashes.append(crash)
            state = {"status": "Failed", "reason": repr(crash)}
        with self.lock:
            job.state = state
            self.lock.notify_all()

    def _verdict(self, job):
        """Like the service, it accepts a job that breaks a limit, and fails it later."""
        reason = self._doomed.pop(0) if self._doomed else None
        if job.executions > self.max_executions:
            reason = f"{job.executions} executions exceed the limit of {self.max_executions}"
        for circuit in job.circuits:
            reason = reason or is_isa_circuit(circuit, _target(job.device))
        if reason:
            return {"status": "Failed", "reason": reason}
        if job.cap and job.seconds > job.cap:
            return {"status": "Cancelled", "reason": "Ran too long", "reason_code": 1305}
        return {"status": "Completed"}

    def _execute(self, job):
        program, items = job.program, []
        for circuit, item in zip(job.circuits, program.items, strict=True):
            shape = _shape(item)
            rows = math.prod(shape)
            values = item.circuit_arguments.to_numpy().reshape(rows, circuit.num_parameters)
            seeds = self._random.integers(2**63, size=rows, dtype=np.uint64)
            request = SampleRequest(Template(circuit), values, program.shots, seeds)
            bits = _simulator(job.device).sample(request).reshape(*shape, program.shots, -1)
            results = {
                register.name: CompressedTensorModel.from_numpy(
                    bits[..., [circuit.find_bit(bit).index for bit in register]].astype(bool)
                )
                for register in circuit.cregs
            }
            items.append(schema.QuantumProgramResultItemModel(results=results, metadata={}))
        return schema.QuantumProgramResultModel(
            data=items,
            metadata={"chunk_timing": []},
            passthrough_data=program.passthrough_data,
            semantic_role=program.semantic_role,
        ).model_dump_json()


def _shape(item):
    return np.broadcast_shapes(tuple(item.shape), tuple(item.circuit_arguments.shape[:-1]))


def _summary(job):
    return {
        "id": job.id,
        "backend": job.device,
        "program": {"id": "executor"},
        "tags": job.tags,
        "session_id": job.batch,
        "state": job.state,
    }


@functools.cache
def _snapshot(device):
    source = _SNAPSHOTS[device]
    folder = Path(fake_provider.__file__).parent / "backends" / source
    configuration = json.loads((folder / f"conf_{source}.json").read_text())
    properties = json.loads((folder / f"props_{source}.json").read_text())
    if device == "ibm_ideal":
        for entries in properties["qubits"] + [gate["parameters"] for gate in properties["gates"]]:
            entries[:] = [entry for entry in entries if entry["name"] not in ("T1", "T2")]
            for entry in entries:
                if "error" in entry["name"] or "prob_meas" in entry["name"]:
                    entry["value"] = 0
    named = {"backend_name": device}
    return {"configuration": configuration | named, "properties": properties | named}


@functools.cache
def _target(device):
    copy = json.loads(json.dumps(_snapshot(device)))  # the decoders change what they are given
    return convert_to_target(
        configuration_from_server_data(copy["configuration"]),
        properties_from_server_data(copy["properties"]),
    )


@functools.cache
def _simulator(device):
    return Simulator(DeviceNoise(_target(device)))
