"""After any fault, the run or its rerun gives the right result, and nothing has run twice."""

import json
import math
import os
import signal

import pytest
from typer.testing import CliRunner

from hybridsdk import HybridError, Scheduler
from hybridsdk.cli import app
from hybridsdk.journal import waiting
from tests.recovery.conftest import Leap
from tests.scheduler.toys import FORK


def run(provider, **settings):
    with provider.scheduler(**settings) as scheduler:
        return scheduler.run(provider.job)


def test_the_plan_is_what_the_provider_counts(provider):
    plan = provider.scheduler().plan(provider.job)
    assert provider.accepted == []
    result = run(provider)
    provider.assert_right_and_run_once(result)
    assert (plan.submissions, plan.executions) == (len(provider.accepted), provider.executions)
    assert plan.qpu_seconds == pytest.approx(result.usage.qpu_seconds, rel=0.1)
    assert (result.backend, result.source) == (plan.backend, "measured")


@pytest.mark.parametrize("status", [429, 503])
def test_passing_errors_on_every_call_are_ridden_out(provider, status):
    for call in ("SUBMIT", "POLL", "FETCH"):
        provider.server.fail(*getattr(provider.module, call), status, times=2)
    provider.assert_right_and_run_once(run(provider))


@pytest.mark.parametrize("fault", ["lost reply", "502", "hung reply"])
def test_a_job_that_was_accepted_unknown_to_us_is_found_and_not_resent(provider, fault):
    server, call = provider.server, provider.module.SUBMIT
    if fault == "502":
        server.fail(*call, 502, handled=True)
    else:
        (server.lose_reply if fault == "lost reply" else server.hang)(*call, handled=True)
    provider.assert_right_and_run_once(run(provider, patience=1 if fault == "hung reply" else 60))
    assert server.count(*call) == 3


def test_a_hung_poll_is_given_up_and_tried_again(provider):
    provider.server.hang(*provider.module.POLL)
    provider.assert_right_and_run_once(run(provider, patience=1))


@pytest.mark.parametrize(
    ("call", "status", "cause"),
    [("SUBMIT", 401, "refused"), ("FETCH", 401, "refused"), ("POLL", 500, "keeps failing.*500")],
)
def test_a_lasting_error_is_named_and_the_rerun_carries_on(
    provider, monkeypatch, call, status, cause
):
    monkeypatch.setattr(waiting, "RETRY_SECONDS", 0.2)
    provider.server.fail(*getattr(provider.module, call), status, times=math.inf)
    with pytest.raises(HybridError, match=f"{provider.name}.*{cause}"):
        run(provider)
    provider.server.heal()
    provider.assert_right_and_run_once(run(provider))


def test_a_failed_job_is_named_and_only_it_is_sent_again(provider):
    provider.fail_job("the fridge warmed up", after=2)
    with pytest.raises(HybridError, match="failed: the fridge warmed up") as caught:
        run(provider)
    assert provider.accepted[2] in str(caught.value)
    provider.assert_right_and_run_once(run(provider))
    assert len(provider.accepted) == 4


def test_a_device_that_goes_offline_is_named_and_the_rerun_carries_on(provider):
    provider.server.hold()
    provider.server.before(*provider.module.POLL, lambda _: provider.set_online(False))
    with pytest.raises(HybridError, match="offline"):
        run(provider)
    provider.set_online(True)
    provider.server.release()
    provider.assert_right_and_run_once(run(provider))


def test_a_device_that_goes_offline_hands_over_to_the_next_listed(provider):
    server = provider.server
    if provider.name == "ibm":
        listed = {"gate": ["ibm:ibm_manila", "ibm:ibm_ideal"]}
        first = "ibm_manila", False
    else:
        listed = {"anneal": [f"leap:{provider.module.ZEPHYR}", f"leap:{provider.module.QPU}"]}
        first = False, provider.module.ZEPHYR
    server.hold()
    server.before(*provider.module.POLL, lambda _: (server.set_online(*first), server.release()))
    with pytest.warns(RuntimeWarning, match=r"offline.*; moving to.*got cancelled"):
        result = Scheduler(**listed).run(provider.job)
    assert result.backend == next(iter(listed.values()))[1]
    server.set_online(*(True if part is False else part for part in first))
    provider.assert_right_and_run_once(result)


@pytest.mark.parametrize(
    ("moment", "call", "earlier_calls"),
    [
        ("before", "SUBMIT", 0),
        ("after", "SUBMIT", 1),
        ("after", "POLL", 0),
        ("after", "FETCH", 1),
    ],
    ids=["journalled", "accepted", "queued", "fetched"],
)
def test_kill_9_at_each_stage_of_a_submission(provider, moment, call, earlier_calls):
    server, call = provider.server, getattr(provider.module, call)
    process = FORK.Process(target=run, args=[provider])

    def kill(request):
        if server.count(*call) > earlier_calls:
            os.kill(process.pid, signal.SIGKILL)

    getattr(server, moment)(*call, kill, times=earlier_calls + 1)
    if moment == "before":
        server.lose_reply(*call, handled=False)
    process.start()
    process.join(60)
    process.kill()
    assert server.count(*call) == earlier_calls + 1
    result = run(provider)
    provider.assert_right_and_run_once(result)
    assert result.source == ("measured" if moment == "before" else "replayed")
    replayed = {job.partition(",")[0] for job in result.usage.replayed}
    assert replayed <= {receipt.job_id for receipt in result.receipts}


def test_the_jobs_command_cancels_what_a_timeout_left_queued(provider):
    provider.server.hold()
    with pytest.raises(HybridError, match=r"timed out.*3 jobs .*jobs cancel --run 1"):
        run(provider, timeout=0.05)
    cancelled = json.loads(
        CliRunner().invoke(app, ["jobs", "cancel", "--run", "1", "--json"]).stdout
    )
    assert [(job["id"], job["state"]) for job in cancelled] == [
        (job_id, "cancelled") for job_id in provider.accepted
    ]
    provider.server.release()
    assert provider.executions == 0


def test_a_job_that_leap_has_forgotten_can_be_given_up(serve):
    leap = Leap()
    serve(leap.server).hold()
    with pytest.raises(HybridError, match="timed out"):
        leap.scheduler(timeout=0.2).run(leap.job)
    leap.server.problems.clear()
    leap.server.release()
    advice = "jobs prune --run 1 --force"
    assert advice in CliRunner().invoke(app, ["jobs", "cancel", "--all"]).stderr
    assert CliRunner().invoke(app, advice.split()).exit_code == 0
    leap.assert_right_and_run_once(leap.scheduler().run(leap.job))
