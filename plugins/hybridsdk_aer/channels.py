"""Gates and errors as Pauli transfer matrices, on qubits that are digits in base 4."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from qiskit.circuit import Instruction
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import PTM

from hybridsdk.plugin import Floats, ForkSafeLock
from hybridsdk_aer.noise import Qubits

_KNOWN_BY_NAME = {*get_standard_gate_name_mapping(), "kraus", "pauli", "unitary"}


@dataclass(frozen=True)
class Channel:
    qubits: Qubits
    matrix: Floats

    def then(self, later: "Channel") -> "Channel":
        """This channel followed by one on some of the same qubits."""
        count, size = len(self.qubits), len(later.qubits)
        axes = [count - 1 - self.qubits.index(qubit) for qubit in reversed(later.qubits)]
        tensor = np.moveaxis(self.matrix.reshape((4,) * count + (-1,)), axes, range(size))
        product = (later.matrix @ tensor.reshape(4**size, -1)).reshape(tensor.shape)
        return Channel(self.qubits, np.moveaxis(product, range(size), axes).reshape(4**count, -1))


def operation_matrix(operation: Instruction) -> Floats:
    return _embedded(operation, tuple(range(operation.num_qubits)), operation.num_qubits)


@cached(LRUCache(4096), key=lambda error: error.id, lock=ForkSafeLock())
def error_matrix(error: Any) -> Floats:
    """A `QuantumError` mixes up to hundreds of circuits, which Aer is slow to add up itself."""
    width = error.num_qubits
    total = np.zeros((4**width, 4**width))
    for circuit, chance in zip(error.circuits, error.probabilities, strict=True):
        index, term = {q: i for i, q in enumerate(circuit.qubits)}, chance * np.eye(4**width)
        for one in circuit.data:
            term = _embedded(one.operation, tuple(index[q] for q in one.qubits), width) @ term
        total += term
    return total


def _identity(operation: Instruction, qubits: Qubits, width: int) -> Hashable:
    values = [np.asarray(value) for value in operation.params]
    if operation.name not in _KNOWN_BY_NAME or any(one.dtype == object for one in values):
        return object()  # two custom gates may share a name, and objects have no stable bytes
    return operation.name, qubits, width, *((one.dtype, one.tobytes()) for one in values)


@cached(LRUCache(1024), key=_identity, lock=ForkSafeLock())
def _embedded(operation: Instruction, qubits: Qubits, width: int) -> Floats:
    everything = Channel(tuple(range(width)), np.eye(4**width))
    return everything.then(Channel(qubits, PTM(operation).data.real)).matrix
