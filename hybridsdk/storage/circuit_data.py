"""A unitary circuit as plain data.

QPY is no use here: its reader calls whichever of Qiskit's classes the file names. Nor is text,
in which Qiskit writes `a / -(b * c)` as `a/-b*c`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector, ParameterVectorElement
from qiskit.circuit.library import UnitaryGate

from hybridsdk.jobs.circuits.definitions import Amplitudes
from hybridsdk.jobs.circuits.expressions import Postfix, evaluated, is_symbolic, postfix
from hybridsdk.jobs.circuits.normal_form import STANDARD_GATES, keeping
from hybridsdk.jobs.feature_maps.custom import feature_circuit

_MAX_SIZE = 100_000  # of a register or a parameter vector
_GATES = STANDARD_GATES | {"amplitudes": Amplitudes}


def circuit_to_data(circuit: QuantumCircuit) -> dict[str, Any]:
    """A feature map's parameters in binding order, and the gates of its normal form."""
    circuit, _ = feature_circuit(circuit)
    places = {parameter: place for place, parameter in enumerate(circuit.parameters)}
    names = [
        [one.vector.name, one.index] if isinstance(one, ParameterVectorElement) else one.name
        for one in places
    ]
    gates = [
        {"on": [circuit.find_bit(q).index for q in one.qubits], **_gate(one.operation, places)}
        for one in circuit.data
    ]
    phase = _angle(circuit.global_phase, places)
    return {"parameters": names, "qubits": circuit.num_qubits, "phase": phase, "gates": gates}


def circuit_from_data(data: dict[str, Any]) -> QuantumCircuit:
    elements = sorted(name for name in data["parameters"] if not isinstance(name, str))
    lengths = {vector: _bounded(index) + 1 for vector, index in elements}
    vectors = {vector: ParameterVector(vector, length) for vector, length in lengths.items()}
    parameters = [
        Parameter(name) if isinstance(name, str) else vectors[name[0]][name[1]]
        for name in data["parameters"]
    ]
    return keeping(_built(data, parameters), parameters)


def _gate(gate: Gate, places: dict[Parameter, int]) -> dict[str, Any]:
    label = {} if gate.label is None else {"label": gate.label}
    if isinstance(gate, UnitaryGate):
        return {"matrix": gate.to_matrix(), **label}
    return {"name": gate.name, "angles": [_angle(one, places) for one in gate.params], **label}


def _built(body: dict[str, Any], parameters: Sequence[Parameter]) -> QuantumCircuit:
    circuit = QuantumCircuit(_bounded(body["qubits"]))
    for gate in body["gates"]:
        if "circuit" in gate:  # release 0.1 kept each custom gate as a circuit of its own
            circuit.compose(_built(gate["circuit"], parameters), gate["on"], inplace=True)
            continue
        if "matrix" in gate:
            operation = UnitaryGate(gate["matrix"])
        else:
            operation = _GATES[gate["name"]](*(evaluated(a, parameters) for a in gate["angles"]))
        if "label" in gate:
            operation = operation.to_mutable()
            operation.label = gate["label"]
        circuit.append(operation, gate["on"])
    circuit.global_phase += evaluated(body["phase"], parameters)
    return circuit


def _angle(value: Any, places: dict[Parameter, int]) -> Postfix:
    """An expression's steps, checked at one point, since Qiskit does not promise to give them."""
    steps = postfix(value, places)
    if is_symbolic(value) and len(steps) > 1:
        probe = {one: 0.1 + 0.8 / (1.3 + places[one]) for one in value.parameters}
        again = evaluated(steps, {places[one]: one for one in probe}).bind_all(probe)
        if not np.isclose(again, value.bind_all(probe), 1e-13, 1e-15, equal_nan=True):
            raise ValueError(f"the circuit cannot be saved: the angle {value} would change")
    return steps


def _bounded(size: int) -> int:
    if not 0 <= size <= _MAX_SIZE:
        raise ValueError(f"a circuit's qubits and parameters are at most {_MAX_SIZE:,}")
    return size
