import contextlib
import math
import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest

from hybridsdk import BudgetExceeded, HybridError, QuboJob, Scheduler
from hybridsdk.cli.jobs import maintenance
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.plugin import Billing, GateCapabilities, Unavailable
from tests.scheduler.toys import FORK, Sampler, exit_code, kernel_job


def seconds(amount):
    return lambda: Usage((Stage("kernel", "toy:a", qpu_seconds=amount, metered=True),))


def test_the_default_refuses_a_large_job_before_anything_is_sent(service):
    scheduler, job = Scheduler(gate=service.gate()), kernel_job(26)
    assert scheduler.plan(job).qpu_seconds == 65
    figures = (
        r"take 65 QPU seconds on toy, and max_qpu_seconds allows 60.*fewer rows.*seconds=97.5\)"
    )
    with pytest.raises(BudgetExceeded, match=figures):
        scheduler.run(job)
    assert service.jobs == []


def test_money_has_a_default_limit_too(service):
    with pytest.raises(BudgetExceeded, match="cost 12 on toy, and max_cost allows 10"):
        Scheduler(gate=service.gate(price=4)).run(kernel_job())
    assert Scheduler(gate=service.gate(price=4), max_cost=12).run(kernel_job()).usage.cost == 12


def test_spending_adds_up_over_jobs_and_survives_pruning(service):
    scheduler = Scheduler(gate=service.gate(), max_qpu_seconds=7)
    scheduler.run(kernel_job())
    scheduler.run(kernel_job())
    assert len(maintenance().prune()) == 2
    with pytest.raises(BudgetExceeded, match="allows 7, of which 6 is spent"):
        scheduler.run(kernel_job())
    scheduler.run(kernel_job(2))
    assert len(service.jobs) == 7
    assert Scheduler(gate=service.gate(), max_qpu_seconds=3).run(kernel_job()).source == "measured"


def test_each_provider_has_its_own_account(service):
    limits = {"toy": 3, "annealer": 1}
    scheduler = Scheduler(service.gate(), service.annealer(), max_qpu_seconds=limits)
    scheduler.run(kernel_job())
    scheduler.run(QuboJob(np.eye(2)))
    with pytest.raises(BudgetExceeded, match="on annealer"):
        scheduler.run(QuboJob(np.eye(2)))


def test_a_refusal_does_not_send_the_work_to_the_next_backend(service):
    spare = Sampler()
    with pytest.raises(BudgetExceeded):
        Scheduler(gate=[service.gate(), spare], max_qpu_seconds=1).run(kernel_job())
    assert spare.calls == []


def test_the_working_directory_cannot_raise_a_budget(service):
    Path("hybridsdk.toml").write_text("max_qpu_seconds = 1000")
    with pytest.raises(BudgetExceeded, match=r"allows 60 .*may not raise"):
        Scheduler(gate=service.gate()).run(kernel_job(26))


def test_what_the_provider_charges_replaces_the_estimate(service):
    service.set("charge", 2.5)
    scheduler = Scheduler(gate=service.gate(price=1), max_qpu_seconds=10)
    usage = scheduler.run(kernel_job()).usage
    assert usage.qpu_seconds == usage.cost == 7.5
    with pytest.raises(BudgetExceeded, match=r"7\.5 is spent"):
        scheduler.run(kernel_job())


def test_a_refused_submission_costs_nothing(service):
    scheduler = Scheduler(gate=service.gate(), max_qpu_seconds=3)
    service.faults["submit"] = [Unavailable("wrong key")]
    with pytest.raises(HybridError, match="wrong key"):
        scheduler.run(kernel_job())
    assert scheduler.run(kernel_job()).usage.qpu_seconds == 3


def test_a_metered_backend_without_a_queue_is_budgeted():
    backend = Sampler(billing=Billing(metered=True, price_per_execution=0.01))
    scheduler = Scheduler(gate=backend)
    assert scheduler.run(kernel_job()).usage.cost == 7.5
    with pytest.raises(BudgetExceeded):
        scheduler.run(kernel_job())
    assert len(backend.calls) == 1


def test_a_free_remote_backend_needs_no_budget(service):
    scheduler = Scheduler(gate=service.gate(metered=False), max_qpu_seconds=0)
    assert len(scheduler.run(kernel_job()).receipts) == 3


def test_the_default_scheduler_keeps_one_budget_while_its_settings_stand(monkeypatch):
    assert Scheduler.default() is not Scheduler.default()
    monkeypatch.setenv("HYBRIDSDK_GATE", "ibm")
    first = Scheduler.default()
    assert Scheduler.default() is first
    monkeypatch.setenv("HYBRIDSDK_MAX_QPU_SECONDS", "5")
    assert Scheduler.default() is not first


def _spend(pickled, data):
    with contextlib.suppress(BudgetExceeded):
        pickle.loads(pickled).run(kernel_job(data=data))


@pytest.mark.parametrize("workers", [lambda: FORK.Pool(4), lambda: ThreadPoolExecutor(8)])
def test_parallel_workers_share_one_budget(service, workers):
    pickled = pickle.dumps(Scheduler(gate=service.gate(), max_qpu_seconds=11))
    with workers() as pool:
        if isinstance(pool, ThreadPoolExecutor):
            list(pool.map(_spend, [pickled] * 8, range(8)))
        else:
            pool.starmap_async(_spend, [(pickled, data) for data in range(8)], 1).get(60)
    assert len(service.jobs) == 9  # three whole jobs, and no part of a fourth


def test_a_fit_that_cannot_finish_is_refused_at_its_start(service):
    scheduler = Scheduler(gate=service.gate(), max_qpu_seconds=5)
    with pytest.raises(BudgetExceeded, match="take 6 QPU"), scheduler.resumable(list) as run:
        run.reserve(lambda: scheduler.plan(kernel_job()) + scheduler.plan(kernel_job(data=1)))


def test_a_reservation_holds_off_other_runs_until_its_own_ends(service):
    scheduler = Scheduler(gate=service.gate(), max_qpu_seconds=10)
    with ThreadPoolExecutor(1) as elsewhere, scheduler.resumable(lambda: "fit") as run:
        run.reserve(seconds(9))
        with scheduler.resumable(lambda: "part") as inner:
            inner.reserve(seconds(8))  # out of the outer reservation, and not on top of it
            scheduler.run(kernel_job())
        with pytest.raises(BudgetExceeded, match="3 is spent and 6 is reserved by other runs"):
            elsewhere.submit(scheduler.run, kernel_job(data=1)).result()
    scheduler.run(kernel_job(data=1))


def test_a_dead_process_keeps_no_reservation(service):
    scheduler = Scheduler(gate=service.gate(), max_qpu_seconds=10)

    def reserve_and_die():
        with scheduler.resumable(lambda: "fit") as run:
            run.reserve(seconds(10))
            os.kill(os.getpid(), signal.SIGKILL)

    assert exit_code(reserve_and_die) == -signal.SIGKILL
    assert scheduler.run(kernel_job()).source == "measured"


def test_a_rerun_needs_budget_only_for_what_is_unpaid(service):
    scheduler = Scheduler(gate=service.gate(), max_qpu_seconds=6, cache_bytes=0)

    def fit(interrupted):
        with scheduler.resumable(lambda: "fit") as run:
            run.reserve(seconds(6))
            scheduler.run(kernel_job())
            if interrupted:
                raise KeyboardInterrupt
            scheduler.run(kernel_job(data=1))

    with pytest.raises(KeyboardInterrupt):
        fit(interrupted=True)
    fit(interrupted=False)
    assert len(service.jobs) == 6


def test_run_all_is_refused_whole(service):
    with pytest.raises(BudgetExceeded, match="take 6 QPU"):
        Scheduler(gate=service.gate(), max_qpu_seconds=5).run_all([kernel_job(), kernel_job()])
    assert service.jobs == []


@pytest.mark.parametrize("source", ["default", "variable", "file"])
def test_a_budget_that_is_no_argument_bounds_the_whole_program(service, monkeypatch, source):
    allowed = 60 if source == "default" else 10
    if source == "variable":
        monkeypatch.setenv("HYBRIDSDK_MAX_QPU_SECONDS", "10")
    elif source == "file":
        Path("hybridsdk.toml").write_text("max_qpu_seconds = 10")
    service.set("charge", allowed / 2)
    for data in range(2):
        Scheduler(gate=service.gate()).run(kernel_job(2, data=data))
    with pytest.raises(BudgetExceeded, match=f"allows {allowed} for the whole program"):
        Scheduler(gate=service.gate(), max_cost=1000).run(kernel_job(2, data=2))
    assert Scheduler(gate=service.gate(), max_qpu_seconds=1).run(kernel_job(2, data=3))


def test_prices_imply_a_budget_unless_they_are_a_rehearsals():
    prices = {"price_per_circuit": 0.3, "price_per_execution": 0.01}
    with pytest.raises(BudgetExceeded, match="cost 12 on sampler"):
        Scheduler(gate=Sampler(billing=Billing(**prices))).run(kernel_job())
    usage = (
        Scheduler(gate=Sampler(billing=Billing(metered=False, **prices))).run(kernel_job()).usage
    )
    assert (usage.cost, usage.circuits) == (12, 15)


def test_prices_among_the_capabilities_are_not_taken_for_free():
    class Misplaced(Sampler):
        capabilities = GateCapabilities(max_qubits=8, billing=Billing(price_per_circuit=0.3))

    with pytest.raises(HybridError, match="set the backend's own `billing`"):
        Scheduler(gate=Misplaced()).run(kernel_job())


def test_a_price_that_is_not_known_is_refused_with_what_to_set():
    gate = Sampler(billing=Billing(missing_price="set the option price"))
    for ask in (Scheduler(gate, max_cost=0).run, Scheduler(gate).plan):
        with pytest.raises(BudgetExceeded, match=r"sampler bills by use.*set the option price"):
            ask(kernel_job())
    assert gate.calls == []


class Ion(Sampler):
    def __init__(self):
        super().__init__("", Billing(price_per_execution=0.005))


def test_an_instance_answers_to_its_plugins_name(monkeypatch):
    installed = [EntryPoint("ion", f"{__name__}:Ion", "hybridsdk.gate")]
    monkeypatch.setattr("hybridsdk.backends.discovery.entry_points", lambda group: installed)
    with pytest.raises(BudgetExceeded, match=r"cost 3\.75 on ion, and max_cost allows 1"):
        Scheduler(gate=Ion(), max_cost={"ion": 1}).run(kernel_job())


def test_a_budget_that_names_nothing_listed_is_an_error(service):
    with pytest.raises(HybridError, match=r"max_cost names 'ibm', which is not listed.*toy"):
        Scheduler(gate=service.gate(), max_cost={"ibm": 1})
    assert Scheduler(gate=service.gate(), max_cost={"ibm": 1, "toy": 1})


@pytest.mark.parametrize("limits", [{"max_qpu_seconds": 12}, {"max_cost": 24}])
def test_the_time_caps_of_a_runs_jobs_add_up_to_its_budget(service, limits):
    unbounded = {"max_qpu_seconds": math.inf, "max_cost": math.inf}
    Scheduler(gate=service.gate(price=2), **unbounded | limits).run(kernel_job())
    Scheduler(gate=service.gate(price=2), **unbounded).run(kernel_job(2))
    assert [job["cap"] for job in service.jobs] == [4, 4, 4, None]


def test_a_charge_that_was_pending_is_read_before_the_budget_is_next_checked(service):
    scheduler = Scheduler(gate=service.gate(), max_qpu_seconds=10)
    assert scheduler.run(kernel_job()).usage.qpu_seconds == 3
    service.set("charge", 3)
    with pytest.raises(BudgetExceeded, match="9 is spent"):
        scheduler.run(kernel_job())
    assert [entry.qpu_seconds for entry in maintenance().read()[1]] == [3] * 3
