import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map

from hybridsdk import KernelJob, Scheduler
from hybridsdk.algorithms.kernel import exact
from hybridsdk.backends.fidelities import fidelities
from tests.circuits import qiskit_kernel, random_feature_circuit


@pytest.mark.parametrize("gate", ["native", "aer"])
@pytest.mark.parametrize("seed", range(8))
def test_random_circuits_match_statevector(gate, seed):
    circuit = random_feature_circuit(1 + seed % 6, seed)
    X, Y = np.split(np.random.default_rng(seed).uniform(-3, 3, (9, 3)), [5])
    scheduler = Scheduler(gate=gate)
    for other in (Y, None):
        result = scheduler.run(KernelJob(circuit, X, other))
        np.testing.assert_allclose(result.matrix, qiskit_kernel(circuit, X, other), 0, 1e-10)
    assert (result.backend, result.source, result.shots) == (gate, "simulated", None)


@pytest.mark.parametrize("amplitudes", [2, 16, 32])
@pytest.mark.parametrize("rows", [1, 17, 700, 2100])
def test_fidelities_match_numpy_at_every_boundary(rows, amplitudes):
    states = np.random.default_rng(rows).normal(size=(rows, 2 * amplitudes)).view(complex)
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    expected = np.abs(states.conj() @ states.T) ** 2
    matrix = fidelities(states)
    assert np.abs(matrix - expected).max() < 1e-13
    assert np.array_equal(matrix, matrix.T)
    assert np.abs(fidelities(states[:300], states) - expected[:300]).max() < 1e-13


@pytest.mark.parametrize("symmetric", [True, False])
def test_tiles_give_the_same_matrix_and_are_planned(monkeypatch, symmetric):
    monkeypatch.setattr(exact, "TILE_BYTES", 4 * 16 * 2**3)
    X, Y = np.split(np.random.default_rng(0).uniform(0, 6, (17, 3)), [10])
    job = KernelJob("zz", X, None if symmetric else Y)
    result = Scheduler("aer").run(job)
    np.testing.assert_allclose(result.matrix, qiskit_kernel(zz_feature_map(3), X, job.Y), 0, 1e-10)
    assert Scheduler("aer").plan(job).submissions == result.usage.submissions > 3
