"""On a real Leap account, with HYBRIDSDK_LIVE=leap. They spend about 3 s of solver time."""

import os
import uuid

import pytest

from hybridsdk import QuboJob, Scheduler
from hybridsdk_leap import LeapBackend
from tests.plugins.leap.qubos import dense, optimum, request

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(
        "leap" not in os.environ.get("HYBRIDSDK_LIVE", "").split(","),
        reason="set HYBRIDSDK_LIVE=leap to spend time on a real account",
    ),
]


@pytest.mark.parametrize("name", ["leap", "leap:hybrid"])
def test_a_small_qubo_is_solved_at_about_the_planned_cost(name):
    scheduler, job = Scheduler(anneal=name, max_qpu_seconds=5), QuboJob(dense(8))
    plan, result = scheduler.plan(job), scheduler.run(job)
    assert result.energy == pytest.approx(optimum(dense(8)))
    assert result.usage.qpu_seconds == pytest.approx(plan.qpu_seconds, rel=0.5)


def test_a_problem_is_found_by_its_tag_and_can_be_cancelled():
    queue, tag, problem = LeapBackend().queue, f"hybridsdk-{uuid.uuid4().hex}", request(reads=1)
    job_id = queue.submit(problem, tag, queue.prepare(problem))
    queue.cancel(job_id)
    assert queue.status(job_id).state != "failed"
    assert queue.find(tag) == job_id
