import pytest

from hybridsdk import HybridError, QuboJob, Scheduler
from tests.qubos import gaussian


def test_a_dense_problem_past_the_clique_runs_on_the_rehearsal_when_asked():
    Q, scheduler = gaussian(300), Scheduler(anneal="leap:mock")
    with pytest.raises(HybridError, match="decompose=True"):
        scheduler.run(QuboJob(Q))
    job = QuboJob(Q, decompose=True, reads=8, sweeps=20, seed=0)
    plan, result = scheduler.plan(job), scheduler.run(job)
    assert result.energy < 0.9 * Scheduler().run(QuboJob(Q, seed=0)).energy
    assert 0 < result.usage.qpu_seconds <= plan.qpu_seconds * (1 + 1e-9)


def test_a_dense_problem_past_the_clique_runs_through_the_service(leap):
    Q, scheduler = gaussian(300), Scheduler(anneal="leap")
    target = 0.3 * Scheduler().run(QuboJob(Q, seed=0)).energy
    result = scheduler.run(QuboJob(Q, decompose=True, reads=4, target=target, seed=0))
    assert result.energy <= target
    assert len(result.receipts) == result.usage.submissions > 0
