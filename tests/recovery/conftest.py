"""The real vendor clients, pointed at loopback stand-ins, behind one face for the tests."""

import numpy as np
import pytest

from hybridsdk import QuboJob, Scheduler
from hybridsdk.journal import waiting
from tests.scheduler.toys import exact_kernel, kernel_job
from tests.standins import dwave, ibm


class Ibm:
    """A kernel of three submissions."""

    name, module, job = "ibm", ibm, kernel_job(4, shots=400)

    def __init__(self):
        self.server = ibm.IbmStandIn(devices=("ibm_ideal", "ibm_manila"))
        self.fail_job = self.server.fail_job

    def scheduler(self, patience=60, **settings):
        options = {"max_rows": 2, "timeout": patience, "submit_timeout": patience}
        return Scheduler(gate="ibm", options={"ibm": options}, **settings)

    def set_online(self, online):
        for device in self.server.queue_lengths:
            self.server.set_online(device, online)

    @property
    def executions(self):
        return self.server.executions

    @property
    def accepted(self):
        return list(self.server.jobs)

    def assert_right_and_run_once(self, result):
        np.testing.assert_allclose(result.matrix, exact_kernel(self.job.X), atol=0.13)
        assert self.executions == result.usage.executions == 6 * 400
        assert [one.job_id for one in result.receipts] == [job.id for job in self.server.jobs_run]


class Leap:
    """A QUBO whose reads take three submissions."""

    name, module, job = "leap", dwave, QuboJob([[-1, 3, 0], [0, -2, -1], [0, 0, 0.5]], reads=30)

    def __init__(self):
        self.server = dwave.DWaveStandIn(pegasus=2)
        for name in (dwave.QPU, dwave.ZEPHYR):
            self.server.solvers[name]["properties"]["num_reads_range"] = [1, 10]
        self.fail_job, self.set_online = self.server.fail_problem, self.server.set_online

    def scheduler(self, patience=60, **settings):
        return Scheduler(anneal="leap", options={"leap": {"timeout": patience}}, **settings)

    @property
    def executions(self):
        return self.server.reads_run

    @property
    def accepted(self):
        return list(self.server.problems)

    def assert_right_and_run_once(self, result):
        assert (result.best.tolist(), result.energy) == ([0, 1, 1], -2.5)
        assert self.executions == result.usage.executions == len(result.samples) == 30
        assert [one.job_id for one in result.receipts] == [one.id for one in self.server.runs]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(waiting, "FIRST_PAUSE", 0.005)


@pytest.fixture
def serve(monkeypatch, request):
    """Starts a stand-in, and points its vendor's client at it, in child processes too."""

    def start(server):
        server.__enter__()
        request.addfinalizer(server.__exit__)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        return server

    return start


@pytest.fixture(params=[Ibm, Leap], ids=["ibm", "leap"])
def provider(request, serve):
    provider = request.param()
    serve(provider.server)
    return provider
