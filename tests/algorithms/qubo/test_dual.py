import itertools

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from hybridsdk import Anneal, HybridSVC, HybridSVR, Scheduler
from hybridsdk.algorithms.qubo.moves import offer_moves
from hybridsdk.plugin import AnnealBackend, AnnealCapabilities, DenseGram, Reads, SvmDual
from hybridsdk_native.anneal import NativeAnnealer
from tests.duals import coefficients, dual_objective, kernel_and_labels, libsvm_objective


class Small(AnnealBackend):
    capabilities = AnnealCapabilities(max_variables=170, default_reads=16)
    largest = 0

    def sample(self, request):
        self.largest = max(self.largest, request.variables)
        return NativeAnnealer().sample(request)


class Constant(AnnealBackend):
    capabilities = AnnealCapabilities(default_reads=1)
    bit = 0

    def sample(self, request):
        return Reads(np.full((request.reads, request.variables), self.bit))


def annealed(K, y, C, method="anneal", anneal="native"):
    scheduler = Scheduler(anneal=anneal)
    return HybridSVC("precomputed", method, C, False, scheduler=scheduler, random_state=0).fit(K, y)


@pytest.mark.parametrize("limited", [False, True])
@pytest.mark.parametrize("C", [0.1, 1, 10, 100])
@pytest.mark.parametrize("name", ["narrow", "wide", "moons"])
def test_within_one_percent_of_libsvm_and_feasible(name, C, limited):
    K, y = kernel_and_labels(name)
    annealer = Small() if limited else NativeAnnealer()
    model = annealed(K, y, C, anneal=annealer)
    x, best = coefficients(model, len(y)), libsvm_objective(K, y, C)
    assert dual_objective(K, y, x) >= 0.99 * best
    assert best <= dual_objective(K, y, x) * (1 + model.duality_gap_ + 1e-9)
    assert (x * y).min() >= 0
    assert (x * y).max() <= C
    assert abs(x.sum()) <= 1e-9 * (x * y).sum()
    assert model.converged_
    assert model.usage_.backends == (annealer.name,)
    assert not limited or annealer.largest <= 170


@pytest.mark.parametrize("bits", [1, 3])
def test_other_numbers_of_bits(bits):
    K, y = kernel_and_labels("moons")
    x = coefficients(annealed(K, y, 5, Anneal(bits)), len(y))
    assert dual_objective(K, y, x) >= 0.99 * libsvm_objective(K, y, 5)


def test_a_large_dual_by_working_sets():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 5))
    y = np.sign(X[:, 0] + rng.normal(size=6000) / 4)
    ours, exact = (
        HybridSVC("linear", method, 0.5, False, random_state=0).fit(X, y)
        for method in ("anneal", "classical")
    )
    assert ours.converged_
    np.testing.assert_allclose(ours.decision_function(X), exact.decision_function(X), 0.1, 0.25)


def test_on_neal():
    K, y = kernel_and_labels("moons")
    x = coefficients(annealed(K, y, 1, anneal="neal"), len(y))
    assert dual_objective(K, y, x) >= 0.99 * libsvm_objective(K, y, 1)


@pytest.mark.parametrize("C", [0.1, 10])
def test_regression_within_one_percent_of_libsvm(C):
    K, y = kernel_and_labels("moons")
    y = y + np.random.default_rng(0).normal(size=len(y))
    model = HybridSVR("precomputed", C=C, tune=False, epsilon=0.2, random_state=0).fit(K, y)
    x = coefficients(model, len(y))
    assert dual_objective(K, y, x, 0.2) >= 0.99 * libsvm_objective(K, y, C, 0.2)
    assert np.abs(x).max() <= C


@pytest.mark.parametrize("epsilon", [None, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_every_bit_string_is_feasible_and_its_energy_is_its_effect(seed, epsilon):
    rng = np.random.default_rng(seed)
    factor, y = rng.normal(size=(8, 3)), np.tile([1.0, -1.0], 4)
    K = factor @ factor.T
    problem = SvmDual(DenseGram(K), y, rng.uniform(1, 2, 8), epsilon=epsilon)
    x = np.repeat(rng.choice([0, 0.3, 1], 4), 2) * y
    moves = offer_moves(problem, x, K @ x, 4, 2, 3.0, rng)
    for bits in map(np.array, itertools.product([0, 1], repeat=len(moves.qubo))):
        moved = x.copy()
        moved[moves.rows] += moves.step(bits)
        assert (problem.lower - 1e-12 <= moved).all()
        assert (moved <= problem.upper + 1e-12).all()
        assert abs(moved.sum()) < 1e-12
        gain = dual_objective(K, y, moved, epsilon or 0) - dual_objective(K, y, x, epsilon or 0)
        assert bits @ moves.qubo @ bits == pytest.approx(-gain, abs=1e-12)


def test_an_annealer_that_finds_nothing_leaves_the_model_untrained_and_says_so():
    K, y = kernel_and_labels("moons")
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        model = annealed(K, y, 1, anneal=Constant())
    assert not model.converged_
    assert len(model.support_) == 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_worse_round_is_never_accepted():
    annealer = Constant()
    annealer.bit = 1
    (rounds,) = annealed(*kernel_and_labels("narrow"), 100, anneal=annealer).rounds_
    assert not all(one.accepted for one in rounds)
    assert (np.diff([0] + [one.objective for one in rounds]) >= 0).all()


def test_kept_qubos_explain_the_progress():
    (rounds,) = annealed(*kernel_and_labels("moons"), 1, Anneal(keep_qubos=True)).rounds_
    lowest = [min(0, min(s @ one.qubo @ s for s in one.samples)) for one in rounds]
    np.testing.assert_allclose(-np.cumsum(lowest), [one.objective for one in rounds])


def test_the_published_formulation_selects_every_row():
    K, y = (part[..., :40][:40] for part in kernel_and_labels("moons"))
    model = annealed(K, y, 1, Anneal(formulation="published", keep_qubos=True))
    expected = -0.5 * (np.outer(y, y) + K) * np.outer(y, y) * (1 - np.eye(40))
    np.testing.assert_allclose(model.rounds_[0][0].qubo, expected, atol=1e-15)
    np.testing.assert_array_equal(model.dual_coef_[0], y)
    assert model.intercept_[0] == pytest.approx(np.mean(y - K @ y))
