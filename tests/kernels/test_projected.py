import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector, partial_trace

from hybridsdk import HybridSVC, ProjectedKernel, Scheduler, datasets, metering
from tests.algorithms.kernel.devices import Sampler, rows


def qiskit_projected(X, Y, gamma):
    qubits = set(range(X.shape[1]))

    def reduced(row):
        state = Statevector(zz_feature_map(len(row)).assign_parameters(row))
        return np.array([partial_trace(state, list(qubits - {one})).data for one in qubits])

    left, right = (np.array([reduced(row) for row in side]) for side in (X, Y))
    return np.exp(-gamma * (np.abs(left[:, None] - right) ** 2).sum(axis=(2, 3, 4)))


@pytest.mark.parametrize("gate", ["native", "aer"])
def test_it_matches_reduced_density_matrices(gate):
    X, Y = np.split(rows(7, 4), [4])
    kernel = ProjectedKernel(scheduler=Scheduler(gate=gate), gamma=0.7)
    np.testing.assert_allclose(kernel(X, Y), qiskit_projected(X, Y, 0.7), atol=1e-10)


def test_with_shots_it_takes_three_circuits_a_row():
    X, backend = rows(10, 5), Sampler()
    matrix = ProjectedKernel(shots=10_000, scheduler=Scheduler(gate=backend), seed=0)(X)
    assert backend.executions == 10 * 3 * 10_000
    assert np.linalg.eigvalsh(matrix)[0] > -1e-10
    np.testing.assert_allclose(matrix, qiskit_projected(X, X, 1.0), atol=0.04)


def test_a_bad_gamma_is_refused_before_anything_is_spent():
    backend = Sampler()
    with pytest.raises(ValueError, match="gamma"):
        ProjectedKernel(scheduler=Scheduler(gate=backend), gamma=-1)(rows(3))
    assert not backend.requests


@pytest.mark.parametrize("sampled", [False, True])
def test_a_tuned_classifier_learns_with_it(sampled):
    X, y = datasets.breast_cancer()
    scheduler = Scheduler(gate=Sampler() if sampled else "native")
    model = HybridSVC("projected", "classical", scheduler=scheduler, random_state=0)
    model.fit(X[::4], y[::4])
    with metering() as meter:
        assert model.score(X[1::4], y[1::4]) > 0.9
    assert meter.usage.executions == sampled * len(X[1::4]) * 3 * 1024
