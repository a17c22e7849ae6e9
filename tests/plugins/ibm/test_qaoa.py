"""QAOA through the scheduler, IBM's client and the stand-in."""

import dimod
import pytest

from hybridsdk import BudgetExceeded, QuboJob, Scheduler

MODEL = dimod.generators.ran_r(3, 4, seed=0)


def test_a_qubo_is_one_planned_job_of_samples(ibm):
    scheduler, job = Scheduler(gate="ibm:ibm_fez"), QuboJob(MODEL, "qaoa", seed=0)
    plan = scheduler.plan(job)
    assert not ibm.jobs
    result = scheduler.run(job)
    assert result.energy == dimod.ExactSolver().sample(MODEL).first.energy
    assert (result.source, len(result.samples), len(result.receipts)) == ("measured", 1024, 1)
    assert plan.executions == ibm.executions < 1024 / 4


def test_a_qubo_over_the_budget_is_not_sent(ibm):
    with pytest.raises(BudgetExceeded):
        Scheduler(gate="ibm:ibm_fez", max_qpu_seconds=0.001).run(QuboJob(MODEL, "qaoa"))
    assert not ibm.jobs
