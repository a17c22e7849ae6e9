"""QUBOs, graphs, linear systems and feature maps."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector
from scipy import sparse
from scipy.io import mmwrite

from hybridsdk import QuantumKernel
from hybridsdk.datasets import read_feature_map, read_qubo, read_system

BANNER = "%%MatrixMarket matrix"
QASM = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def cut(a, b, c):
    return -(2 * (a != b) + 5 * (b != c))


@pytest.mark.parametrize(
    ("name", "text", "format", "energy"),
    [
        ("a", "c hi\np qubo 0 3 1 1\n0 0 -1\n0 2 3\n", None, lambda a, b, c: -a + 3 * a * c),
        ("a.sparse", "3 2\r\n1 1 -1\r\n1 3 3\r\n", None, lambda a, b, c: -a + 6 * a * c),
        ("a.txt", "3 2\n1 2 2\n3 2 5\n", "biqmac", lambda a, b, c: 4 * a * b + 10 * b * c),
        ("a.txt", "3 2\n1 2 2\n3 2 5\n", "gset", cut),
        (
            "a",
            f"{BANNER} coordinate real general\n3 3 2\n1 1 -1\n3 1 3\n",
            None,
            lambda a, b, c: -a + 3 * a * c,
        ),
        (
            "a",
            f"{BANNER} coordinate real symmetric\n% hi\n3 3 2\n1 1 -1\n3 1 3\n",
            None,
            lambda a, b, c: -a + 6 * a * c,
        ),
        ("a", f"{BANNER} coordinate integer symmetric\n3 3 2\n2 1 2\n3 2 5\n", "mtx-maxcut", cut),
        ("a", f"{BANNER} coordinate integer general\n3 3 2\n2 1 2\n3 2 5\n", "mtx-maxcut", cut),
    ],
)
def test_each_convention_gives_its_own_energies(name, text, format, energy):
    Q = read_qubo(written(name, text), format).Q.toarray()
    for bits in itertools.product((0, 1), repeat=3):
        assert bits @ Q @ bits == energy(*bits)


@pytest.mark.parametrize(
    ("text", "format", "cause"),
    [
        ("3 1\n1 2 2\n", None, "--format biqmac .* or --format gset"),
        ("3 2\n1 1 2\n1 2 2\n", None, "does not say how it is meant"),
        (f"{BANNER} coordinate pattern symmetric\n2 2 1\n2 1\n", None, "--format mtx-maxcut"),
        ("3 1\n1 1 2\n", "gset", "joins node 1 to itself"),
        ("3 1\n1 2 2\n", "qbsolv", "not in the format qbsolv"),
        ("3 2\n1 2 2\n2 1 2\n", "biqmac", "line 3: the pair 2 1 comes twice"),
        ("3 2\n1 2 2\n", "gset", "1 entries, but its header says 2"),
        ("3 1\n0 2 2\n", "gset", "line 2: an index is outside 1 to 3"),
        ("3 1\n1 2 2,5\n", "gset", "line 2: expected `i j weight`"),
        ("3 1\n1 2 nan\n", "gset", "not finite"),
        ("99999999999 1\n1 2 1\n", "gset", "may have 1 to 1,000,000"),
        ("1,2\n3,4\n", None, "line 1: expected"),
        (f"{BANNER} coordinate real general\n2 2 1\n1 1 1,5\n", None, "line 3"),
        (f"{BANNER} coordinate integer general\n2 2 1\n1 1 1.5\n", None, "line 3"),
        (f"{BANNER} array real symmetric\n2 2\n1\n2\n", None, "header says 3"),
        (f"{BANNER} array real general\n99999 99999\n1\n", None, "header says"),
        (f"{BANNER} coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "mtx", "one triangle"),
    ],
)
def test_an_unclear_or_broken_qubo_is_refused(text, format, cause):
    with pytest.raises(ValueError, match=cause):
        read_qubo(written("problem.txt", text), format)


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_a_system_reads_alike_from_every_kind_of_file(imaginary):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(3, 3)) + imaginary * rng.normal(size=(3, 3)), rng.normal(size=3)
    np.save("A.npy", A), np.save("b.npy", b)
    np.savetxt("A.csv", A, delimiter=","), np.savetxt("b.csv", b[None], delimiter=",")
    np.savetxt("A.txt", A), np.savetxt("b.txt", b)
    mmwrite("A.mtx", sparse.coo_array(A)), mmwrite("b.mtx", b[:, None])
    for suffix in ("npy", "csv", "txt", "mtx"):
        matrix, vector, _ = read_system(f"A.{suffix}", f"b.{suffix}")
        np.testing.assert_allclose(sparse.coo_array(matrix).toarray(), A, rtol=1e-15)
        np.testing.assert_allclose(vector, b, rtol=1e-15)


def test_a_vector_has_the_decimal_commas_of_its_matrix():
    A, b, _ = read_system(written("A.csv", "2,5;0\n0;1\n"), written("b.csv", "1,5\n2,5\n"))
    assert (A.tolist(), b.tolist()) == ([[2.5, 0], [0, 1]], [1.5, 2.5])


def test_a_system_with_a_hole_or_pickled_objects_is_refused():
    with pytest.raises(ValueError, match="line 2, column 1: no number"):
        read_system(written("A.csv", "1,2\n,4\n"), "A.csv")
    np.save("A.npy", np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="cannot be read as an array of numbers"):
        read_system("A.npy", "A.npy")


def test_a_map_that_qiskit_exported_binds_its_features_in_order():
    circuit = zz_feature_map(11, reps=1, entanglement="linear")
    X = np.random.default_rng(0).uniform(3, 3.3, (2, 11))
    first, second = (Statevector(circuit.assign_parameters(row)) for row in X)
    feature_map = read_feature_map(written("map.qasm", qasm3.dumps(circuit)))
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

    kernel = QuantumKernel(read_feature_map(written("map.qasm", text)), angles=[0.7])
    expected = abs(state(0.3, 1.1).inner(state(2.0, 0.4))) ** 2
    assert kernel([[0.3, 1.1]], [[2.0, 0.4]])[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (QASM + "qubit q; h q;", "no inputs"),
        (QASM + "input float a; qubit q; reset q; rx(a) q;", "must be unitary"),
        (QASM + "input float a;\nqubit q;\nrx(a q;", "line 5"),
        (QASM + "input float a;\nqubit q;\nnothing(a) q;", "line 5"),
        (QASM + "input float a; qubit[1000000000] q;", "more than 256 qubits"),
        (QASM + "input float a; qubit[99999 * 99999] q;", "plain number"),
        ("OPENQASM 2.0; qreg q[1];", "unsupported version"),
        ("", "map.qasm"),
    ],
)
def test_a_bad_map_is_refused(text, cause, capsys):
    with pytest.raises(ValueError, match=cause):
        read_feature_map(written("map.qasm", text))
    assert capsys.readouterr().err == ""
