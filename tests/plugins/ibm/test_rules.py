"""IBM's documented rules on time, money and pace, each of which the stand-in enforces."""

import json
import os

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from hybridsdk import BudgetExceeded, HybridError, KernelJob, Scheduler
from hybridsdk.plugin import TransientError, Unavailable, Unsuitable
from hybridsdk_ibm import IbmBackend
from tests.plugins.aer.circuits import ZZ_FIDELITY, flips, request, zz_pair

pytest.importorskip("qiskit_ibm_runtime", reason="needs the ibm extra")

from tests.standins import ibm_devices
from tests.standins.clock import CLOCK
from tests.standins.ibm import FETCH, RU_PER_SECOND, SUBMIT

PLAIN = {"estimator": "overlap", "mitigation": False, "blocks": 1}
BITS = [[[1, 0, 0]] * 4, [[1, 1, 0]] * 4]

# One for each repetition delay, and two that state none. The whole list takes minutes.
SNAPSHOTS = ["kolkata", "peekskill", "manila", "miami", "prague", "burlington"]
if os.environ.get("HYBRIDSDK_EVERY_DEVICE"):
    SNAPSHOTS = sorted(path.parent.name for path in ibm_devices.SNAPSHOTS.glob("*/conf_*.json"))


def pairs(count, shots):
    """A kernel of `count` circuits."""
    return KernelJob(
        "zz", np.linspace(0, 1, 2 * count).reshape(-1, 2), [[2, 3]], shots=shots, **PLAIN
    )


def slow_circuit(milliseconds):
    circuit = QuantumCircuit(1)
    circuit.rx(Parameter("a"), 0)
    if milliseconds:
        circuit.delay(milliseconds, 0, unit="ms")
    circuit.measure_all()
    return circuit


def two_rows(backend):
    """A request whose answer is `BITS`."""
    return request(backend.compile(flips(), None), [[0], [np.pi]], shots=4)


@pytest.mark.parametrize("snapshot", SNAPSHOTS)
def test_the_plan_is_near_the_charge_and_no_job_hits_its_cap(ibm, snapshot):
    if "u3" in ibm_devices.target(f"ibm_{snapshot}"):
        pytest.skip("IBM's client no longer takes this retired device's gates from the service")
    ibm.queue_lengths = {f"ibm_{snapshot}": 0}
    scheduler = Scheduler(gate="ibm", max_qpu_seconds=600)
    features = min(ibm_devices.target(f"ibm_{snapshot}").num_qubits, 2)
    X = np.linspace(0, 1, 2 * features).reshape(2, features)
    for shots in (100, 20_000):  # of three circuits: the pair, and each row against itself
        job = KernelJob("zz" if features > 1 else "z", X + shots, shots=shots, **PLAIN)
        before = sum(one.charged for one in ibm.jobs.values())
        plan, result = scheduler.plan(job), scheduler.run(job)
        charged = sum(one.charged for one in ibm.jobs_run) - before
        assert plan.qpu_seconds == pytest.approx(charged, rel=0.25)
        assert result.usage.qpu_seconds == pytest.approx(charged)
    assert {one.status for one in ibm.jobs.values()} == {"Completed"}


@pytest.mark.parametrize("snapshot", SNAPSHOTS)
def test_a_rehearsal_estimates_what_its_device_would_charge(snapshot):
    backend = IbmBackend(f"fake_{snapshot}")
    work = request(backend.compile(slow_circuit(0), None), [[1.0]], shots=100_000)
    charge = 2 + 100_000 * ibm_devices.execution_seconds(f"ibm_{snapshot}", work.circuit)
    assert backend.qpu_seconds(work) == pytest.approx(charge, rel=0.25)


@pytest.mark.parametrize("sub_job_executions", [50_000, 10_000_000])
@pytest.mark.parametrize("milliseconds", [0, 2])
def test_long_circuits_and_sub_jobs_are_allowed_for(ibm, milliseconds, sub_job_executions):
    ibm.sub_job_executions = sub_job_executions
    ibm.hold()
    backend = IbmBackend()
    work = request(backend.compile(slow_circuit(milliseconds), None), [[0], [1]], shots=1_500_000)
    job = ibm.jobs[backend.queue.submit(work, "tag", {})]
    assert backend.qpu_seconds(work) == pytest.approx(job.seconds, rel=0.15)
    assert job.seconds < job.cap


def test_a_short_queue_is_not_worth_sixteen_times_the_cost(ibm):
    ibm.queue_lengths = {"ibm_miami": 0, "ibm_manila": 40, "ibm_ideal": 30}
    assert Scheduler(gate="ibm").plan(pairs(1, 100)).backend == "ibm:ibm_ideal"


@pytest.mark.parametrize("budget", [{"max_qpu_seconds": 9}, {"max_cost": 18}])
def test_jobs_that_overrun_cannot_take_more_than_the_budget(ibm, budget):
    ibm.sub_job_executions = 10  # so each job takes far longer than anyone could foresee
    scheduler = Scheduler(
        gate=IbmBackend(price_per_second=2, max_rows=1), **{"max_cost": 99} | budget
    )
    with pytest.raises(HybridError, match="time cap"):
        scheduler.run(pairs(2, 100))
    assert ibm.jobs_run == []
    assert 0 < sum(job.cap for job in ibm.jobs.values()) <= 9


def test_caps_of_whole_seconds_stay_within_the_budget(ibm):
    def run(seconds):
        Scheduler(gate=IbmBackend(max_rows=1), max_qpu_seconds=seconds).run(pairs(2, 100))

    # Each job is estimated at just over 2 seconds, and cannot be capped at less than 3.
    with pytest.raises(BudgetExceeded, match="could take 6 QPU seconds"):
        run(5.9)
    assert ibm.count(*SUBMIT) == 0
    run(6)
    assert [job.cap for job in ibm.jobs_run] == [3, 3]


def test_a_job_that_its_cap_would_cancel_is_not_sent(ibm):
    backend = IbmBackend(max_job_seconds=2)
    with pytest.raises(Unsuitable, match="raise the option max_job_seconds"):
        backend.sample(two_rows(backend))
    assert ibm.count(*SUBMIT) == 0


@pytest.mark.parametrize("shots", [100, 40_000], ids=["quick jobs", "jobs of minutes"])
def test_thirty_submissions_keep_to_the_rate_limit_and_the_batch_lifetime(ibm, shots):
    ibm.queue_lengths, ibm.queue_seconds = {"ibm_miami": 0}, 3600
    began = CLOCK.monotonic()
    Scheduler(gate=IbmBackend(max_rows=1), max_qpu_seconds=20_000).run(pairs(30, shots))
    assert [one.status for one in ibm.jobs.values()] == ["Completed"] * 30
    assert ibm.rate_limited == 0
    assert 300 <= CLOCK.monotonic() - began < 420
    assert all(one.batch for one in ibm.jobs.values())


def test_a_rate_limit_that_other_processes_have_used_up_is_waited_out(ibm):
    ibm.submissions_per_minute = 1
    Scheduler(gate=IbmBackend(max_rows=1)).run(pairs(3, 100))
    assert (len(ibm.jobs), ibm.executions) == (3, 300)
    assert ibm.rate_limited == 2


def test_usage_is_read_from_resource_units_once_the_time_fields_are_gone(ibm):
    ibm.time_fields, ibm.sub_job_executions, ibm.quota_seconds = False, 50, 3
    backend = IbmBackend(price_per_second=1.6, price_per_resource_unit=96)
    usage = Scheduler(gate=backend).run(pairs(1, 100)).usage
    (job,) = ibm.jobs_run
    assert usage.qpu_seconds == pytest.approx(job.charged)
    assert usage.cost == pytest.approx(job.charged * RU_PER_SECOND * 96)
    with pytest.raises(Unavailable, match="usage limit"):
        backend.sample(two_rows(backend))


def test_a_pending_charge_is_read_again_before_more_is_spent(ibm):
    ibm.pending_seconds, ibm.sub_job_executions = 300, 25
    scheduler = Scheduler(gate="ibm", max_qpu_seconds=9.5)
    assert scheduler.run(pairs(1, 100)).usage.qpu_seconds == pytest.approx(2, abs=0.1)
    CLOCK.sleep(300)
    with pytest.raises(BudgetExceeded, match=r"8\.0\d* is spent"):
        scheduler.run(pairs(1, 50))


def test_an_allocation_is_not_a_limit(ibm):
    ibm.quota_seconds, ibm.quota_is_limit = 1, False
    backend = IbmBackend()
    assert [backend.sample(two_rows(backend)).tolist() for _ in range(2)] == [BITS] * 2


def test_an_empty_result_is_asked_for_again_and_not_paid_for_again(ibm):
    backend = IbmBackend()
    work = two_rows(backend)
    ibm.withhold_results(2)
    assert backend.sample(work).tolist() == BITS
    assert (ibm.count(*FETCH), ibm.executions) == (3, 8)
    ibm.withhold_results()
    with pytest.raises(TransientError, match="no result"):
        backend.queue.fetch(next(iter(ibm.jobs)), work, {})


@pytest.mark.parametrize("pricing", ["paygo", "paid", "unknown"])
def test_a_plan_that_bills_by_use_is_refused_until_it_has_a_price(ibm, pricing):
    ibm.instances["team"] = pricing
    backend = IbmBackend(instance="team")
    scheduler = Scheduler(gate=backend, max_cost=0)
    for attempt in (scheduler.plan, scheduler.run, lambda _: backend.sample(two_rows(backend))):
        with pytest.raises(BudgetExceeded, match="set the ibm option price_per_second"):
            attempt(zz_pair())
    with pytest.raises(BudgetExceeded, match="max_cost"):
        Scheduler(gate=IbmBackend(instance="team", price_per_second=1.6), max_cost=0).run(zz_pair())
    assert ibm.count(*SUBMIT) == 0


@pytest.mark.parametrize("pricing", ["free", "subscription", "flex"])
def test_free_and_prepaid_plans_cost_nothing(ibm, pricing):
    ibm.instances["team"] = pricing
    usage = Scheduler(gate=IbmBackend(instance="team"), max_cost=0).run(pairs(1, 100)).usage
    assert (usage.cost, usage.executions) == (0, ibm.executions)


@pytest.mark.parametrize("decoupling", [None, "XY4"])
def test_twirled_shots_mean_the_same_and_are_priced(ibm, decoupling):
    backend = IbmBackend(twirling=True, randomizations=3, dynamical_decoupling=decoupling)
    circuit = QuantumCircuit(3)
    circuit.rx(Parameter("a"), 0)
    for _ in range(5):
        circuit.cx(0, 1)
        circuit.barrier()
    circuit.measure_all()
    work = request(backend.compile(circuit, None), [[0], [np.pi]], shots=50)
    assert backend.sample(work).tolist() == [[[0, 0, 0]] * 50, [[1, 1, 0]] * 50]
    fixed = request(work.circuit.assign_parameters([np.pi]), np.empty((2, 0)), shots=25)
    assert backend.sample(fixed).tolist() == [[[1, 1, 0]] * 25] * 2
    assert [job.executions for job in ibm.jobs_run] == [102, 51]
    for sent, job in zip((work, fixed), ibm.jobs_run, strict=True):
        assert job.program.items[0].item_type == "samplex"
        assert backend.qpu_seconds(sent) - 2 == pytest.approx(job.charged - 2, rel=0.01)


def test_a_packed_and_mitigated_kernel_survives_twirling_and_decoupling(ibm):
    backend = IbmBackend("ibm_fez", twirling=True, dynamical_decoupling="XY4")
    scheduler, job = Scheduler(gate=backend), zz_pair(shots=8000, seed=0, blocks=3)
    plan, result = scheduler.plan(job), scheduler.run(job)
    assert result.matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=0.04)
    assert plan.qpu_seconds == pytest.approx(result.usage.qpu_seconds, rel=0.01)


def test_decoupling_fills_idle_time_and_adds_none(ibm):
    circuit = QuantumCircuit(2)
    circuit.x([0, 1])
    circuit.barrier()
    circuit.delay(10, 0, unit="us")
    circuit.measure_all()
    backend = IbmBackend(dynamical_decoupling="XX")
    work = request(backend.compile(circuit, None), np.empty((1, 0)), shots=1000)
    assert backend.sample(work).all()
    (job,) = ibm.jobs_run
    assert 2 < job.circuits[0].count_ops()["x"] <= 6
    assert backend.qpu_seconds(work) == pytest.approx(job.charged, rel=1e-4)


def test_twirling_leaves_room_under_the_limit_on_executions(ibm):
    ibm.max_executions = 200
    backend = IbmBackend(twirling=True, randomizations=3, max_executions=200)
    Scheduler(gate=backend).run(pairs(4, 50))
    assert ibm.executions == 204


def test_the_description_for_a_record_is_plain_data(ibm):
    for backend in (IbmBackend("ibm_manila", twirling=True), IbmBackend("fake_manila")):
        described = json.loads(json.dumps(backend.describe()))
        assert described["options"]["twirling"] == backend.options.twirling
        assert len(described["calibration"]["qubits"]) == 5
