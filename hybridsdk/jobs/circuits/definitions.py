"""What each operation that is not a standard gate means, one level down."""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import BreakLoopOp, ContinueLoopOp, Gate, Instruction, Operation, Store
from qiskit.circuit.library import HamiltonianGate, Initialize, RVGate, UnitaryGate

from hybridsdk.jobs.circuits.expressions import applied, is_symbolic
from hybridsdk.jobs.circuits.preparation import (
    multiplex,
    multiplexed,
    preparation,
    preparation_angles,
)

_NUDGE = 1e-13  # Qiskit takes much smaller terms for zero


class Amplitudes(Gate):  # type: ignore[misc]
    """Turns |0> into the state whose real amplitudes are in proportion to its parameters."""

    def __init__(self, *amplitudes: Any) -> None:
        super().__init__("amplitudes", len(amplitudes).bit_length() - 1, amplitudes)


def definition_of(operation: Operation) -> QuantumCircuit:
    """A circuit of simpler operations. It depends on an operation's class, never on its name."""
    if isinstance(operation, BreakLoopOp | ContinueLoopOp | Store):
        raise ValueError(f"a {operation.name!r} cannot be run; use if_test or a whole for_loop")
    symbolic = any(map(is_symbolic, getattr(operation, "params", ())))
    if isinstance(operation, UnitaryGate):  # one that was given another name
        return matrix_circuit(operation.to_matrix(), operation.label)
    if isinstance(operation, HamiltonianGate):
        return _evolution(*operation.params) if symbolic else matrix_circuit(operation.to_matrix())
    if isinstance(operation, RVGate) and symbolic:
        return _rotation_about(*operation.params)
    if isinstance(operation, Initialize) and _is_vector(operation):
        state = np.array([operation.params], dtype=complex)
        real = not state.imag.any()
        angles = preparation_angles(state, real)[0]
        return _from_zero(preparation(operation.num_qubits, angles, real))
    if _is_raw_feature_vector(operation) and symbolic:
        return _from_zero(alone(Amplitudes(*map(_real, operation.params))))
    if getattr(operation, "definition", None) is not None:
        return operation.definition
    if _comes_from(operation, "qiskit") and type(operation) not in (Gate, Instruction):
        # Only Qiskit's compiler can synthesise these, such as a permutation or a Clifford.
        return transpile(
            alone(operation),
            basis_gates=["u", "cx"],
            optimization_level=0,
            qubits_initially_zero=False,
        )
    if hasattr(operation, "__array__") and not symbolic:
        return matrix_circuit(np.asarray(operation))
    raise ValueError(
        f"the gate {operation.name!r} has no definition, nor a fixed matrix, so it cannot be run"
    )


def alone(operation: Operation) -> QuantumCircuit:
    """A circuit of this one operation."""
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.append(operation, circuit.qubits)
    return circuit


def matrix_circuit(matrix: Any, label: str | None = None) -> QuantumCircuit:
    """A circuit of one unitary matrix."""
    circuit = QuantumCircuit(len(matrix).bit_length() - 1)
    circuit.unitary(matrix, circuit.qubits, label)
    return circuit


def _evolution(hamiltonian: Any, time: Any) -> QuantumCircuit:
    """exp(-i H t) exactly, as phases in the eigenbasis of H."""
    energies, basis = np.linalg.eigh(hamiltonian)
    circuit = matrix_circuit(basis.conj().T)
    for target in range(circuit.num_qubits):
        gaps = multiplexed(energies[1::2] - energies[::2]).round(14).tolist()
        angles = (-gap * time if gap else 0.0 for gap in gaps)
        multiplex(circuit, "rz", angles, target, range(target + 1, circuit.num_qubits))
        energies = (energies[1::2] + energies[::2]) / 2
    circuit.unitary(basis, circuit.qubits)
    if mean := round(float(energies[0]), 14):
        circuit.global_phase = -mean * time
    return circuit


def _rotation_about(x: Any, y: Any, z: Any) -> QuantumCircuit:
    """Turns the axis onto Z, rotates by the vector's signed length, and turns it back."""
    azimuth = applied("arctan", y / (x + _NUDGE))
    radius = x * applied("cos", azimuth) + y * applied("sin", azimuth)
    polar = applied("arctan", radius / (z + _NUDGE))
    circuit = QuantumCircuit(1)
    circuit.rz(-azimuth, 0)
    circuit.ry(-polar, 0)
    circuit.rz(z * applied("cos", polar) + radius * applied("sin", polar), 0)
    circuit.ry(polar, 0)
    circuit.rz(azimuth, 0)
    return circuit


def _from_zero(prepare: QuantumCircuit) -> QuantumCircuit:
    circuit = QuantumCircuit(prepare.num_qubits)
    circuit.reset(circuit.qubits)
    return circuit.compose(prepare)


def _is_vector(operation: Initialize) -> bool:
    """Whether its state is given by amplitudes, and not by a label or a number."""
    return bool(len(operation.params) == 2**operation.num_qubits)


def _is_raw_feature_vector(operation: Operation) -> bool:
    library = _comes_from(operation, "qiskit_machine_learning")
    return library and type(operation).__name__ == "ParameterizedInitialize"


def _comes_from(operation: Operation, package: str) -> bool:
    return str(type(operation).__module__).partition(".")[0] == package


def _real(amplitude: Any) -> Any:
    if is_symbolic(amplitude):
        return amplitude
    if complex(amplitude).imag:
        raise ValueError(f"amplitudes beside unbound ones must be real, got {amplitude}")
    return complex(amplitude).real
