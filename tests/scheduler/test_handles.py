import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

from hybridsdk import HybridError, HybridSVC, KernelJob, QuboJob, Scheduler
from hybridsdk.plugin import Billing
from hybridsdk.scheduler.cost import metering
from tests.scheduler.toys import FORK, Sampler, exit_code, kernel_job, rows

JOBS = [
    KernelJob("zz", rows(300)),
    kernel_job(20, seed=1),
    QuboJob(np.random.default_rng(0).normal(size=(40, 40)), reads=8, sweeps=3, seed=2),
]


def outcome(scheduler, job):
    result = scheduler.run(job)
    return result.samples if isinstance(job, QuboJob) else result.matrix


class Holder(BaseEstimator):
    def __init__(self, scheduler):
        self.scheduler = scheduler


def test_copies_clones_and_pickles_share_the_cache():
    backend = Sampler()
    scheduler = Scheduler(gate=backend)
    scheduler.run(kernel_job(seed=0))
    others = copy.copy(scheduler), clone(Holder(scheduler)).scheduler
    for other in (*others, pickle.loads(pickle.dumps(scheduler))):
        assert other.run(kernel_job(seed=0)).usage.executions == 0
        assert other.shared_seed == scheduler.shared_seed
    assert Scheduler().shared_seed != scheduler.shared_seed


def test_submit_gives_a_future_that_meters_count():
    scheduler = Scheduler(gate=Sampler())
    with metering() as meter:
        future = scheduler.submit(kernel_job(seed=0))
        assert future.result().usage.executions == meter.usage.executions == 15 * 50
    too_wide = scheduler.submit(KernelJob("z", np.ones((2, 9))))
    assert isinstance(too_wide.exception(), HybridError)


@pytest.mark.parametrize("gate", ["native", Sampler(max_rows=7)], ids=["native", "sampler"])
def test_threads_get_what_one_thread_gets(gate):
    jobs = JOBS if gate == "native" else [kernel_job(count, seed=1) for count in (8, 12, 16)]
    expected = [outcome(Scheduler(gate), job) for job in jobs]
    shared = Scheduler(gate, cache_bytes=20_000)
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda job: outcome(shared, job), jobs * 4))
    for mine, theirs in zip(found, expected * 4, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-12)


def test_forked_workers_get_what_their_parent_gets():
    scheduler = Scheduler()
    expected = [outcome(scheduler, job) for job in JOBS]
    with FORK.Pool(2) as pool:
        found = pool.starmap_async(outcome, [(scheduler, job) for job in JOBS]).get(60)
        fresh = pool.starmap_async(outcome, [(scheduler, kernel_job())] * 2, 1).get(60)
    for mine, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-12)
    assert (fresh[0] != fresh[1]).any()


def test_a_fork_while_another_thread_compiles_does_not_hang():
    compiling, carry_on = threading.Event(), threading.Event()

    class Slow(Sampler):
        def compile(self, circuit, qubits):
            if not compiling.is_set():
                compiling.set()
                carry_on.wait()
            return circuit

    scheduler = Scheduler(gate=Slow())
    future = scheduler.submit(kernel_job())
    compiling.wait()
    try:
        assert exit_code(lambda: scheduler.submit(kernel_job()).result(20)) == 0
    finally:
        carry_on.set()
    assert future.result().matrix.shape == (6, 6)


def test_offline_work_and_rehearsals_leave_no_journal_and_compute_no_key(monkeypatch):
    # A key is searched for remote schedulers while any exists, such as another test's.
    monkeypatch.setattr("hybridsdk.scheduler.scheduler._paying", set())
    rehearsal = Sampler(
        billing=Billing(metered=False, seconds_per_submission=500, price_per_second=1)
    )
    scheduler = Scheduler(gate=rehearsal, max_qpu_seconds=0)
    with scheduler.resumable(lambda: pytest.fail("the key was computed")) as run:
        run.reserve(lambda: pytest.fail("the plan was computed"))
        assert run.remember("answer", lambda: 42) == 42
        usage = scheduler.run(kernel_job()).usage
    assert (usage.qpu_seconds, usage.cost) == (500, 500)
    assert not list(Path.home().rglob("journal*"))


def test_the_repr_hides_options():
    scheduler = Scheduler(anneal="neal", options={"neal": {"sweeps": 1234}}, max_cost=2)
    assert repr(scheduler) == "Scheduler(anneal='neal', max_cost=2.0)"


def test_a_pickle_holds_the_options_of_the_listed_backends_alone():
    options = {"neal": {"sweeps": 1234}, "anneal.leap": {"token": "DEV-secret"}}
    Path("hybridsdk.toml").write_text('[options."ibm:ibm_fez"]\ntoken = "IBM-secret"')
    model = HybridSVC(tune=False, scheduler=Scheduler(anneal="neal", options=options))
    pickled = pickle.dumps(model.fit(rows(4), [0, 1, 0, 1]))
    assert b"secret" not in pickled
    assert b"sweeps" in pickled


def test_the_offline_scheduler_is_built_once_and_heeds_no_setting(monkeypatch):
    monkeypatch.setenv("HYBRIDSDK_GATE", "aer")
    assert Scheduler().simulator is Scheduler.offline()
    assert Scheduler.offline().run(kernel_job()).backend == "native"
