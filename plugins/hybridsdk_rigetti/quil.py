"""Qiskit circuits as Quil text, in gates that a QVM runs without a compiler."""

import sys
from typing import SupportsFloat

from qiskit import QuantumCircuit

from hybridsdk.plugin import Unsuitable

GATES = {"rx": "RX", "ry": "RY", "rz": "RZ", "x": "X", "h": "H", "cx": "CNOT", "cz": "CZ"}
"""Equal in both languages, global phase included. pyQuil mishandles modifiers and `DEFGATE`."""
REGISTER = "ro"


def to_quil(circuit: QuantumCircuit) -> str:
    """The program for a circuit with every parameter bound. Clbit i is `ro[i]`."""
    index = {bit: i for bits in (circuit.qubits, circuit.clbits) for i, bit in enumerate(bits)}
    lines = [f"DECLARE {REGISTER} BIT[{circuit.num_clbits}]"] if circuit.num_clbits else []
    for instruction in circuit.data:
        name, qubits = instruction.name, " ".join(str(index[q]) for q in instruction.qubits)
        if name in GATES:
            angle = "".join(f"({_angle(value)!r})" for value in instruction.params)
            lines.append(f"{GATES[name]}{angle} {qubits}")
        elif name == "measure":
            lines.append(f"MEASURE {qubits} {REGISTER}[{index[instruction.clbits[0]]}]")
        elif name != "barrier":
            raise Unsuitable(f"{name} has no translation to Quil; compile the circuit first")
    return "\n".join(lines) + "\n"


def _angle(value: SupportsFloat) -> float:
    """A QVM cannot read a number below the smallest normal double, so that becomes 0."""
    angle = float(value)
    return angle if abs(angle) >= sys.float_info.min else 0.0
