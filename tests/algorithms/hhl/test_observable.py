import math

import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp

from hybridsdk import HHLJob, HHLObservableJob, Scheduler, ToleranceMissed
from tests.algorithms.hhl.systems import KINDS, Reference, random_system

A, B = [[2, -0.7], [-0.7, 2]], [1, 0]


def random_case(size, condition, kind, complex_, seed=0):
    """A system, an observable, its true value and the size that the tolerance is a share of."""
    matrix, b = random_system(size, condition, kind, complex_, seed=seed)
    M = 7 * random_system(size, 3, "indefinite", complex_, seed=seed + 1)[0]
    x = np.linalg.solve(matrix, 5 * b)
    return (matrix, 5 * b, M), np.vdot(x, M @ x).real, np.linalg.norm(M, 2) * np.vdot(x, x).real


@pytest.mark.parametrize("complex_", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_exact_value_is_within_the_tolerance(kind, complex_):
    case, value, size = random_case(11, 20, kind, complex_)
    result = Scheduler().run(HHLObservableJob(*case, tolerance=1e-6))
    assert abs(result.expectation - value) <= 1e-6 * size
    assert result.norm == pytest.approx(np.linalg.norm(np.linalg.solve(*case[:2])), rel=1e-6)
    assert result.standard_error is result.shots is None


@pytest.mark.parametrize("exact_qubits", [0, 16])
@pytest.mark.parametrize(("kind", "complex_"), [("positive", False), ("general", True)])
def test_the_gates_give_it_on_a_plain_backend(kind, complex_, exact_qubits):
    case, value, size = random_case(3, 2, kind, complex_)
    scheduler = Scheduler(gate=Reference(exact_qubits=exact_qubits))
    job = HHLObservableJob(*case, seed=0)
    plan, result = scheduler.plan(job), scheduler.run(job)
    assert abs(result.expectation - value) <= (1e-3 if exact_qubits else 0.05) * size
    assert result.usage.executions <= plan.executions


def test_the_shots_do_not_grow_with_the_unknowns():
    def executions(job_type, size, *observable):
        job = job_type(np.diag(np.linspace(1, 2, size)), np.ones(size), *observable)
        return Scheduler(gate=Reference()).plan(job).executions

    few, many = (executions(HHLObservableJob, size, np.eye(size)) for size in (2, 64))
    assert many <= few
    assert executions(HHLJob, 64) > 4 * executions(HHLJob, 2)


def test_the_standard_error_is_the_spread_over_seeds():
    job = HHLObservableJob(A, B, SparsePauliOp(["X", "Z"], [1, 0.5]), math.inf, shots=2000)
    results = [Scheduler().run(job.replace(seed=seed)) for seed in range(200)]
    spread = np.std([result.expectation for result in results])
    assert results[0].standard_error == pytest.approx(spread, rel=0.2)


def test_too_few_shots_are_refused_and_the_answer_is_kept():
    with pytest.raises(ToleranceMissed, match="shots are too few") as caught:
        Scheduler().run(HHLObservableJob(A, B, np.eye(2), 1e-4, shots=20, seed=0))
    assert caught.value.result.shots == 20


@pytest.mark.parametrize(
    ("b", "observable", "cause"),
    [
        (B, [[0, 1], [0, 0]], "Hermitian"),
        (B, np.zeros((2, 2)), "not zero"),
        (B, np.eye(3), r"shape \(2, 2\)"),
        (B, SparsePauliOp("Z" * 40), "x has 2"),
        ([0, 0], np.eye(2), "one vector"),
        (np.eye(2), np.eye(2), "one vector"),
    ],
)
def test_bad_input_is_refused_with_its_cause(b, observable, cause):
    with pytest.raises(ValueError, match=cause):
        HHLObservableJob(A, b, observable)
