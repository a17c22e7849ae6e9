import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import zz_feature_map
from sklearn.base import clone
from sklearn.svm import SVC

from hybridsdk import QuantumKernel, Scheduler, datasets
from tests.algorithms.kernel.devices import Sampler, grid_target, rms, rows
from tests.circuits import qiskit_kernel


def test_options_reach_the_circuit():
    X, front = rows(5, 3), QuantumCircuit(3)
    for qubit, angle in enumerate([0.3, -1.0, 2.0]):
        front.ry(angle, qubit)
    kernel = QuantumKernel("zz", reps=3, entanglement="linear", angles=[0.3, -1.0, 2.0])
    expected = qiskit_kernel(front.compose(zz_feature_map(3, 3, "linear")), X)
    np.testing.assert_allclose(clone(kernel)(X), expected, atol=1e-10)


@pytest.mark.parametrize("estimator", ["overlap", "pauli"])
def test_it_serves_scikit_learns_svc_with_shots(estimator):
    X, y = datasets.adhoc(90, seed=0)
    kernel = QuantumKernel(shots=500, estimator=estimator, seed=0)
    assert np.linalg.eigvalsh(kernel(X, X.copy()))[0] > -1e-10
    assert SVC(kernel=kernel).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.95


def test_a_seed_fixes_the_shots_and_no_seed_measures_afresh():
    fresh, fixed, X = QuantumKernel(shots=100), QuantumKernel(shots=100, seed=1), rows(5)
    assert np.array_equal(fixed(X), fixed(X))
    assert not np.array_equal(fresh(X), fresh(X))


def test_measured_descriptions_compare_with_exact_ones():
    X, Y = np.split(rows(8), 2)
    kernel = QuantumKernel(shots=20_000, scheduler=Scheduler(gate=Sampler()), estimator="pauli")
    offline = kernel.exact_on(Scheduler())
    matrix = offline.between(offline.describe(X), kernel.describe(Y))
    np.testing.assert_allclose(matrix, qiskit_kernel(zz_feature_map(2), X, Y), atol=0.015)


@pytest.mark.parametrize("estimator", ["overlap", "pauli"])
def test_tuning_meets_about_the_noise_of_the_device_and_spends_nothing(estimator):
    backend, (X, Y) = (
        Sampler(target=grid_target(1, 7, 0.01, 0.02), noisy=True),
        np.split(rows(30, 3), 2),
    )
    kernel = QuantumKernel(
        shots=300, scheduler=Scheduler(gate=backend), estimator=estimator, seed=0
    )
    exact = qiskit_kernel(zz_feature_map(3), X, Y)
    forecast = rms(kernel.simulated_on(Scheduler())(np.vstack([X, Y]))[:15, 15:] - exact)
    assert not backend.requests
    assert 0.6 < forecast / rms(kernel(X, Y) - exact) < 1.6


def test_an_unknown_estimator_is_refused():
    with pytest.raises(ValueError, match="estimator must be one of"):
        QuantumKernel(estimator="reduced")(rows(3))
