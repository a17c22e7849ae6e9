import numpy as np
import pytest

from hybridsdk import HybridError, Scheduler
from hybridsdk.plugin import Billing, TransientError, Unavailable, Unsuitable
from tests.scheduler.toys import Sampler, kernel_job


def pair(service):
    return Scheduler(gate=[service.gate("a"), service.gate("b")])


def fates(service):
    return [(job["device"], job["state"]) for job in service.jobs]


def test_an_offline_device_hands_over_to_the_next_listed_and_says_so(service):
    service.set("offline a")
    with pytest.warns(RuntimeWarning, match="toy:a: a is offline; moving to toy:b"):
        result = pair(service).run(kernel_job())
    assert (result.backend, result.passed_over) == ("toy:b", ("toy:a: a is offline",))


def test_a_device_lost_halfway_leaves_nothing_in_the_matrix_or_in_its_queue(service):
    service.faults["fetch"] = [lambda: service.set("offline a")]
    with pytest.warns(RuntimeWarning, match=r"1 job on toy:a .* unused; 2 jobs .* got cancelled"):
        result = pair(service).run(kernel_job())
    assert fates(service) == [("a", "done"), *[("a", "cancelled")] * 2, *[("b", "done")] * 3]
    assert [one.job_id for one in result.receipts] == [job["id"] for job in service.jobs[3:]]
    assert service.jobs[0]["id"] in " ".join(result.passed_over)


def test_a_late_refusal_is_reported_like_an_outage(service):
    service.faults["submit"] = [None, Unsuitable("too large after all")]
    with pytest.warns(RuntimeWarning, match="too large after all.*1 job .* got cancelled"):
        assert pair(service).run(kernel_job()).backend == "toy:b"


@pytest.mark.parametrize("spare", [[], [Sampler(max_qubits=1)]], ids=["none", "too narrow"])
def test_with_nowhere_to_go_the_jobs_stay_queued(service, spare):
    service.faults["flush"] = [lambda: service.set("offline a")]
    with pytest.raises(HybridError, match=r"a is offline.*3 jobs .* may still be queued"):
        Scheduler(gate=[service.gate("a"), *spare]).run(kernel_job())
    service.set("offline a", None)
    assert Scheduler(gate=[service.gate("a"), *spare]).run(kernel_job()).source == "replayed"
    assert fates(service) == [("a", "done")] * 3


def test_jobs_that_cannot_be_cancelled_prevent_the_move(service):
    service.faults["status"] = [Unavailable("the key expired")]
    service.faults["cancel"] = [Unavailable("the key expired")]
    with pytest.raises(HybridError, match=r"not moved to toy:b.*could not be cancelled"):
        pair(service).run(kernel_job())
    assert fates(service) == [("a", "queued")] * 3


def test_a_lost_connection_is_no_reason_to_move(service):
    service.faults["status"] = [TransientError("no route")] * 99
    with pytest.raises(HybridError, match="toy:a keeps failing: no route"):
        pair(service).run(kernel_job())
    assert fates(service) == [("a", "queued")] * 3


def test_a_provider_that_accepts_nothing_is_left(service):
    service.faults["submit"] = [TransientError("429")] * 99
    with pytest.warns(RuntimeWarning, match="accepting no jobs: 429"):
        result = Scheduler(gate=[service.gate(), Sampler()]).run(kernel_job())
    assert (result.backend, result.source, service.jobs) == ("sampler", "simulated", [])


def test_a_fit_that_has_used_one_device_does_not_move(service):
    def fit(between):
        scheduler = pair(service)
        with scheduler.resumable(list):
            scheduler.run(kernel_job())
            between()
            scheduler.run(kernel_job(data=1))

    with pytest.raises(HybridError, match=r"a is offline.*does not mix two devices"):
        fit(lambda: service.set("offline a"))
    fit(lambda: service.set("offline a", None))
    assert fates(service) == [("a", "done")] * 6


@pytest.mark.filterwarnings("ignore:toy.a. a is offline")
def test_a_fit_that_has_moved_does_not_move_back_even_in_a_rerun(service):
    def fit():
        scheduler = pair(service)
        with scheduler.resumable(list):
            planned = scheduler.plan(kernel_job()).backend
            return planned, [scheduler.run(kernel_job(data=data)) for data in (0, 1)]

    service.set("offline a")
    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        fit()
    service.set("offline a", None)
    planned, results = fit()
    assert planned == "toy:b"
    assert fates(service) == [("b", "done")] * 6
    assert np.all(["a is offline" in result.passed_over[0] for result in results])


def test_failover_tells_two_instances_of_one_class_apart():
    offline, healthy = (Sampler(billing=Billing(metered=True)) for _ in range(2))
    offline.faults[0] = Unavailable("is offline")
    scheduler = Scheduler(gate=[offline, healthy])
    with pytest.warns(RuntimeWarning, match="is offline"), scheduler.resumable(list):  # noqa: PT031
        scheduler.run(kernel_job())
        scheduler.run(kernel_job(data=1))
    assert (len(offline.calls), len(healthy.calls)) == (0, 2)
