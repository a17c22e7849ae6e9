import itertools
import os
import signal
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from hybridsdk import HybridError, KernelJob, QuboJob, Scheduler
from hybridsdk.cli.jobs import maintenance
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal import sending, waiting
from hybridsdk.plugin import (
    Batch,
    Billing,
    LinearSystem,
    QuboRequest,
    RateLimited,
    TransientError,
    register_algorithm,
    submit_and_wait,
)
from hybridsdk_native.gate import NativeSimulator
from hybridsdk_scipy import ScipySolver
from tests.scheduler.toys import Sampler, exit_code, kernel_job, overlaps, rows

JOB = kernel_job(seed=5)
EXECUTIONS = 15 * 50


def run(service, job=JOB, **settings):
    return Scheduler(gate=service.gate(), **settings).run(job)


def assert_right_and_paid_once(service, result):
    np.testing.assert_array_equal(result.matrix, Scheduler(gate=Sampler()).run(JOB).matrix)
    assert sum(job["executions"] for job in service.jobs if job["state"] != "failed") == EXECUTIONS
    assert [receipt.job_id for receipt in result.receipts] == [job["id"] for job in service.ran]
    assert result.usage.executions == EXECUTIONS


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_result_names_its_device_jobs_and_times(service):
    began, result = datetime.now(UTC), run(service)
    assert (result.backend, result.source) == ("toy:a", "measured")
    assert all(
        began <= one.submitted <= one.finished <= datetime.now(UTC) for one in result.receipts
    )
    assert_right_and_paid_once(service, result)


def test_a_finished_run_is_not_replayed(service):
    assert [run(service).source, run(service).source] == ["measured", "measured"]
    assert service.executions == 2 * EXECUTIONS


def test_all_submissions_are_queued_before_the_first_poll(service):
    seen = []
    service.faults["flush"] = [lambda: seen.append([job["state"] for job in service.jobs])]
    run(service)
    assert seen == [["queued"] * 3]


def test_a_long_job_keeps_a_bounded_number_in_the_queue(service, monkeypatch):
    monkeypatch.setattr(sending, "MAX_QUEUED", 2)
    queued = []
    service.faults["accepted"] = [lambda: queued.append(len(service.jobs) - len(service.ran))] * 3
    assert_right_and_paid_once(service, run(service))
    assert max(queued) == 2


def test_only_the_front_of_a_long_queue_is_polled(service):
    service.set("hold")
    polls = service.faults["status"] = [None] * 99
    with pytest.raises(HybridError, match=r"timed out.*15 jobs"):
        Scheduler(gate=service.gate(most=1), timeout=1e-9).run(JOB)
    assert 99 - len(polls) == 3


def test_a_submission_is_on_disk_before_it_is_sent(service):
    seen = []
    service.faults["submit"] = [lambda: seen.extend(maintenance().read()[1])]
    run(service)
    assert [(entry.state, entry.tag) for entry in seen] == [("sending", service.jobs[0]["tag"])]


@pytest.mark.parametrize("method", ["connect", "prepare", "submit", "accepted", "status", "fetch"])
def test_a_passing_fault_is_ridden_out(service, method):
    service.faults[method] = [TransientError("503"), TransientError("503")]
    assert_right_and_paid_once(service, run(service))
    assert service.faults[method] == []


def test_a_job_that_is_listed_late_is_not_sent_again(service):
    service.faults["accepted"] = [TransientError("reset")]
    service.faults["find"] = [TransientError("503"), lambda: "not listed yet"]
    assert_right_and_paid_once(service, run(service))


@pytest.mark.parametrize("fault", [TransientError("reset"), KeyError("a bug in the plugin")])
def test_an_unknown_fate_is_never_guessed(service, fault):
    service.faults["accepted"], service.faults["find"] = [fault], [TransientError("down")] * 99
    with pytest.raises(HybridError, match=r"toy:a.*1 job on toy:a .* may still be queued"):
        run(service)
    assert len(service.jobs) == 1
    service.faults.clear()
    assert_right_and_paid_once(service, run(service))


@pytest.mark.parametrize("earlier_calls", [0, 2])
@pytest.mark.parametrize("method", ["prepare", "submit", "accepted", "status", "fetch"])
def test_a_kill_at_any_stage_loses_nothing(service, method, earlier_calls):
    service.faults[method] = [None] * earlier_calls + [die]
    assert exit_code(lambda: run(service)) == -signal.SIGKILL
    service.faults.clear()
    sent_before, result = len(service.jobs), run(service)
    assert result.source == ("replayed" if sent_before else "measured")
    assert_right_and_paid_once(service, result)


def test_a_failed_job_is_reported_and_only_it_is_sent_again(service):
    service.faults["status"] = [None, lambda: "failed"]
    with pytest.raises(HybridError, match=r"on toy:a failed: a qubit drifted\. The answers of 2"):
        run(service)
    assert_right_and_paid_once(service, run(service))


def test_a_job_that_failed_while_nobody_waited_is_sent_again(service):
    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        run(service)
    service.save(service.jobs[1] | {"state": "failed"})
    assert_right_and_paid_once(service, run(service))


def test_a_timeout_leaves_the_jobs_queued_for_a_rerun(service, monkeypatch, capsys):
    monkeypatch.setattr(waiting, "QUIET_SECONDS", 0.05)
    service.set("hold")
    polls = service.faults["status"] = [None] * 1000
    with pytest.raises(HybridError, match=r"timed out.* 0\.5 seconds.*3 jobs .* still be queued"):
        run(service, timeout=0.5)
    assert 1000 - len(polls) < 3 * 20  # a fixed first pause would make 250 rounds
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("3 queued, 0 done (7 ahead)")
    service.set("hold", None)
    assert_right_and_paid_once(service, run(service))


def test_an_interrupt_says_what_is_still_queued(service, capsys):
    service.faults["status"] = [None, KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        run(service)
    first, second, third = (job["id"] for job in service.jobs)
    message = capsys.readouterr().err
    assert f"2 jobs on toy:a ({second}, {third}) may still be queued" in message
    assert f"({first}) are kept" in message
    assert "hybridsdk jobs cancel --run 1" in message


def test_a_rerun_keeps_the_drawn_seed_and_the_chosen_device(service):
    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        run(service, kernel_job())
    service.set("least busy", "b")
    scheduler = Scheduler(gate=service.gate())
    assert scheduler.run(kernel_job()).backend == "toy:a"
    assert len(service.jobs) == 3
    assert scheduler.run(kernel_job(2)).backend == "toy:a"
    assert run(service, kernel_job(2)).backend == "toy:b"


def test_a_device_that_was_sent_nothing_does_not_bind_the_rerun(service):
    service.set("offline a")
    with pytest.raises(HybridError, match="a is offline"):
        run(service)
    service.set("least busy", "b")
    assert run(service).backend == "toy:b"


@pytest.mark.parametrize("warm", ["first try", "rerun"])
def test_a_cache_that_differs_between_tries_repeats_no_queued_row(service, warm):
    part = overlaps(JOB.X[:4], shots=50, seed=5)
    schedulers = {name: Scheduler(gate=service.gate()) for name in ("first try", "rerun")}
    with schedulers[warm].resumable(lambda: "unrelated"):
        schedulers[warm].run(part)
    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        schedulers["first try"].run(JOB)
    result = schedulers["rerun"].run(JOB)
    np.testing.assert_array_equal(result.matrix, Scheduler(gate=Sampler()).run(JOB).matrix)
    # A rerun takes over the rows of its first try, but the first try knows nothing of a rerun's.
    assert service.executions == {"first try": 15, "rerun": 6 + 15}[warm] * 50
    assert len(service.jobs) == len(service.ran)


def test_a_rerun_under_other_limits_keeps_the_earlier_submissions(service):
    service.faults["submit"] = [None, None, KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        run(service)
    assert_right_and_paid_once(service, Scheduler(gate=service.gate(most=2)).run(JOB))


class PaidStates(NativeSimulator):
    billing = Billing(metered=True)


class PaidSolver(ScipySolver):
    billing = Billing(metered=True)


def test_every_kind_of_answer_is_replayed_as_it_came(service):
    def work(stop):
        scheduler = Scheduler(PaidStates(), service.annealer(), PaidSolver())
        with scheduler.resumable(list):
            results.append(scheduler.run(KernelJob("zz", rows(3))))
            results.append(scheduler.run(QuboJob(np.diag([-1, 2]), reads=7)))
            results.append(scheduler.run(LinearSystem([[2, 1], [1, 3]], [1, 0])))
            if stop:
                raise KeyboardInterrupt

    results = []
    with pytest.raises(KeyboardInterrupt):
        work(stop=True)
    work(stop=False)
    for first, again in zip(results[:3], results[3:], strict=True):
        assert again.source == "replayed" != first.source
        (stage,) = again.usage.stages
        assert len(stage.replayed) == stage.submissions
        unmarked = {"source": first.source, "usage": Usage((replace(stage, replayed=()),))}
        np.testing.assert_equal(vars(again) | unmarked, vars(first))


def test_a_rate_limit_is_waited_out_for_up_to_the_timeout(service):
    service.faults["submit"] = [RateLimited("5 a minute", 0.01)] * 70
    service.faults["find"] = [AssertionError("a job that was not made is not looked for")]
    assert_right_and_paid_once(service, run(service))
    service.faults["submit"] = [RateLimited("5 a minute", 60)]
    with pytest.raises(HybridError, match="rate limited for longer than `timeout`"):
        run(service, timeout=30)


def test_a_rerun_keeps_the_choices_that_a_recalibration_would_change(service):
    class Chosen(KernelJob):
        pass

    def choose(job, capabilities):
        shots = job.shots or next(today)
        (result,) = yield Batch(jobs=[JOB.replace(shots=shots)], settled={"shots": shots})
        return result

    register_algorithm(Chosen, "gate", choose)
    today = itertools.chain([50, 50], itertools.repeat(60))
    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        run(service, Chosen("zz", JOB.X))
    assert_right_and_paid_once(service, run(service, Chosen("zz", JOB.X)))


@pytest.mark.parametrize("scheduler", ["same", "another", "fresh"])
def test_rows_in_the_queue_of_a_job_that_broke_off_are_borrowed(service, scheduler):
    first = Scheduler(gate=service.gate())
    service.faults["status"] = [None, KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        first.run(JOB)
    second = first if scheduler == "same" else Scheduler(service.gate(), fresh=scheduler == "fresh")
    part = overlaps(np.vstack([JOB.X[1:], rows(1, seed=9)]), shots=50, seed=5)
    result = second.run(part)
    np.testing.assert_array_equal(result.matrix, Scheduler(gate=Sampler()).run(part).matrix)
    assert result.usage.executions == (15 if scheduler == "fresh" else 5) * 50
    assert result.source == ("measured" if scheduler == "fresh" else "replayed")
    np.testing.assert_array_equal(first.run(JOB).matrix, Scheduler(gate=Sampler()).run(JOB).matrix)
    assert service.executions == EXECUTIONS + result.usage.executions


def test_a_plugins_own_sample_waits_for_its_job_or_cancels_it(service):
    request, annealer = QuboRequest(np.diag([-1.0, 2.0]), 3, seed=0), service.annealer("a")
    service.faults["accepted"] = [TransientError("reset")]
    assert submit_and_wait(annealer, request).bits.tolist() == [[1, 0]] * 3
    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        submit_and_wait(annealer, request)
    assert [job["state"] for job in service.jobs] == ["done", "cancelled"]
    assert maintenance().read() == ({}, [])
