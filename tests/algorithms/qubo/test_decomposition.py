import numpy as np
import pytest
from scipy import sparse

from hybridsdk import HybridError, QuboJob, Scheduler
from hybridsdk.algorithms.qubo.subproblems import choose_variables, descend, subproblem
from hybridsdk.plugin import Billing
from tests.qubos import Plain, energies, gaussian, guess, lowest_energy, strip


@pytest.mark.parametrize("seed", range(5))
def test_a_subproblem_differs_from_the_whole_by_a_constant(seed):
    random, Q = np.random.default_rng(seed), sparse.csr_array(gaussian(20, seed))
    bits, free = random.integers(2, size=20, dtype=np.uint8), random.permutation(20)[:7]
    states = np.tile(bits, (30, 1))
    states[:, free] = random.integers(2, size=(30, 7))
    differences = energies(Q, states) - energies(subproblem(Q, bits, free), states[:, free])
    assert np.ptp(differences) < 1e-12


@pytest.mark.parametrize("Q", [gaussian(60), np.eye(60), np.zeros((60, 60)), strip(3, 20)[0]])
def test_sets_are_full_and_disjoint(Q):
    bits = np.zeros(60, np.uint8)
    sets = choose_variables(sparse.csr_array(Q), bits, bits > 0, (4, 15), np.random.default_rng(0))
    assert sorted(sets.ravel()) == list(range(60))


def test_no_flip_improves_a_descended_state():
    Q = gaussian(50)
    bits = descend(sparse.csr_array(Q), np.zeros(50, np.uint8))
    assert energies(Q, bits ^ np.eye(50, dtype=np.uint8)).min() > energies(Q, bits[None])[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_free_annealer_gets_subproblems_by_default(seed):
    Q, backend = gaussian(14, seed), Plain(max_variables=6)
    result = Scheduler(anneal=backend).run(QuboJob(Q, seed=seed))
    assert result.energy == pytest.approx(lowest_energy(Q))
    assert {request.variables for request in backend.requests} == {6}
    assert "rounds of 6 variables, out of 14; the annealer did all" in result.note
    assert result.usage.notes == (result.note,)


def test_the_annealer_does_the_work_and_guesses_do_not():
    Q, lowest = strip(5, 80)
    solved, guessed = (
        Scheduler(anneal=Plain(answer, max_variables=40)).run(QuboJob(Q, seed=0))
        for answer in (None, guess)
    )
    assert solved.energy <= 0.99 * lowest
    assert guessed.energy > 0.95 * lowest
    assert "single flips on this computer made the rest" in guessed.note


def test_a_published_problem_comes_near_its_record(public_data):
    i, j, weights = np.loadtxt(public_data / "qubo/bqp1000-1.sparse", skiprows=1, dtype=int).T
    half = sparse.csr_array((weights, (i - 1, j - 1)), (1000, 1000), float)
    job = QuboJob(half + half.T - sparse.diags_array(half.diagonal()), seed=0)
    solved, guessed = (
        Scheduler(anneal=Plain(answer, max_variables=170)).run(job) for answer in (None, guess)
    )
    assert solved.energy <= 0.999 * -371438 < guessed.energy


def test_a_backend_that_takes_the_whole_comes_first():
    small = Plain(max_variables=6)
    assert Scheduler(anneal=[small, "native"]).run(QuboJob(gaussian(9))).backend == "native"
    assert not small.requests


def test_decompose_false_refuses():
    with pytest.raises(HybridError, match="at most 6 variables"):
        Scheduler(anneal=Plain(max_variables=6)).run(QuboJob(gaussian(9), decompose=False))


@pytest.mark.parametrize("metered", [True, False], ids=["metered", "rehearsal"])
def test_a_priced_annealer_must_be_asked_and_keeps_to_its_plan(metered):
    backend = Plain(billing=Billing(metered=metered, price_per_execution=1e-4), max_variables=6)
    scheduler, Q = Scheduler(anneal=backend), gaussian(14)
    with pytest.raises(HybridError, match=r"decompose=True.*at most 70 rounds"):
        scheduler.run(QuboJob(Q))
    assert not backend.requests
    job = QuboJob(Q, decompose=True, target=-1e9)
    plan = scheduler.plan(job)
    assert (plan.submissions, plan.notes) == (70, ("at most 70 rounds of 6 variables",))
    assert scheduler.run(job).usage.cost == pytest.approx(plan.cost)


def test_target_and_initial_hold():
    Q, lowest = strip(4, 30)
    scheduler = Scheduler(anneal=Plain(max_variables=30))
    found = scheduler.run(QuboJob(Q, target=lowest, seed=0))
    assert found.energy == lowest
    kept = Scheduler(anneal=Plain(guess, max_variables=30)).run(QuboJob(Q, initial=found.best))
    assert kept.energy == lowest


def test_ctrl_c_keeps_the_best_so_far():
    def answer(request):
        if len(backend.requests) > 5:
            raise KeyboardInterrupt
        return guess(request)

    backend = Plain(answer, max_variables=6)
    with pytest.warns(RuntimeWarning, match="best so far"):
        result = Scheduler(anneal=backend).run(QuboJob(gaussian(14), seed=0))
    assert result.interrupted
    assert result.note.startswith("5 rounds")
