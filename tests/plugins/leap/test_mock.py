import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from hybridsdk import HybridError, HybridSVC, QuboJob, Scheduler
from hybridsdk.plugin import ConfigurationError, QuboRequest
from hybridsdk_leap import LeapBackend
from tests.plugins.leap.qubos import dense, optimum, request, ring

graphs = pytest.importorskip("dwave.graphs", reason="needs the dwave extra")


def run(Q, seed=0, **options):
    return Scheduler(anneal="leap:mock", options={"leap": options}).run(QuboJob(Q, seed=seed))


def test_diagonal_qubo():
    result = run(np.diag([-1.0, 2.0]))
    assert (result.best.tolist(), result.energy) == ([1, 0], -1)
    assert (result.backend, result.source) == ("leap:mock", "simulated")


def test_explicit_zero_couplers_need_no_chains():
    Q = {(i, j): -float(i == j) for i in range(100) for j in range(i, 100)}
    result = run(Q)
    assert result.energy == -100
    assert not result.chain_breaks.any()
    chains = LeapBackend("mock").solver.chains(QuboRequest(QuboJob(Q).matrix, 1, 0))
    assert [len(chain) for chain in chains] == [1] * 100


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:dimod.sampleset")  # on NumPy 2.5
@pytest.mark.parametrize("unit", [0, 1e-150, 1, 1e150])
@pytest.mark.parametrize("size", [1, 2, 14])
def test_finds_the_optimum_of_enumeration_at_any_scale(size, unit):
    Q = dense(size, seed=size) * unit
    assert run(Q).energy == pytest.approx(optimum(Q), rel=1e-9, abs=0)


def test_a_sparse_qubo_beyond_the_clique_runs():
    assert run(ring(300)).energy <= -0.95 * 300


def test_a_qubo_on_every_coupler_of_the_chip_runs():
    import networkx

    chip = graphs.pegasus_graph(16)
    adjacent = networkx.to_scipy_sparse_array(chip, sorted(chip), dtype=float)
    job = QuboJob(-adjacent, reads=2, sweeps=20, seed=0)
    result = Scheduler(anneal="leap:mock").run(job)
    assert (result.energy, result.chain_breaks.max()) == (-2 * chip.number_of_edges(), 0)


@pytest.mark.parametrize("Q", [dense(400), sparse.eye_array(6000)], ids=["dense", "large"])
def test_a_qubo_that_does_not_fit_names_the_way_out(Q):
    with pytest.raises(HybridError, match="leap:hybrid"):
        Scheduler(anneal="leap:mock").plan(QuboJob(Q))


def test_default_chains_hold_couplers_that_pull_together():
    # Choose exactly half: every coupler has one sign, as in a kernel matrix.
    Q = np.ones((120, 120)) - 120 * np.eye(120)
    held, weak = run(Q), run(Q, chain_strength=0.5)
    assert held.energy == -(60**2)
    assert held.chain_breaks.mean() < 0.05 < weak.chain_breaks.mean()


def test_seeds_fix_the_reads_also_after_pickling():
    backend = LeapBackend("mock", noise=0.2)
    first = backend.sample(request(40)).bits
    assert np.array_equal(first, pickle.loads(pickle.dumps(backend)).sample(request(40)).bits)
    assert not np.array_equal(first, backend.sample(request(40, seed=1)).bits)
    assert not np.array_equal(first, LeapBackend("mock").sample(request(40)).bits)


def test_noise_is_a_share_of_the_range_that_the_problem_fills():
    from hybridsdk_leap.mock import programmed

    qpu, problem = LeapBackend("mock").solver, request(150)
    ising = qpu.physical(problem, qpu.chains(problem))
    exact, noisy = (programmed(ising, noise, np.random.default_rng(0)) for noise in (0, 0.01))
    assert exact.J.min() == pytest.approx(-2)
    assert (noisy.h - exact.h).std() == pytest.approx(0.04, rel=0.05)
    assert (noisy.J - exact.J).data.std() == pytest.approx(0.01, rel=0.05)


def test_the_annealer_finds_the_physical_optimum_even_where_it_breaks_chains():
    from hybridsdk_leap.annealer import anneal

    h, J = dense(12, 1)[0], dense(12) - np.diag(dense(12).diagonal())
    spins = 2.0 * anneal(h, sparse.csr_array(J), np.array([4, 1, 7]), 40, 100, 0) - 1
    found = (spins @ h + ((spins @ J) * spins).sum(1) / 2).min()
    as_qubo = 2 * J + np.diag(2 * h - 2 * J.sum(1))
    assert found == pytest.approx(optimum(as_qubo) + J.sum() / 2 - h.sum())


def test_it_shows_a_real_chips_time_and_charges_nothing():
    plan = Scheduler(anneal="leap:mock", max_qpu_seconds=0).plan(QuboJob(np.eye(100), reads=1000))
    assert plan.qpu_seconds == pytest.approx(0.21, abs=0.005)
    assert not plan.stages[0].metered


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"annealing_time": 5000}, "from 0.5 to 2000"),
        ({"parameters": {"anealing": 1}}, "no parameter anealing"),
        ({"parameters": {"num_reads": 1}}, "hybridsdk sets"),
        ({"annealing_time": 5, "parameters": {"anneal_schedule": [[0, 0], [5, 1]]}}, "not both"),
        ({"chain_strength": float("inf")}, "chain_strength"),
    ],
)
def test_bad_options_fail_in_rehearsal(options, message):
    with pytest.raises(ConfigurationError, match=message):
        LeapBackend("mock", **options).sample(request())


@pytest.mark.parametrize("kernel", ["rbf", "zz"])
def test_one_percent_noise_keeps_accuracy_within_two_points(kernel):
    X, y = load_breast_cancer(return_X_y=True)
    X, y = (scale(X), y) if kernel == "rbf" else make_moons(600, noise=0.2, random_state=0)
    X = X if kernel == "rbf" else X / 2 + 3
    X, X_test, y, y_test = train_test_split(X, y, train_size=200, random_state=0)
    noisy = Scheduler(anneal="leap:mock", options={"leap": {"noise": 0.01}})
    offline, rehearsed = (
        HybridSVC(kernel=kernel, tune=False, scheduler=scheduler, random_state=0).fit(X, y)
        for scheduler in (None, noisy)
    )
    assert "leap:mock" in rehearsed.usage_.backends
    assert offline.score(X_test, y_test) > 0.75
    assert rehearsed.score(X_test, y_test) == pytest.approx(offline.score(X_test, y_test), abs=0.02)
