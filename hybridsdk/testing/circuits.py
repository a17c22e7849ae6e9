"""The circuits that the gate suite sends, and what Qiskit says that they do."""

from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import (
    HamiltonianGate,
    PauliEvolutionGate,
    get_standard_gate_name_mapping,
)
from qiskit.quantum_info import SparsePauliOp, Statevector, random_unitary

from hybridsdk.arrays import Bits, Complexes, Floats, Indices
from hybridsdk.backends.draws import split_measurements
from hybridsdk.jobs.circuits.normal_form import STANDARD_GATES


@dataclass(frozen=True)
class Case:
    """A circuit, and rows of values for its parameters."""

    circuit: QuantumCircuit
    values: Floats

    def measured(self) -> "Case":
        """With each qubit read into the clbit of its own number."""
        qubits = range(self.circuit.num_qubits)
        circuit = QuantumCircuit(len(qubits), len(qubits)).compose(self.circuit)
        circuit.measure(qubits, qubits)
        return Case(circuit, self.values)

    def states(self) -> Complexes:
        return np.array([Statevector(self.circuit.assign_parameters(row)) for row in self.values])

    def chances(self) -> Floats:
        """For each row, the distribution of outcomes. Clbit 0 is an outcome's lowest bit."""
        body, readout = split_measurements(self.circuit)
        # A compiled circuit spans its whole device, and idle qubits need not be simulated.
        busy = {body.find_bit(qubit).index for one in body.data for qubit in one.qubits}
        place = {qubit: i for i, qubit in enumerate(sorted(busy | set(readout.values())))}
        narrow = QuantumCircuit(len(place), global_phase=body.global_phase)
        for one in body.data:
            narrow.append(one.operation, [place[body.find_bit(q).index] for q in one.qubits])
        indices = np.arange(2 ** len(place))
        outcomes = np.zeros_like(indices)
        for clbit, qubit in readout.items():
            outcomes |= (indices >> place[qubit] & 1) << clbit
        weights = np.abs(Case(narrow, self.values).states()) ** 2
        return np.array([np.bincount(outcomes, row, 2**body.num_clbits) for row in weights])

    def on(self, compiled: QuantumCircuit) -> "Case":
        """The same rows for a compiled circuit, which may have dropped a parameter."""
        names = [parameter.name for parameter in self.circuit.parameters]
        return Case(compiled, self.values[:, [names.index(p.name) for p in compiled.parameters]])


def count_outcomes(bits: Bits) -> Indices:
    """A tally: each row's counts, in the order of `Case.chances`."""
    outcomes = bits @ (1 << np.arange(bits.shape[2]))
    return np.array([np.bincount(row, minlength=2 ** bits.shape[2]) for row in outcomes])


def mirrored(table: Floats | Complexes) -> Floats | Complexes:
    """Rows of chances or amplitudes, with the bits of each index reversed."""
    qubits = table.shape[1].bit_length() - 1
    return table.reshape(-1, *[2] * qubits).transpose(0, *range(qubits, 0, -1)).reshape(table.shape)


def flips(bits: Floats | list[list[int]]) -> Case:
    """Each row flips the qubits where it has a 1."""
    values = np.pi * np.array(bits, dtype=np.float64)
    circuit = QuantumCircuit(values.shape[1])
    for qubit, angle in enumerate(ParameterVector("flip", values.shape[1])):
        circuit.rx(angle, qubit)
    return Case(circuit, values)


def fixed_flips(bits: list[int]) -> Case:
    """The same without parameters; for zeros, without gates."""
    circuit = QuantumCircuit(len(bits))
    for qubit in np.flatnonzero(bits).tolist():
        circuit.x(qubit)
    return Case(circuit, np.empty((1, 0)))


def crossed_readout() -> Case:
    """Qubit 2 is read into clbit 0, qubit 0 into clbit 1, and qubit 1 not at all."""
    case = flips([[1, 1, 0], [0, 1, 1], [0, 0, 1]])
    circuit = QuantumCircuit(3, 2).compose(case.circuit)
    circuit.measure([0, 2], [1, 0])
    return Case(circuit, case.values)


def shuffled_parameters() -> Case:
    """The order of its parameters is neither that of first use nor that of their names as text."""
    vector, circuit = ParameterVector("v", 11), QuantumCircuit(3)
    for qubit, angle in enumerate([vector[10], Parameter("a"), vector[2]]):
        circuit.rx(angle, qubit)
    for other in (*vector[:2], *vector[3:10]):
        circuit.rx(other, 1)
    values = np.zeros((3, 12))
    values[[0, 1, 2], [11, 0, 3]] = np.pi
    return Case(circuit, values)


def coins(rows: int) -> Case:
    """Three fair coins in every row."""
    return flips(np.full((rows, 3), 0.5))


def many_gates(rows: int) -> Case:
    """Interference in which each gate's sign, angle and order of qubits shows."""
    a, b, c = ParameterVector("angle", 3)
    circuit = QuantumCircuit(3, global_phase=0.4 + a)
    circuit.h(0)
    circuit.ry(a, 1)
    circuit.t(0)
    circuit.u(b, c, 0.3, 2)
    circuit.rz(2 * (np.pi - a) * (np.pi - b), 1)
    circuit.cx(1, 0)
    circuit.cry(b, 1, 2)
    circuit.rx(c / 2, 1)
    circuit.cp(a + c, 0, 1)
    circuit.sx(0)
    circuit.crx(-a, 2, 1)
    circuit.p(b, 2)
    circuit.rzz(c, 0, 1)
    circuit.unitary(random_unitary(2, seed=1), [1])
    circuit.cz(1, 2)
    circuit.h([0, 2])
    circuit.swap(0, 1)
    return Case(circuit, np.random.default_rng(0).uniform(-np.pi, np.pi, (rows, 3)))


def standard_gates() -> Case:
    """Every gate that a user's circuit can come to a backend with. The first row is all zeros."""
    rng, angles, circuit = np.random.default_rng(0), ParameterVector("angle", 4), QuantumCircuit(4)
    circuit.h(range(4))
    circuit.unitary(random_unitary(4, seed=1), [2, 0])
    for name, gate in get_standard_gate_name_mapping().items():
        if name in STANDARD_GATES and gate.num_qubits:
            qubits = rng.permutation(4)[: gate.num_qubits].tolist()
            circuit.append(gate.base_class(*angles[: len(gate.params)]), qubits)
            circuit.ry(angles[qubits[0]], qubits[-1])
    return Case(circuit, np.vstack([np.zeros(4), rng.uniform(-np.pi, np.pi, (2, 4))]))


def as_users_build() -> Case:
    """Prepared, evolved and delayed, with functions of its angles and a gate with a false name."""
    a, b = ParameterVector("angle", 2)
    impostor, circuit = QuantumCircuit(2, name="rzz"), QuantumCircuit(2, global_phase=a * b)
    impostor.ry(b.arcsin(), 0)
    impostor.cx(0, 1)
    circuit.initialize([0.6, 0.8j], 0)
    circuit.append(HamiltonianGate(np.array([[1, 0.5], [0.5, 0]]), a), [1])
    circuit.append(impostor.to_gate(), [0, 1])
    circuit.delay(16, 0)
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XY"]), a**2 - b.sin()), [0, 1])
    return Case(circuit, np.array([[0.4, -0.7], [1.3, 0.5]]))
