import weakref

import numpy as np
import pytest

from hybridsdk import HybridError, KernelJob, QuboJob, Scheduler
from hybridsdk.plugin import AnnealCapabilities, Billing, GateCapabilities
from hybridsdk.scheduler.cost import metering
from hybridsdk.scheduler.samples import RowCache
from hybridsdk_native.gate import NativeSimulator
from hybridsdk_neal import NealBackend
from tests.scheduler.toys import Sampler, exact_kernel, kernel_job, overlaps, rows


@pytest.mark.parametrize("seed", range(8))
def test_submissions_keep_to_any_limits_and_add_up_to_the_plan(seed):
    most_rows, most_shots, most = np.random.default_rng(seed).integers(
        [1, 100, 150], [9, 900, 3000]
    )
    backend = Sampler(max_rows=most_rows, max_shots=most_shots, max_executions=most)
    scheduler, job = Scheduler(gate=backend), kernel_job(5, shots=1000, seed=seed)
    plan, result = scheduler.plan(job), scheduler.run(job)
    assert all(n <= most_rows and s <= most_shots and n * s <= most for n, s in backend.calls)
    assert plan.executions == result.usage.executions == backend.executions == 10 * 1000
    assert plan.submissions == result.usage.submissions == len(backend.calls)
    np.testing.assert_allclose(result.matrix, exact_kernel(job.X), atol=0.08)


def test_exact_states_are_split_and_rejoined_in_order():
    class Few(NativeSimulator):
        capabilities = GateCapabilities(max_qubits=4, exact_qubits=4, max_rows=3)

    result = Scheduler(gate=Few()).run(KernelJob("zz", rows(7)))
    assert result.usage.submissions == 3
    np.testing.assert_allclose(result.matrix, exact_kernel(rows(7)), atol=1e-10)


def test_reads_are_split_with_a_seed_for_each_part():
    class Few(NealBackend):
        capabilities = AnnealCapabilities(max_reads=1)

    result = Scheduler(anneal=Few()).run(QuboJob(np.diag([-9.0] + [0] * 30), reads=5, seed=0))
    assert result.usage.submissions == len(np.unique(result.samples, axis=0)) == 5


def test_600_rows_hold_one_batch_in_memory_at_a_time():
    class Watchful(Sampler):
        last = staticmethod(lambda: None)

        def sample(self, request):
            assert self.last() is None, "the answer before this one is still in memory"
            self.calls.append((len(request.values), request.shots))
            bits = np.zeros((len(request.values), request.shots, 8), dtype=np.uint8)
            self.last = weakref.ref(bits)
            return bits

    backend = Watchful(max_rows=20_000)
    X = np.random.default_rng(0).uniform(0, 1, (600, 8))
    result = Scheduler(gate=backend, cache_bytes=0).run(overlaps(X, shots=4))
    assert len(backend.calls) == 9
    assert backend.executions == 600 * 599 // 2 * 4
    assert (result.matrix == 1).all()


@pytest.mark.parametrize("metered", [False, True])
def test_when_the_third_submission_fails_the_first_two_are_not_run_again(metered):
    backend = Sampler(billing=Billing(metered=metered), max_rows=64)
    backend.faults[2] = RuntimeError("lost the fridge")
    scheduler, job = Scheduler(gate=backend), kernel_job(25, seed=None if metered else 0)
    with metering() as meter, pytest.raises(HybridError, match=r"'sampler' failed.*the fridge"):
        scheduler.run(job)
    assert meter.usage.submissions == 2
    # Free work is kept by the scheduler's cache; paid work outlives the scheduler.
    result = (Scheduler(gate=backend) if metered else scheduler).run(job)
    assert [count for count, _ in backend.calls] == [64, 64, 64, 64, 44]
    assert result.source == ("replayed" if metered else "simulated")
    assert np.abs(result.matrix - exact_kernel(job.X)).mean() < 0.08


def test_a_seeded_pair_is_measured_once_whatever_job_it_is_in():
    backend, X = Sampler(), rows(8)
    scheduler = Scheduler(gate=backend)
    scheduler.run(overlaps(X, shots=20, seed=1))
    part = overlaps(X[[5, 1]], X[[0, 7, 2]], shots=20, seed=1)
    assert scheduler.plan(part).executions == scheduler.run(part).usage.executions == 0
    assert backend.executions == 28 * 20
    assert scheduler.run(part.replace(shots=21)).usage.executions == 6 * 21
    assert scheduler.run(part.replace(seed=2)).usage.executions == 6 * 20


def test_a_seed_fixes_the_result_however_it_is_split_or_cached():
    job = kernel_job(seed=3)
    whole = Scheduler(gate=Sampler()).run(job).matrix
    pieces = Scheduler(gate=Sampler(max_rows=2), cache_bytes=0).run(job).matrix
    np.testing.assert_array_equal(whole, pieces)


def test_a_job_without_a_seed_measures_afresh():
    scheduler = Scheduler(gate=Sampler())
    assert (scheduler.run(kernel_job()).matrix != scheduler.run(kernel_job()).matrix).any()


def test_the_cache_is_bounded_and_drops_the_least_recently_used():
    cache, seeds = RowCache(max_bytes=10 * 501), np.arange(30, dtype=np.uint64)
    records = [bytes([row]) for row in range(30)]
    cache.put("circuit", seeds[:10], records[:10])
    cache.get("circuit", seeds[:2])
    cache.put("circuit", seeds[10:15], records[10:15])
    assert cache.get("circuit", seeds) == {row: records[row] for row in (0, 1, *range(7, 15))}
    assert cache.get("another", seeds) == {}
