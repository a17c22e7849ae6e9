"""The `Queue` contract, with faults from the stand-in."""

import pickle
import time

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister, Clbit

from hybridsdk import HybridError
from hybridsdk.plugin import TransientError, Unavailable, Unsuitable
from hybridsdk_ibm import IbmBackend
from tests.plugins.aer.circuits import flips, in_forked_child, request

pytest.importorskip("qiskit_ibm_runtime", reason="needs the ibm extra")

from tests.standins.ibm import (
    CANCEL,
    CLOSE_BATCH,
    DEVICES,
    FETCH,
    FIND,
    OPEN_BATCH,
    POLL,
    SUBMIT,
    USAGE,
)

BITS = [[[1, 0, 0]] * 4, [[1, 1, 0]] * 4]


def opened(**options):
    """A queue, and a request whose answer is `BITS`."""
    backend = IbmBackend(**options)
    return backend.queue, request(backend.compile(flips(), None), [[0], [np.pi]], shots=4)


def test_a_job_is_found_and_fetched_by_a_backend_opened_later_by_name(ibm):
    first = IbmBackend(tags=["thesis"])
    work = request(first.compile(flips(), None), [[0], [np.pi]], shots=4)
    assert first.name == "ibm:ibm_ideal"
    ibm.hold()
    job_id = first.queue.submit(work, "tag-1", {})
    ibm.queue_lengths["ibm_ideal"] = 30

    queue = IbmBackend(first.target).queue
    assert (queue.find("tag-1"), queue.find("tag-2")) == (job_id, None)
    status = queue.status(job_id)
    assert (status.state, status.detail) == ("queued", "ibm_ideal has 31 jobs waiting")
    assert queue.charged_seconds(job_id) is None
    ibm.release()
    assert ibm.executions == 8
    assert queue.status(job_id).state == "done"
    assert queue.fetch(job_id, work, {}).tolist() == BITS
    assert queue.charged_seconds(job_id) == pytest.approx(first.qpu_seconds(work))
    assert ibm.jobs[job_id].tags == ["tag-1", "hybridsdk", "thesis"]


def test_the_least_busy_device_that_is_online_is_chosen_and_kept(ibm):
    ibm.set_online("ibm_ideal", False)
    backend = IbmBackend()
    assert backend.name == "ibm"
    capabilities = backend.capabilities
    assert (backend.name, capabilities.max_qubits) == ("ibm:ibm_manila", 5)
    assert (capabilities.noisy, capabilities.simulated, capabilities.seeded) == (True, False, False)
    ibm.set_online("ibm_ideal", True)
    assert pickle.loads(pickle.dumps(backend)).capabilities.max_qubits == 5
    assert not IbmBackend().capabilities.noisy
    with pytest.raises(Unavailable, match="no 'ibm_fes'; it has: ibm_fez, ibm_ideal"):
        _ = IbmBackend("ibm_fes").capabilities


def test_rows_without_parameters_and_clbits_outside_one_register(ibm):
    circuit = QuantumCircuit(3)
    circuit.add_bits([Clbit()])
    circuit.add_register(ClassicalRegister(9, "wide"))
    circuit.x([0, 2])
    circuit.measure([0, 1, 2], [0, 1, 9])
    bits = IbmBackend().sample(request(circuit, np.empty((3, 0)), shots=2))
    assert bits.tolist() == [[[1] + [0] * 8 + [1]] * 2] * 3
    assert ibm.executions == 6


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, HybridError),
        (401, Unavailable),
        (429, TransientError),
        (500, TransientError),
        (503, TransientError),
    ],
)
def test_each_call_makes_one_attempt_and_says_whether_to_try_again(ibm, status, error):
    queue, work = opened(batch=False)
    job_id = queue.submit(work, "first", {})
    assert ibm.executions == 8
    for path, call in [
        (SUBMIT, lambda: queue.submit(work, "second", {})),
        (USAGE, lambda: queue.submit(work, "second", {})),
        (FIND, lambda: queue.find("first")),
        (POLL, lambda: queue.status(job_id)),
        (FETCH, lambda: queue.fetch(job_id, work, {})),
    ]:
        before = ibm.count(*path)
        ibm.fail(*path, status)
        with pytest.raises(error, match=str(status)) as caught:
            call()
        assert isinstance(caught.value, TransientError) == (error is TransientError)
        assert ibm.count(*path) == before + 1
    assert list(ibm.jobs) == [job_id]
    assert queue.fetch(job_id, work, {}).tolist() == BITS


@pytest.mark.parametrize(
    "fault",
    [
        lambda ibm: ibm.lose_reply(*SUBMIT),
        lambda ibm: ibm.fail(*SUBMIT, 502, handled=True),
        lambda ibm: ibm.fail(*SUBMIT, 200, handled=True),
        lambda ibm: ibm.hang(*SUBMIT, handled=True),
    ],
    ids=["lost", "502", "garbled", "hung"],
)
def test_a_submission_of_unknown_fate_is_not_sent_again(ibm, fault):
    queue, work = opened(submit_timeout=0.5)
    fault(ibm)
    with pytest.raises(TransientError):
        queue.submit(work, "tag", {})
    assert [queue.find("tag")] == list(ibm.jobs)
    fault(ibm)
    assert IbmBackend(submit_timeout=0.5).sample(work).tolist() == BITS
    assert (ibm.count(*SUBMIT), ibm.executions) == (2, 16)


@pytest.mark.parametrize("path", [DEVICES, POLL])
def test_a_silent_server_is_given_up_on(ibm, path):
    ibm.hang(*path)
    start = time.monotonic()
    with pytest.raises(TransientError, match="Timeout"):
        IbmBackend(timeout=0.3).queue.status("job")
    assert time.monotonic() - start < 30


def test_sample_rides_out_failed_polls_and_reports_a_failed_job(ibm):
    backend, work = IbmBackend(), request(flips(), [[0], [np.pi]], shots=4)
    ibm.fail(*POLL, 503)
    ibm.lose_reply(*FETCH)
    assert backend.sample(work).tolist() == BITS
    ibm.fail_job("the fridge warmed up")
    with pytest.raises(HybridError, match="failed: the fridge warmed up"):
        backend.sample(work)
    assert (len(ibm.jobs), ibm.executions) == (2, 8)


def test_an_offline_device_takes_no_job_but_still_gives_answers(ibm):
    queue, work = opened()
    done = queue.submit(work, "done", {})
    assert ibm.executions == 8
    ibm.hold()
    waiting = queue.submit(work, "waiting", {})
    ibm.set_online("ibm_ideal", False)

    later = IbmBackend("ibm_ideal")
    assert later.capabilities.max_qubits == 16
    assert later.queue.fetch(done, work, {}).tolist() == BITS
    for call in (lambda: later.queue.submit(work, "new", {}), lambda: later.queue.status(waiting)):
        with pytest.raises(Unavailable, match="ibm_ideal is offline"):
            call()
    assert len(ibm.jobs) == 2


def test_cancelling(ibm):
    queue, work = opened()
    done = queue.submit(work, "done", {})
    assert ibm.executions == 8
    ibm.hold()
    waiting = queue.submit(work, "waiting", {})
    ibm.fail(*CANCEL, 409)
    with pytest.raises(HybridError, match="409"):
        queue.cancel(waiting)
    for job_id in (waiting, waiting, done):
        queue.cancel(job_id)
    ibm.release()
    assert [queue.status(job_id).state for job_id in (done, waiting)] == ["done", "cancelled"]
    assert ibm.executions == 8


def test_jobs_share_a_batch_until_it_is_flushed_or_expires(ibm):
    ibm.submissions_per_minute = 6
    queue, work = opened()
    ibm.lose_reply(*OPEN_BATCH, handled=False)
    with pytest.raises(TransientError):
        queue.submit(work, "a", {})
    queue.submit(work, "a", {})
    queue.submit(work, "b", {})
    queue.flush()
    queue.submit(work, "c", {})
    assert ibm.batches == {"batch0": False, "batch1": True}
    ibm.batches["batch1"] = False
    queue.submit(work, "d", {})
    ibm.fail(*CLOSE_BATCH, 500)
    queue.flush()
    opened(batch=False)[0].submit(work, "e", {})
    assert [job.batch for job in ibm.jobs_run] == ["batch0", "batch0", "batch1", "batch2", None]


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"max_executions": 7}, "8 executions"), ({"max_upload_bytes": 15}, "max_rows to 1")],
)
def test_a_job_over_a_limit_is_not_sent(ibm, options, reason):
    queue, work = opened(**options)
    with pytest.raises(Unsuitable, match=reason):
        queue.submit(work, "tag", {})
    with pytest.raises(Unsuitable, match="has no rx"):
        queue.submit(request(flips()), "tag", {})
    assert ibm.count(*SUBMIT) == 0


def test_a_forked_child_opens_its_own_connection_and_batch(ibm):
    backend = IbmBackend()
    work = request(backend.compile(flips(), None), [[0], [np.pi]], shots=4)
    backend.queue.submit(work, "parent", {})
    assert ibm.executions == 8
    uncompiled = request(flips(), work.values, shots=4)
    assert in_forked_child(lambda: backend.sample(uncompiled)).tolist() == BITS
    assert ibm.batches == {"batch0": True, "batch1": False}
    backend.close()
    assert not ibm.batches["batch0"]
    assert backend.sample(work).tolist() == BITS
