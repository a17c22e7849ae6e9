"""Circuits, requests and references that the tests of gate plugins share."""

import multiprocessing

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Statevector

from hybridsdk import KernelJob
from hybridsdk.plugin import SampleRequest, Template

STANDARD_GATES = {
    name: gate for name, gate in get_standard_gate_name_mapping().items() if isinstance(gate, Gate)
}
ZZ_FIDELITY = 0.459156


def zz_pair(**options):
    return KernelJob("zz", [[0.5, 1.0]], [[1.5, 0.2]], **options)


def around(name):
    """One standard gate, on expressions, between layers that make any fault in it visible."""
    gate = STANDARD_GATES[name]
    angles = [2 * parameter + 0.1 for parameter in ParameterVector("v", len(gate.params))]
    circuit = QuantumCircuit(4)
    for qubit in range(4):
        circuit.u(0.3 + qubit, 0.5 * qubit, 1, qubit)
    circuit.append(gate.base_class(*angles), [2, 0, 3, 1][: gate.num_qubits])
    circuit.h(range(4))
    return circuit


def chain(width, layers=2):
    """An entangling circuit on a line, with a parameter for each qubit."""
    angles, circuit = ParameterVector("x", width), QuantumCircuit(width)
    for layer in range(layers):
        for qubit in range(width):
            circuit.ry(angles[qubit] * (layer + 1), qubit)
        for qubit in range(width - 1):
            circuit.cx(qubit, qubit + 1)
            circuit.p(angles[qubit] * angles[qubit + 1], qubit + 1)
    return circuit


def packed(circuit, copies=1):
    """Copies side by side with shared parameters, and qubit i measured into clbit i."""
    width = circuit.num_qubits
    wide = QuantumCircuit(width * copies, width * copies)
    for copy in range(copies):
        wide.compose(circuit, range(copy * width, (copy + 1) * width), inplace=True)
    wide.measure(wide.qubits, wide.clbits)
    return wide


def flips():
    """Reads 1, 0, 0 at angle 0 and 1, 1, 0 at angle pi: no two clbits can be mistaken."""
    circuit = QuantumCircuit(3, 3)
    circuit.x(2)
    circuit.rx(ParameterVector("x", 1)[0], 0)
    circuit.measure([2, 0, 1], [0, 1, 2])
    return circuit


def random_rows(circuit, count=3):
    return np.random.default_rng(1).uniform(0, 3, (count, circuit.num_parameters))


def request(circuit, values=None, shots=100, **fields):
    values = random_rows(circuit) if values is None else np.array(values, dtype=float)
    seeds = fields.pop("seeds", np.arange(len(values), dtype=np.uint64) * 2**40 + 7)
    return SampleRequest(Template(circuit), values, shots, seeds, **fields)


def exact_states(circuit, values):
    return np.array([Statevector(circuit.assign_parameters(row)).data for row in values])


def assert_drawn_from(bits, chances):
    """Every outcome's frequency is within five standard errors of its probability."""
    shots, chances = bits.shape[1], np.clip(chances, 0, 1)
    outcomes = bits.astype(int) @ 2 ** np.arange(bits.shape[2])
    seen = np.array([np.bincount(row, minlength=chances.shape[1]) for row in outcomes]) / shots
    assert (abs(seen - chances) <= 5 * np.sqrt(chances * (1 - chances) / shots) + 2 / shots).all()


def in_forked_child(work):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    sender.close()
    try:
        assert receiver.poll(60), "the child hung"
        return receiver.recv()
    finally:
        child.kill()
        child.join()
