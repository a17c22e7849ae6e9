import math

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from scipy.linalg import sqrtm

from hybridsdk import metrics


def random_kernel(rows, rank, seed):
    factor = np.random.default_rng(seed).normal(size=(rows, rank))
    return factor @ factor.T


def test_alignment_by_hand():
    K = [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]
    # The product with yy' is 3 + 2 * 0.5, and the norms are sqrt(3.5) and 3.
    for y in ([1, 1, -1], [0, 0, 1], ["b", "b", "a"], [True, True, False], [2.0, 2.0, 5.0]):
        assert metrics.alignment(K, y) == pytest.approx(4 / (3 * math.sqrt(3.5)))
    # Three classes: the ideal matrix has -1/2 off its diagonal.
    assert metrics.alignment(K, [0, 1, 2]) == pytest.approx(2.5 / math.sqrt(3.5 * 4.5))
    # The target less its mean is (-1, 0, 1).
    assert metrics.alignment(K, [0.5, 1.5, 2.5]) == pytest.approx(2 / (2 * math.sqrt(3.5)))


def test_alignment_with_a_quantity_in_whole_numbers():
    # The target less its mean is (-1, 0, 1), so yy' has trace 2 and norm 2.
    assert metrics.alignment(np.eye(3), [1, 2, 3], regression=True) == pytest.approx(
        2 / (2 * np.sqrt(3))
    )


def test_centred_alignment_ignores_a_constant_and_the_class_sizes():
    y = np.array([1, 1, 1, 1, -1])
    assert metrics.alignment(np.outer(y, y) + 9, y, centered=True) == pytest.approx(1)
    assert metrics.alignment(np.ones((5, 5)), y, centered=True) == 0
    assert metrics.alignment(np.ones((5, 5)), y) == pytest.approx(9 / 25)


def test_geometric_difference_by_hand():
    C = np.array([[1, 0.75], [0.75, 1]])  # eigenvalues 1/4 and 7/4
    assert metrics.geometric_difference(10 * C, np.eye(2)) == pytest.approx(2)
    assert metrics.geometric_difference(np.eye(2), C) == pytest.approx(math.sqrt(1.75))
    assert metrics.geometric_difference(C, np.eye(2), regularization=0.25) == pytest.approx(1)
    assert metrics.geometric_difference(np.ones((2, 2)), np.eye(2)) == math.inf


@pytest.mark.parametrize("seed", range(5))
def test_geometric_difference_follows_its_formula(seed):
    C, Q = (K * 12 / np.trace(K) for K in (random_kernel(12, 30, seed), random_kernel(12, 14, 9)))
    inner = sqrtm(Q) @ np.linalg.inv(C) @ sqrtm(Q)
    assert metrics.geometric_difference(C, Q) == pytest.approx(np.linalg.norm(inner, 2) ** 0.5)
    singular = random_kernel(40, 3, seed)
    assert metrics.geometric_difference(singular, singular) == pytest.approx(1)


def test_concentration_by_hand():
    assert metrics.concentration([[1, 0.2, 0.5], [0.2, 1, 0.8], [0.5, 0.8, 1]]) == pytest.approx(
        0.06
    )
    assert metrics.concentration(np.eye(4)) == 0


def test_effective_dimension_by_hand():
    # The means of (2, 1, 0), of (1, 0) and of (0).
    assert metrics.effective_dimension(np.diag([0, 4, 2])) == pytest.approx(1.5)
    assert metrics.effective_dimension(np.eye(7)) == pytest.approx(7)
    assert metrics.effective_dimension(np.ones((7, 7))) == pytest.approx(1)


@pytest.mark.parametrize("qubits", [1, 4])
def test_a_map_that_does_nothing_has_the_largest_divergence(qubits):
    circuit = QuantumCircuit(qubits)
    circuit.rz(Parameter("x"), 0)
    assert metrics.expressivity(circuit, 1) == pytest.approx((2**qubits - 1) * math.log(75))


def test_one_rotation_gives_the_arcsine_law():
    circuit = QuantumCircuit(1)
    circuit.h(0)
    circuit.rz(Parameter("x"), 0)
    shares = np.diff(np.arcsin(np.sqrt(np.linspace(0, 1, 76)))) * 2 / math.pi
    assert metrics.expressivity(circuit, 1) == pytest.approx(shares @ np.log(75 * shares), abs=0.01)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.alignment(np.ones((2, 3)), [0, 1]), "square"),
        (lambda: metrics.alignment(np.eye(2), [0, 1, 1]), "one value a row"),
        (lambda: metrics.alignment(np.eye(2), [1, 1]), "two different"),
        (lambda: metrics.concentration([[1]]), "two rows"),
        (lambda: metrics.concentration([[1, np.nan], [0, 1]]), "NaN"),
        (lambda: metrics.effective_dimension(np.zeros((2, 2))), "no kernel matrix"),
        (lambda: metrics.geometric_difference(np.eye(2), np.eye(3)), "same rows"),
        (lambda: metrics.geometric_difference(np.eye(2), np.eye(2), regularization=-1), "least 0"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
