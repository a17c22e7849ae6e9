import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit import library as gates
from qiskit.quantum_info import SparsePauliOp, Statevector, random_clifford, random_unitary

from hybridsdk.plugin import SampleRequest, StateRequest, Template
from hybridsdk_native.gate import NativeSimulator
from tests.circuits import random_feature_circuit


def assert_matches_qiskit(circuit, rows=3):
    values = np.random.default_rng(0).uniform(-3, 3, (rows, circuit.num_parameters))
    expected = [Statevector(circuit.assign_parameters(row)).data for row in values]
    states = NativeSimulator().states(StateRequest(Template(circuit), values))
    np.testing.assert_allclose(states, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("seed", range(60))
def test_random_circuits_match_qiskit_with_their_global_phase(seed):
    assert_matches_qiskit(random_feature_circuit(1 + seed % 7, seed))


@pytest.mark.parametrize(
    "circuit",
    [
        gates.zz_feature_map(9),
        gates.efficient_su2(13, reps=1),
        gates.z_feature_map(1),
        gates.pauli_feature_map(5, paulis=["Y", "XZ", "ZZZ", "YXZY"], entanglement="circular"),
        gates.efficient_su2(6, entanglement="sca"),
        gates.n_local(5, ["rz", "ry", "rz"], ["cz", "crz"], "full", reps=2),
        gates.excitation_preserving(4, mode="fsim"),
        QuantumCircuit(3),
    ],
    ids=lambda circuit: circuit.name,
)
def test_library_circuits(circuit):
    assert_matches_qiskit(circuit)


def test_gates_beyond_the_standard_set():
    x = ParameterVector("x", 2)
    circuit = QuantumCircuit(4, global_phase=x[0] * x[1])
    circuit.append(gates.StatePreparation(np.array([1, 2j, -2, 4]) / 5), [3, 1])
    circuit.unitary(random_unitary(8, seed=1), [2, 0, 3])
    circuit.append(gates.UnitaryGate(random_unitary(2, seed=2)).control(1), [1, 2])
    circuit.append(random_clifford(2, seed=3), [0, 2])
    circuit.append(gates.RYGate(x[0]).control(2, annotated=True), [0, 1, 3])
    circuit.append(gates.PauliEvolutionGate(SparsePauliOp("XY"), x[1]), [1, 0])
    circuit.append(gates.QFTGate(3), [3, 0, 1])
    circuit.cx(0, 1, ctrl_state=0)
    circuit.mcx([0, 1, 2], 3)
    assert_matches_qiskit(circuit)


def test_a_custom_gate_that_borrows_a_standard_name():
    inner = QuantumCircuit(1, name="rx")
    inner.ry(Parameter("a"), 0)
    circuit = QuantumCircuit(1)
    circuit.append(inner.to_gate(), [0])
    assert_matches_qiskit(circuit)


def test_an_expression_that_qiskit_prints_without_its_brackets():
    a, b, c = ParameterVector("p", 3)
    circuit = QuantumCircuit(1)
    circuit.ry(a / -(b * c), 0)
    circuit.rx(a.sin() / -(b / c), 0)
    assert_matches_qiskit(circuit)


def test_rows_are_the_same_however_they_are_shared_between_threads():
    circuit = gates.zz_feature_map(7)
    values = np.random.default_rng(1).uniform(0, 6, (900, 7))
    states = NativeSimulator().states(StateRequest(Template(circuit), values))
    last = NativeSimulator().states(StateRequest(Template(circuit), values[-1:]))
    np.testing.assert_allclose(states[-1:], last, rtol=0, atol=1e-14)


def test_shots_follow_the_state_and_the_clbit_order():
    circuit = QuantumCircuit(3, 2)
    circuit.ry(Parameter("a"), 2)
    circuit.x(0)
    circuit.measure([2, 0], [0, 1])
    request = SampleRequest(Template(circuit), np.array([[1.0]]), 40_000, np.array([5], np.uint64))
    means = NativeSimulator().sample(request)[0].mean(axis=0)
    np.testing.assert_allclose(means, [np.sin(0.5) ** 2, 1], atol=0.01)
