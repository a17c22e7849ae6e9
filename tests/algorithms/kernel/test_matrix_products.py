import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map

from hybridsdk import HybridError, HybridSVC, KernelJob, PauliMap, QuantumKernel, Scheduler
from hybridsdk.algorithms.kernel import matrix_products
from tests.circuits import qiskit_kernel


@pytest.mark.parametrize("entanglement", ["linear", "pairwise", "circular"])
@pytest.mark.parametrize("two_sided", [False, True])
def test_kernels_match_statevector(monkeypatch, entanglement, two_sided):
    monkeypatch.setattr(matrix_products, "_DENSE_QUBITS", 0)
    X, Y = np.split(np.pi + np.random.default_rng(0).normal(size=(7, 7)) / 3, [4])
    job = KernelJob(PauliMap(entanglement=entanglement), X, Y if two_sided else None)
    result = Scheduler(gate="aer").run(job)
    expected = qiskit_kernel(zz_feature_map(7, entanglement=entanglement), X, job.Y)
    # Aer drops Schmidt values under 1e-8, whatever its truncation threshold.
    np.testing.assert_allclose(result.matrix, expected, rtol=0, atol=1e-8)
    assert result.usage.notes == ("matrix product states",)


def test_a_wide_shallow_map_on_aer():
    X = np.pi + np.random.default_rng(0).normal(size=(3, 70)) / 20
    # A feature at pi is coupled to no other, so the line falls into pieces that Qiskit can check.
    X[:, 6::7] = np.pi
    result = Scheduler("aer").run(KernelJob(PauliMap(entanglement="linear"), X))
    piece = zz_feature_map(7, entanglement="linear")
    expected = np.prod([qiskit_kernel(piece, part) for part in np.hsplit(X, 10)], axis=0)
    np.testing.assert_allclose(result.matrix, expected, rtol=0, atol=1e-8)
    assert (result.backend, result.shots) == ("aer", None)


def test_an_estimator_on_a_wide_map():
    y = np.arange(30) % 2
    X = np.pi + np.random.default_rng(0).normal(size=(30, 40)) / 50 + y[:, None] / 20
    model = HybridSVC(QuantumKernel(entanglement="linear"), C=10, tune=False).fit(X[:20], y[:20])
    assert model.score(X[20:], y[20:]) == 1


def test_a_wide_deep_map_is_refused_with_its_size():
    with pytest.raises(HybridError, match=r"native: .*16 GiB.*aer: takes at most"):
        Scheduler().run(KernelJob("zz", np.ones((2, 30))))
