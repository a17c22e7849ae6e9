"""The `Queue` contract, with faults from the stand-in."""

import json
import multiprocessing
import pickle
import subprocess
import sys
import threading
from unittest.mock import Mock

import pytest

from hybridsdk import HybridError
from hybridsdk.plugin import TransientError, Unavailable
from hybridsdk_leap import LeapBackend
from tests.plugins.leap.qubos import dense, energies, optimum, request

pytest.importorskip("dwave.cloud", reason="needs the dwave extra")

from tests.standins.dwave import CANCEL, FETCH, POLL, QPU, SOLVERS, SUBMIT

SEND_AND_LEAVE = """
import json, pickle, sys
from hybridsdk_leap import LeapBackend

backend, request = LeapBackend(), pickle.load(sys.stdin.buffer)
backend.billing, backend.queue
assert "dwave.cloud" not in sys.modules
memo = backend.queue.prepare(request)
backend.queue.submit(request, "tag", memo)
print(json.dumps([backend.name, memo]))
backend.close()
"""


def submit(backend, tag="tag"):
    problem = request(reads=1)
    return backend.queue.submit(problem, tag, backend.queue.prepare(problem))


def is_solved(reads):
    return energies(dense(10), reads.bits).min() == pytest.approx(optimum(dense(10)))


def test_a_process_exits_with_a_problem_queued_and_another_fetches_it(leap):
    leap.hold()
    command = [sys.executable, "-c", SEND_AND_LEAVE]
    name, memo = json.loads(
        subprocess.check_output(command, input=pickle.dumps(request()), timeout=120)
    )
    assert name == f"leap:{QPU}"
    queue = LeapBackend(QPU).queue
    job_id = queue.find("tag")
    assert (queue.status(job_id).state, queue.charged_seconds(job_id)) == ("queued", None)
    leap.release()
    leap.recalibrate()
    leap.set_online(False)
    assert queue.status(job_id).state == "done"
    assert queue.charged_seconds(job_id) == pytest.approx(leap.seconds_charged)
    assert is_solved(queue.fetch(job_id, request(), memo))


def test_find_takes_the_whole_tag(leap):
    backend = LeapBackend()
    first, _ = submit(backend, "a&b=1"), submit(backend, "a&b=12")
    assert [backend.queue.find(tag) for tag in ("a&b=1", "a")] == [first, None]


@pytest.mark.parametrize("target", [None, "hybrid"])
@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, HybridError),
        (401, Unavailable),
        (403, Unavailable),
        (429, TransientError),
        (503, TransientError),
    ],
)
def test_a_submission_is_one_attempt(leap, target, status, error):
    leap.fail(*SUBMIT, status)
    with pytest.raises(HybridError, match=str(status)) as caught:
        submit(LeapBackend(target))
    assert (caught.type, leap.count(*SUBMIT), leap.problems) == (error, 1, {})


def test_a_problem_that_the_service_rejects_gives_its_reason(leap):
    backend = LeapBackend(parameters={"auto_scale": False}, chain_strength=50)
    with pytest.raises(HybridError, match="must be in the range") as caught:
        submit(backend)
    assert (caught.type, leap.problems) == (HybridError, {})


@pytest.mark.parametrize("fault", ["lose_reply", "hang"])
def test_a_submission_without_a_reply_is_found_by_its_tag(leap, fault):
    backend = LeapBackend(timeout=1)
    leap.hold()
    getattr(leap, fault)(*SUBMIT, handled=True)
    with pytest.raises(TransientError):
        submit(backend)
    assert [backend.queue.find("tag")] == list(leap.problems)


def test_reads_that_fail_are_transient(leap):
    backend = LeapBackend(timeout=1)
    leap.fail(*SOLVERS, 503)
    with pytest.raises(TransientError, match="503"):
        submit(backend)
    job_id = submit(backend)
    leap.hang(*POLL)
    with pytest.raises(TransientError):
        backend.queue.status(job_id)
    assert leap.count(*POLL) == 1
    leap.stop()
    with pytest.raises(TransientError):
        backend.queue.find("tag")


def test_cancel_stops_a_queued_problem_and_leaves_an_ended_one(leap):
    backend = LeapBackend()
    done = submit(backend)
    leap.hold()
    queued = submit(backend)
    for job_id in (done, queued, queued):
        backend.queue.cancel(job_id)
    leap.release()
    assert [backend.queue.status(one).state for one in (done, queued)] == ["done", "cancelled"]
    assert leap.problems_run == 1
    for call in (backend.queue.cancel, backend.queue.status):
        with pytest.raises(HybridError, match="404"):
            call("unknown")


def test_an_offline_solver_is_unavailable_until_it_returns(leap):
    backend = LeapBackend()
    leap.hold()
    job_id = submit(backend)
    leap.set_online(False)
    for call in (lambda: submit(backend), lambda: backend.queue.status(job_id)):
        with pytest.raises(Unavailable, match=f"{QPU} is offline"):
            call()
    leap.set_online(True)
    assert (backend.queue.status(job_id).state, len(leap.problems)) == ("failed", 1)


def test_a_solver_that_goes_offline_as_a_problem_is_sent_is_unavailable(leap, monkeypatch):
    def refuse(self, **fields):
        leap.set_online(False)
        raise HybridError("Leap answered 400, in words of its own")

    backend = LeapBackend()
    monkeypatch.setattr(type(backend.service), "submit", refuse)
    with pytest.raises(Unavailable, match=f"{QPU} is offline"):
        submit(backend)


def test_an_embedding_for_an_earlier_graph_is_not_sent(leap):
    backend = LeapBackend()
    submit(backend)
    leap.recalibrate()
    with pytest.raises(Unavailable, match="working qubits"):
        submit(backend)
    assert is_solved(backend.sample(request()))


def test_sample_rides_out_faults_and_runs_once(leap):
    leap.lose_reply(*SUBMIT)
    leap.fail(*POLL, 502)
    leap.fail(*FETCH, 429)
    assert is_solved(LeapBackend().sample(request()))
    assert leap.problems_run == 1


def test_sample_reports_why_a_problem_failed(leap):
    leap.fail_problem("the fridge is warm")
    with pytest.raises(HybridError, match=r"failed.*the fridge is warm"):
        LeapBackend().sample(request())


def test_sample_cancels_a_problem_that_it_gives_up(leap, monkeypatch):
    monkeypatch.setattr(
        "hybridsdk.journal.waiting.Progress.show", Mock(side_effect=KeyboardInterrupt)
    )
    leap.hold()
    with pytest.raises(KeyboardInterrupt):
        LeapBackend().sample(request())
    assert (leap.count(*CANCEL), leap.queued) == (1, [])


def test_no_thread_is_started(leap):
    before = set(threading.enumerate())
    leap.hold()
    submit(LeapBackend())
    started = [thread.name for thread in set(threading.enumerate()) - before]
    assert [name for name in started if "process_request" not in name] == []


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_used_backend_works_in_a_forked_child_and_as_a_small_pickle(leap):
    backend = LeapBackend()
    backend.sample(request())
    child = multiprocessing.get_context("fork").Process(target=backend.sample, args=(request(),))
    child.start()
    child.join(60)
    assert (child.exitcode, leap.problems_run) == (0, 2)
    pickled = pickle.dumps(backend)
    copy = pickle.loads(pickled)
    assert (copy.name, len(pickled) < 2000) == (f"leap:{QPU}", True)
    assert is_solved(copy.sample(request()))
