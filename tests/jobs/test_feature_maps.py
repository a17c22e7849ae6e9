"""The named maps against their formulas, and what estimators need of any map."""

import functools

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import RXGate, RYGate, RZGate
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.linalg import expm
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import hybridsdk
from hybridsdk import (
    AmplitudeMap,
    CircuitMap,
    CovariantMap,
    HamiltonianMap,
    HybridSVC,
    KernelJob,
    QuantumKernel,
    ReuploadingMap,
    Scheduler,
    Tuning,
)

NEW_MAPS = ["amplitude", "reuploading", "covariant", "hamiltonian"]


def rows(count, features, seed=0):
    return np.random.default_rng(seed).normal(size=(count, features))


def fidelities(states):
    states = np.array(states)
    return np.abs(states.conj() @ states.T) ** 2


def product(factors):
    return functools.reduce(np.kron, [np.asarray(one) for one in factors][::-1])


def cz_signs(edges, qubits):
    index = np.arange(2**qubits)
    return np.prod([1 - 2 * (index >> a & index >> b & 1) for a, b in edges], axis=0)


@pytest.mark.parametrize(("features", "bias"), [(1, 0), (2, 0), (5, 0), (16, 0), (4, 1.5)])
def test_amplitude_kernel_is_the_squared_cosine(features, bias):
    X = rows(6, features) * (rows(6, features, 1) > 0)
    X[:, -1] -= 0.5
    full = np.c_[X, np.full(6, bias)]
    expected = fidelities(full / np.linalg.norm(full, axis=1, keepdims=True))
    assert QuantumKernel(AmplitudeMap(bias))(X) == pytest.approx(expected, abs=1e-12)


def test_a_row_of_zeros_has_no_amplitudes():
    with pytest.raises(ValueError, match="row 1 is all zeros"):
        QuantumKernel("amplitude")([[1.0, 2.0], [0.0, 0.0]])


def test_reuploading_follows_its_formula():
    X, angles = rows(4, 3), rows(1, 12, 1)[0]

    def state(x):
        first, second = (
            product(
                RYGate(v).to_matrix() @ RZGate(b).to_matrix() @ RYGate(a).to_matrix()
                for v, (a, b) in zip(x, layer, strict=True)
            )
            for layer in angles.reshape(2, 3, 2)
        )
        return second @ (cz_signs([(0, 1), (1, 2)], 3) * first[:, 0])

    kernel = QuantumKernel("reuploading", angles=angles)
    assert kernel(X) == pytest.approx(fidelities([state(x) for x in X]), abs=1e-12)


def test_covariant_follows_its_formula():
    X, edges = rows(4, 6), [(0, 1), (0, 2)]
    fiducial = cz_signs(edges, 3) * product([RYGate(np.pi / 2 + 0.3).to_matrix()] * 3)[:, 0]
    turns = [[RXGate(a).to_matrix() @ RZGate(b).to_matrix() for a, b in x.reshape(3, 2)] for x in X]
    states = [product(row) @ fiducial for row in turns]
    kernel = QuantumKernel(CovariantMap(edges, shared_angle=True), angles=[0.3])
    assert kernel(X) == pytest.approx(fidelities(states), abs=1e-12)


def test_hamiltonian_follows_its_formula():
    X, feature_map = rows(4, 2), HamiltonianMap(reps=3, time=0.7, seed=5)
    start = Statevector(KernelJob(feature_map, X).template.circuit.assign_parameters([0, 0])).data
    first, second = (
        SparsePauliOp(terms).to_matrix() for terms in (["IXX", "IYY", "IZZ"], ["XXI", "YYI", "ZZI"])
    )
    trotter = [expm(-0.7j / 3 * b * second) @ expm(-0.7j / 3 * a * first) for a, b in X]
    states = [np.linalg.matrix_power(step, 3) @ start for step in trotter]
    assert QuantumKernel(feature_map)(X) == pytest.approx(fidelities(states), abs=1e-12)
    # A saved model holds only the seed, so the starting state must never change.
    assert abs(start[0]) == pytest.approx(0.2990202377, abs=1e-9)


@pytest.mark.parametrize("name", NEW_MAPS)
def test_named_maps_run_on_a_device(name):
    X = rows(3, 2)
    measured = Scheduler(gate="ibm:fake_manila").run(KernelJob(name, X, shots=4000, seed=0))
    assert measured.matrix == pytest.approx(QuantumKernel(name)(X), abs=0.1)


@pytest.mark.parametrize(
    "kernel",
    [
        *NEW_MAPS,
        AmplitudeMap(1.0),
        ReuploadingMap(3, "full", 2),
        CovariantMap([(1, 0)]),
        HamiltonianMap(1, 0.5, 3),
    ],
    ids=str,
)
def test_maps_are_saved(kernel, tmp_path):
    X = rows(20, 3)
    model = HybridSVC(kernel=kernel, method="classical", tune=False).fit(X, X[:, 0] > 0)
    hybridsdk.save(model, tmp_path / "model.hsdk")
    loaded = hybridsdk.load(tmp_path / "model.hsdk")
    assert loaded.kernel == kernel
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))


def test_a_search_reaches_a_maps_options_and_leaves_the_original():
    X, feature_map = rows(24, 2), ReuploadingMap()
    model = HybridSVC(kernel=QuantumKernel(feature_map), method="classical", tune=False)
    grid = {"kernel__feature_map__reps": [1, 3], "kernel__feature_map__qubits": [1]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(X, X[:, 0] > 0)
    chosen = search.best_estimator_.kernel_.resolved_map()
    assert chosen == ReuploadingMap(search.best_params_["kernel__feature_map__reps"], qubits=1)
    assert feature_map == ReuploadingMap() == clone(feature_map)


def test_a_search_reaches_the_options_of_a_map_that_is_given_by_name():
    X, model = rows(24, 2), HybridSVC(QuantumKernel("hamiltonian"), method="classical", tune=False)
    search = GridSearchCV(model, {"kernel__feature_map__time": [0.5]}, cv=2, error_score="raise")
    fitted = search.fit(X, X[:, 0] > 0).best_estimator_
    assert fitted.kernel_.resolved_map() == HamiltonianMap(time=0.5)
    assert QuantumKernel("hamiltonian").resolved_map() == HamiltonianMap()


def test_a_subclass_cannot_hide_an_option_from_the_caches():
    class Scaled(ReuploadingMap):
        def __init__(self, factor):
            super().__init__()
            self.factor = factor

    with pytest.raises(TypeError, match="'factor' must be a field"):
        KernelJob(Scaled(2.0), rows(2, 2))


def test_trainable_angles_bind_in_the_circuits_order_and_may_be_listed_as_vectors():
    x, a, b = (ParameterVector(name, size) for name, size in (("x", 1), ("a", 11), ("b", 1)))
    circuit, X, angles = QuantumCircuit(1), rows(3, 1), rows(1, 12, seed=1)[0]
    for angle in (*b, *a):
        circuit.rx(angle, 0)
        circuit.ry(x[0], 0)
    states = [Statevector(circuit.assign_parameters([*angles, *row])).data for row in X]
    kernel = QuantumKernel(CircuitMap(circuit, [b, a]), angles=angles)
    np.testing.assert_allclose(kernel(X), fidelities(states), atol=1e-12)


def test_a_job_keeps_its_map_when_the_original_changes():
    feature_map = ReuploadingMap()
    job = KernelJob(feature_map, rows(2, 2))
    before = job.template
    feature_map.set_params(reps=3)
    assert job.template == before != KernelJob(feature_map, rows(2, 2)).template
    with pytest.raises(ValueError, match="no option 'layers'"):
        feature_map.set_params(layers=2)
    with pytest.raises(ValueError, match="reps must be at least 1"):
        feature_map.set_params(reps=0)


@pytest.mark.parametrize(
    ("feature_map", "angles"), [("amplitude", None), ("reuploading", rows(1, 20)[0])]
)
def test_gradients_pull_back_to_the_features_even_at_zeros(feature_map, angles):
    X = np.array([[0.3, -1.0, 0.7, 2.0, -0.4], [0.0, 0.0, -1.0, 0.0, 0.0]])
    job = KernelJob(feature_map, X, angles=angles)
    weights = rows(1, 2**job.qubits, 2)[0]

    def score(values):
        return (Statevector(job.template.circuit.assign_parameters(values)).data @ weights).real

    def slopes(function, points):
        moves = 1e-3 * np.eye(points.shape[1])
        return np.array([[function(p + m) - function(p - m) for m in moves] for p in points]) / 2e-3

    values, pullback = job.linearized(X)
    # The shift rule is exact for the amplitude map, whose values each turn one gate.
    shifts = np.pi * np.eye(values.shape[1])
    exact = np.array([[score(v + s) - score(v - s) for s in shifts] for v in values]) / 4
    by_features, _ = pullback(exact if angles is None else slopes(score, values))
    expected = slopes(lambda row: score(job.values(row[None])[0]), X)
    assert by_features == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("angle", "low", "high"),
    [
        (lambda x, y: x.arcsin() + y, -1, 1),
        (lambda x, y: (2 * x - 1).arccos(), 0, 1),
        (lambda x, y: (x * y).arcsin(), -1, 1),
        (lambda x, y: (x + y).arcsin(), -0.5, 0.5),
        (lambda x, y: (x - 5).arcsin(), 4, 6),
        (lambda x, y: (4 - x * x) ** 0.5, -2, 2),
        (lambda x, y: x**0.5, 0, np.inf),
        (lambda x, y: x.log(), 0, np.inf),
        (lambda x, y: (3 - x).log(), -np.inf, 3),
        (lambda x, y: x**2 / 3 + x.sin().arcsin(), -np.inf, np.inf),
    ],
)
def test_a_circuits_domain_is_found(angle, low, high):
    x, circuit = ParameterVector("x", 3), QuantumCircuit(1)
    circuit.ry(angle(x[0], x[1]), 0)
    circuit.rz(x[1] + x[2], 0)
    bounds = CircuitMap(circuit).bounds(3)
    assert bounds[:, 0] == pytest.approx([low, high], abs=1e-6)
    assert np.isinf(bounds[:, 2]).all()
    assert np.isfinite(QuantumKernel(circuit)(bounds.clip(-10, 10))).all()


@pytest.mark.parametrize(
    "tune",
    [True, Tuning(objective="alignment"), Tuning(objective="score", start="random", max_iter=8)],
)
def test_training_keeps_angles_within_the_domain(tune):
    (x, theta), circuit, X = ParameterVector("p", 2), QuantumCircuit(1), rows(40, 1)
    circuit.ry((theta * x).arcsin() + x, 0)
    model = HybridSVC(CircuitMap(circuit, [theta]), "classical", tune=tune, random_state=0)
    assert model.fit(X, X[:, 0] > 0).score(1.5 * X, X[:, 0] > 0) > 0.8


def test_a_row_outside_the_domain_is_named():
    (x,), circuit = ParameterVector("x", 1), QuantumCircuit(1)
    circuit.ry(x.arcsin(), 0)
    with pytest.raises(ValueError, match=r"row 1 is outside the circuit's domain.*asin.* 1\.5"):
        QuantumKernel(circuit)([[0.5], [1.5]])
    assert CircuitMap(circuit, domain=(0, 0.5)).bounds(1).tolist() == [[0], [0.5]]
    with pytest.raises(ValueError, match="low end"):
        CircuitMap(circuit, domain=(1, 0))
