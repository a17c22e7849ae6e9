"""Small backends for the scheduler's tests. The remote ones keep their jobs in a folder."""

import json
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
import uuid
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import SecretStr
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector

from hybridsdk import HybridSVC, KernelJob, QuantumKernel
from hybridsdk.backends.discovery import open_backend
from hybridsdk.journal import program
from hybridsdk.journal.store import Journal
from hybridsdk.plugin import (
    AnnealBackend,
    AnnealCapabilities,
    BackendOptions,
    Billing,
    GateBackend,
    GateCapabilities,
    Queue,
    Reads,
    Status,
    Unavailable,
)
from hybridsdk.scheduler import scheduler
from hybridsdk_native.gate import NativeSimulator

FORK = multiprocessing.get_context("fork")
PLAIN = {"estimator": "overlap", "mitigation": False, "blocks": 1, "diagnosis": False}
"""A kernel's options for one circuit a pair of rows, and nothing else."""


def rows(count, seed=0):
    return np.random.default_rng(seed).uniform(2.9, 3.3, (count, 4))


def overlaps(X, Y=None, *, shots, seed=None):
    return KernelJob("zz", X, Y, shots=shots, seed=seed, **PLAIN)


def kernel_job(count=6, *, shots=50, seed=None, data=0):
    return overlaps(rows(count, data), shots=shots, seed=seed)


def paid_model(scheduler, **settings):
    """A classifier that measures each pair of rows at 16 shots, and pays for nothing else."""
    kernel = QuantumKernel(shots=16, **PLAIN)
    return HybridSVC(kernel, "classical", tune=False, scheduler=scheduler, **settings)


def exact_kernel(X):
    circuit = zz_feature_map(X.shape[1], reps=2)
    states = np.array([Statevector(circuit.assign_parameters(row)).data for row in X])
    return np.abs(states.conj() @ states.T) ** 2


def install(monkeypatch, name, make):
    """Have the scheduler open `make()` by a name, as if it were an installed plugin."""

    def open_toy(kind, wanted, options=None):
        return make() if wanted == name else open_backend(kind, wanted, options)

    monkeypatch.setattr("hybridsdk.scheduler.candidates.open_backend", open_toy)


def repeat_history(path, times):
    """Copy a journal's first run so many times, as other schedulers' finished runs."""
    with Journal(path).transaction() as db:
        key, (entry,) = db.run(1)["key"], db.entries(1)
        answer = db.answer(entry)
        for number in range(times):
            run = db.begin_run(key, f"scheduler {number}", shared_seed=0)
            db.finish_run(run)
            copy = replace(entry, tag=f"tag {number}", run=run, estimated=False)
            db.charge(copy.tag, (f"scheduler {number}", "toy", "qpu_seconds"), 1)
            db.save(copy, answer if number < 10 else None)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def exit_code(work):
    """Run `work` in a forked process."""
    process = FORK.Process(target=work)
    process.start()
    process.join(60)
    process.kill()
    return process.exitcode


def as_program(work):
    """The exit code of `work` as a program of its own, which is forked to save its imports."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    status = 0
    try:
        os.setsid()
        signal.signal(signal.SIGALRM, lambda *_: die())
        signal.alarm(120)
        multiprocessing.current_process().authkey = os.urandom(32)
        program._PID = os.getpid()
        program._joined.clear()
        program._Mishaps.exit_status = None
        vars(sys).pop("last_value", None)
        try:
            work()
        except SystemExit as error:  # Python keeps no trace of this one.
            status = error.code
        except BaseException as error:
            sys.last_value, status = error, 1
            traceback.print_exc(file=sys.__stderr__)
        for thread in threading.enumerate():
            if thread.name == "hybridsdk-job":
                thread.join()
        scheduler._end_program()
    finally:
        os._exit(status)


def die():
    """Kill a program that `as_program` started, with its workers."""
    assert os.getpgrp() == program._PID == os.getsid(0)
    os.killpg(program._PID, signal.SIGKILL)


class Sampler(GateBackend):
    """A local backend that only samples, and keeps each submission's rows and shots."""

    def __init__(self, name="sampler", billing=Billing(), **limits):  # noqa: B008
        super().__init__()
        self.plugin, self._billing, self._limits = name, billing, {"max_qubits": 8} | limits
        self.calls = []
        self.faults = {}
        """An error to raise, by the number of the call."""

    @property
    def capabilities(self):
        return GateCapabilities(**self._limits)

    @property
    def billing(self):
        return self._billing

    @property
    def executions(self):
        return sum(count * shots for count, shots in self.calls)

    def sample(self, request):
        if (fault := self.faults.pop(len(self.calls), None)) is not None:
            raise fault
        self.calls.append((len(request.values), request.shots))
        return NativeSimulator().sample(request)


class Service:
    """A provider. A job runs when it is first polled, unless the service is on hold."""

    faults: ClassVar = defaultdict(list)
    """By `Queue` method, what its next calls do first; under "accepted", what follows a submit."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)

    @property
    def jobs(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("*.json"))]

    @property
    def ran(self):
        return [job for job in self.jobs if job["state"] == "done"]

    @property
    def executions(self):
        return sum(job["executions"] for job in self.ran)

    @property
    def rows(self):
        """The seed of each row or QUBO that has run."""
        return [seed for job in self.ran for seed in job["rows"]]

    def job(self, job_id):
        return json.loads((self.folder / f"{job_id}.json").read_text())

    def save(self, job):
        draft = self.folder / uuid.uuid4().hex
        draft.write_text(json.dumps(job))
        draft.replace(self.folder / f"{job['id']}.json")

    def set(self, name, value=""):
        """Set "hold", "offline <device>", "least busy" or "charge"; None clears it."""
        if value is None:
            (self.folder / name).unlink()
        else:
            (self.folder / name).write_text(str(value))

    def get(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else None

    def fault(self, method):
        action = self.faults[method].pop(0) if self.faults[method] else None
        if isinstance(action, BaseException):
            raise action
        return action and action()

    def gate(self, device=None, **options):
        return RemoteGate(device, folder=self.folder, **options)

    def annealer(self, device=None, **options):
        return RemoteAnnealer(device, folder=self.folder, **options)


class FolderQueue(Queue):
    def __init__(self, backend):
        self.backend, self.service = backend, Service(backend.options.folder)

    def prepare(self, request):
        self.service.fault("prepare")
        return {"mask": np.random.default_rng().integers(2).item()}

    def with_time_cap(self, request, memo, seconds):
        return memo | {"cap": seconds}

    def submit(self, request, tag, memo):
        self.service.fault("submit")
        self._require_online(self.backend.target)
        job_id = f"{time.time_ns()}-{uuid.uuid4().hex[:4]}"
        # Only the memo that the job was sent with can undo this.
        np.save(self.service.folder / job_id, self.backend.measure(request) ^ memo["mask"])
        job = {"id": job_id, "tag": tag, "device": self.backend.target, "state": "queued"}
        job["kind"] = self.backend.kind
        job["rows"] = request.seeds.tolist() if self.backend.kind == "gate" else [request.seed]
        self.service.save(job | {"executions": request.executions, "cap": memo.get("cap")})
        self.service.fault("accepted")
        return job_id

    def find(self, tag):
        if self.service.fault("find") == "not listed yet":
            return None
        return next((job["id"] for job in self.service.jobs if job["tag"] == tag), None)

    def status(self, job_id):
        verdict, job = self.service.fault("status"), self.service.job(job_id)
        if job["state"] == "queued":
            self._require_online(job["device"])
            if self.service.get("hold") is not None:
                return Status("queued", "7 ahead")
            self.service.save(job := job | {"state": verdict or "done"})
        return Status(job["state"], "a qubit drifted" * (job["state"] == "failed"))

    def fetch(self, job_id, request, memo):
        self.service.fault("fetch")
        bits = np.load(self.service.folder / f"{job_id}.npy") ^ memo["mask"]
        return bits if self.backend.kind == "gate" else Reads(bits, np.zeros(len(bits)))

    def cancel(self, job_id):
        self.service.fault("cancel")
        if (job := self.service.job(job_id))["state"] == "queued":
            self.service.save(job | {"state": "cancelled"})

    def charged_seconds(self, job_id):
        if self.service.job(job_id)["state"] != "done":
            return 0.0
        return (charge := self.service.get("charge")) and float(charge)

    def flush(self):
        self.service.fault("flush")

    def _require_online(self, device):
        if self.service.get(f"offline {device}") is not None:
            raise Unavailable(f"{device} is offline")


class _Remote:
    """A submission takes one QPU second."""

    plugin, takes_target = "toy", True

    class Options(BackendOptions):
        incidental = ("most", "price")

        folder: Path
        most: int = 5
        metered: bool = True
        price: float = 0.0
        pulse: float = 1.0
        token: SecretStr | None = None

    @property
    def billing(self):
        metered, price = self.options.metered, self.options.price
        return Billing(metered=metered, seconds_per_submission=1, price_per_second=price)

    @property
    def queue(self):
        return FolderQueue(self)

    def sample(self, request):
        raise AssertionError("the scheduler must use the queue")

    def _connect(self):
        service = Service(self.options.folder)
        service.fault("connect")
        self.target = self.target or service.get("least busy") or "a"


class RemoteGate(_Remote, GateBackend):
    @property
    def capabilities(self):
        self._connect()
        return GateCapabilities(simulated=False, max_qubits=8, max_rows=self.options.most)

    def measure(self, request):
        return NativeSimulator().sample(request)


class RemoteAnnealer(_Remote, AnnealBackend):
    plugin = "annealer"

    @property
    def capabilities(self):
        self._connect()
        return AnnealCapabilities(simulated=False, default_reads=4, max_reads=self.options.most)

    def measure(self, request):
        """The optimum of a QUBO with no couplers."""
        return np.tile(request.matrix.diagonal() < 0, (request.reads, 1)).astype(np.uint8)
