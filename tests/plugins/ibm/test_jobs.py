"""Whole jobs, through the scheduler, IBM's client and the stand-in."""

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map

from hybridsdk import BudgetExceeded, HHLJob, KernelJob, Scheduler
from hybridsdk_ibm import IbmBackend
from tests.plugins.aer.circuits import ZZ_FIDELITY, exact_states, zz_pair

PLAIN = {"estimator": "overlap", "mitigation": False, "blocks": 1}


def exact_kernel(X):
    states = exact_states(zz_feature_map(X.shape[1], reps=2), X)
    return abs(states.conj() @ states.T) ** 2


def test_the_zz_kernel_of_two_rows_packed_on_a_noisy_device(ibm):
    result = Scheduler(gate="ibm:ibm_fez", max_qpu_seconds=600).run(
        zz_pair(shots=40_000, seed=0, blocks=4)
    )
    assert (result.backend, result.source) == ("ibm:ibm_fez", "measured")
    assert result.matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=0.02)


def test_the_zz_kernel_of_two_rows_on_physical_qubits_5_and_6(ibm):
    scheduler = Scheduler(gate="ibm:ibm_fez", max_qpu_seconds=600)
    result = scheduler.run(zz_pair(shots=40_000, seed=0, blocks=[(5, 6)]))
    assert result.matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=0.02)
    sent = [circuit for job in ibm.jobs_run for circuit in job.circuits]
    assert {one.find_bit(q).index for one in sent for gate in one for q in gate.qubits} == {5, 6}


def test_a_kernel_is_split_at_the_limit_and_runs_what_was_planned(ibm):
    ibm.max_executions = 15_000
    X = np.random.default_rng(0).uniform(0, 2, (5, 3))
    scheduler = Scheduler(gate=IbmBackend(max_executions=15_000))
    job = KernelJob("zz", X, shots=4000, **PLAIN)
    plan = scheduler.plan(job)
    assert not ibm.jobs
    result = scheduler.run(job)
    np.testing.assert_allclose(result.matrix, exact_kernel(X), atol=0.04)
    assert (plan.submissions, plan.executions) == (len(ibm.jobs_run), ibm.executions) == (4, 40_000)
    assert plan.qpu_seconds == pytest.approx(sum(one.seconds for one in ibm.jobs_run))
    assert ibm.batches == {"batch0": False}


def test_twenty_million_executions_are_priced_first_and_not_sent(ibm):
    X = np.random.default_rng(0).uniform(0, 2, (200, 2))
    scheduler, job = Scheduler(gate="ibm"), KernelJob("zz", X, shots=1024, **PLAIN)
    plan = scheduler.plan(job)
    assert (plan.executions, plan.submissions) == (19_900 * 1024, 3)
    assert plan.qpu_seconds == pytest.approx(0.00026 * plan.executions, rel=0.05)
    with pytest.raises(BudgetExceeded):
        scheduler.run(job)
    assert not ibm.jobs


@pytest.mark.parametrize(
    ("A", "b"), [([[1, 2], [2, 1]], [1, 0]), ([[2, 1, 0], [1, 2, 1], [0, 1, 2]], [1, 0, 1])]
)
def test_hhl_on_a_device_that_advertises_no_noise(ibm, A, b):
    scheduler, job = Scheduler(gate="ibm:ibm_ideal", max_qpu_seconds=600), HHLJob(A, b, seed=0)
    plan, result = scheduler.plan(job), scheduler.run(job)
    x = np.linalg.solve(A, b)
    assert np.linalg.norm(result.x - x) <= 0.05 * np.linalg.norm(x)
    assert result.usage.executions == ibm.executions <= plan.executions
