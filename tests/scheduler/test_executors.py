import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from hybridsdk import HybridError, HybridSVC, KernelJob, QuboJob, Scheduler, datasets
from hybridsdk.plugin import Billing, thread_count
from hybridsdk_native.anneal import NativeAnnealer
from hybridsdk_native.gate import NativeSimulator

X = np.random.default_rng(0).uniform(0, 6, (600, 3))
Q = np.random.default_rng(0).normal(size=(30, 30))


class Witness:
    """Leaves a file for each process that works. The first to find the file `die` is killed."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)

    def sign(self):
        (self.folder / str(os.getpid())).touch()
        try:
            (self.folder / "die").unlink()
        except FileNotFoundError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    def processes(self):
        return {int(path.name) for path in self.folder.glob("[0-9]*")}


class Gate(Witness, NativeSimulator):
    def run(self, request):
        self.sign()
        return super().run(request)


class Annealer(Witness, NativeAnnealer):
    def sample(self, request):
        self.sign()
        return super().sample(request)


class PaidAnnealer(Annealer):
    billing = Billing(metered=True, seconds_per_submission=0.01)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    folder = tmp_path_factory.mktemp("dask")
    with (
        distributed.LocalCluster(n_workers=2, local_directory=folder, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("Y", [None, X[:300] + 1], ids=["symmetric", "two-sided"])
def test_kernel_tiles(client, tmp_path, Y):
    gate, job = Gate(tmp_path), KernelJob("zz", X, Y)
    result = Scheduler(gate=gate, executor=client).run(job)
    np.testing.assert_allclose(result.matrix, Scheduler().run(job).matrix, rtol=0, atol=1e-12)
    assert gate.processes() - {os.getpid()} == gate.processes() != set()
    assert (result.backend, result.usage.backends) == ("Gate", ("Gate",))


def test_shots(client):
    job = KernelJob("zz", X[:24], shots=50, estimator="overlap", seed=1)
    spread, whole = (Scheduler(gate="aer", executor=one).run(job) for one in (client, None))
    np.testing.assert_array_equal(spread.matrix, whole.matrix)
    assert spread.usage.executions == whole.usage.executions
    assert spread.usage.submissions > whole.usage.submissions


def test_annealing_reads(client, tmp_path):
    annealer, job = Annealer(tmp_path), QuboJob(Q, reads=300, sweeps=1, seed=2)
    result = Scheduler(anneal=annealer, executor=client).run(job)
    np.testing.assert_array_equal(result.samples, Scheduler().run(job).samples)
    assert annealer.processes() - {os.getpid()} == annealer.processes() != set()


@pytest.mark.parametrize("method", ["anneal", "classical", "hhl"])
def test_classes_and_tuning_candidates(client, method):
    rows, labels = datasets.iris()
    with pytest.importorskip("distributed").get_task_stream(client) as stream:
        spread, whole = (
            HybridSVC(method=method, scheduler=scheduler, random_state=0).fit(rows, labels)
            for scheduler in (Scheduler(executor=client), Scheduler())
        )
    expected = whole.decision_function(rows)
    np.testing.assert_allclose(spread.decision_function(rows), expected, rtol=0, atol=1e-9)
    assert spread.usage_.executions == whole.usage_.executions
    assert spread.usage_.backends == whole.usage_.backends
    assert len(stream.data) >= 7 + 3  # scalings, and pairs of classes


def test_pairs_of_classes_that_share_a_qubo_give_the_same_model():
    rows, labels = (column[::3] for column in datasets.iris())
    with ThreadPoolExecutor(1) as pool:
        spread, whole = (
            HybridSVC(method="anneal", scheduler=scheduler, random_state=0)
            .fit(rows, labels)
            .decision_function(rows)
            for scheduler in (Scheduler(executor=pool), Scheduler())
        )
    np.testing.assert_allclose(spread, whole, rtol=0, atol=1e-9)


def test_equal_items_are_separate_calls_on_a_clients_own_executor(client):
    scheduler = Scheduler(executor=client.get_executor())
    assert len(set(scheduler.map(os.urandom, [8] * 6))) == 6


def threads(_):
    return {
        thread_count(),
        *(one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"),
    }


def test_a_task_takes_one_core_and_gives_the_others_back(client):
    before = threads(None)
    with ThreadPoolExecutor(3) as pool:
        for executor in (client, pool):
            assert Scheduler(executor=executor).map(threads, range(6)) == [{1}] * 6
    assert threads(None) == before


def test_tasks_that_run_jobs_do_not_wait_for_each_other():
    with ThreadPoolExecutor(1) as pool:
        scheduler = Scheduler(executor=pool)
        results = scheduler.run_all([KernelJob("zz", X), KernelJob("z", X)])
    assert [result.matrix.shape for result in results] == [(600, 600)] * 2


def test_paid_work_stays_on_the_coordinator(client, tmp_path):
    annealer = PaidAnnealer(tmp_path)
    scheduler = Scheduler(anneal=annealer, executor=client)
    rows, labels = datasets.iris()
    assert HybridSVC(scheduler=scheduler).fit(rows[::3], labels[::3]).usage_.qpu_seconds > 0
    with pytest.raises(HybridError, match="only the coordinating machine"):
        scheduler.map(scheduler.run, [QuboJob(Q)])
    assert annealer.processes() == {os.getpid()}


def survives_a_kill(executor, folder):
    (folder / "die").touch()
    job = KernelJob("zz", X)
    matrix = Scheduler(gate=Gate(folder), executor=executor).run(job).matrix
    np.testing.assert_allclose(matrix, Scheduler().run(job).matrix, rtol=0, atol=1e-12)
    return not (folder / "die").exists()


def test_a_dask_worker_killed_midway(client, tmp_path):
    assert survives_a_kill(client, tmp_path)


def test_a_pool_worker_killed_midway(tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert survives_a_kill(pool, tmp_path)


def test_something_that_is_no_executor():
    with pytest.raises(TypeError, match="executor="):
        Scheduler(executor=4)
