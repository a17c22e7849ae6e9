"""The circuits that estimators run. Each takes a row's values as the vector `v`."""

import functools
from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from hybridsdk.algorithms.kernel.routing import route
from hybridsdk.jobs.circuits.normal_form import inverse
from hybridsdk.jobs.template import Template

TURNS = np.array([[0, -1], [-1, -1], [0, 0]]) * np.pi / 2
"""The angles about Z and then Y with which `pauli_circuit` reads X, Y and Z."""


@dataclass(frozen=True)
class Copy:
    """One copy of a circuit, before its measurements."""

    template: Template
    places: tuple[int, ...]
    """Where each of the circuit's qubits ends up."""

    @property
    def two_qubit_gates(self) -> int:
        return int(self.template.circuit.num_nonlocal_gates())


@functools.lru_cache(maxsize=16)
def plain_circuit(template: Template, on_line: bool) -> Copy:
    """The circuit as it is."""
    return _copy(template.circuit.copy(), on_line)


@functools.lru_cache(maxsize=16)
def overlap_circuit(encoding: Template, on_line: bool) -> Copy:
    """Prepares one row's state and undoes another's. Its values are those of both rows."""
    body = encoding.circuit
    count = body.num_parameters
    values = ParameterVector("v", 2 * count)
    circuit = body.assign_parameters(values[:count])
    circuit.compose(inverse(body.assign_parameters(values[count:])), inplace=True)
    return _copy(circuit, on_line)


@functools.lru_cache(maxsize=16)
def pauli_circuit(encoding: Template, on_line: bool) -> Copy:
    """Prepares a row's state and turns each qubit about Z, then Y, by two further values."""
    body = encoding.circuit
    count = body.num_parameters
    values = ParameterVector("v", count + 2 * body.num_qubits)
    circuit = body.assign_parameters(values[:count])
    for qubit in range(body.num_qubits):
        circuit.rz(values[count + 2 * qubit], qubit)
        circuit.ry(values[count + 2 * qubit + 1], qubit)
    return _copy(circuit, on_line)


@functools.lru_cache(maxsize=16)
def readout_circuit(qubits: int) -> Copy:
    """Turns every qubit about X by its one value."""
    circuit = QuantumCircuit(qubits)
    circuit.rx(ParameterVector("v", 1)[0], range(qubits))
    return _copy(circuit, on_line=False)


def _copy(circuit: QuantumCircuit, on_line: bool) -> Copy:
    circuit, places = route(circuit) if on_line else (circuit, list(range(circuit.num_qubits)))
    # Qiskit would take minutes to add up the symbolic global phases of all the copies.
    circuit.global_phase = 0
    return Copy(Template(circuit), tuple(places))
