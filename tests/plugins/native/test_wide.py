"""Circuits too wide for a state vector, through the scheduler."""

from itertools import pairwise

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, zz_feature_map
from qiskit.quantum_info import Pauli, Statevector

from hybridsdk import (
    CircuitJob,
    CovariantMap,
    GradientJob,
    HybridError,
    KernelJob,
    PauliMap,
    ProjectedKernel,
    QuantumKernel,
    ReuploadingMap,
    Scheduler,
    TomographyJob,
)
from hybridsdk.plugin import SampleRequest, Template
from hybridsdk_native.gate import NativeSimulator
from tests.circuits import qiskit_kernel

LINEAR = PauliMap(entanglement="linear")


def rows(count, features, spread=0.1):
    return np.pi + spread * np.random.default_rng(features).normal(size=(count, features))


def on_graph(qubits, pairs, layers=1):
    """A ZZ map whose couplings vanish where a feature is pi."""
    circuit, x = QuantumCircuit(qubits), ParameterVector("x", qubits)
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.h(qubit)
            circuit.p(2 * x[qubit], qubit)
        for a, b in pairs:
            circuit.rzz(2 * (np.pi - x[a]) * (np.pi - x[b]), a, b)
    return circuit


def qiskit_bloch(circuit, row):
    state = Statevector(circuit.assign_parameters(row))
    qubits = range(circuit.num_qubits)
    return [state.expectation_value(Pauli(p), [q]).real for q in qubits for p in "XYZ"]


def test_a_line_of_140_qubits_against_its_pieces():
    X, piece = rows(3, 140), zz_feature_map(7, entanglement="linear")
    X[:, 6::7] = np.pi  # such a feature is coupled to no other, which cuts the line
    kernel = Scheduler().run(KernelJob(LINEAR, X))
    expected = np.prod([qiskit_kernel(piece, part) for part in np.hsplit(X, 20)], axis=0)
    np.testing.assert_allclose(kernel.matrix, expected, rtol=1e-10)
    assert (kernel.backend, kernel.shots) == ("native", None)
    states = Scheduler().run(TomographyJob(LINEAR, X[:1], reduced=True)).expectations
    expected = [qiskit_bloch(piece, part) for part in X[0].reshape(20, 7)]
    np.testing.assert_allclose(states[0], np.ravel(expected), rtol=0, atol=1e-10)


def test_the_order_of_the_qubits_does_not_matter():
    X, order = rows(4, 60), np.random.default_rng(0).permutation(60).tolist()
    scattered = on_graph(60, list(pairwise(order)), layers=2)
    expected = QuantumKernel(LINEAR)(X[:, order])
    np.testing.assert_allclose(QuantumKernel(scattered)(X), expected, rtol=1e-10)


def test_one_diagonal_layer_has_its_closed_form_at_any_connectivity():
    X = rows(2, 40, spread=0.3)
    found = Scheduler().run(TomographyJob(PauliMap(reps=1), X, reduced=True)).expectations
    couplings = 2 * (np.pi - X[:, :, None]) * (np.pi - X[:, None]) * (1 - np.eye(40))
    coherences = np.exp(2j * X) * np.cos(couplings).prod(axis=2)
    expected = np.stack([coherences.real, coherences.imag, 0 * X], axis=2).reshape(2, -1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)


GRID = [(i, i + 1) for i in range(144) if i % 12 < 11] + [(i, i + 12) for i in range(132)]
TREE = [(i, (i - 1) // 2) for i in range(1, 127)]


@pytest.mark.parametrize(
    ("job", "method"),
    [
        (KernelJob(LINEAR, rows(100, 4)), "state vectors"),
        (KernelJob("zz", rows(100, 12)), "state vectors"),
        (KernelJob(LINEAR, rows(3, 10)), "state vectors"),
        (KernelJob(LINEAR, rows(100, 20)), "matrix product states"),
        (KernelJob("z", rows(200, 20)), "matrix product states"),
        (KernelJob(LINEAR, rows(9, 30), shots=100), "matrix product states"),
        (KernelJob(on_graph(127, TREE, layers=2), rows(3, 127)), "matrix product states"),
        (TomographyJob(on_graph(144, GRID, 2), rows(3, 144), reduced=True), "light cones"),
        (
            TomographyJob(efficient_su2(40, reps=1), rows(3, 160), reduced=True),
            "matrix product states",
        ),
    ],
)
def test_the_plan_and_the_result_name_the_method(job, method):
    assert Scheduler().plan(job).notes == Scheduler().run(job).usage.notes == (method,)


def test_shots_of_a_wide_map_scatter_about_its_exact_values():
    X = rows(2, 50, spread=0.3)
    exact, sampled = (
        Scheduler().run(TomographyJob(LINEAR, X, reduced=True, shots=shots, seed=0))
        for shots in (None, 2000)
    )
    strays = (sampled.expectations - exact.expectations) / sampled.standard_error
    assert sampled.backend == "native"
    assert 0.7 < strays.std() < 1.2


def test_observables_of_a_wide_circuit_are_exact():
    circuit = QuantumCircuit(70)
    circuit.ry(ParameterVector("a", 1)[0], 0)
    circuit.cx(range(69), range(1, 70))
    observables = ["I" * 69 + "Z", "Z" + "I" * 68 + "Z", "X" * 70, "YY" + "X" * 68, "I" * 70]
    result = Scheduler().run(CircuitJob(circuit, [[0.7]], observables=observables))
    expected = [[np.cos(0.7), 1, np.sin(0.7), -np.sin(0.7), 1]]
    np.testing.assert_allclose(result.expectations, expected, rtol=0, atol=1e-12)
    assert (result.shots, result.usage.notes) == (None, ("light cones",))


def test_wide_shots_keep_their_correlations_their_clbits_and_their_seeds():
    circuit = QuantumCircuit(80, 3)
    circuit.ry(ParameterVector("a", 1)[0], 0)
    circuit.cx(range(79), range(1, 80))
    circuit.x(40)
    circuit.measure([79, 0, 40], [0, 1, 2])
    values, seeds = np.array([[1.0], [2.0]]), np.array([5, 6], np.uint64)
    bits, alone = (
        NativeSimulator().sample(SampleRequest(Template(circuit), values[at], 4000, seeds[at]))
        for at in (slice(2), slice(1, 2))
    )
    assert (bits == bits[:, :, :1] ^ [0, 0, 1]).all()
    np.testing.assert_allclose(bits[:, :, 0].mean(axis=1), np.sin(values[:, 0] / 2) ** 2, atol=0.03)
    np.testing.assert_array_equal(alone[0], bits[1])


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        (KernelJob("zz", rows(2, 256)), "entangles every pair of its 256 qubits"),
        (TomographyJob("zz", rows(2, 256), reduced=True), "entangles every pair"),
        (KernelJob(ReuploadingMap(entanglement="full"), rows(2, 200)), "entangles every pair"),
        (KernelJob(CovariantMap("full"), rows(2, 400)), "entangles every pair"),
        (KernelJob("zz", rows(9000, 22)), r"hours for these rows, since each state of 22"),
        (GradientJob("zz", rows(4000, 22), np.broadcast_to(1.0, (4000, 4000))), "hours"),
        (
            KernelJob(zz_feature_map(30), rows(2, 30)),
            "450 entangling gates cross between qubits 14",
        ),
        (KernelJob(LINEAR.replace(reps=12), rows(2, 40)), "12 entangling gates cross"),
        (KernelJob(LINEAR.replace(reps=8), rows(9000, 80)), r"about [\d,]+ hours"),
    ],
)
def test_what_no_method_can_afford_is_refused_with_the_reason(job, reason):
    for action in (Scheduler("native").plan, Scheduler("native").run):
        with pytest.raises(HybridError, match=reason):
            action(job)


@pytest.mark.parametrize(
    "job",
    [
        KernelJob("zz", rows(1000, 26)),
        KernelJob("zz", rows(9000, 22)),
        TomographyJob("zz", rows(9000, 26), reduced=True),
        CircuitJob(zz_feature_map(26), rows(9000, 26), observables="X" * 26),
    ],
)
def test_states_that_would_take_days_on_the_next_backend_are_refused_too(job):
    with pytest.raises(HybridError, match=r"aer: .*(takes days|at most \d+ qubits)"):
        Scheduler().plan(job)


@pytest.mark.parametrize("feature_map", [ReuploadingMap(entanglement="full"), CovariantMap("full")])
def test_one_layer_on_every_pair_still_has_light_cones(feature_map):
    job = TomographyJob(feature_map, rows(2, 48), reduced=True)
    assert Scheduler().plan(job).notes == ("light cones",)


def test_observables_take_light_cones_where_states_would_fit_too():
    circuit, X = zz_feature_map(14, entanglement="linear"), rows(200, 14, spread=0.5)
    observables = ["I" * 11 + "XYZ", "IIZY" + "I" * 10]
    result = Scheduler().run(CircuitJob(circuit, X, observables=observables))
    state = Statevector(circuit.assign_parameters(X[-1]))
    expected = [state.expectation_value(Pauli(one)).real for one in observables]
    np.testing.assert_allclose(result.expectations[-1], expected, rtol=0, atol=1e-12)
    assert result.usage.notes == ("light cones",)


@pytest.mark.parametrize("parent", [lambda qubit: (qubit - 1) // 2, lambda qubit: qubit // 40 * 7])
def test_trees_and_stars_are_sampled(parent):
    names, circuit = np.random.default_rng(0).permutation(127).tolist(), QuantumCircuit(127)
    circuit.h(names[0])
    for qubit in range(1, 127):
        circuit.cx(names[parent(qubit)], names[qubit])
    (counts,) = Scheduler().run(CircuitJob(circuit, shots=50, seed=0)).counts
    assert counts.keys() == {"0" * 127, "1" * 127}


def test_the_option_passes_wider_circuits_on():
    scheduler = Scheduler(options={"native": {"max_qubits": 3}})
    assert scheduler.run(KernelJob("z", rows(2, 4))).backend == "aer"


def test_a_kernel_foretells_its_cost():
    seconds = [QuantumKernel(LINEAR, reps=reps).simulation_seconds(50, 500) for reps in (1, 2, 3)]
    assert 0 < seconds[0] < seconds[1] < seconds[2] < QuantumKernel().simulation_seconds(20, 500)
    assert QuantumKernel(reps=1).simulation_seconds(30, 500) == np.inf
    assert ProjectedKernel(reps=1).simulation_seconds(30, 500) < 1
