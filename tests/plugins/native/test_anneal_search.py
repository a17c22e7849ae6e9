import itertools
import logging
import signal
import threading

import dimod
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from hybridsdk import QuboJob, Scheduler
from hybridsdk.backends import search as search_module
from hybridsdk.plugin import Search, SearchRequest
from hybridsdk_native.anneal.elimination import Elimination
from hybridsdk_native.anneal.integer import IntegerRoute
from hybridsdk_native.anneal.recombination import Recombiner
from hybridsdk_native.anneal.sparse import sparse_rows
from tests.qubos import assignment, cut, energies, gaussian, lowest_energy, strip


def run(Q, **settings):
    return Scheduler(anneal="native").run(QuboJob(Q, **settings))


@pytest.mark.parametrize("integer", [True, False])
def test_a_target_is_reached_where_plain_reads_fall_short(integer):
    Q, lowest = strip(6, 300, integer=integer)
    assert run(Q, seed=0).energy > lowest + 1
    result = run(Q, target=lowest, seed=0)
    assert result.energy == pytest.approx(lowest, rel=1e-11)
    assert result.samples.shape == (32, 1800)
    assert np.array_equal(run(Q, target=lowest, seed=0).samples, result.samples)


@pytest.mark.parametrize("size", [1, 2, 12])
@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
def test_a_search_finds_the_enumerated_minimum(size, scale):
    for Q in (scale * gaussian(size), scale * gaussian(size).round()):
        lowest = lowest_energy(Q)
        assert run(Q, target=lowest, seed=0).energy == pytest.approx(lowest, rel=1e-12, abs=0)


@pytest.mark.parametrize("seed", range(10))
def test_eliminating_loose_variables_keeps_every_energy_and_the_minimum(seed):
    random = np.random.default_rng(seed)
    kept = np.triu(random.random((12, 12)) < 0.15 + 0.015 * seed)
    Q = gaussian(12, seed) * (kept | kept.T | np.diag(random.random(12) < 0.7))
    smaller = Elimination(Search(SearchRequest(sparse.csr_array(Q) if seed % 2 else Q, 1, 0)))
    assert len(smaller.kept) < 12
    states = np.array(list(itertools.product((0, 1), repeat=len(smaller.kept))), np.uint8)
    whole = energies(Q, smaller.restore(states))
    np.testing.assert_allclose(energies(smaller.matrix, states) + smaller.offset, whole, atol=1e-12)
    assert whole.min() == pytest.approx(lowest_energy(Q))


def test_a_search_cuts_every_edge_of_a_tree():
    children = np.arange(1, 3000)
    parents = np.random.default_rng(0).integers(children)
    Q = cut(sparse.csr_array((np.ones(2999), (parents, children)), (3000, 3000)))
    assert run(Q, initial=np.zeros(3000)).energy == -2999


def test_a_large_dense_problem_is_searched():
    Q = gaussian(400)
    target = run(Q, seed=0).energy
    assert run(Q, target=target, seed=1).energy <= target + 1e-9


def test_a_target_counts_the_offset():
    Q, lowest = strip(4, 50)
    model = dimod.BQM(Q.toarray(), "BINARY").spin
    model.offset -= 1000
    assert run(model, target=lowest - 1000, seed=0).energy == lowest - 1000


@pytest.mark.parametrize("reads", [1, 300])
@pytest.mark.parametrize("slowness", [1, 20])
def test_a_time_limit_is_kept_and_used_on_any_machine(reads, slowness, monkeypatch):
    """The clock counts sweeps, at a pace that the annealer's own estimate may miss widely."""
    now, sweep = [0.0], IntegerRoute.sweep

    def counted(route, bits, temperatures, seed, descend):
        now[0] += slowness * route.sweep_seconds * len(temperatures)
        sweep(route, bits, temperatures, seed, descend)

    monkeypatch.setattr(IntegerRoute, "sweep", counted)
    monkeypatch.setattr(search_module, "clock", lambda: now[0])
    result = run(strip(6, 100)[0], time_limit=0.05 * slowness, reads=reads)
    assert 0.9 < now[0] / (0.05 * slowness) < 1.1
    assert len(result.samples) == reads


def test_the_result_is_never_worse_than_the_initial_state():
    Q, lowest = strip(6, 300)
    best = run(Q, target=lowest, seed=0).best
    for settings in ({}, {"sweeps": 1}, {"time_limit": 1e-9}, {"target": lowest}):
        assert run(Q, initial=best, **settings).energy == lowest
    assert run(Q, initial=np.zeros(1800), seed=0).energy < 0.95 * lowest


def test_recombining_takes_each_region_from_the_read_that_is_better_in_it():
    Q = cut(-np.eye(30, k=1))  # a line whose energy is the number of walls between its regions
    read, other = np.zeros((2, 30), np.uint8)
    read[3:9], other[18:25] = 1, 1
    change = Recombiner(sparse_rows(Q)).improve(read, other[None], patience=1, seconds=1)
    assert (change, energies(Q, read[None])[0]) == (-2, 0)


@pytest.mark.parametrize("seed", range(5))
def test_recombining_reports_the_true_change_and_never_loses(seed):
    random = np.random.default_rng(seed)
    Q = gaussian(60, seed) * (np.abs(np.subtract.outer(*[np.arange(60)] * 2)) + 1.0) ** -2
    bits = random.integers(2, size=(9, 60), dtype=np.uint8)
    before = energies(Q, bits)[0]
    change = Recombiner(sparse_rows(Q)).improve(bits[0], bits[1:], patience=9, seconds=1)
    assert change < 0
    assert energies(Q, bits)[0] == pytest.approx(before + change)


@pytest.mark.parametrize("penalty", [25, 200, 1e6])
@pytest.mark.parametrize("size", [8, 11])
def test_a_penalised_assignment_reaches_its_optimum(size, penalty):
    for seed in range(5):
        costs = np.random.default_rng(seed).integers(1, 20, (size, size))
        lowest = costs[linear_sum_assignment(costs)].sum() - 2 * size * penalty
        assert run(assignment(costs, penalty), seed=seed).energy == lowest


def test_a_search_solves_a_larger_assignment():
    costs = np.random.default_rng(0).integers(1, 100, (16, 16))
    lowest = costs[linear_sum_assignment(costs)].sum() - 2 * 16 * 1000
    assert run(assignment(costs, 1000), target=lowest, seed=0).energy == lowest


def test_progress_is_logged_in_the_users_energy(caplog):
    with caplog.at_level(logging.INFO, "hybridsdk.progress"):
        run(dimod.BQM(-np.ones((4, 4)), "BINARY", offset=25), target=9)
    assert caplog.messages[0].endswith("is 9")


def test_ctrl_c_keeps_the_best_so_far(request, caplog):
    Q, lowest = strip(6, 300)
    run(Q, time_limit=0.01)
    timer, progress = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]), caplog.handler
    progress.addFilter(once := lambda _: timer.ident or timer.start())
    request.addfinalizer(lambda: progress.removeFilter(once))
    with (
        caplog.at_level(logging.INFO, "hybridsdk.progress"),
        pytest.warns(RuntimeWarning, match="best so far"),
    ):
        result = run(Q, time_limit=1000)
    assert result.interrupted
    assert result.energy < 0.97 * lowest
