"""Whole fits, with the kernel on `ibm` and the dual on `leap`."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from typer.testing import CliRunner

from hybridsdk import BudgetExceeded, HybridError, HybridSVC, QuantumKernel, Scheduler
from hybridsdk.cli import app
from tests.scheduler.toys import PLAIN, kernel_job, rows
from tests.standins import dwave, ibm

SCRIPT = """
import pickle
from hybridsdk import HybridSVC, Scheduler

with open("data.pickle", "rb") as file:
    X, y = pickle.load(file)
scheduler = Scheduler(gate="ibm", anneal="leap", max_qpu_seconds=600)
HybridSVC(scheduler=scheduler).fit(X, y)
"""


@pytest.fixture
def servers(serve):
    return serve(ibm.IbmStandIn(devices=("ibm_ideal",))), serve(dwave.DWaveStandIn())


def cancer(training_rows, split=0):
    X, y = load_breast_cancer(return_X_y=True)
    return train_test_split(X[:, :2], y, train_size=training_rows, stratify=y, random_state=split)


def on_hardware(**settings):
    scheduler = Scheduler(gate="ibm", anneal="leap", max_qpu_seconds=600)
    return HybridSVC(scheduler=scheduler, **settings)


def stage(usage, task):
    return next(one for one in usage.stages if one.task == task)


def test_a_fit_on_both_providers_keeps_to_its_plan(servers):
    gates, annealer = servers
    X, _, y, _ = cancer(30)
    model = on_hardware(random_state=0)
    plan = model.plan(X, y)
    assert (gates.jobs, annealer.problems) == ({}, {})

    model.fit(X, y)
    planned, used = (
        [stage(usage, task).executions for task in ("kernel", "training")]
        for usage in (plan, model.usage_)
    )
    assert used == [gates.executions, annealer.reads_run]
    assert planned[0] == used[0]
    assert planned[1] >= used[1] > 0
    assert stage(plan, "training").qpu_seconds >= annealer.seconds_charged
    assert not any(token.encode() in pickle.dumps(model) for token in (ibm.TOKEN, dwave.TOKEN))


def test_fits_on_both_providers_are_within_3_points_of_offline(servers):
    scores = []
    for X, X_test, y, y_test in (cancer(60, split) for split in range(3)):
        models = on_hardware(random_state=0), HybridSVC(random_state=0)
        scores.append([model.fit(X, y).score(X_test, y_test) for model in models])
    hardware, offline = np.mean(scores, axis=0)
    assert offline > 0.85
    assert hardware == pytest.approx(offline, abs=0.03)


def test_a_fit_whose_last_stage_is_over_budget_sends_nothing_at_all(servers):
    X, _, y, _ = cancer(12)
    scheduler = Scheduler(gate="ibm", anneal="leap", max_qpu_seconds={"leap": 0.01})
    with pytest.raises(BudgetExceeded, match="on leap"):
        HybridSVC(scheduler=scheduler).fit(X, y)
    assert (servers[0].jobs, servers[1].problems) == ({}, {})


def test_a_killed_tuned_fit_with_no_seed_resumes_in_another_process(servers, recwarn):
    gates, annealer = servers
    X, _, y, _ = cancer(30)
    Path("data.pickle").write_bytes(pickle.dumps((X, y)))

    def kill_in_the_second_round(request):
        if len(annealer.problems) == 2:
            process.kill()

    annealer.after(*dwave.SUBMIT, kill_in_the_second_round, times=2)
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "1"}
    with subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment) as process:
        assert process.wait(120) == -signal.SIGKILL
    paid = gates.executions

    model = on_hardware().fit(X, y)
    assert model.usage_.replayed
    assert stage(model.usage_, "kernel").executions == gates.executions == paid
    assert stage(model.usage_, "training").submissions == len(annealer.problems) >= 2
    assert "tuning" not in [one.task for one in model.usage_.stages]
    assert not [one for one in recwarn if "rerun" in str(one.message)]
    assert model.score(X, y) > 0.75


def test_an_interrupted_search_executes_no_pair_twice(serve):
    gates = serve(ibm.IbmStandIn(devices=("ibm_ideal",)))
    X, y = rows(9), np.arange(9) % 2

    def search():
        scheduler = Scheduler(gate="ibm", timeout=0.5, max_qpu_seconds=600)
        model = HybridSVC(
            QuantumKernel(shots=16, **PLAIN), "classical", tune=False, scheduler=scheduler
        )
        GridSearchCV(model, {"C": [1, 10]}, cv=3, error_score="raise").fit(X, y)

    gates.before(*ibm.SUBMIT, lambda _: len(gates.jobs) == 2 and gates.hold(), times=3)
    with pytest.raises(HybridError, match="timed out"):
        search()
    gates.release()
    search()
    assert gates.executions == 9 * 8 // 2 * 16


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::sklearn.exceptions.FitFailedWarning")
def test_a_refused_cross_validation_stops_spending_and_its_rerun_pays_for_the_rest(serve):
    gates = serve(ibm.IbmStandIn(devices=("ibm_ideal",)))

    def scores(seconds):
        scheduler = Scheduler(gate="ibm", max_qpu_seconds=seconds)
        kernel = QuantumKernel(shots=16, **PLAIN)
        model = HybridSVC(kernel, "classical", tune=False, scheduler=scheduler)
        return cross_val_score(model, rows(9), np.arange(9) % 2, cv=3)

    assert np.isnan(scores(4)).all()  # This covers the first fit, and not its prediction.
    assert len(gates.jobs) == 1
    assert not np.isnan(scores(60)).any()
    assert gates.executions == 9 * 8 // 2 * 16


def test_the_train_command_resumes_from_its_prediction(serve, monkeypatch):
    gates = serve(ibm.IbmStandIn(devices=("ibm_ideal",)))
    X, _, y, _ = cancer(40)
    pd.DataFrame(X, columns=["radius", "texture"]).assign(label=y).to_csv("data.csv", index=False)
    command = ["train", "data.csv", "--gate", "ibm", "--method", "classical", "--json"]
    monkeypatch.setenv("HYBRIDSDK_TIMEOUT", "3")
    monkeypatch.setenv("HYBRIDSDK_MAX_QPU_SECONDS", "600")
    gates.after(*ibm.FETCH, lambda _: gates.hold())
    assert "timed out" in CliRunner().invoke(app, command).stderr
    gates.release()
    assert json.loads(CliRunner().invoke(app, command).stdout)["accuracy"] >= 0.5
    assert len(gates.jobs) == 2


def test_a_parallel_search_on_the_default_scheduler_has_one_budget_and_pays_once(
    serve, monkeypatch, request
):
    gates = serve(ibm.IbmStandIn(devices=("ibm_ideal",)))
    monkeypatch.setenv("HYBRIDSDK_GATE", "ibm")
    # Workers that outlive a test would keep its environment.
    get_reusable_executor().shutdown()
    request.addfinalizer(lambda: get_reusable_executor().shutdown())
    model = HybridSVC(QuantumKernel(shots=16, **PLAIN), "classical", tune=False)
    search = GridSearchCV(model, {"C": [1, 10]}, cv=3, n_jobs=2, error_score="raise")
    search.fit(rows(9), np.arange(9) % 2)
    assert gates.executions == 9 * 8 // 2 * 16
    spent = sum(job.seconds for job in gates.jobs_run)
    with pytest.raises(BudgetExceeded, match=f"{spent:.4g} is spent"):
        Scheduler.default().run(kernel_job(shots=10**5))
