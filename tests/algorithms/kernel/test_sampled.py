import io
import weakref

import numpy as np
import pytest
from qiskit import qpy
from qiskit.circuit.library import zz_feature_map

from hybridsdk import KernelJob, Scheduler
from hybridsdk.algorithms.kernel.repair import repaired
from tests.algorithms.kernel.devices import Sampler, rms, rows
from tests.circuits import qiskit_kernel, random_feature_circuit

ESTIMATORS = ["overlap", "pauli"]


@pytest.fixture(params=["native", "aer", "sampler"])
def scheduler(request):
    return Scheduler(gate=Sampler() if request.param == "sampler" else request.param)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_known_value_also_after_qpy(scheduler, estimator):
    file = io.BytesIO()
    qpy.dump(zz_feature_map(2), file)
    for feature_map in ("zz", qpy.load(io.BytesIO(file.getvalue()))[0]):
        options = {"shots": 50_000, "estimator": estimator, "seed": 0}
        result = scheduler.run(KernelJob(feature_map, [[0.5, 1.0]], [[1.5, 0.2]], **options))
        assert result.matrix[0, 0] == pytest.approx(0.459156, abs=4 * result.standard_error[0, 0])
        assert (result.shots, result.estimator) == (50_000, estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_one_feature(scheduler, estimator):
    X = rows(4, 1)
    result = scheduler.run(KernelJob("zz", X, shots=10_000, estimator=estimator, seed=0))
    exact = Scheduler().run(KernelJob("z", X)).matrix
    np.testing.assert_allclose(result.matrix, exact, atol=0.025)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_equal_rows_give_one_and_cost_nothing_more(scheduler, estimator):
    X, Y = rows(4)[[0, 1, 2, 1]], rows(4)[[3, 2, 1, 3, 0]]
    result = scheduler.run(KernelJob("zz", X, Y, shots=2000, estimator=estimator, seed=0))
    equal = (X[:, None] == Y).all(axis=2)
    assert (result.matrix[equal] == 1).all()
    assert ((result.standard_error == 0) == equal).all()
    assert result.usage.executions == 2000 * {"overlap": 6, "pauli": 4 * 9}[estimator]
    np.testing.assert_allclose(result.matrix, qiskit_kernel(zz_feature_map(2), X, Y), atol=0.05)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_80_rows_at_50_shots_are_real_symmetric_and_positive(scheduler, estimator):
    X = rows(80, spread=1)
    matrix = scheduler.run(KernelJob("zz", X, shots=50, estimator=estimator, seed=0)).matrix
    assert matrix.dtype == np.float64
    assert np.array_equal(matrix, matrix.T)
    assert (matrix.diagonal() == 1).all()
    assert np.linalg.eigvalsh(matrix)[0] > -1e-10
    assert rms(matrix - qiskit_kernel(zz_feature_map(2), X)) < 0.06  # that of raw overlaps


@pytest.mark.parametrize(("qubits", "spread"), [(2, 1.0), (4, 0.1), (4, 1.0), (8, 0.2)])
def test_repair_brings_a_matrix_nearer_the_truth(qubits, spread):
    exact = Scheduler().run(KernelJob("zz", rows(60, qubits, spread))).matrix
    raw = np.triu(np.random.default_rng(0).binomial(50, exact) / 50, 1)
    raw = raw + raw.T + np.eye(60)
    assert rms(repaired(raw) - exact) <= rms(raw - exact)


@pytest.mark.parametrize("mitigation", [None, False])
@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("qubits", [1, 2, 3, 4])
def test_standard_errors_match_the_real_ones_on_random_circuits(qubits, estimator, mitigation):
    circuit, (X, Y) = random_feature_circuit(qubits, qubits), np.split(rows(50, 3, 0.5), 2)
    options = {"shots": 500, "estimator": estimator, "mitigation": mitigation, "seed": 0}
    result = Scheduler().run(KernelJob(circuit, X, Y, **options))
    errors = result.matrix - qiskit_kernel(circuit, X, Y)
    assert 0.7 < rms(errors) / rms(result.standard_error) < 1.4


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_entry_depends_on_the_seed_and_not_on_its_batch(estimator):
    def run(X, seed=0):
        job = KernelJob("zz", X, rows(3, seed=1), shots=100, estimator=estimator, seed=seed)
        return Scheduler(gate=Sampler()).run(job).matrix

    whole = run(rows(6))
    np.testing.assert_allclose(run(rows(6)[[4, 1]]), whole[[4, 1]], atol=1e-12)
    assert not np.allclose(run(rows(6), seed=1), whole)


@pytest.mark.parametrize(
    ("count", "qubits", "note", "circuits"),
    [
        (10, 2, "overlap circuits", 45),
        (100, 2, "9 Pauli settings", 900),
        (40, 4, "overlap circuits", 780),
        (100, 4, "81 Pauli settings", 2700),
        (100, 5, "overlap circuits", 4950),
    ],
)
def test_the_plan_shows_the_cheapest_estimator(count, qubits, note, circuits):
    backend = Sampler()
    plan = Scheduler(gate=backend).plan(KernelJob("zz", rows(count, qubits), shots=300))
    assert plan.notes[0].startswith(note)
    assert (plan.executions, backend.executions) == (circuits * 300, 0)


def test_600_rows_keep_one_batch_in_memory():
    class Watched(Sampler):
        def sample(self, request):
            assert all(earlier() is None for earlier in self.requests)
            bits = np.zeros((len(request.values), request.shots, 2), dtype=np.uint8)
            self.requests.append(weakref.ref(bits))
            return bits

    backend = Watched()
    job = KernelJob("zz", rows(600), shots=200, estimator="overlap")
    result = Scheduler(gate=backend, cache_bytes=0).run(job)
    assert result.usage.executions == 600 * 599 // 2 * 200
    assert len(backend.requests) > 1
    np.testing.assert_allclose(result.matrix, 1)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_nothing_is_run_where_there_is_nothing_to_measure(estimator):
    scheduler = Scheduler(gate=Sampler())
    for X, expected in [(rows(0), np.empty((0, 0))), (rows(1)[[0, 0]], np.ones((2, 2)))]:
        result = scheduler.run(KernelJob("zz", X, estimator=estimator))
        assert np.array_equal(result.matrix, expected)
        assert result.usage.submissions == 0
