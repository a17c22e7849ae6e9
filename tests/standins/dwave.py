"""A stand-in for D-Wave's Solver API. It anneals what it is sent, within the service's limits.

    with DWaveStandIn() as leap:
        for name, value in leap.environment.items():    # or: env=os.environ | leap.environment
            monkeypatch.setenv(name, value)
        Scheduler(anneal="leap").run(QuboJob(Q))
        assert (leap.problems_run, leap.reads_run) == (1, 100)

    leap.hold(); leap.release()         problems wait in the queue; they run
    leap.fail_problem("why", after=2)   the third problem to reach a solver fails, without running
    leap.set_online(False)              all solvers, or one by name; their queued problems fail
    leap.recalibrate()                  the default QPU loses a qubit and gets a new graph id
    leap.solvers[QPU]["properties"]     the limits: published, enforced, and free to edit
    leap.problems                       every accepted `Problem` by id; `leap.runs` those that ran
    leap.fail(*SUBMIT, 503)             the base's faults, at SOLVERS, SUBMIT, POLL, FETCH or CANCEL

`leap` chooses `QPU` and `leap:hybrid` chooses `HYBRID`. Looking a label up is a `POLL` too.
"""

import base64
import hashlib
import io
import uuid
import zlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import dimod
import numpy as np
from dwave.cloud.testing import mocks
from dwave.samplers import SimulatedAnnealingSampler
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hybridsdk_leap.annealer import anneal
from tests.standins.server import Reply, StandIn, route

TOKEN = "DEV-5ec2e7f0a11c0ffee5ec2e7f0a11c0ffee123456"
QPU, ZEPHYR, HYBRID = "Advantage_standin", "Advantage2_standin", "hybrid_bqm_standin"

SOLVERS = "GET", "/sapi/solvers/remote/.*"
SUBMIT = "POST", "/sapi/problems/"
POLL = "GET", "/sapi/problems/"
FETCH = "GET", "/sapi/problems/([^/]+)/?"
CANCEL = "DELETE", "/sapi/problems/"

_QPU_PARAMETERS = (
    "num_reads annealing_time anneal_schedule auto_scale programming_thermalization "
    "readout_thermalization reduce_intersample_correlation"
)


class _Refused(Exception):
    pass


def _require(condition, message):
    if not condition:
        raise _Refused(message)


def _require_within(name, values, limits):
    inside = (limits[0] <= np.asarray(values)) & (np.asarray(values) <= limits[1])
    _require(inside.all(), f"{name} must be in the range {limits}")


def _encoded(values, dtype):
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()


def _qpu_limits():
    return {
        "h_range": [-4.0, 4.0],
        "num_reads_range": [1, 10_000],
        "annealing_time_range": [0.5, 2000.0],
        "problem_run_duration_range": [0.0, 1e6],
        "problem_timing_data": mocks.qpu_problem_timing_data("advantage"),
        "parameters": dict.fromkeys(_QPU_PARAMETERS.split(), ""),
    }


@dataclass
class Problem:
    id: str
    label: str | None
    solver: dict
    type: str
    params: dict
    model: dimod.BinaryQuadraticModel = field(repr=False)
    reads: int
    seconds: float
    status: str = "PENDING"
    error: str | None = None
    answer: dict | None = field(default=None, repr=False)
    submitted_on: str = field(default_factory=lambda: datetime.now(UTC).isoformat())

    def summary(self):
        names = "id", "label", "solver", "type", "status", "submitted_on"
        failure = {"error_message": self.error} if self.error else {}
        return {name: getattr(self, name) for name in names} | failure


class DWaveStandIn(StandIn):
    """Two QPUs and a hybrid solver. The default Pegasus P6 holds a clique of 60; P16 holds 180."""

    def __init__(self, pegasus=6):
        super().__init__()
        described = (
            mocks.qpu_pegasus_solver_data(pegasus, name=QPU, **_qpu_limits()),
            mocks.qpu_zephyr_solver_data(2, name=ZEPHYR, **_qpu_limits()),
            mocks.hybrid_bqm_solver_data(
                name=HYBRID,
                minimum_time_limit=[[1, 3.0], [1024, 3.0], [4096, 10.0], [10_000, 40.0]],
                maximum_number_of_variables=10**6,
                maximum_number_of_biases=2 * 10**8,
                maximum_time_limit_hrs=24.0,
            ),
        )
        self.solvers = {one["identity"]["name"]: one for one in described}
        self.token = TOKEN
        self.problems: dict[str, Problem] = {}
        self.runs: list[Problem] = []
        self._held, self._started, self._failures = False, 0, {}
        self._parts, self._uploads = {}, {}

    @property
    def environment(self):
        """The variables that point Ocean, and so `leap`, at this server and nowhere else."""
        return {
            "DWAVE_API_TOKEN": TOKEN,
            "DWAVE_API_ENDPOINT": f"{self.url}/sapi/",
            "DWAVE_METADATA_API_ENDPOINT": f"{self.url}/metadata/",
            "DWAVE_LEAP_API_ENDPOINT": f"{self.url}/leap/",
            "DWAVE_CACHE_ENABLED": "false",
        }

    @property
    def problems_run(self):
        return len(self.runs)

    @property
    def reads_run(self):
        return sum(problem.reads for problem in self.runs)

    @property
    def seconds_charged(self):
        return sum(problem.seconds for problem in self.runs)

    @property
    def queued(self):
        return [problem for problem in list(self.problems.values()) if problem.status == "PENDING"]

    def hold(self):
        """Keep problems in the queue until `release`."""
        self._held = True

    def release(self):
        """Run the queued problems now, and later ones as they arrive."""
        with self.lock:
            self._held = False
            self._advance()

    def fail_problem(self, message="Internal solver error", after=0):
        """Let `after` more problems through, then fail one without running it."""
        self._failures[self._started + after] = message

    def set_online(self, online, solver=None):
        with self.lock:
            for name in [solver] if solver else self.solvers:
                self.solvers[name]["status"] = "ONLINE" if online else "OFFLINE"
            self._advance()

    def recalibrate(self, solver=QPU):
        with self.lock:
            properties = self.solvers[solver]["properties"]
            qubits = properties["qubits"]
            lost = qubits.pop(np.random.default_rng(len(qubits)).integers(len(qubits)))
            properties["couplers"] = [pair for pair in properties["couplers"] if lost not in pair]
            identity = {"name": solver, "version": {"graph_id": f"without_{lost}"}}
            self.solvers[solver]["identity"] = identity

    def error(self, status, message=None):
        return Reply(
            {"error_code": status, "error_msg": super().error(status, message).body["error"]},
            status,
        )

    def handle(self, request):
        if request.path.startswith("/sapi/") and request.headers["X-Auth-Token"] != self.token:
            return self.error(401, "Invalid token or access denied")
        if request.headers["Content-Encoding"] == "deflate":
            request = replace(request, body=zlib.decompress(request.body))
        reply = super().handle(request)
        asked = request.headers.get("Accept", "")
        if reply.status == 200 and "vnd.dwave" in asked:
            return replace(reply, content_type=asked + "; version=1.0.0" * ("version" not in asked))
        return reply

    @route("GET", "/metadata/regions/")
    def regions(self, request):
        return [{"code": "eu-central-1", "name": "Europe", "endpoint": f"{self.url}/sapi/"}]

    @route("GET", "/sapi/solvers/remote/([^/]*)/?")
    def describe(self, request, name):
        solvers = self.solvers
        if (fields := request.query.get("filter", ["all"])[0].split(","))[0] == "none":
            solvers = {n: {f[1:]: one[f[1:]] for f in fields[1:]} for n, one in solvers.items()}
        return solvers.get(name, self.error(404)) if name else list(solvers.values())

    @route(*SUBMIT)
    def submit(self, request):
        replies = []
        for job in request.json():
            try:
                problem = self._accept(job)
            except _Refused as refusal:
                replies.append(self.error(400, str(refusal)).body)
            else:
                self.problems[problem.id] = problem
                replies.append(problem.summary())
        self._advance()
        return replies

    @route(*POLL)
    def poll(self, request):
        if "id" not in request.query:
            text = request.query.get("label", [""])[0]
            kept = list(self.problems.values())[::-1][:1000]
            return [problem.summary() for problem in kept if text in (problem.label or "")]
        problems = [self.problems.get(one) for one in request.query["id"][0].split(",")]
        if None in problems:
            return self.error(404, "Problem does not exist or apitoken does not have access")
        if all(problem.status == "PENDING" for problem in problems):
            self.lock.wait(0.02)  # a long poll, cut short
        return [problem.summary() for problem in problems]

    @route(*FETCH)
    def fetch(self, request, problem_id):
        if (problem := self.problems.get(problem_id)) is None:
            return self.error(404, "Problem does not exist or apitoken does not have access")
        return problem.summary() | ({"answer": problem.answer} if problem.answer else {})

    @route(*CANCEL)
    def cancel(self, request):
        return [self._cancel(self.problems.get(one)) for one in request.json()]

    @route("POST", "/sapi/bqm/multipart")
    def begin_upload(self, request):
        upload = str(uuid.uuid4())
        self._parts[upload] = request.json()["size"], {}
        return {"id": upload}

    @route("PUT", r"/sapi/bqm/multipart/([^/]+)/part/(\d+)")
    def upload_part(self, request, upload, number):
        if base64.b64decode(request.headers["Content-MD5"]) != hashlib.md5(request.body).digest():
            return self.error(400, "Checksum mismatch")
        self._parts[upload][1][int(number)] = request.body
        return {}

    @route("GET", "/sapi/bqm/multipart/([^/]+)/status")
    def upload_status(self, request, upload):
        parts = [
            {"part_number": number, "checksum": hashlib.md5(part).hexdigest()}
            for number, part in self._parts[upload][1].items()
        ]
        return {"status": "UPLOAD_IN_PROGRESS", "parts": parts}

    @route("POST", "/sapi/bqm/multipart/([^/]+)/combine")
    def end_upload(self, request, upload):
        size, numbered = self._parts[upload]
        parts = [numbered[number] for number in sorted(numbered)]
        checksum = hashlib.md5(b"".join(hashlib.md5(part).digest() for part in parts)).hexdigest()
        if (checksum, size) != (request.json()["checksum"], sum(map(len, parts))):
            return self.error(400, "Checksum mismatch")
        self._uploads[upload] = b"".join(parts)
        return {}

    def _cancel(self, problem):
        if problem is None:
            return self.error(404, "Problem does not exist or apitoken does not have access").body
        if problem.status != "PENDING":
            return self.error(409, "Problem has been finished.").body
        problem.status = "CANCELLED"
        return problem.summary()

    def _accept(self, job):
        solver = self.solvers.get(job["solver"]["name"])
        _require(solver, "Solver does not exist or apitoken does not have access")
        identity, limits = solver["identity"], solver["properties"]
        _require(job["solver"].get("version") == identity.get("version"), "Wrong graph_id")
        _require(job["type"] in limits["supported_problem_types"], "Problem type is not supported")
        _require(len(job.get("label") or "") <= 1024, "Label is too long")
        _require(job["params"].keys() <= limits["parameters"].keys(), "Unknown parameter")
        read = self._read_upload if job["type"] == "bqm" else self._read_physical
        work = read(job, limits)
        return Problem(
            str(uuid.uuid4()), job.get("label"), identity, job["type"], job["params"], *work
        )

    def _read_upload(self, job, limits):
        _require(job["data"]["data"] in self._uploads, "Problem data does not exist")
        model = dimod.BQM.from_file(io.BytesIO(self._uploads[job["data"]["data"]]))
        _require(len(model) <= limits["maximum_number_of_variables"], "Too many variables")
        _require(sum(model.shape) <= limits["maximum_number_of_biases"], "Too many biases")
        least = np.interp(len(model), *np.transpose(limits["minimum_time_limit"]))
        seconds = job["params"].get("time_limit", least)
        _require_within("time_limit", seconds, [least, limits["maximum_time_limit_hrs"] * 3600])
        return model, 1, seconds

    def _read_physical(self, job, limits):
        params, timing = job["params"], limits["problem_timing_data"]
        lin, quad = (np.frombuffer(base64.b64decode(job["data"][key])) for key in ("lin", "quad"))
        _require(len(lin) == len(limits["qubits"]), "Wrong number of linear biases")
        linear = {q: h for q, h in zip(limits["qubits"], lin, strict=True) if not np.isnan(h)}
        pairs = [(p, q) for p, q in limits["couplers"] if p in linear and q in linear]
        _require(len(quad) == len(pairs), "Wrong number of quadratic biases")
        _require(np.isfinite([*linear.values(), *quad]).all(), "Biases must be finite")
        if not params.get("auto_scale", True):
            _require_within("h", list(linear.values()), limits["h_range"])
            _require_within("J", quad, limits["extended_j_range"])
        model = dimod.BQM("SPIN" if job["type"] == "ising" else "BINARY")
        model.add_linear_from(linear)
        model.add_quadratic_from((*pair, J) for pair, J in zip(pairs, quad, strict=True) if J)

        reads = params.get("num_reads", 1)
        annealing = params.get("annealing_time", timing["default_annealing_time"])
        annealing = params.get("anneal_schedule", [[annealing]])[-1][0]
        readout_model = np.reshape(timing["readout_time_model_parameters"], (2, -1))
        readout = 10 ** np.interp(np.log10(len(linear)), *readout_model)
        pause = timing["qpu_delay_time_per_sample"] + params.get("readout_thermalization", 0)
        cooling = timing["default_programming_thermalization"]
        duration = timing["typical_programming_time"] + reads * (annealing + readout + pause)
        duration += params.get("programming_thermalization", cooling)
        _require_within("num_reads", reads, limits["num_reads_range"])
        _require_within("annealing_time", annealing, limits["annealing_time_range"])
        _require_within("QPU access time", duration, limits["problem_run_duration_range"])
        return model, reads, float(duration) / 1e6

    def _advance(self):
        for problem in self.queued:
            solver = self.solvers[problem.solver["name"]]
            if solver["status"] != "ONLINE":
                problem.status, problem.error = "FAILED", "Solver is offline"
            elif not self._held:
                problem.error = self._failures.pop(self._started, None)
                self._started += 1
                if not problem.error:
                    solve = _solve_hybrid if problem.type == "bqm" else _solve_physical
                    problem.answer = solve(problem, solver["properties"], seed=len(self.runs))
                    self.runs.append(problem)
                problem.status = "FAILED" if problem.error else "COMPLETED"
        self.lock.notify_all()


def _solve_hybrid(problem, limits, seed):
    best = SimulatedAnnealingSampler().sample(problem.model, num_reads=4, seed=seed).truncate(1)
    best.info.clear()
    best.info.update(charge_time=problem.seconds * 1e6, run_time=problem.seconds * 1e6)
    return {"format": "bq", "data": best.to_serializable()}


def _solve_physical(problem, limits, seed):
    qubits = sorted(problem.model.variables)
    h, (rows, columns, weights), _ = problem.model.spin.to_numpy_vectors(qubits)
    J = sparse.csr_array((weights, (rows, columns)), shape=(len(qubits),) * 2)
    J = J + J.T
    # The service is not told of chains, so those of the strongest ferromagnetic bonds move as one.
    strongest = J.copy()
    strongest.data = (J.data <= weights.min(initial=0)) & (J.data < 0)
    strongest.eliminate_zeros()
    _, clusters = connected_components(strongest, directed=False)
    order = np.argsort(clusters, kind="stable")
    bits = np.empty((problem.reads, len(qubits)), np.uint8)
    bits[:, order] = anneal(
        h[order], J[order][:, order], np.bincount(clusters), problem.reads, 100, seed
    )
    bits, counts = np.unique(bits, axis=0, return_counts=True)
    values = bits.astype(np.int8) * 2 - 1 if problem.type == "ising" else bits
    energies = problem.model.energies((values, qubits))
    ranks = np.argsort(energies)
    return {
        "format": "qp",
        "num_variables": limits["num_qubits"],
        "active_variables": _encoded(qubits, "<i4"),
        "solutions": _encoded(np.packbits(bits[ranks], axis=1), "u1"),
        "energies": _encoded(energies[ranks], "<f8"),
        "num_occurrences": _encoded(counts[ranks], "<i4"),
        "timing": {"qpu_access_time": problem.seconds * 1e6},
    }
