"""A unitary circuit as plain data.

QPY is no use here: its reader calls whichever of Qiskit's classes the file names. Nor is text,
in which Qiskit writes `a / -(b * c)` as `a/-b*c`.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import (
    CircuitInstruction,
    Gate,
    Parameter,
    ParameterExpression,
    ParameterVector,
    ParameterVectorElement,
)
from qiskit.circuit.library import HamiltonianGate, UnitaryGate, get_standard_gate_name_mapping

_MAX_SIZE = 100_000  # of a register or a parameter vector
_GATES = {
    name: gate.base_class
    for name, gate in get_standard_gate_name_mapping().items()
    if name not in ("measure", "reset", "delay")
}
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "rsub": lambda left, right: right - left,
    "rdiv": lambda left, right: right / left,
    "rpow": lambda left, right: right**left,
}
_UNARY = {name: name for name in ("sin", "cos", "tan", "exp", "log", "sign", "abs")} | {
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "conj": "conjugate",
}


def circuit_to_data(circuit: QuantumCircuit) -> dict[str, Any]:
    """The parameters in binding order, and the gates: standard, a matrix, or a circuit in turn."""
    parameters = list(circuit.parameters)
    names = [
        [one.vector.name, one.index] if isinstance(one, ParameterVectorElement) else one.name
        for one in parameters
    ]
    data = {"parameters": names, **_body(circuit, {one: i for i, one in enumerate(parameters)})}
    if list(map(str, circuit_from_data(data).parameters)) != list(map(str, parameters)):
        raise ValueError("the circuit cannot be saved: one of its parameters has no effect")
    return data


def circuit_from_data(data: dict[str, Any]) -> QuantumCircuit:
    elements = sorted(name for name in data["parameters"] if not isinstance(name, str))
    lengths = {vector: _bounded(index) + 1 for vector, index in elements}
    vectors = {vector: ParameterVector(vector, length) for vector, length in lengths.items()}
    parameters = [
        Parameter(name) if isinstance(name, str) else vectors[name[0]][name[1]]
        for name in data["parameters"]
    ]
    return _built(data, parameters)


def _body(circuit: QuantumCircuit, places: dict[Parameter, int]) -> dict[str, Any]:
    gates = [
        {"on": [circuit.find_bit(qubit).index for qubit in one.qubits], **_gate(one, places)}
        for one in circuit.data
        if one.name not in ("barrier", "delay")
    ]
    phase = _angle(circuit.global_phase, places)
    return {"qubits": circuit.num_qubits, "phase": phase, "gates": gates}


def _gate(instruction: CircuitInstruction, places: dict[Parameter, int]) -> dict[str, Any]:
    operation = instruction.operation
    if instruction.is_standard_gate() and operation.name in _GATES:
        return {"name": operation.name, "angles": [_angle(p, places) for p in operation.params]}
    if isinstance(operation, UnitaryGate | HamiltonianGate):
        return {"matrix": operation.to_matrix()}
    definition = getattr(operation, "definition", None)
    if definition is None:
        alone = QuantumCircuit(operation.num_qubits)
        alone.append(operation, alone.qubits)
        definition = transpile(
            alone, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False
        )
    return {"circuit": _body(definition, places)}


def _built(body: dict[str, Any], parameters: Sequence[Parameter]) -> QuantumCircuit:
    phase = _evaluated(body["phase"], parameters)
    circuit = QuantumCircuit(_bounded(body["qubits"]), global_phase=phase)
    for gate in body["gates"]:
        if "name" in gate:
            operation = _GATES[gate["name"]](*(_evaluated(a, parameters) for a in gate["angles"]))
        elif "matrix" in gate:
            operation = UnitaryGate(gate["matrix"])
        else:
            # Not to_gate(), which rewrites the angles and so changes their rounding.
            inner = _built(gate["circuit"], parameters)
            operation = Gate("defined", inner.num_qubits, list(inner.parameters))
            operation.definition = inner
        circuit.append(operation, gate["on"])
    return circuit


def _angle(value: Any, places: dict[Parameter, int]) -> list[Any]:
    """An expression in postfix: a number, `[i]` for a parameter, or an operation's name."""
    if not getattr(value, "parameters", None):
        return [float(value)]
    if isinstance(value, Parameter):
        return [[places[value]]]
    steps: list[Any] = []
    for step in value._qpy_replay:  # Qiskit's only faithful view of the tree
        operands = (one for one in (step.lhs, step.rhs) if one is not None)
        steps += [[places[one]] if isinstance(one, Parameter) else one for one in operands]
        steps.append(str(step.op).rpartition(".")[2].lower())

    probe = dict(zip(places, np.random.default_rng(0).uniform(0.1, 0.9, len(places)), strict=True))
    again = _evaluated(steps, list(places))
    if not np.isclose(again.bind_all(probe), value.bind_all(probe), 1e-13, 1e-15, equal_nan=True):
        raise ValueError(f"the circuit cannot be saved: the angle {value} would change")
    return steps


def _evaluated(steps: list[Any], parameters: Sequence[Parameter]) -> Any:
    stack: list[Any] = []
    for step in steps:
        if isinstance(step, list):
            stack.append(parameters[step[0]])
        elif isinstance(step, int | float | complex):
            stack.append(step)
        elif step in _UNARY:
            stack.append(getattr(ParameterExpression, _UNARY[step])(stack.pop()))
        else:
            right, left = stack.pop(), stack.pop()
            # Between plain integers, a power could take for ever.
            plain = isinstance(left, int) and isinstance(right, int)
            stack.append(_BINARY[step](float(left) if plain else left, right))
    (value,) = stack
    return value


def _bounded(size: int) -> int:
    if not 0 <= size <= _MAX_SIZE:
        raise ValueError(f"a circuit's qubits and parameters are at most {_MAX_SIZE:,}")
    return size
