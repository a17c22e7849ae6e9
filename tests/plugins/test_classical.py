import numpy as np
import pytest

from hybridsdk import HybridError, Scheduler
from hybridsdk.plugin import DenseGram, FactoredGram, LinearSystem, Minimization, SvmDual
from tests.duals import dual_objective, libsvm_objective


@pytest.mark.parametrize("epsilon", [None, 0.1])
@pytest.mark.parametrize("factored", [False, True])
@pytest.mark.parametrize("name", ["scipy", "libsvm"])
@pytest.mark.parametrize("seed", range(4))
def test_random_duals_reach_libsvms_optimum(seed, name, factored, epsilon):
    rng = np.random.default_rng(seed)
    factor, weights = rng.normal(size=(80, 2 + 9 * seed)) / 3, rng.uniform(0.5, 2, 80)
    y = factor[:, 0] + rng.normal(size=80) / 3
    y, K, C = y if epsilon else np.sign(y), factor @ factor.T, 10.0 ** (seed - 1)
    gram = FactoredGram(factor) if factored else DenseGram(K)
    problem = SvmDual(gram, y, C * weights, epsilon=epsilon)
    result = Scheduler(classical=name).run(problem)
    best = libsvm_objective(K, y, C, epsilon, weights)
    assert dual_objective(K, y, result.x, epsilon or 0) == pytest.approx(best, rel=1e-4)
    assert abs(result.x.sum()) < 1e-6 * np.abs(result.x).sum()
    assert problem.gap(result.x, K @ result.x) < 5e-3
    assert (result.backend, result.converged) == (name, True)


def test_a_large_factored_dual_goes_past_libsvm():
    factor = np.random.default_rng(0).normal(size=(5000, 3))
    result = Scheduler().run(SvmDual(FactoredGram(factor), np.sign(factor[:, 0]), 1.0))
    assert result.backend == "scipy"
    assert np.count_nonzero(result.x) < 1000


def test_linear_systems():
    A, b = np.split(np.random.default_rng(0).normal(size=(5, 7)), [5], axis=1)
    np.testing.assert_allclose(Scheduler().run(LinearSystem(A, b)).x, np.linalg.solve(A, b))
    with pytest.raises(HybridError, match="libsvm: solves no linear system"):
        Scheduler(classical="libsvm").run(LinearSystem(A, b))


@pytest.mark.parametrize("method", ["COBYLA", "COBYQA"])
def test_minimisation_keeps_the_best_point_within_its_limit(method):
    scheduler, seen = Scheduler(options={"scipy": {"method": method}}), []

    def bowl(point):
        seen.append(np.sum((point - [1, -2, 0.5]) ** 2))
        return seen[-1]

    few = scheduler.run(Minimization(bowl, np.zeros(3), max_evaluations=3))
    assert (len(seen), few.converged) == (3, False)
    assert min(seen) == bowl(few.x)
    many = scheduler.run(Minimization(bowl, np.zeros(3)))
    np.testing.assert_allclose(many.x, [1, -2, 0.5], atol=1e-2)
    assert scheduler.run(Minimization(bowl, np.zeros(3), target=1.0)).converged
    assert seen[-1] <= 1 < seen[-2]
