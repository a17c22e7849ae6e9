"""Unrolls any unitary circuit into three kinds of gate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from hybridsdk.plugin import Angle, AngleTable, Complexes, normal_form

NO_ANGLE: Angle = (0, 0.0)
_LEAST_MULTIPLEXER = 4  # rotations, and as many CNOTs
_IDENTITY = np.eye(2, dtype=complex)
_GENERATORS = {
    "rx": -1j * np.array([[0, 1], [1, 0]]),
    "ry": np.array([[0, -1], [1, 0]], dtype=complex),
    "rz": -1j * np.array([[1, 0], [0, -1]]),
}
# For a controlled rotation: the gate that turns its axis into Z.
_TO_Z = {"crx": np.array([[1, 1], [1, -1]]) / 2**0.5, "cry": np.array([[1, -1j], [1, 1j]]) / 2**0.5}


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


def append_turn(turns: list[Turn], turn: Turn) -> None:
    """Add to one qubit's run of gates. A fixed gate is multiplied into its neighbour."""
    qubits, even, odd, (row, factor), _ = turn
    if row == 0:
        matrix = np.cos(factor / 2) * even + np.sin(factor / 2) * odd
        last = turns.pop() if turns else fixed_turn(qubits[0], _IDENTITY)
        turns.append(Turn(qubits, matrix @ last.even, matrix @ last.odd, last.angle))
    else:
        fixed = turns.pop().even if turns and turns[-1].angle == NO_ANGLE else _IDENTITY
        turns.append(Turn(qubits, even @ fixed, odd @ fixed, turn.angle))


def fixed_turn(qubit: int, matrix: Complexes) -> Turn:
    return Turn((qubit,), matrix, np.zeros_like(matrix), NO_ANGLE)


def rotation(name: str, qubit: int, angle: Angle) -> Turn:
    return Turn((qubit,), _IDENTITY, _GENERATORS[name], angle, name == "rz")


def with_multiplexers_as_phases(gates: Sequence[Gate]) -> list[Gate]:
    """Rewrite each long run of RY gates among CNOTs onto their qubit, which prepares a state.

    A quarter turn about X commutes with those CNOTs and makes each RY an RZ, so that the whole
    run is one diagonal.
    """
    runs: list[list[int]] = []
    open_runs: dict[int, list[int]] = {}
    for place, gate in enumerate(gates):
        is_ry = isinstance(gate, Turn) and gate.odd is _GENERATORS["ry"]
        others = gate.qubits[:-1] if is_ry or isinstance(gate, Cnot) else gate.qubits
        runs += [open_runs.pop(qubit) for qubit in others if qubit in open_runs]
        if gate.qubits[-1] not in others:
            open_runs.setdefault(gate.qubits[-1], []).append(place)
    rewritten = [[gate] for gate in gates]
    for run in (*runs, *open_runs.values()):
        turns = {place: gate for place in run if isinstance(gate := gates[place], Turn)}
        if min(len(turns), len(run) - len(turns)) >= _LEAST_MULTIPLEXER:
            qubit = gates[run[0]].qubits[-1]
            for place, turn in turns.items():
                rewritten[place] = [rotation("rz", qubit, turn.angle)]
            rewritten[run[0]].insert(0, rotation("rx", qubit, (0, np.pi / 2)))
            rewritten[run[-1]].append(rotation("rx", qubit, (0, -np.pi / 2)))
    return [gate for group in rewritten for gate in group]


class Unrolled:
    """A circuit's gates in order, the terms of its global phase, and the angles of both."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self.qubits: int = circuit.num_qubits
        self.angles = AngleTable(circuit.parameters)
        self.gates: list[Gate] = []
        self.phase: list[Angle] = []
        self._add_circuit(circuit, range(self.qubits))

    def _add_circuit(self, circuit: QuantumCircuit, wires: Sequence[int]) -> None:
        circuit = normal_form(circuit)
        self.phase.append(self.angles.add(circuit.global_phase))
        wire = dict(zip(circuit.qubits, wires, strict=True))
        for instruction in circuit.data:
            self._add(instruction, [wire[qubit] for qubit in instruction.qubits])

    def _add(self, instruction: CircuitInstruction, qubits: list[int]) -> None:
        name = instruction.name
        if name == "cx":
            self.gates.append(Cnot((qubits[0], qubits[1])))
        elif name in _GENERATORS:
            self._add_rotation(name, qubits[0], self.angles.add(instruction.params[0]))
        elif name == "p":
            self._add_phase(qubits[0], self.angles.add(instruction.params[0]))
        elif name == "cz":
            self._add_cz(*qubits)
        elif name == "rzz":
            self._add_rzz(qubits[0], qubits[1], self.angles.add(instruction.params[0]))
        elif name in _TO_Z:
            # Its definition has rotations between its CNOTs that would double a bond twice.
            row, factor = self.angles.add(instruction.params[0])
            self._add_fixed(qubits[1], _TO_Z[name].astype(complex))
            self._add_rotation("rz", qubits[1], (row, factor / 2))
            self._add_rzz(qubits[0], qubits[1], (row, -factor / 2))
            self._add_fixed(qubits[1], _TO_Z[name].astype(complex).conj().T)
        elif instruction.clbits or name == "reset":
            raise ValueError(f"{name!r} is not unitary")
        elif name in ("barrier", "delay"):
            return
        elif len(qubits) == 1 and not instruction.is_parameterized():
            self._add_fixed(qubits[0], instruction.matrix)
        elif name == "unitary":
            self.gates.append(Dense(tuple(qubits), instruction.matrix))
        elif name == "u":
            theta, phi, lam = map(self.angles.add, instruction.params)
            self._add_phase(qubits[0], lam)
            self._add_rotation("ry", qubits[0], theta)
            self._add_phase(qubits[0], phi)
        else:
            self._add_circuit(instruction.operation.definition, qubits)

    def _add_rzz(self, first: int, second: int, angle: Angle) -> None:
        self.gates.append(Cnot((first, second)))
        self._add_rotation("rz", second, angle)
        self.gates.append(Cnot((first, second)))

    def _add_rotation(self, name: str, qubit: int, angle: Angle) -> None:
        self.gates.append(rotation(name, qubit, angle))

    def _add_phase(self, qubit: int, angle: Angle) -> None:
        self._add_rotation("rz", qubit, angle)
        self.phase.append((angle[0], angle[1] / 2))

    def _add_fixed(self, qubit: int, matrix: Complexes) -> None:
        if matrix[0, 1] == 0 and matrix[1, 0] == 0:
            low, high = np.angle(matrix.diagonal())
            self._add_phase(qubit, (0, high - low))
            self.phase.append((0, low))
        else:
            self.gates.append(fixed_turn(qubit, matrix))

    def _add_cz(self, first: int, second: int) -> None:
        """As phases on parities. Its usual definition has Hadamards, which would end the run."""
        quarter = np.pi / 2
        self._add_phase(first, (0, quarter))
        self._add_phase(second, (0, quarter))
        self._add_rzz(first, second, (0, -quarter))
        self.phase.append((0, -quarter / 2))
