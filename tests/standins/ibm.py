"""A stand-in for IBM Quantum: sign-in, devices, batches, and a queue that really runs its jobs.

    with IbmStandIn() as ibm:
        for name, value in ibm.environment.items():
            monkeypatch.setenv(name, value)  # or subprocess.run(..., env=os.environ | ...)
        Scheduler(gate="ibm").run(job)
        assert ibm.executions == ...

`environment` is all that IBM's client needs. The devices, from least to most busy:

    ibm_ideal    16 qubits, and it advertises and has no noise
    ibm_manila   5 qubits in a line, with that device's noise
    ibm_fez      156 qubits, with that device's noise

Any other snapshot of the client's serves by the same kind of name, such as `ibm_miami`. Paths for
faults and hooks are in `SUBMIT`, `POLL` and the like: `ibm.lose_reply(*SUBMIT)`.

Its rules come from these pages of IBM's documentation:

    Workload usage           2 s a sub-job, and each shot's reset, circuit and repetition delay
    Maximum execution time   a job is cancelled at its cap, and charged for the time until then
    Job limits               10 million executions a job
    Run jobs in a batch      the lifetime by plan, and a batch that idles for a minute queues again
    Resource units           usage in RU, which may be pending, and time fields that will go
    Allocation limits        a limit keeps jobs in the queue, and an allocation does not
    REST API                 5 submissions a minute, 8 tags of 86 characters, 204 for no result

While it runs, this process waits out the rate limit on `CLOCK`, at once. A process that is not
forked from this one waits for real, so give its stand-in `submissions_per_minute=math.inf`.
"""

import functools
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from unittest import mock
from urllib.parse import parse_qs

import jwt
import numpy as np
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit_ibm_runtime.utils.utils import is_isa_circuit

from tests.standins import ibm_devices
from tests.standins.clock import CLOCK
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

# IBM fixes no rate. This one is not a sixtieth, so that nothing can rely on RUs being minutes.
RU_PER_SECOND = 0.0154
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
    charged: float = 0.0
    ended: float = math.inf
    result: str = field(default="", repr=False)
    sub_job_executions: int = field(default=1_000_000, repr=False)

    @property
    def status(self):
        return self.state["status"]

    @functools.cached_property
    def circuits(self):
        return self.program.circuits.to_python()

    @property
    def executions(self):
        return sum(self._executions)

    @functools.cached_property
    def seconds(self):
        """The QPU time that the whole job takes."""
        shots = (ibm_devices.execution_seconds(self.device, circuit) for circuit in self.circuits)
        sub_jobs = math.ceil(self.executions / self.sub_job_executions)
        return 2 * sub_jobs + float(np.dot(self._executions, list(shots)))

    @property
    def _executions(self):
        items = self.program.items
        return [self.program.shots * math.prod(ibm_devices.shape(item)) for item in items]


@dataclass
class _BatchTimes:
    lifetime: float
    started: float = math.inf
    last_job_ended: float = -math.inf

    def expired(self, now):
        return now > self.started + self.lifetime


class IbmStandIn(StandIn):
    """`instances` maps a name to its plan's pricing type. The other arguments are limits."""

    def __init__(
        self,
        devices=("ibm_ideal", "ibm_manila", "ibm_fez"),
        instances=None,
        *,
        quota_seconds=100_000,
        max_executions=10_000_000,
        max_upload_bytes=300_000_000,
        submissions_per_minute=5,
        seed=0,
    ):
        super().__init__()
        self.queue_lengths = {name: place for place, name in enumerate(devices)}
        self.instances = instances or {"open": "free"}
        self.quota_seconds, self.max_executions = quota_seconds, max_executions
        self.max_upload_bytes = max_upload_bytes
        self.submissions_per_minute = submissions_per_minute
        self.quota_is_limit = True
        """If not, the quota is only an allocation."""
        self.time_fields = True
        """Whether usage is still given in seconds, beside resource units."""
        self.sub_job_executions = 1_000_000
        """The size at which a job is divided, which IBM does not publish."""
        self.queue_seconds = 0
        """How long a job waits behind other users', unless its batch is active."""
        self.pending_seconds = 0
        """How long after a job ends its usage stays pending."""
        self.jobs: dict[str, Job] = {}
        """Every job that was accepted, in order."""
        self.batches: dict[str, bool] = {}
        """Whether each batch still takes jobs."""
        self.rate_limited = 0
        """How many submissions were refused for coming too fast."""
        self.token_seconds = 3600
        self.access_tokens = set()
        self._offline, self._held, self._doomed = set(), False, []
        self._submitted, self._batch_times, self._busy_until = [], {}, {}
        self._random = np.random.default_rng(seed)
        self._worker = ThreadPoolExecutor(1)
        self._shared_clock = [
            mock.patch("hybridsdk_ibm.pacing.time", CLOCK),
            mock.patch("hybridsdk.journal.waiting.wait_out", lambda pause, _: CLOCK.sleep(pause)),
        ]

    def __enter__(self):
        for patch in self._shared_clock:
            patch.start()
        return super().__enter__()

    def __exit__(self, *exception):
        for patch in self._shared_clock:
            patch.stop()
        super().__exit__(*exception)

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

    def withhold_results(self, times=1):
        """Answer requests for a result as if it were not there yet."""
        self._fault(*FETCH, times, False, lambda: Reply(status=204))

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
                "qubits": ibm_devices.description(name)["configuration"]["n_qubits"],
                "queue_length": length,
            }
            for name, length in self.queue_lengths.items()
        ]
        return {"devices": devices}

    @route("GET", rf"{_API}/backends/(\w+)/(configuration|properties)")
    def _describe(self, request, device, part):
        return ibm_devices.description(device)[part]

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
        instance = request.headers["Service-CRN"]
        seconds = {"consumed": self._used(instance), "allocation": self.quota_seconds}
        if self.quota_is_limit:
            seconds["limit"] = self.quota_seconds
        usage = {f"usage_{name}_ru": value * RU_PER_SECOND for name, value in seconds.items()}
        if self.time_fields:
            usage |= {f"usage_{name}_seconds": value for name, value in seconds.items()}
        return usage | {"usage_limit_reached": self._limit_reached(instance)}

    @route(*OPEN_BATCH)
    def _open_batch(self, request):
        if request.json()["mode"] != "batch":
            return self.error(400, "this plan has no sessions")
        self.batches[batch := f"batch{len(self.batches)}"] = True
        free = request.headers["Service-CRN"] in [
            crn(name) for name, pricing in self.instances.items() if pricing == "free"
        ]
        self._batch_times[batch] = _BatchTimes(600 if free else 8 * 3600)
        return {"id": batch}

    @route(*CLOSE_BATCH)
    def _close_batch(self, request, batch):
        self.batches[batch] = request.json()["accepting_jobs"]
        return Reply(status=204)

    @route(*SUBMIT)
    def _submit(self, request):
        now = CLOCK.monotonic()
        if sum(now - then < 60 for then in self._submitted) >= self.submissions_per_minute:
            self.rate_limited += 1
            return self.error(429)
        self._submitted.append(now)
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
            sub_job_executions=self.sub_job_executions,
        )
        if job.device in self._offline:
            return self.error(409, f"{job.device} is offline")
        if job.batch and (not self.batches[job.batch] or self._batch_times[job.batch].expired(now)):
            return self.error(400, "the session has been closed")
        if len(job.tags) > 8 or any(len(tag) > 86 for tag in job.tags):
            return self.error(400, "a job takes at most 8 tags of 86 characters")
        if job.cap is not None and not (isinstance(job.cap, int) and 0 <= job.cap <= 10_800):
            return self.error(400, "cost must be a whole number of seconds, up to 10800")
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
        return self.jobs[job_id].result or Reply(status=204)

    @route(*CANCEL)
    def _cancel(self, request, job_id):
        if self.jobs[job_id].status != "Queued":
            return self.error(409, "the job is not in a cancellable state")
        self.jobs[job_id].state = {"status": "Cancelled"}
        self.jobs[job_id].ended = CLOCK.monotonic()
        return Reply(status=204)

    @route(*METRICS)
    def _metrics(self, request, job_id):
        job = self.jobs[job_id]
        complete = CLOCK.monotonic() >= job.ended + self.pending_seconds
        seconds = job.charged if complete else job.charged / 2
        amount = {"value": seconds * RU_PER_SECOND, "unit": "resource_units"}
        usage = amount | {
            "status": "complete" if complete else "pending",
            "details": [amount | {"metric": {"id": "qpu", "value": seconds}}],
        }
        if self.time_fields:
            usage["qpu_charge_time_seconds"] = seconds
        return {"usage": usage}

    def _used(self, instance):
        return sum(job.charged for job in list(self.jobs.values()) if job.instance == instance)

    def _limit_reached(self, instance):
        return self.quota_is_limit and self._used(instance) >= self.quota_seconds

    def _own_jobs(self, request):
        instance = request.headers["Service-CRN"]
        return {job.id: job for job in self.jobs.values() if job.instance == instance}

    def _waits(self, job):
        return self._held or job.device in self._offline or self._limit_reached(job.instance)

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
            state = self._run(job)
        except Exception as crash:
            self._crashes.append(crash)
            state = {"status": "Failed", "reason": repr(crash)}
        with self.lock:
            job.state, job.ended = state, CLOCK.monotonic()
            self.lock.notify_all()

    def _run(self, job):
        """The state that a job ends in. Its QPU time is booked on the device, and not awaited."""
        if reason := self._fault_in(job):
            return {"status": "Failed", "reason": reason}
        batch = self._batch_times.get(job.batch, _BatchTimes(math.inf))
        start = CLOCK.monotonic()
        if start > batch.last_job_ended + 60:
            start += self.queue_seconds
        start = max(start, self._busy_until.get(job.device, start))
        if batch.expired(start):
            return {"status": "Failed", "reason": "the batch reached its maximum time to live"}
        job.charged = min(job.seconds, job.cap or 10_800)
        batch.started = min(batch.started, start)
        batch.last_job_ended = self._busy_until[job.device] = start + job.charged
        if job.charged < job.seconds:
            return {"status": "Cancelled", "reason": "Ran too long", "reason_code": 1305}
        job.result = ibm_devices.execute(job.device, job.program, self._random)
        job.runs += 1
        return {"status": "Completed"}

    def _fault_in(self, job):
        """Like the service, it accepts a job that breaks a limit, and fails it later."""
        reason = self._doomed.pop(0) if self._doomed else None
        if job.executions > self.max_executions:
            reason = f"{job.executions} executions exceed the limit of {self.max_executions}"
        for circuit in job.circuits:
            reason = reason or is_isa_circuit(circuit, ibm_devices.target(job.device))
        return reason


def _summary(job):
    return {
        "id": job.id,
        "backend": job.device,
        "program": {"id": "executor"},
        "tags": job.tags,
        "session_id": job.batch,
        "state": job.state,
    }
