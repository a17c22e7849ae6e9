"""Random circuits, and kernels computed by Qiskit alone."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Statevector


def random_feature_circuit(qubits, seed, features=3):
    """Any standard gate, with fixed angles or expressions in the features."""
    rng = np.random.default_rng(seed)
    x = ParameterVector("x", features)
    pool = [
        gate
        for gate in get_standard_gate_name_mapping().values()
        if isinstance(gate, Gate) and 0 < gate.num_qubits <= qubits
    ]
    pool += [gate for gate in pool if gate.name in ("cx", "rz", "p")] * 12

    def angle():
        a, b = (x[int(i)] for i in rng.integers(features, size=2))
        c = float(rng.normal())
        choices = [c, a, c * a + b, (np.pi - a) * (c - b), (a * b).cos() / 3, a**2 - b.arctan()]
        return choices[rng.integers(len(choices))]

    circuit = QuantumCircuit(qubits)
    for feature in range(features):
        circuit.ry(x[feature], feature % qubits)
    for _ in range(8 * qubits):
        gate = pool[rng.integers(len(pool))]
        wires = rng.permutation(qubits)[: gate.num_qubits].tolist()
        circuit.append(gate.base_class(*[angle() for _ in gate.params]), wires)
    return circuit


def qiskit_kernel(circuit, X, Y=None):
    left, right = (
        np.array([Statevector(circuit.assign_parameters(row)).data for row in rows])
        for rows in (X, X if Y is None else Y)
    )
    return np.abs(left.conj() @ right.T) ** 2
