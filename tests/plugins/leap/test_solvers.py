"""Jobs on the stand-in's QPUs and hybrid solver."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

from hybridsdk import HybridError, HybridSVC, QuboJob, Scheduler
from hybridsdk.plugin import ConfigurationError, Unavailable, Unsuitable
from hybridsdk_leap import LeapBackend
from tests.plugins.leap.qubos import dense, optimum, request, ring

pytest.importorskip("dwave.cloud", reason="needs the dwave extra")

from tests.standins.dwave import HYBRID, QPU, SUBMIT, ZEPHYR


@pytest.mark.parametrize(
    ("name", "solver", "reads"),
    [
        ("leap", QPU, 100),
        (f"leap:{ZEPHYR}", ZEPHYR, 100),
        ("leap:hybrid", HYBRID, 1),
        (f"leap:{HYBRID}", HYBRID, 1),
    ],
)
def test_a_job_finds_the_optimum_at_the_planned_cost(leap, name, solver, reads):
    scheduler, job = Scheduler(anneal=name), QuboJob(dense(13))
    plan = scheduler.plan(job)
    assert (plan.stages[0].metered, leap.count(*SUBMIT)) == (True, 0)
    result = scheduler.run(job)
    assert result.energy == pytest.approx(optimum(dense(13)))
    assert (result.backend, result.source) == (f"leap:{solver}", "measured")
    assert (result.chain_breaks is None) == (solver == HYBRID)
    assert (plan.submissions, plan.executions) == (leap.problems_run, leap.reads_run) == (1, reads)
    assert plan.qpu_seconds == pytest.approx(leap.seconds_charged)
    assert result.usage.qpu_seconds == pytest.approx(leap.seconds_charged)


@pytest.mark.parametrize("name", ["leap", "leap:hybrid"])
def test_diagonal_qubo(leap, name):
    result = Scheduler(anneal=name).run(QuboJob(np.diag([-1.0, 2.0])))
    assert (result.best.tolist(), result.energy) == ([1, 0], -1)


def test_a_sparse_qubo_beyond_the_clique_runs_on_a_chip_with_defects(leap):
    for _ in range(20):
        leap.recalibrate()
    assert LeapBackend().capabilities.max_dense_variables < 60
    assert Scheduler(anneal="leap").run(QuboJob(ring(70))).energy == -70


@pytest.mark.parametrize(
    ("options", "reads", "submissions"),
    [
        ({}, 25_000, 3),
        ({"annealing_time": 2000}, 1000, 3),
        ({"parameters": {"anneal_schedule": [[0, 0], [9, 0.5], [990, 0.5], [1000, 1]]}}, 1000, 2),
        ({"parameters": {"readout_thermalization": 5000}}, 500, 3),
    ],
)
def test_reads_are_split_at_the_solvers_limits(leap, options, reads, submissions):
    scheduler, job = Scheduler(anneal=LeapBackend(**options)), QuboJob(dense(2), reads=reads)
    plan = scheduler.plan(job)
    assert len(scheduler.run(job).samples) == leap.reads_run == reads
    assert plan.submissions == leap.problems_run == submissions
    assert plan.qpu_seconds == pytest.approx(leap.seconds_charged)
    assert options.get("parameters", options).items() <= leap.runs[0].params.items()


def test_too_many_reads_at_once_are_refused(leap):
    with pytest.raises(Unsuitable, match=r"takes \d+ reads"):
        LeapBackend(annealing_time=2000).sample(request(reads=1000))
    assert not leap.count(*SUBMIT)


def test_a_dense_qubo_is_refused_before_submitting_or_goes_to_the_next_listed(leap):
    with pytest.raises(HybridError, match="leap:hybrid"):
        Scheduler(anneal="leap").run(QuboJob(dense(400)))
    assert not leap.count(*SUBMIT)
    result = Scheduler(anneal=["leap", "leap:hybrid"]).run(QuboJob(dense(70)))
    assert result.backend == f"leap:{HYBRID}"


def test_hybrid_reads_are_a_submission_each_billed_by_the_time_limit(leap):
    scheduler = Scheduler(anneal="leap:hybrid", options={"leap": {"time_limit": 4}})
    result = scheduler.run(QuboJob(dense(5), reads=2))
    assert (len(result.samples), leap.problems_run, result.usage.qpu_seconds) == (2, 2, 8)
    assert Scheduler(anneal="leap:hybrid").plan(QuboJob(ring(2560))).qpu_seconds == 6.5


def test_hybrid_limits_are_checked_before_uploading(leap):
    with pytest.raises(Unsuitable, match="from 3 to 86400 s"):
        LeapBackend("hybrid", time_limit=1).sample(request(reads=1))
    leap.solvers[HYBRID]["properties"]["maximum_number_of_biases"] = 54
    with pytest.raises(Unsuitable, match="the QUBO has 55"):
        LeapBackend("hybrid").sample(request(reads=1))
    assert not leap.count("POST")


def test_a_model_is_uploaded_in_parts(leap, monkeypatch):
    monkeypatch.setattr("hybridsdk_leap.service._PART_BYTES", 500)
    LeapBackend("hybrid").sample(request(reads=1))
    assert leap.count("PUT") > 1
    assert leap.runs[0].model == request().to_bqm()


def test_the_largest_qpu_online_is_chosen(leap):
    leap.set_online(False, QPU)
    assert LeapBackend().solver.identity.name == ZEPHYR
    leap.set_online(False)
    with pytest.raises(Unavailable, match="no QPU solver online"):
        LeapBackend().sample(request())


def test_an_unknown_solver_lists_the_known(leap):
    with pytest.raises(Unavailable, match=f"no solver 'Advantage_9'.*{QPU}"):
        LeapBackend("Advantage_9").sample(request())


def test_oceans_solver_setting_chooses_within_the_kind_asked_for(leap, monkeypatch):
    monkeypatch.setenv("DWAVE_API_SOLVER", ZEPHYR)
    chosen = [LeapBackend(target).solver.identity.name for target in (None, "hybrid", QPU)]
    assert chosen == [ZEPHYR, HYBRID, QPU]
    monkeypatch.setenv("DWAVE_API_SOLVER", HYBRID)
    assert LeapBackend().solver.identity.name == QPU
    monkeypatch.setenv("DWAVE_API_SOLVER", '{"topology__type": "zephyr"}')
    with pytest.raises(ConfigurationError, match="leap:<solver>"):
        LeapBackend().sample(request())


def test_a_fit_stays_within_its_plan_and_near_the_offline_accuracy(leap):
    X, y = make_moons(400, noise=0.2, random_state=0)
    scheduler = Scheduler(anneal="leap", max_qpu_seconds=60)
    offline, remote = (
        HybridSVC(kernel="rbf", tune=False, scheduler=one, random_state=0)
        for one in (None, scheduler)
    )
    plan = remote.plan(X[:80], y[:80])
    scores = [model.fit(X[:80], y[:80]).score(X[80:], y[80:]) for model in (offline, remote)]
    assert scores[1] == pytest.approx(scores[0], abs=0.03)
    assert 0 < remote.usage_.executions == leap.reads_run <= plan.executions
    assert leap.seconds_charged <= plan.qpu_seconds
