"""Finds where a file that Qiskit exported may not say what its circuit did."""

import re
from collections.abc import Collection

from openqasm3 import ast

from hybridsdk.jobs.circuits.normal_form import STANDARD_GATES

GATE_QUBIT = "_gate_q_"
"""How Qiskit starts the name of each qubit in a gate's definition."""
ADVICE = "export CircuitMap(circuit).circuit instead"

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_AMBIGUOUS = re.compile(r"/-[^\W\d]\w*[*/]")


def require_brackets(text: str) -> None:
    if unclear := _AMBIGUOUS.search(_COMMENT.sub("", text)):
        raise ValueError(
            f"{unclear[0]!r} is unclear, since Qiskit exports both a/-(b*c) and (a/-b)*c as "
            "a/-b*c; add the brackets"
        )


def require_own_arguments(program: ast.Program, inputs: Collection[str]) -> None:
    """Qiskit writes a gate's body in the circuit's inputs, and names its arguments after them.

    It may then call the gate with `2 * x`, or in another order, which the body already reflects.
    """
    definitions = [one for one in program.statements if isinstance(one, ast.QuantumGateDefinition)]
    stems = set(map(_stem, inputs))
    exported = {
        gate.name.name: [argument.name for argument in gate.arguments]
        for gate in definitions
        if gate.qubits[0].name.startswith(GATE_QUBIT) and not _is_standard(gate)
    }
    for call in (*program.statements, *(one for gate in definitions for one in gate.body)):
        if not (isinstance(call, ast.QuantumGate) and call.name.name in exported):
            continue
        for name, argument in zip(exported[call.name.name], call.arguments, strict=False):
            given = argument.name if isinstance(argument, ast.Identifier) else ""
            same = given == name if name in inputs else _stem(given) == _stem(name)
            if _stem(name) in stems and not same:
                raise ValueError(
                    f"the gate {call.name.name!r} is called with other angles than those it names, "
                    f"and Qiskit exports such a gate wrongly; {ADVICE}"
                )


def _is_standard(gate: ast.QuantumGateDefinition) -> bool:
    """Qiskit defines its standard gates rightly, in the arguments p0, p1 and so on."""
    numbered = all(re.fullmatch(r"p\d+", _stem(one.name)) for one in gate.arguments)
    return numbered and _stem(gate.name.name) in STANDARD_GATES


def _stem(name: str) -> str:
    """Qiskit adds a number to a name that is taken, as `x` is by a gate, and for open controls."""
    return re.sub(r"(_o?\d+)+$", "", name)
