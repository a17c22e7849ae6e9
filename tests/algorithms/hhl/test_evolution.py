import math

import numpy as np
import pytest

from hybridsdk import HHLJob, Scheduler
from tests.algorithms.hhl.systems import KINDS, error_of, random_system, relative_error


@pytest.mark.parametrize(("order", "steps"), [(1, 2000), (2, 50), (4, 8)])
def test_the_error_falls_with_the_steps_at_the_stated_order(order, steps):
    A, b = random_system(4, 5, complex_=True)
    coarse, fine = (
        Scheduler().run(HHLJob(A, b, 0.1, clock_qubits=9, evolution="pauli", order=order, steps=n))
        for n in (steps, 2 * steps)
    )
    exact = Scheduler().run(HHLJob(A, b, clock_qubits=9)).x
    errors = [relative_error(result.x, exact) for result in (coarse, fine)]
    assert math.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.1)
    assert errors[0] <= coarse.budget.evolution


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_the_steps_follow_from_the_tolerance(kind, order):
    A, b = random_system(5, 8, kind, complex_=order == 2)
    loose, tight = (
        Scheduler().run(HHLJob(A, b, tolerance, evolution="pauli", order=order))
        for tolerance in (1e-2, 1e-4)
    )
    assert loose.steps < tight.steps
    for result in (loose, tight):
        assert error_of(result, A, b) <= result.budget.total <= result.tolerance


@pytest.mark.parametrize("order", [1, 4])
def test_every_order_agrees_with_its_gates(order):
    A, b = random_system(4, 2, complex_=True)
    job = HHLJob(A, b, math.inf, clock_qubits=2, evolution="pauli", order=order, steps=2)
    assert relative_error(Scheduler("native").run(job).x, Scheduler("aer").run(job).x) < 1e-9


def test_commuting_terms_take_one_step():
    result = Scheduler().run(HHLJob(np.diag([1, 2, 3, 7]), np.ones(4), evolution="pauli"))
    assert result.steps == 1
    assert result.budget.evolution < 1e-12


@pytest.mark.parametrize(
    ("size", "options", "cause"),
    [(4, {"order": 1, "tolerance": 1e-10}, "needs over"), (200, {}, "too many Pauli terms")],
)
def test_a_formula_out_of_reach_is_refused(size, options, cause):
    with pytest.raises(ValueError, match=cause):
        Scheduler().run(HHLJob(*random_system(size, 5), evolution="pauli", **options))
