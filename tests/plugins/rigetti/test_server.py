"""The QVM server's limits and faults."""

import time

import pytest

from hybridsdk import HybridError, KernelJob, Scheduler, list_backends
from hybridsdk.plugin import Unavailable, Unsuitable
from hybridsdk_rigetti import RigettiBackend
from tests.plugins.aer.circuits import ZZ_FIDELITY, flips, request, zz_pair

pytest.importorskip("pyquil", reason="needs the rigetti extra, and Python 3.11 or 3.12")

from tests.standins.qvm import ANY


def test_listing_opens_no_connection(qvm):
    backend = RigettiBackend()
    backend.check()
    assert not backend.billing.metered
    assert next(one for one in list_backends() if one.name == "rigetti").available
    assert qvm.requests == []


def test_shots_are_split_at_the_clients_limit(qvm):
    scheduler, job = Scheduler(gate="rigetti"), zz_pair(shots=70_000, seed=0)
    assert scheduler.run(job).matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=0.01)
    plan = Scheduler(gate="rigetti").plan(job)
    assert (plan.submissions, plan.executions) == (len(qvm.programs), qvm.executions) == (2, 70_000)
    with pytest.raises(Unsuitable, match="at most 65,535 shots"):
        RigettiBackend().sample(request(flips(), shots=70_000))


def test_an_angle_too_small_for_the_server_is_sent_as_zero(qvm):
    assert RigettiBackend().sample(request(flips(), [[5e-324]], shots=1)).tolist() == [[[1, 0, 0]]]


def test_a_circuit_too_wide_to_finish_is_refused_at_once(qvm):
    with pytest.raises(HybridError, match="18"):
        Scheduler(gate="rigetti").run(KernelJob("zz", [[0.1] * 19], [[0.2] * 19]))
    assert qvm.programs == []


def test_a_server_that_is_down_is_named_promptly_and_harms_no_other_plugin(qvm):
    qvm.stop()
    start = time.monotonic()
    with pytest.raises(HybridError, match=rf"{qvm.url}.*docker run.*rigetti/qvm -S"):
        Scheduler(gate="rigetti").run(zz_pair())
    assert time.monotonic() - start < 10
    assert {"native", "aer"} <= {one.name for one in list_backends() if one.available}
    assert Scheduler(gate=["rigetti", "rigetti:local"]).plan(zz_pair()).backend == "rigetti:local"


def test_a_silent_server_is_given_up_on(qvm):
    qvm.hang(*ANY)
    with pytest.raises(Unavailable, match="no QVM server answers"):
        RigettiBackend(timeout=0.2).sample(request(flips()))


def test_a_slow_program_a_refused_one_and_a_dead_server_are_told_apart(qvm):
    backend = RigettiBackend(timeout=0.7)
    assert backend.capabilities.max_shots == 65_535
    qvm.hang(*ANY)
    with pytest.raises(HybridError, match=r"is up.*0\.7 s"):
        backend.sample(request(flips()))
    qvm.max_qubits = 2
    with pytest.raises(HybridError, match="3 qubits were requested"):
        backend.sample(request(flips()))
    qvm.stop()
    with pytest.raises(Unavailable, match="no QVM server answers"):
        backend.sample(request(flips()))
