import math

import numpy as np
import pytest

from hybridsdk import HHLJob, HybridError, Scheduler, ToleranceMissed
from tests.algorithms.hhl.systems import (
    BASIS,
    KINDS,
    Reference,
    error_of,
    random_system,
    relative_error,
)

A = np.array([[4, 1, 0, -1], [1, 3, 1, 0], [0, 1, 3, 1], [-1, 0, 1, 4]])
X = np.array([1, -2, 0.5, -1])


def test_mixed_signs_from_shots_alone():
    backend = Reference(basis_gates=BASIS)
    result = Scheduler(backend).run(HHLJob(A, A @ X, seed=0))
    assert relative_error(result.x, X) <= result.budget.total <= 0.05
    assert np.array_equal(np.sign(result.x), np.sign(X))
    assert result.usage.executions == result.shots == sum(one.shots for one in backend.requests)


@pytest.mark.parametrize("complex_", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_takes_one_circuit_two_submissions_and_at_most_its_plan(kind, complex_):
    matrix, b = random_system(3, 4, kind, complex_, columns=2)
    backend, job = Reference(), HHLJob(matrix, b, 0.1, seed=1)
    scheduler = Scheduler(backend)
    plan = scheduler.plan(job)
    assert not backend.requests
    result = scheduler.run(job)
    assert error_of(result, matrix, b) <= result.budget.total <= 0.1
    assert (result.x.dtype, result.standard_error.shape) == (b.dtype, b.shape)
    assert len({request.template for request in backend.requests}) == 1
    assert result.usage.submissions <= plan.submissions <= 2
    assert result.usage.executions <= plan.executions


def test_a_large_solution_takes_far_fewer_shots_than_the_bound():
    scheduler, job = Scheduler(Reference()), HHLJob(np.diag([1, 12]), [1, 1], seed=0)
    assert scheduler.run(job).usage.executions < scheduler.plan(job).executions / 5


def test_the_shots_derived_meet_the_tolerance_at_the_stated_confidence():
    job = HHLJob([[2, -0.7], [-0.7, 2]], [1, 0], 0.2)
    scheduler, misses = Scheduler(Reference()), 0
    for seed in range(150):
        try:
            scheduler.run(job.replace(seed=seed))
        except ToleranceMissed:
            misses += 1
    assert misses <= 2


@pytest.mark.parametrize("complex_", [False, True])
@pytest.mark.parametrize("gate", ["native", Reference()], ids=["drawn", "measured"])
def test_standard_errors_are_the_spread_of_repeats(gate, complex_):
    matrix, b = random_system(3, 3, complex_=complex_)
    job, scheduler = HHLJob(matrix, b, math.inf, 4000, clock_qubits=3), Scheduler(gate)
    results = [scheduler.run(job.replace(seed=seed)) for seed in range(60)]
    answers = np.array([result.x for result in results])
    stated = np.mean([result.standard_error for result in results], axis=0)
    assert answers.std(0, ddof=1) == pytest.approx(stated, rel=0.3)
    assert relative_error(answers.mean(0), np.linalg.solve(matrix, b)) < 0.03
    assert results[0].usage.executions == scheduler.plan(job).executions == 4000 * (1 + complex_)


@pytest.mark.parametrize("gate", ["native", "aer"])
def test_a_seed_fixes_the_shots(gate):
    job = HHLJob(A, A @ X, math.inf, shots=1000)
    first, again, other = (Scheduler(gate).run(job.replace(seed=seed)).x for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_circuit_too_wide_for_exact_states_is_sampled():
    result = Scheduler(Reference(exact_qubits=2)).run(HHLJob(A, A @ X, seed=0))
    assert result.shots
    assert relative_error(result.x, X) <= 0.05


def test_a_tolerance_that_would_take_endless_shots_is_refused():
    backend = Reference()
    with pytest.raises(HybridError, match="raise the tolerance, or set shots"):
        Scheduler(backend).run(HHLJob(A, X, 1e-4))
    assert not backend.requests


def test_noise_that_the_backend_did_not_declare_is_caught():
    class Lossy(Reference):
        def sample(self, request):
            bits = super().sample(request)
            bits[:, ::10] = 0
            return bits

    with pytest.raises(ToleranceMissed, match="noisier than it declares"):
        Scheduler(Lossy()).run(HHLJob(A, A @ X, seed=0))
