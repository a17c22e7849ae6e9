"""Job types of a third party's own, which run through the same door as ours."""

import itertools
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pytest
from qiskit import QuantumCircuit

from hybridsdk import BudgetExceeded, HybridError, QuboJob, Scheduler, metering
from hybridsdk.plugin import (
    AnnealBackend,
    AnnealCapabilities,
    Batch,
    Billing,
    ClassicalSolver,
    Job,
    LinearSystem,
    QuboRequest,
    Result,
    SampleRequest,
    Solution,
    SolverCapabilities,
    Template,
    Unsuitable,
    register_algorithm,
)
from tests.scheduler.toys import Sampler, kernel_job, wait_until


@dataclass(frozen=True, eq=False)
class Found(Result):
    value: object


def job_of(kind, *algorithms, seed=None):
    job_type = type("Theirs", (Job,), {"kind": kind, "task": "theirs"})
    for label, algorithm in enumerate(algorithms):
        register_algorithm(job_type, kind, algorithm, str(label))
    return job_type(seed)


def rounds(job, capabilities):
    """Three rounds of two QUBOs, though it plans for five. Ctrl-C keeps what it has."""
    qubo, energies = QuboJob(np.diag([-1, 2])), []
    try:
        for _ in range(3):
            results = yield Batch(jobs=[qubo, qubo], later_jobs=itertools.repeat(qubo, 8))
            energies += [result.energy for result in results]
    except KeyboardInterrupt:
        yield Batch(note="interrupted")
    return Found(energies)


@pytest.mark.parametrize("metered", [False, True])
def test_a_circuit_is_never_sent_to_a_backend_that_is_too_narrow(metered):
    circuit = QuantumCircuit(3)
    circuit.measure_all()

    def measure(job, capabilities):
        yield Batch([SampleRequest(Template(circuit), np.empty((1, 0)), 5, np.uint64([1]))])
        return Found(None)

    narrow = Sampler("narrow", Billing(metered=metered), max_qubits=2)
    result = Scheduler([narrow, "native"], journal="journal").run(job_of("gate", measure))
    assert (result.backend, narrow.calls) == ("native", [])
    assert result.passed_over == ("narrow: takes at most 2 qubits, and the job has 3",)


def test_a_qubo_is_never_sent_to_an_annealer_that_is_too_small():
    class Small(AnnealBackend):
        capabilities = AnnealCapabilities(max_variables=2)

        def sample(self, request):
            pytest.fail("the QUBO was sent")

    def anneal(job, capabilities):
        yield Batch([QuboRequest(np.eye(3), 5, 0)])
        return Found(None)

    assert Scheduler(anneal=[Small(), "native"]).run(job_of("anneal", anneal)).backend == "native"


def test_a_job_with_no_algorithm_says_what_to_register():
    for ask in (Scheduler().run, Scheduler().plan):
        with pytest.raises(
            HybridError, match=r"no algorithm runs a Theirs on gate.*'Theirs\.gate'"
        ):
            ask(job_of("gate"))
        with pytest.raises(HybridError, match="a Job cannot be run: it needs a `task`"):
            ask(Job(0))


@pytest.mark.parametrize("kind", ["anneal", "classical"], ids=["paid itself", "free itself"])
def test_yielded_jobs_count_in_the_plan_the_budget_and_the_run(service, kind):
    job = job_of(kind, rounds)
    assert Scheduler(anneal=service.annealer()).plan(job).qpu_seconds == 10
    with pytest.raises(BudgetExceeded, match="take 10 QPU"):
        Scheduler(anneal=service.annealer(), max_qpu_seconds=9).run(job)
    assert service.jobs == []

    service.faults["fetch"] = [None] * 3 + [HybridError("the disk is full")]
    with pytest.raises(HybridError, match="disk is full"):
        Scheduler(anneal=service.annealer()).run(job)
    with metering() as meter:
        result = Scheduler(anneal=service.annealer(), max_qpu_seconds=6).run(job)
    assert (result.value, result.source) == ([-1] * 6, "replayed")
    assert result.usage.qpu_seconds == meter.usage.qpu_seconds == len(result.receipts) == 6
    assert len(set(service.rows)) == len(service.jobs) == 6


def test_the_jobs_of_one_batch_queue_together(service):
    service.set("hold")
    future = Scheduler(anneal=service.annealer()).submit(job_of("anneal", rounds))
    wait_until(lambda: len(service.jobs) == 2)
    service.set("hold", None)
    assert future.result().source == "measured"


def test_yielded_jobs_stay_on_their_parents_device_and_move_with_it(service):
    service.faults["fetch"] = [None, None, lambda: service.set("offline a")]
    scheduler = Scheduler(anneal=[service.annealer("a"), service.annealer("b")])
    with pytest.warns(RuntimeWarning, match="moving to annealer:b"):
        result = scheduler.run(job_of("anneal", rounds))
    assert result.usage.backends == ("annealer:b",)
    assert [job["device"] for job in service.ran].count("b") == 6


def test_ctrl_c_is_raised_in_the_algorithm_which_may_keep_what_it_has():
    def until_interrupted(job, capabilities):
        for count in itertools.count():
            try:
                yield Batch(jobs=[kernel_job()], note="running")
            except KeyboardInterrupt:
                yield Batch(note="interrupted")
                return Found(count)

    gate = Sampler()
    gate.faults[2] = KeyboardInterrupt()
    result = Scheduler(gate).run(job_of("gate", until_interrupted))
    assert (result.value, result.usage.notes[0]) == (2, "interrupted")
    assert result.usage.executions == gate.executions


def test_an_offline_batch_spends_nothing_and_shows_in_the_plan(service):
    def tuned(job, capabilities):
        yield Batch(jobs=[kernel_job()], offline=True)
        return Found(capabilities.billing.metered)

    scheduler, job = Scheduler(gate=service.gate()), job_of("gate", tuned)
    assert scheduler.plan(job).backends == ("toy:a", "native")
    assert (scheduler.run(job).value, service.jobs) == (True, [])


def test_each_algorithm_is_tried_on_every_backend_before_the_next():
    def whole(job, capabilities):
        if capabilities.max_qubits < 6:
            raise Unsuitable("is too small")
        return Found("whole")
        yield

    def in_parts(job, capabilities):
        return Found("in parts")
        yield

    job, small = job_of("gate", whole, in_parts), Sampler("small", max_qubits=2)
    result = Scheduler([small, Sampler("large")]).run(job)
    assert (result.value, result.backend) == ("whole", "large")
    result = Scheduler([small, Sampler("tiny", max_qubits=1)]).run(job)
    assert (result.value, result.backend) == ("in parts", "small")
    assert result.passed_over == ("small: is too small", "tiny: is too small")


def test_a_fallback_algorithm_resumes_though_the_first_declines_again(service):
    def decline(job, capabilities):
        raise Unsuitable("is too small")
        yield

    job = job_of("anneal", decline, rounds)
    service.faults["fetch"] = [None] * 3 + [HybridError("the disk is full")]
    with pytest.raises(HybridError, match="disk is full"):
        Scheduler(anneal=service.annealer()).run(job)
    assert Scheduler(anneal=service.annealer()).run(job).source == "replayed"
    assert len(service.jobs) == 6


def test_a_listed_classical_solver_that_declares_qubos_is_used():
    class Greedy(ClassicalSolver):
        capabilities = SolverCapabilities(problems=(QuboJob,))

        def solve(self, problem):
            return Solution((problem.matrix.diagonal() < 0).astype(float))

    job = QuboJob(np.diag([-1, 2, -3]))
    result = Scheduler(classical=Greedy()).run(job)
    assert (result.backend, result.source, result.energy) == ("Greedy", "computed", -4)
    assert Scheduler(anneal="neal", classical=Greedy()).run(job).backend == "neal"
    assert Scheduler(classical="scipy").run(LinearSystem([[2]], [1])).backend == "scipy"


class Drifting(Sampler):
    """Every bit that it reads is its `state`."""

    state = 0

    def sample(self, request):
        return np.full_like(super().sample(request), self.state)


@pytest.mark.parametrize("metered", [False, True])
def test_a_row_keeps_the_calibration_that_was_measured_beside_it(metered):
    circuit = QuantumCircuit(1)
    circuit.measure_all()

    def measure(job, capabilities):
        seeds = np.array(job.rows, dtype=np.uint64)
        rows = SampleRequest(Template(circuit), np.empty((len(seeds), 0)), 3, seeds)
        readout = replace(rows, values=np.empty((1, 0)), seeds=np.uint64([99]), shots=5)
        (answer,) = yield Batch([replace(rows, calibration=readout)])
        return Found(
            [answer.counts.max((1, 2)).tolist(), answer.calibration.max((1, 2, 3)).tolist()]
        )

    gate, job = (
        Drifting(billing=Billing(metered=metered), max_shots=2),
        job_of("gate", measure, seed=0),
    )
    scheduler = Scheduler(gate)
    scheduler.run(job.replace(rows=[1, 2]))
    gate.state = 1
    assert scheduler.run(job.replace(rows=[2, 3])).value == [[0, 1], [0, 1]]
    assert gate.executions == 3 * 3 + 2 * 5
    again = scheduler.run(job.replace(rows=[3, 1]))
    assert (again.value, again.usage.executions) == ([[1, 0], [1, 0]], 0)


def test_a_run_that_is_resumed_days_later_calibrates_its_new_rows_anew():
    circuit = QuantumCircuit(1)
    circuit.measure_all()

    def measure(job, capabilities):
        rows = SampleRequest(Template(circuit), np.empty((3, 0)), 3, np.uint64([1, 2, 3]))
        readout = replace(rows, values=np.empty((1, 0)), seeds=np.uint64([99]), shots=5)
        (answer,) = yield Batch([replace(rows, calibration=readout)])
        return Found(
            [answer.counts.max((1, 2)).tolist(), answer.calibration.max((1, 2, 3)).tolist()]
        )

    def on_day(day, calls=None):
        gate.state, gate.faults = day, {calls: KeyboardInterrupt()}
        return Scheduler(gate, journal="journal").run(job)

    gate = Drifting(billing=Billing(metered=True), max_rows=1)
    job = job_of("gate", measure)
    with pytest.raises(KeyboardInterrupt):
        on_day(0, calls=2)
    with closing(sqlite3.connect("journal")) as db, db:
        db.execute("UPDATE submissions SET submitted = submitted - 86400")
    with pytest.raises(KeyboardInterrupt):
        on_day(1, calls=4)
    assert on_day(1).value == [[0, 1, 1], [0, 1, 1]]
    assert gate.executions == 3 * 3 + 2 * 5
