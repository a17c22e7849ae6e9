import numpy as np
import pytest

from hybridsdk import HybridError, KernelJob, QuboJob, Scheduler
from hybridsdk.plugin import (
    AnnealBackend,
    AnnealCapabilities,
    ClassicalSolver,
    GateBackend,
    GateCapabilities,
    LinearSystem,
    Reads,
    Solution,
    SolverCapabilities,
    Unavailable,
)
from tests.scheduler.toys import Sampler, kernel_job, rows


class Locked(Sampler):
    def check(self):
        raise Unavailable("set LOCKED_TOKEN")


def test_the_first_backend_that_fits_runs_the_job():
    narrow, wide, spare = Sampler("narrow", max_qubits=2), Sampler("wide"), Sampler("spare")
    scheduler = Scheduler(gate=[narrow, wide, spare])
    assert scheduler.plan(kernel_job()).backend == "wide"
    assert wide.calls == []
    result = scheduler.run(kernel_job())
    assert (result.backend, result.source, result.receipts) == ("wide", "simulated", ())
    assert result.passed_over == ("narrow: takes at most 2 qubits, and the job has 4",)
    assert narrow.calls == spare.calls == []


def test_solvers_are_chosen_by_the_problems_that_they_declare():
    result = Scheduler().run(LinearSystem([[2, 0], [0, 4]], [1, 1]))
    assert (result.backend, result.source) == ("scipy", "computed")
    np.testing.assert_allclose(result.x, [0.5, 0.25])


def test_when_nothing_fits_every_reason_is_given_and_no_simulator_steps_in():
    scheduler = Scheduler(gate=[Sampler("narrow", max_qubits=2), Locked("locked")])
    for ask in (scheduler.run, scheduler.plan):
        with pytest.raises(
            HybridError, match=r"narrow: takes at most 2 .*locked: set LOCKED_TOKEN"
        ):
            ask(kernel_job())


def test_more_qubits_than_memory_holds():
    with pytest.raises(HybridError, match=r"its 60 qubits.*GiB"):
        Scheduler(gate="native").run(KernelJob("zz", np.ones((2, 60))))


def test_only_jobs_are_taken():
    scheduler = Scheduler()
    for ask in (scheduler.run, scheduler.plan, scheduler.submit):
        with pytest.raises(TypeError, match="expected a job"):
            ask(np.eye(2))


def faulty(interface, method, answer, capabilities):
    members = dict.fromkeys(interface.__abstractmethods__)
    members |= {method: lambda self, request: answer(request), "capabilities": capabilities}
    return {interface.kind: type("Faulty", (interface,), members)()}


SAMPLES = GateBackend, "sample", GateCapabilities(max_qubits=4), kernel_job(2, shots=3)
STATES = GateBackend, "states", GateCapabilities(max_qubits=4, exact_qubits=4)
STATES += (KernelJob("zz", rows(2)),)
READS = AnnealBackend, "sample", AnnealCapabilities(), QuboJob(np.eye(2), reads=3)
SOLVES = ClassicalSolver, "solve", SolverCapabilities(problems=(LinearSystem,))
SOLVES += (LinearSystem(np.eye(2), [1, 1]),)


@pytest.mark.parametrize(
    ("setting", "answer", "cause"),
    [
        (SAMPLES, lambda _: np.zeros((1, 4, 3)), r"expected shape \(1, 3, 4\)"),
        (SAMPLES, lambda _: np.full((1, 3, 4), -1), "not all 0 or 1"),
        (SAMPLES, lambda _: {}["counts"], "KeyError"),
        (STATES, lambda _: np.ones((2, 16)), "norm 1"),
        (STATES, lambda _: np.full((2, 16), np.nan), "norm 1"),
        (READS, lambda _: np.zeros((3, 2)), "expected Reads"),
        (READS, lambda _: Reads(np.zeros((2, 2))), r"expected shape \(3, 2\)"),
        (READS, lambda _: Reads(np.zeros((3, 2)), np.zeros(1)), r"expected shape \(3,\)"),
        (SOLVES, lambda _: Solution(np.array([1, np.inf])), "not finite"),
        (SOLVES, lambda _: None, "expected Solution"),
    ],
)
def test_a_bad_answer_is_blamed_on_its_plugin(setting, answer, cause):
    interface, method, capabilities, job = setting
    scheduler = Scheduler(**faulty(interface, method, answer, capabilities))
    with pytest.raises(HybridError, match=f"'Faulty'.*{cause}"):
        scheduler.run(job)
