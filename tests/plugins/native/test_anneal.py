import itertools
import multiprocessing
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import linalg, sparse

from hybridsdk import HybridError, QuboJob, Scheduler
from hybridsdk.plugin import QuboRequest
from hybridsdk_native.anneal import NativeAnnealer, backend
from hybridsdk_native.anneal import reads as native_reads
from hybridsdk_native.anneal.dense import DenseRoute
from hybridsdk_native.anneal.schedule import Schedule, plan_schedule
from hybridsdk_native.anneal.sparse import SparseRoute

both_routes = pytest.mark.parametrize("route", [DenseRoute, SparseRoute])


def random_qubo(size, seed=0, decades=0):
    random = np.random.default_rng(seed)
    Q = np.triu(random.normal(size=(size, size)))
    Q *= 10 ** random.uniform(-decades, decades, Q.shape)
    return Q + Q.T


def all_states(size):
    return np.array(list(itertools.product((0, 1), repeat=size)))


def energies(Q, bits):
    return ((bits @ Q) * bits).sum(axis=1)


def lowest_energy(Q):
    return energies(Q, all_states(len(Q))).min()


def anneal(route, Q, reads=32, sweeps=None, seed=0):
    return native_reads.anneal(route(Q), reads, sweeps, seed)


def sample(Q, reads, sweeps=5, seed=0):
    return NativeAnnealer().sample(QuboRequest(Q, reads, seed, sweeps)).bits


def test_is_the_default_annealer():
    result = Scheduler().run(QuboJob(np.diag([-1, 2])))
    assert (result.backend, result.best.tolist(), result.energy) == ("native", [1, 0], -1)


@both_routes
@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1, 1e12, 1e200])
def test_finds_the_enumerated_minimum_at_any_scale(route, scale):
    for size in (1, 2, 3, 7, 12):
        Q = scale * random_qubo(size, seed=size)
        found = energies(Q, anneal(route, Q)).min()
        assert found == pytest.approx(lowest_energy(Q), rel=1e-12, abs=0)


@both_routes
@pytest.mark.parametrize("decades", [2, 12])
def test_finds_the_enumerated_minimum_of_mixed_coefficients(route, decades):
    for seed in range(20):
        Q = random_qubo(10, seed, decades)
        found = energies(Q, anneal(route, Q)).min()
        assert found == pytest.approx(lowest_energy(Q), rel=1e-12, abs=0)


@pytest.mark.parametrize(("scale", "decades"), [(1e-200, 0), (1e200, 0), (1, 6)])
def test_single_precision_loses_no_part_of_a_large_dense_problem(scale, decades):
    sizes = scale * np.logspace(-decades, decades, 64)
    blocks = [size * random_qubo(8, seed) for seed, size in enumerate(sizes)]
    bits = native_reads.anneal(DenseRoute(linalg.block_diag(*blocks), reads=8), 8, 500, seed=0)
    for Q, part in zip(blocks, np.hsplit(bits, len(blocks)), strict=True):
        assert energies(Q, part).min() == pytest.approx(lowest_energy(Q), rel=1e-12, abs=0)


@both_routes
def test_anneals_parts_of_every_scale(route):
    """A part far below the others does not show in the total, so each is judged alone."""
    blocks = [random_qubo(12, seed) * 10.0**power for seed, power in enumerate(range(-12, 13, 6))]
    bits = anneal(route, linalg.block_diag(*blocks))
    for block, part in zip(blocks, np.hsplit(bits, len(blocks)), strict=True):
        assert np.isclose(energies(block, part), lowest_energy(block), 1e-12, 0).mean() > 0.5


@both_routes
def test_sees_small_costs_behind_a_large_penalty(route):
    costs = np.random.default_rng(0).permutation(40)
    one_hot = 1e10 * (np.ones((40, 40)) - 2 * np.eye(40))
    assert (anneal(route, one_hot + np.diag(costs)) == (costs == 0)).all()


@both_routes
def test_finds_a_planted_minimum_that_descent_alone_misses(route):
    random = np.random.default_rng(0)
    planted = random.integers(2, size=144)
    ring = np.roll(np.eye(12), 1, axis=0)
    torus = np.kron(ring, np.eye(12)) + np.kron(np.eye(12), ring)
    # Each edge adds 1 unless its ends both match the planted bits, or both do not.
    couplings = (torus + torus.T) * np.outer(2 * planted - 1, 2 * planted - 1)
    Q = np.diag(couplings.sum(axis=1)) - couplings
    lowest = energies(Q, planted[None])[0]
    assert (energies(Q, anneal(route, Q, sweeps=1)) == lowest).mean() < 0.5
    assert (energies(Q, anneal(route, Q)) == lowest).mean() > 0.7


@both_routes
def test_sweeps_sample_the_boltzmann_distribution(route):
    Q = random_qubo(4)
    Q /= np.abs(Q).max()  # the sparse route's unit of temperature
    annealer, random = route(Q), np.random.default_rng(0)
    bits = random.integers(2, size=(8000, 4), dtype=np.uint8)
    for group in bits.reshape(-1, route.group, 4):
        annealer.sweep(group, np.full(40, 0.3), random.integers(2**64, dtype=np.uint64), False)
    weights = np.exp(-energies(Q, all_states(4)) / 2 / 0.3)
    found = np.bincount(bits @ [8, 4, 2, 1], minlength=16) / len(bits)
    np.testing.assert_allclose(found, weights / weights.sum(), atol=0.02)


@both_routes
@pytest.mark.parametrize("size", [5, 15, 16, 17, 47, 130])
def test_no_flip_of_one_or_two_bits_improves_a_read(route, size):
    Q = random_qubo(size) + 3 * (np.ones((size, size)) - size / 2 * np.eye(size))
    for bits in anneal(route, Q, reads=5, sweeps=1):
        signs = 1 - 2.0 * bits
        single = 2 * signs * (Q @ bits) + Q.diagonal()
        pair = single + single[:, None] + 2 * Q * np.outer(signs, signs)
        np.fill_diagonal(pair, single)
        assert pair.min() > -1e-9


@both_routes
def test_free_variables_take_both_values(route):
    assert 0.3 < anneal(route, np.zeros((9, 9))).mean() < 0.7
    bits = anneal(route, np.diag([0.0, -1, 1]))
    assert set(map(tuple, bits.tolist())) == {(0, 1, 0), (1, 1, 0)}


@pytest.mark.parametrize("reads", [1, 2, 15, 16, 17, 50])
def test_returns_the_reads_asked_for(reads):
    for Q in (random_qubo(150), np.ones((1, 1)), np.zeros((0, 0)), sparse.csr_array((6, 6))):
        bits = sample(Q, reads)
        assert (bits.shape, bits.dtype) == ((reads, Q.shape[0]), np.uint8)


def test_the_route_follows_density_and_not_storage():
    full, thin = random_qubo(300), np.eye(300, k=1) + np.eye(300, k=-1) - np.eye(300)
    for Q, expected in ((full, DenseRoute), (thin, SparseRoute)):
        assert isinstance(backend.pick_route(Q, 4), expected)
        assert np.array_equal(sample(Q, 4), sample(sparse.csr_array(Q), 4))


@both_routes
def test_a_seed_fixes_the_reads_however_threads_share_them(route, monkeypatch):
    Q = random_qubo(300)
    threaded = anneal(route, Q, 40, 3)
    assert len(np.unique(threaded, axis=0)) > 20
    assert not np.array_equal(threaded, anneal(route, Q, 40, 3, seed=1))
    monkeypatch.setattr(
        native_reads, "thread_map", lambda run, items: [run(i) for i in items[::-1]]
    )
    assert np.array_equal(threaded, anneal(route, Q, 40, 3))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_threads_and_forked_workers_get_the_same_reads():
    Q = random_qubo(200)
    calls = [(Q, 4), (Q, 40)] * 2
    expected = list(itertools.starmap(sample, calls))
    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_equal(list(threads.map(sample, *zip(*calls, strict=True))), expected)
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as workers:
            np.testing.assert_equal(workers.starmap_async(sample, calls).get(60), expected)


@pytest.mark.parametrize(("reads", "sweeps"), [(2, 10**12), (32, 10**12), (10**5, 10**3)])
def test_ctrl_c_stops_a_long_run(reads, sweeps):
    Q = random_qubo(100)
    sample(Q, min(reads, 32))
    start = time.process_time()
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sample(Q, reads, sweeps)
    assert time.process_time() - start < 5


def test_a_large_sparse_qubo_stays_sparse():
    size = 50_000
    chain = sparse.diags_array([1.0, -1.0, 1.0], offsets=[-1, 0, 1], shape=(size, size)).tocsr()
    sample(chain[:99, :99], 1)
    tracemalloc.start()
    bits = sample(chain, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * size
    assert energies(chain, bits)[0] < -0.4 * size


@pytest.mark.parametrize("sweeps", [1, 2, 7, 300])
@pytest.mark.parametrize("cold", [0.1, 1e-20])
def test_stages_cool_through_exactly_the_sweeps_asked_for(sweeps, cold):
    parts = list(Schedule(1.0, cold, sweeps).stages(longest=4))
    temperatures = np.concatenate(parts)
    assert len(temperatures) == sweeps
    assert max(map(len, parts)) <= 4
    assert (np.diff(temperatures) < 0).all()
    assert temperatures[-1] == pytest.approx(cold)


def test_default_sweeps_grow_with_the_disputed_variables_up_to_a_limit():
    plans = [plan_schedule(np.ones(999), np.arange(999) < count, None) for count in (0, 60, 500)]
    assert [plan.sweeps for plan in plans] == [50, 110, 250]


def test_sweeps_come_from_the_job_or_else_the_options():
    Q = random_qubo(100)
    brief = Scheduler(options={"native": {"sweeps": 2}}, anneal="native")
    expected = Scheduler().run(QuboJob(Q, sweeps=2, seed=0)).samples
    assert np.array_equal(brief.run(QuboJob(Q, seed=0)).samples, expected)
    assert not np.array_equal(brief.run(QuboJob(Q, sweeps=50, seed=0)).samples, expected)
    with pytest.raises(HybridError, match="sweeps"):
        NativeAnnealer(sweeps=0)
