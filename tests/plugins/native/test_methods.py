"""Every method of the simulator against Qiskit, whichever one it would choose for itself."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit import library as gates
from qiskit.quantum_info import Pauli, Statevector, random_unitary
from scipy import stats

from hybridsdk.jobs.circuits.preparation import preparation
from hybridsdk_native.gate import states
from hybridsdk_native.gate.gates import Unrolled
from hybridsdk_native.gate.states import StateVectors
from hybridsdk_native.gate.tensors import rows
from hybridsdk_native.gate.tensors.expectations import Expectations
from hybridsdk_native.gate.tensors.ordering import ALONG_A_LINE, IN_ANY_ORDER
from hybridsdk_native.gate.tensors.overlaps import Overlaps
from hybridsdk_native.gate.tensors.sampling import Sampler
from hybridsdk_native.gate.tensors.strings import Strings
from tests.circuits import qiskit_kernel, random_feature_circuit


def shallow_circuit(seed):
    """Small random circuits on scattered qubits, among fixed matrices and an idle qubit."""
    rng = np.random.default_rng(seed)
    qubits = 3 + seed % 6
    circuit, x = QuantumCircuit(qubits + 1), ParameterVector("x", 3)
    for _ in range(1 + qubits // 2):
        piece = random_feature_circuit(int(rng.integers(1, 4)), rng.integers(2**30))
        piece.assign_parameters(x, inplace=True)
        del piece.data[9:]
        circuit.compose(piece, rng.permutation(qubits)[: piece.num_qubits].tolist(), inplace=True)
        if rng.random() < 0.3:
            circuit.unitary(random_unitary(4, seed=seed), rng.permutation(qubits)[:2].tolist())
    return circuit


def grid_circuit(height, width):
    cells = np.arange(height * width).reshape(height, width)
    pairs = [*zip(cells[1:].flat, cells[:-1].flat, strict=True)]
    pairs += zip(cells[:, 1:].flat, cells[:, :-1].flat, strict=True)
    links = {1: [(cell,) for cell in range(cells.size)], 2: [(int(a), int(b)) for a, b in pairs]}
    return gates.zz_feature_map(cells.size, 1, links)


def prepared_circuit(qubits):
    """Multiplexed rotations, which state vectors take as diagonals."""
    angles = ParameterVector("a", 2**qubits - 1)
    return preparation(qubits, angles, real=True)


CIRCUITS = {
    "one qubit": gates.z_feature_map(1),
    "product": gates.z_feature_map(4),
    "linear": gates.zz_feature_map(8, entanglement="linear"),
    "ring": gates.zz_feature_map(7, entanglement="circular"),
    "one full layer": gates.zz_feature_map(7, reps=1),
    "grid": grid_circuit(3, 3),
    "long strings": gates.pauli_feature_map(6, 1, "linear", paulis=["Y", "XZY", "ZZZZZZ"]),
    "ladder": gates.efficient_su2(12, reps=1, entanglement="linear"),
    "controlled": gates.n_local(4, "ry", ["crx", "cry"], "pairwise", reps=1),
    "prepared": prepared_circuit(5),
    "transpiled": transpile(
        gates.zz_feature_map(5, entanglement="linear"), basis_gates=["rz", "sx", "cz"]
    ),
    **{f"random {seed}": shallow_circuit(seed) for seed in range(12)},
}
each_circuit = pytest.mark.parametrize("circuit", CIRCUITS.values(), ids=CIRCUITS)


def values_for(circuit, count):
    return np.random.default_rng(count).uniform(-1.5, 1.5, (count, circuit.num_parameters))


def assert_is_gradient(gradient, objective, values):
    """Against central differences along a few random directions."""
    for direction in np.random.default_rng(0).normal(size=(2, *values.shape)):
        near, far = (
            objective(values + step * direction) - objective(values - step * direction)
            for step in (1e-6, 2e-6)
        )
        slope = (8 * near - far) / 12e-6
        assert (gradient * direction).sum() == pytest.approx(slope, rel=1e-6, abs=1e-6)


@each_circuit
def test_kernels_match_statevector(circuit):
    X, unrolled = values_for(circuit, 5), Unrolled(circuit)
    expected = qiskit_kernel(circuit, X)
    for method in (Overlaps.of(unrolled), StateVectors(unrolled)):
        matrix = method.kernel(X, None)
        np.testing.assert_allclose(matrix, expected, rtol=0, atol=1e-12)
        assert np.array_equal(matrix, matrix.T)
        np.testing.assert_allclose(method.kernel(X[:2], X), expected[:2], rtol=0, atol=1e-12)
        np.testing.assert_allclose(method.kernel(X, X[:2]), expected[:, :2], rtol=0, atol=1e-12)


@each_circuit
def test_bloch_vectors_match_statevector(circuit):
    X, unrolled = values_for(circuit, 2), Unrolled(circuit)
    expected = [
        [state.expectation_value(Pauli(p), [q]) for q in range(circuit.num_qubits) for p in "XYZ"]
        for state in (Statevector(circuit.assign_parameters(row)) for row in X)
    ]
    for method in (Expectations.of(unrolled), StateVectors(unrolled)):
        np.testing.assert_allclose(method.bloch_vectors(X), expected, rtol=0, atol=1e-12)


@each_circuit
def test_pauli_strings_match_statevector(circuit):
    X, rng = values_for(circuit, 2), np.random.default_rng(0)
    shape = 6, circuit.num_qubits
    strings = rng.integers(1, 4, shape) * (rng.random(shape) < np.linspace(0, 1, 6)[:, None])
    paulis = [Pauli("".join("IXYZ"[letter] for letter in string[::-1])) for string in strings]
    expected = [
        [Statevector(circuit.assign_parameters(row)).expectation_value(one) for one in paulis]
        for row in X
    ]
    found = Strings.of(Unrolled(circuit), *map(bytes, strings.astype(np.uint8))).expectations(X)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@each_circuit
def test_kernel_gradients_match_finite_differences(circuit):
    X, unrolled = values_for(circuit, 6), Unrolled(circuit)
    weights, dense = np.random.default_rng(1).normal(size=(6, 6)), StateVectors(unrolled)
    gradient = dense.kernel_gradient(X, weights)
    assert_is_gradient(gradient, lambda values: (weights * dense.kernel(values, None)).sum(), X)
    wide = Overlaps.of(unrolled).kernel_gradient(X, weights)
    np.testing.assert_allclose(wide, gradient, rtol=0, atol=1e-10)


@each_circuit
def test_bloch_gradients_match_finite_differences(circuit):
    X, unrolled = values_for(circuit, 3), Unrolled(circuit)
    weights = np.random.default_rng(1).normal(size=(3, 3 * circuit.num_qubits))
    dense = StateVectors(unrolled)
    gradient = dense.bloch_gradient(X, weights)
    assert_is_gradient(gradient, lambda values: (weights * dense.bloch_vectors(values)).sum(), X)
    wide = Expectations.of(unrolled).bloch_gradient(X, weights)
    np.testing.assert_allclose(wide, gradient, rtol=0, atol=1e-10)


@pytest.mark.parametrize("circuit", [random_feature_circuit(7, 0), gates.efficient_su2(13, reps=1)])
def test_gradients_of_deep_and_of_long_states(circuit):
    X, weights = values_for(circuit, 3) / 9, np.arange(9.0).reshape(3, 3)
    dense = StateVectors(Unrolled(circuit))
    gradient = dense.kernel_gradient(X, weights)
    assert_is_gradient(gradient, lambda values: (weights * dense.kernel(values, None)).sum(), X)


@pytest.mark.parametrize("name", list(CIRCUITS)[:18])
def test_shots_follow_the_exact_distribution(name):
    circuit = CIRCUITS[name]
    X, shots = values_for(circuit, 2), 4000
    bits = Sampler.of(Unrolled(circuit)).sample(X, shots, np.array([1, 2], np.uint64))
    for row, outcomes in zip(X, bits @ 2 ** np.arange(circuit.num_qubits), strict=True):
        expected = shots * Statevector(circuit.assign_parameters(row)).probabilities()
        counts = np.bincount(outcomes, minlength=len(expected))
        tails = stats.poisson.cdf(counts, expected), stats.poisson.sf(counts - 1, expected)
        assert np.min(tails) > 1e-7


@pytest.mark.parametrize("count", [31, 33, 150, 300])
def test_tiles_threads_and_spare_lanes_change_nothing(monkeypatch, count):
    circuit = gates.zz_feature_map(5, entanglement="linear")
    X, weights = values_for(circuit, count), np.random.default_rng(0).normal(size=(count, count))
    tasks = [
        (Overlaps, lambda method: method.kernel(X, None)),
        (Overlaps, lambda method: method.kernel(X[:70], X[5:])),
        (Overlaps, lambda method: method.kernel_gradient(X, weights)),
        (Expectations, lambda method: method.bloch_vectors(X)),
        (Expectations, lambda method: method.bloch_gradient(X, weights[:, :15])),
    ]
    whole = [task(StateVectors(Unrolled(circuit))) for _, task in tasks]
    monkeypatch.setattr(states, "TILE_BYTES", 100 * 16 * 2**5)
    monkeypatch.setattr(rows, "TILE_BYTES", 2**17)
    monkeypatch.setattr(rows, "LEAST_WORK", 1)
    monkeypatch.setattr(rows, "MOST_WORK", 2**15)
    for (kind, task), expected in zip(tasks, whole, strict=True):
        for method in (kind.of(Unrolled(circuit)), StateVectors(Unrolled(circuit))):
            np.testing.assert_allclose(task(method), expected, rtol=0, atol=1e-10)


def test_these_circuits_reach_every_method():
    unrolled = [Unrolled(circuit) for circuit in CIRCUITS.values()]
    assert {Overlaps.of(one).name for one in unrolled} == {ALONG_A_LINE, IN_ANY_ORDER}
    assert {Expectations.of(one).name for one in unrolled} >= {ALONG_A_LINE, "light cones"}
