"""Unrolls any unitary circuit into three kinds of gate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Operation, ParameterVector
from qiskit.circuit.library import HamiltonianGate, UnitaryGate

from hybridsdk.plugin import Complexes
from hybridsdk_native.gate.angles import Angle, AngleTable

_IDENTITY = np.eye(2, dtype=complex)
_GENERATORS = {
    "rx": -1j * np.array([[0, 1], [1, 0]]),
    "ry": np.array([[0, -1], [1, 0]], dtype=complex),
    "rz": -1j * np.array([[1, 0], [0, -1]]),
}


class Turn(NamedTuple):
    """The one-qubit gate `cos(angle / 2) * even + sin(angle / 2) * odd`.

    A diagonal one is always a rotation about Z, so that it can join a run of phases.
    """

    qubits: tuple[int]
    even: Complexes
    odd: Complexes
    angle: Angle
    diagonal: bool = False


class Cnot(NamedTuple):
    qubits: tuple[int, int]


class Dense(NamedTuple):
    """A fixed matrix on several qubits, the first being the lowest bit of its index."""

    qubits: tuple[int, ...]
    matrix: Complexes


Gate = Turn | Cnot | Dense


class Unrolled:
    """A circuit's gates in order, the terms of its global phase, and the angles of both."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        parameters = ParameterVector("v", circuit.num_parameters)
        self.qubits: int = circuit.num_qubits
        self.angles = AngleTable(parameters)
        self.gates: list[Gate] = []
        self.phase: list[Angle] = []
        self._add_circuit(circuit.assign_parameters(parameters), range(self.qubits))

    def _add_circuit(self, circuit: QuantumCircuit, wires: Sequence[int]) -> None:
        self.phase.append(self.angles.add(circuit.global_phase))
        wire = dict(zip(circuit.qubits, wires, strict=True))
        for instruction in circuit.data:
            if instruction.clbits or instruction.name == "reset":
                raise ValueError(f"{instruction.name!r} is not unitary")
            if instruction.name not in ("barrier", "delay"):
                self._add(instruction.operation, [wire[qubit] for qubit in instruction.qubits])

    def _add(self, operation: Operation, qubits: list[int]) -> None:
        # A custom gate may borrow a standard gate's name, but not its class.
        module = getattr(operation, "base_class", type(operation)).__module__
        standard = module.startswith("qiskit.circuit.library.standard_gates")
        name = operation.name if standard else ""
        has_matrix = standard or isinstance(operation, UnitaryGate | HamiltonianGate)
        fixed = has_matrix and not operation.is_parameterized()
        if name == "cx":
            self.gates.append(Cnot((qubits[0], qubits[1])))
        elif name == "cz":
            self._add_cz(*qubits)
        elif fixed and len(qubits) == 1:
            self._add_fixed(qubits[0], operation.to_matrix())
        elif fixed and not standard:
            self.gates.append(Dense(tuple(qubits), operation.to_matrix()))
        elif name in _GENERATORS:
            self._add_rotation(name, qubits[0], self.angles.add(operation.params[0]))
        elif name == "p":
            self._add_phase(qubits[0], self.angles.add(operation.params[0]))
        elif name == "u":
            theta, phi, lam = map(self.angles.add, operation.params)
            self._add_phase(qubits[0], lam)
            self._add_rotation("ry", qubits[0], theta)
            self._add_phase(qubits[0], phi)
        elif getattr(operation, "definition", None) is not None:
            self._add_circuit(operation.definition, qubits)
        else:
            alone = QuantumCircuit(len(qubits))
            alone.append(operation, alone.qubits)
            plain = transpile(
                alone, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False
            )
            self._add_circuit(plain, qubits)

    def _add_rotation(self, name: str, qubit: int, angle: Angle) -> None:
        self.gates.append(Turn((qubit,), _IDENTITY, _GENERATORS[name], angle, name == "rz"))

    def _add_phase(self, qubit: int, angle: Angle) -> None:
        self._add_rotation("rz", qubit, angle)
        self.phase.append((angle[0], angle[1] / 2))

    def _add_fixed(self, qubit: int, matrix: Complexes) -> None:
        if matrix[0, 1] == 0 and matrix[1, 0] == 0:
            low, high = np.angle(matrix.diagonal())
            self._add_phase(qubit, (0, high - low))
            self.phase.append((0, low))
        else:
            self.gates.append(Turn((qubit,), matrix, 0 * _IDENTITY, (0, 0.0)))

    def _add_cz(self, first: int, second: int) -> None:
        """As phases on parities. Its usual definition has Hadamards, which would end the run."""
        quarter = np.pi / 2
        self._add_phase(first, (0, quarter))
        self._add_phase(second, (0, quarter))
        self.gates.append(Cnot((first, second)))
        self._add_phase(second, (0, -quarter))
        self.gates.append(Cnot((first, second)))
