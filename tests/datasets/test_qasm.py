"""OpenQASM 3 feature maps, against circuits built by hand in Qiskit."""

from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import (
    PauliEvolutionGate,
    RYGate,
    RZGate,
    ZZFeatureMap,
    real_amplitudes,
    zz_feature_map,
)
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, Pauli, Statevector

from hybridsdk import CircuitMap, KernelJob, QuantumKernel, Scheduler
from hybridsdk.datasets import read_feature_map
from tests.circuits import qiskit_kernel

QASM = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
HEAD = QASM + "input float x0; qubit[3] q;\n"
DOUBLING = (
    "gate g0(t) a { ry(t) a; }"
    + "".join(f"gate g{i + 1}(t) a {{ g{i}(sin(t) + cos(t)) a; }}" for i in range(40))
    + "g40(x0) q[0];"
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text):
    Path("map.qasm").write_text(text, encoding="utf-8")
    return "map.qasm"


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
def test_qiskits_exports_of_the_zz_map():
    device = GenericBackendV2(30, coupling_map=[(i, i + 1) for i in range(29)], seed=0)
    on_device = transpile(zz_feature_map(2), device, initial_layout=[17, 19], seed_transpiler=0)
    for circuit in (ZZFeatureMap(2), on_device):
        feature_map = read_feature_map(written(qasm3.dumps(circuit)))
        assert feature_map.qubit_count(2) <= 3
        value = QuantumKernel(feature_map)([[0.5, 1.0]], [[1.5, 0.2]])
        assert value == pytest.approx(0.459156, abs=1e-6)


def test_qiskits_exports_with_functions_and_many_arguments():
    x, functions = ParameterVector("x", 2), QuantumCircuit(1)
    functions.ry(x[0] ** 2 + x[1].sin() - (x[0] / 3).arcsin(), 0)
    functions.rx(2 ** x[1] * x[0].abs().log() + x[1].exp() ** -1, 0)
    for circuit in (functions, QuantumCircuit(4).compose(real_amplitudes(4, reps=2), wrap=True)):
        X = np.random.default_rng(0).uniform(-2, 2, (3, circuit.num_parameters))
        feature_map = read_feature_map(written(qasm3.dumps(circuit)))
        assert QuantumKernel(feature_map)(X) == pytest.approx(qiskit_kernel(circuit, X))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("names", [("a[0]", "a[1]"), ("t", "x"), ("p0", "p1")])
def test_a_gate_that_qiskit_exports_wrongly_is_refused_with_a_way_out(names):
    a, b = map(Parameter, names)
    X = np.random.default_rng(0).normal(size=(3, 2))

    def circuit_with(time):
        circuit = QuantumCircuit(2)
        circuit.ry(a, 0)
        circuit.cry(2 * b, 0, 1, ctrl_state=0)
        circuit.append(PauliEvolutionGate(Pauli("XY"), time), [0, 1])
        return circuit

    with pytest.raises(ValueError, match=r"'PauliEvolution' is called with other .* CircuitMap"):
        read_feature_map(written(qasm3.dumps(circuit_with(2 * a))))
    for time, exported in ((b, circuit_with(b)), (2 * a, CircuitMap(circuit_with(2 * a)).circuit)):
        feature_map = read_feature_map(written(qasm3.dumps(exported)))
        assert QuantumKernel(feature_map)(X) == pytest.approx(qiskit_kernel(circuit_with(time), X))


def test_a_gates_arguments_bind_in_the_order_written():
    text = f"""{QASM} input float x0; input float x1; qubit[1] q;
        gate enc(theta,phi) a {{ry(theta) a; rz(phi) a;}} enc(x0,x1) q[0];"""
    value = QuantumKernel(read_feature_map(written(text)))([[0.5, 1]], [[2, 0.2]])
    assert value == pytest.approx(0.4693, abs=1e-4)


@pytest.mark.parametrize(
    ("body", "gates"),
    [
        ("ry(x0) q[1:-1:0];", [("ry", 0.7, 0), ("ry", 0.7, 1)]),
        ("ry(x0) q[0:-1];", [("ry", 0.7, [0, 1, 2])]),
        ("ry(x0) q[0:2:2]; cx q[{2, 0}], q[-2];", [("ry", 0.7, [0, 2]), ("cx", [2, 0], 1)]),
        ("let r = q[2:2] ++ q[0:0]; crx(x0) r[0], r[1];", [("crx", 0.7, 2, 0)]),
        ("ry(1.0/2*x0 + 4/2) q[3/2];", [("ry", 2.35, 1)]),
        ("ry(-x0**2 + sqrt(x0)) q[0];", [("ry", -0.49 + 0.7**0.5, 0)]),
        ("const int n = 2; for int i in [1:n] rz(i*x0) q[i];", [("rz", 0.7, 1), ("rz", 1.4, 2)]),
        ("gate g(t) a { rx(t/2) a; } g(1) q[0]; ry(x0) q[0];", [("rx", 0.5, 0), ("ry", 0.7, 0)]),
        ("inv @ pow(2) @ ry(x0) q[0]; pow(0.5) @ z q[1];", [("ry", -1.4, 0), ("s", 1)]),
        ("negctrl @ ry(x0) q[2], q[0];", [("x", 2), ("cry", 0.7, 2, 0), ("x", 2)]),
        ("ctrl(2) @ gphase(x0) q[0], q[2];", [("cp", 0.7, 0, 2)]),
        ("gate g(t) a { gphase(t); } ctrl @ g(x0) q[1], q[0];", [("p", 0.7, 1)]),
        ("reset q; delay[10ns] q; barrier q; ry(x0) q[0]; measure q;", [("ry", 0.7, 0)]),
    ],
)
def test_the_language_is_read_as_it_is_defined(body, gates):
    expected = QuantumCircuit(3)
    for name, *arguments in gates:
        getattr(expected, name)(*arguments)
    circuit = read_feature_map(written(HEAD + body)).circuit
    assert Operator(circuit.assign_parameters([0.7])).equiv(expected)


def test_a_controlled_custom_gate_is_sampled():
    text = HEAD + "gate g(t) a { ry(t) a; rz(t) a; } h q[0]; ctrl @ g(x0) q[0], q[1];"
    (x,), circuit = ParameterVector("x", 1), QuantumCircuit(2)
    circuit.h(0)
    circuit.append(RYGate(x).control(), [0, 1])
    circuit.append(RZGate(x).control(), [0, 1])
    X = [[0.5], [2.5]]
    job = KernelJob(read_feature_map(written(text)), X, shots=20_000, estimator="overlap", seed=0)
    measured = Scheduler(gate="aer").run(job).matrix
    assert measured == pytest.approx(qiskit_kernel(circuit, X), abs=0.015)


def test_arrays_of_inputs_and_inputs_that_are_not_used():
    text = QASM + "input float a; input array[float[64], 2] b; qubit q; ry(b[1] - b[0]) q;"
    value = QuantumKernel(read_feature_map(written(text)))([[9, 1, 1.5]], [[0, 0, 1.5]])
    assert value == pytest.approx(np.cos(0.5) ** 2)


def test_a_map_that_qiskit_exported_binds_its_features_in_order():
    circuit = zz_feature_map(11, reps=1, entanglement="linear")
    X = np.random.default_rng(0).uniform(3, 3.3, (2, 11))
    first, second = (Statevector(circuit.assign_parameters(row)) for row in X)
    feature_map = read_feature_map(written(qasm3.dumps(circuit)))
    assert QuantumKernel(feature_map)(X)[0, 1] == pytest.approx(abs(first.inner(second)) ** 2)


def test_a_map_with_its_own_gate_trainable_angles_and_measurements():
    text = f"""{QASM}
        input float b; input float theta0; input float a; qubit[2] q; bit[2] c;
        gate turn(t) u {{ h u; rz(t / 2) u; }}
        ry(theta0) q[0]; turn(b) q[0]; cx q[0], q[1]; rx(a * b) q[1]; c = measure q;
    """

    def state(b, a):
        circuit = QuantumCircuit(2)
        circuit.ry(0.7, 0), circuit.h(0), circuit.rz(b / 2, 0), circuit.cx(0, 1)
        circuit.rx(a * b, 1)
        return Statevector(circuit)

    kernel = QuantumKernel(read_feature_map(written(text)), angles=[0.7])
    expected = abs(state(0.3, 1.1).inner(state(2.0, 0.4))) ** 2
    assert kernel([[0.3, 1.1]], [[2.0, 0.4]])[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (QASM + "qubit q; h q;", "no inputs"),
        (QASM + "input float a; qubit q; h q; reset q; rx(a) q;", "must be unitary"),
        (QASM + "input float a;\nqubit q;\nrx(a q;", "line 5"),
        (QASM + "input float a;\nqubit q;\nnothing(a) q;", "line 5"),
        (QASM + "input float a; qubit[1000000000] q;", "more than 256 qubits"),
        (QASM + "input float a; qubit[99999 * 99999] q;", "more than 256 qubits"),
        ("OPENQASM 2.0; qreg q[1];", "unsupported version"),
        (HEAD + "ry(1/2*x0) q;", r"1/2 is integer arithmetic.*write 1\.0/2"),
        (HEAD + "ry(x0^2) q;", r"written \*\*"),
        (HEAD + "ry(1/-x0*x0) q;", "add the brackets"),
        (HEAD + "ry(x0) q[3];", "out of range"),
        (HEAD + "ry(x0) q[2:1];", "range is empty"),
        (HEAD + "ry(x0) q; cx q[0:1], q;", "one size"),
        (HEAD + "ry(x0) q; cx q[0], q[0];", "one qubit twice"),
        (HEAD + "ry(x0, 1) q;", "number of angles"),
        (HEAD + "ry(x0) q; ry(1.0/0) q;", "division by zero"),
        (HEAD + "ry(x0) q; ry(arcsin(2)) q;", "finite, real"),
        (HEAD + "ry(x0) q; ctrl @ U(1, 2, 3) q[0], q[1];", "disagree"),
        (HEAD + "pow(0.5) @ ry(x0) q[0];", "multiply its angle"),
        (HEAD + "bit c; c = measure q[0]; ry(x0) q;", "must be unitary"),
        (HEAD + "bit c; if (c) ry(x0) q;", "fixed, unitary"),
        (HEAD + "float a = 1.0; a = 2.0; ry(a * x0) q;", "cannot have"),
        (HEAD + "for int i in [0:1000000000] ry(x0) q;", "unrolls to more than"),
        (HEAD + "pow(1000000000) @ ry(x0) q;", "unrolls to more than"),
        (HEAD + "gate g a { g a; } g q;", "nests too deeply"),
        (HEAD + DOUBLING, "characters to write out"),
        ("", "map.qasm"),
    ],
)
def test_a_bad_map_is_refused(text, cause, capsys):
    with pytest.raises(ValueError, match=cause):
        read_feature_map(written(text))
    assert capsys.readouterr().err == ""
