"""Every gate in Qiskit's library, and random circuits of them."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    Gate,
    InverseModifier,
    ParameterVector,
    PowerModifier,
)
from qiskit.circuit import library as lib
from qiskit.quantum_info import (
    Pauli,
    SparsePauliOp,
    random_clifford,
    random_hermitian,
    random_statevector,
    random_unitary,
)

QUBITS = 5


def _custom(name, angle, build="to_gate"):
    (inner,), circuit = ParameterVector("inner", 1), QuantumCircuit(2, name=name)
    circuit.global_phase = inner / 3
    circuit.ry(inner, 0)
    circuit.cx(0, 1)
    circuit.rx(2 * inner, 1)
    return getattr(circuit.assign_parameters([angle]), build)()


def _named(name, gate):
    gate.name = name
    return gate


class _Matrix(Gate):
    """A gate that is known by its matrix alone."""

    def __init__(self, matrix):
        super().__init__("cz", 2, [])
        self._matrix = matrix

    def __array__(self, dtype=None, copy=None):
        return self._matrix


def makers():
    """Functions of a generator and a source of angles, each of which makes one kind of gate."""

    def unitary(rng, size):
        return random_unitary(size, seed=rng).data

    def standard(gate):
        return lambda r, a: gate.base_class(*(a() for _ in gate.params))

    commuting = SparsePauliOp(["XXI", "YYI", "ZZZ"], [0.3, -0.8, 0.5])
    known = lib.get_standard_gate_name_mapping().values()
    return [
        *(standard(gate) for gate in known if isinstance(gate, Gate)),
        lambda r, a: lib.CRYGate(a(), ctrl_state=0),
        lambda r, a: lib.C3XGate(),
        lambda r, a: lib.C4XGate(),
        lambda r, a: lib.MCXGate(3, ctrl_state=5),
        lambda r, a: lib.MCPhaseGate(a(), 2),
        lambda r, a: lib.MCU1Gate(a(), 2),
        lambda r, a: lib.RXGate(a()).control(2, annotated=False),
        lambda r, a: lib.DiagonalGate(np.exp(1j * r.normal(size=4))),
        lambda r, a: lib.Isometry(unitary(r, 4)[:, :2], 0, 0),
        lambda r, a: lib.LinearFunction([[1, 1, 0], [0, 1, 0], [1, 0, 1]]),
        lambda r, a: lib.MCGupDiag(unitary(r, 2), 2, 0, 0),
        lambda r, a: lib.MCMTGate(lib.RYGate(float(r.normal())), 2, 2),
        lambda r, a: lib.MSGate(3, a()),
        lambda r, a: lib.PauliGate("XYZ"),
        lambda r, a: lib.PauliProductRotationGate(Pauli("YIX"), a()),
        lambda r, a: lib.PermutationGate([2, 0, 1]),
        lambda r, a: lib.RVGate(a(), a(), a()),
        lambda r, a: lib.UCGate([unitary(r, 2) for _ in range(4)]),
        lambda r, a: lib.UCPauliRotGate(r.normal(size=2).tolist(), "Y"),
        lambda r, a: lib.UCRXGate(r.normal(size=4).tolist()),
        lambda r, a: lib.UCRYGate(r.normal(size=4).tolist()),
        lambda r, a: lib.UCRZGate(r.normal(size=2).tolist()),
        lambda r, a: lib.UnitaryGate(unitary(r, 8)),
        lambda r, a: lib.PauliEvolutionGate(commuting, a()),
        lambda r, a: lib.PauliEvolutionGate(Pauli("XY"), a()).control(),
        lambda r, a: lib.HamiltonianGate(random_hermitian(4, seed=r).data, a()),
        lambda r, a: lib.AndGate(2, [1, -1]),
        lambda r, a: lib.OrGate(2),
        lambda r, a: lib.BitwiseXorGate(3, 5),
        lambda r, a: lib.InnerProductGate(2),
        lambda r, a: lib.QFTGate(3),
        lambda r, a: lib.QFTGate(3).inverse(),
        lambda r, a: lib.ExactReciprocalGate(2, 0.25),
        lambda r, a: lib.IntegerComparatorGate(2, 1),
        lambda r, a: lib.LinearAmplitudeFunctionGate(2, 1.0, 0.0, (0, 1), (0, 1)),
        lambda r, a: lib.LinearPauliRotationsGate(2, 0.4, 0.1),
        lambda r, a: lib.PiecewiseChebyshevGate(np.sin, 2, 1, [0, 3]),
        lambda r, a: lib.PiecewiseLinearPauliRotationsGate(2, [0, 2], [0.3, 0.5], [0.1, 0.2]),
        lambda r, a: lib.PiecewisePolynomialPauliRotationsGate(2, [0, 2, 4], [[0, 1], [1, 2]]),
        lambda r, a: lib.PolynomialPauliRotationsGate(2, [0.1, 0.2, 0.3]),
        lambda r, a: lib.QuadraticFormGate(2, [[1, 1], [0, 1]], [1, 0], 0),
        lambda r, a: lib.FullAdderGate(1),
        lambda r, a: lib.HalfAdderGate(1),
        lambda r, a: lib.ModularAdderGate(2),
        lambda r, a: lib.MultiplierGate(1),
        lambda r, a: lib.StatePreparation(random_statevector(4, seed=r)),
        lambda r, a: lib.StatePreparation(random_statevector(8, seed=r)).inverse(),
        lambda r, a: lib.StatePreparation("+r"),
        lambda r, a: lib.UniformSuperpositionGate(5),
        lambda r, a: lib.GraphStateGate([[0, 1, 1], [1, 0, 0], [1, 0, 0]]),
        lambda r, a: lib.PhaseOracleGate("a & ~b"),
        lambda r, a: lib.BitFlipOracleGate("a | b"),
        lambda r, a: random_clifford(2, seed=r),
        lambda r, a: _custom("rzz", a()),
        lambda r, a: _custom("unitary", a(), "to_instruction"),
        lambda r, a: _custom("amplitudes", a()).control(annotated=False),
        lambda r, a: _named("cx", lib.UnitaryGate(unitary(r, 4))),
        lambda r, a: _named("rx", lib.RYGate(a())),
        lambda r, a: _Matrix(unitary(r, 4)),
        lambda r, a: AnnotatedOperation(
            _custom("swap", a()), [InverseModifier(), ControlModifier(2, ctrl_state=1)]
        ),
        lambda r, a: AnnotatedOperation(lib.RXXGate(a()), PowerModifier(-2)),
        lambda r, a: AnnotatedOperation(lib.UnitaryGate(unitary(r, 2)), PowerModifier(0.3)),
    ]


def random_library_circuit(seed, share, shares, features=2):
    """One of so many `shares` of the kinds of gate, in a random order between random rotations."""
    rng, x = np.random.default_rng([seed, share]), ParameterVector("x", features)

    def angle():
        a, b = (x[int(i)] for i in rng.integers(features, size=2))
        c = float(rng.normal())
        choices = [c, a, c * a + b, (np.pi - a) * (c - b), (a * b).cos() / 3, a**2 - b.arctan()]
        return choices[rng.integers(len(choices))]

    circuit, kinds = QuantumCircuit(QUBITS, global_phase=angle()), makers()
    circuit.initialize(random_statevector(4, seed=rng), [3, 1])
    for kind in np.random.default_rng(seed).permutation(len(kinds))[share::shares]:
        gate = kinds[kind](rng, angle)
        wires = rng.permutation(QUBITS)[: gate.num_qubits].tolist()
        # A gate shows in a kernel only if the data acts both before it and after it.
        for wire in wires:
            circuit.u(x[wire % features] / 2, *rng.normal(size=2), wire)
        circuit.append(gate, wires)
        circuit.delay(8, wires[:1] or 0)
    circuit.barrier()
    for wire in range(QUBITS):
        circuit.ry(x[wire % features] / 2, wire)
    return circuit
