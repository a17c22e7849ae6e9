import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from hybridsdk import HybridError, Scheduler
from hybridsdk.plugin import Minimization


def test_a_gradient_solves_in_few_calls_what_is_out_of_reach_without():
    calls = []

    def function(point):
        calls.append(point)
        return rosen(point)

    def gradient(point):
        assert np.array_equal(point, calls[-1])
        return rosen_der(point)

    solution = Scheduler().run(Minimization(function, np.zeros(20), gradient=gradient, step=0.3))
    np.testing.assert_allclose(solution.x, 1, atol=1e-3)
    assert solution.converged
    assert len(calls) < 200
    assert np.linalg.norm(calls[1]) == pytest.approx(0.3)


@pytest.mark.parametrize("gradient", [None, lambda point: 2 * (point - [2, -1])])
@pytest.mark.parametrize("start", [[0.0, 0.0], [-3.0, 4.0], [1.0, 0.0]])
@pytest.mark.parametrize("missing", [np.nan, np.inf])
def test_the_minimum_is_found_past_points_that_have_no_value(gradient, start, missing):
    def function(point):
        return ((point - [2, -1]) ** 2).sum() if 0 < point[0] < 4 else missing

    solution = Scheduler().run(Minimization(function, start, gradient=gradient, step=5, seed=0))
    np.testing.assert_allclose(solution.x, [2, -1], atol=1e-2)
    assert solution.converged


@pytest.mark.parametrize("gradient", [None, rosen_der])
@pytest.mark.parametrize("function", [rosen, lambda point: np.nan])
def test_a_search_that_runs_out_of_calls_has_not_converged(function, gradient):
    calls = []
    problem = Minimization(
        lambda point: calls.append(point) or function(point),
        [-1, 2],
        gradient=gradient,
        max_evaluations=7,
    )
    assert not Scheduler().run(problem).converged
    assert len(calls) == 7


def test_a_bad_gradient_is_named():
    with pytest.raises(TypeError, match="gradient must be a function"):
        Minimization(rosen, [0, 0], gradient=True)
    with pytest.raises(HybridError, match=r"gradient has shape \(1,\)"):
        Scheduler().run(Minimization(rosen, [0, 0], gradient=lambda point: [1]))
