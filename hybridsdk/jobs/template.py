"""A parametrised circuit as a value, so that work done on it can be cached."""

import functools
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from qiskit import QiskitError, QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlFlowOp, Operation
from qiskit.circuit.library import UnitaryGate


class Template:
    """A private copy of a circuit, equal to any template with the same content.

    Parameters
    ----------
    circuit : QuantumCircuit
        The circuit to copy. The copy is the attribute `circuit`, and must not be changed.
    """

    def __init__(self, circuit: QuantumCircuit) -> None:
        self.circuit: QuantumCircuit = circuit.copy()

    @functools.cached_property
    def key(self) -> str:
        """A digest of the content, the same in every process."""
        return hashlib.blake2b(b"|".join(_content(self.circuit)), digest_size=16).hexdigest()

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.key == other.key

    def __repr__(self) -> str:
        return f"Template({self.circuit.num_qubits} qubits, {self.key[:8]})"


def _content(circuit: QuantumCircuit) -> Iterator[bytes]:
    names = [parameter.name for parameter in circuit.parameters]
    yield f"{circuit.num_qubits} {circuit.num_clbits} {names} {circuit.global_phase}".encode()
    index = {bit: i for bits in (circuit.qubits, circuit.clbits) for i, bit in enumerate(bits)}
    for instruction in circuit.data:
        wires = [index[bit] for bit in (*instruction.qubits, *instruction.clbits)]
        if instruction.label is not None:  # noise can attach to a label
            yield f"label {instruction.label}".encode()
        if instruction.is_standard_gate():
            yield f"{instruction.name}{wires}{[*map(_angle, instruction.params)]}".encode()
        else:
            yield f"{instruction.name}{wires}".encode()
            yield from _operation_content(instruction.operation)
    yield b"end"


def _angle(value: Any) -> str:
    """Qiskit prints both `a / -(b * c)` and `a / -b * c` as the latter, so text is not enough."""
    text = str(value)
    if "/-" not in text and "**" not in text:
        return text
    names = sorted(value.parameters, key=str)
    return f"{text}={value.bind_all({name: 1 / (1.7 + i) for i, name in enumerate(names)})}"


def _operation_content(operation: Operation) -> Iterator[bytes]:
    if isinstance(operation, AnnotatedOperation):
        yield repr(operation.modifiers).encode()
        yield from _operation_content(operation.base_op)
    elif isinstance(operation, ControlFlowOp):
        yield repr(operation).encode()
    elif isinstance(operation, UnitaryGate):
        yield np.asarray(operation.params[0]).tobytes()
    elif (definition := _definition(operation)) is not None:
        # Two custom gates may share a name, so only the definition tells them apart.
        yield from _content(definition)
    else:
        yield operation.name.encode()
        for value in getattr(operation, "params", None) or [operation]:
            yield value.tobytes() if isinstance(value, np.ndarray) else str(value).encode()


def _definition(operation: Operation) -> QuantumCircuit | None:
    try:
        return getattr(operation, "definition", None)
    except (QiskitError, TypeError):  # some gates have one only once their parameters are bound
        return None
