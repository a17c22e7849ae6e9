"""The evolution exp(iHt) whose powers the clock controls: exact, or by a product formula."""

import functools
import math
from collections.abc import Iterator

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import SparsePauliOp

from hybridsdk.algorithms.hhl.system import System
from hybridsdk.arrays import Complexes

MAX_STEPS = 2**24
MAX_PAULI_WORK = 2**26
"""The most terms times matrix entries, which is the cost of finding a formula's error."""


class ExactEvolution:
    """Each controlled power is one unitary gate, which the backend synthesises if it must."""

    error = 0.0
    steps = None

    def __init__(self, system: System, time: float) -> None:
        self._system, self._time = system, time

    def controlled_powers(self, count: int) -> Iterator[QuantumCircuit]:
        """The powers 1, 2, 4 and so on. The last qubit is the control."""
        values, vectors = np.linalg.eigh(self._system.hamiltonian)
        size = len(values)
        for power in 2 ** np.arange(count):
            matrix = np.eye(2 * size, dtype=complex)
            phases = np.exp(1j * self._time * power * values)
            matrix[size:, size:] = (vectors * phases) @ vectors.conj().T
            circuit = QuantumCircuit(self._system.qubits + 1)
            circuit.append(UnitaryGate(matrix, check_input=False), circuit.qubits)
            yield circuit

    def gate_counts(self, count: int) -> tuple[int, int]:
        """The gates in those powers, and the most CX that they compile to."""
        size = 2**self._system.qubits
        # By Qiskit's Shannon decomposition: two unitaries on the system, and a multiplexed RZ.
        return count, count * math.ceil((25 * size**2 - 48 * size + 32) / 24)


class PauliEvolution:
    """`steps` repeats of a product of rotations, one for each of the matrix's Pauli terms.

    The product is the exact evolution of a nearby matrix, `effective`. Its distance from the true
    one bounds `error`, the relative error in x, far more tightly than commutator norms do.
    """

    def __init__(
        self, system: System, time: float, order: int, steps: int | None, error: float
    ) -> None:
        self._system, self._time = system, time
        if 4**system.qubits > MAX_PAULI_WORK // 64:
            raise _too_large(system)
        terms = SparsePauliOp.from_operator(system.hamiltonian, atol=1e-15, rtol=0)
        if len(terms) * 4**system.qubits > MAX_PAULI_WORK:
            raise _too_large(system)
        self._paulis = list(terms.paulis)
        self._matrices = [pauli.to_matrix(sparse=True) for pauli in self._paulis]
        self._rotations = _formula(list(enumerate(terms.coeffs.real)), order)

        self.steps = steps or 1
        self.effective, distance = self._effective()
        # The error in x is at most distance / (1 - distance), which falls as steps ** -order.
        allowed = error / (1 + error)
        while steps is None and distance > allowed:
            self.steps = math.ceil(self.steps * 1.02 * (distance / allowed) ** (1 / order))
            if self.steps > MAX_STEPS:
                raise ValueError(
                    f"a product formula of order {order} needs over {MAX_STEPS:,} steps for this "
                    "tolerance; raise the order or the tolerance, or take evolution='exact'"
                )
            self.effective, distance = self._effective()
        self.error = distance / (1 - distance) if distance < 1 else math.inf

    def controlled_powers(self, count: int) -> Iterator[QuantumCircuit]:
        """The powers 1, 2, 4 and so on. The last qubit is the control."""
        circuit = self._step.copy_empty_like()
        for _ in range(self.steps):
            circuit.compose(self._step, inplace=True)
        yield circuit
        for _ in range(count - 1):
            circuit = circuit.compose(circuit)
            yield circuit

    def gate_counts(self, count: int) -> tuple[int, int]:
        """The gates in those powers, and the most CX that they compile to."""
        gates, repeats = self._step.count_ops(), self.steps * (2**count - 1)
        return repeats * len(self._step), repeats * (gates.get("cx", 0) + 2 * gates.get("crz", 0))

    @functools.cached_property
    def _step(self) -> QuantumCircuit:
        control = self._system.qubits
        circuit = QuantumCircuit(control + 1)
        for term, weight in self._rotations:
            pauli, angle = self._paulis[term], weight * self._time / self.steps
            qubits = np.flatnonzero(pauli.x | pauli.z).tolist()
            if not qubits:
                circuit.p(angle, control)
                continue
            # Gather the term's parity on one qubit, where its rotation is a controlled RZ.
            gather = circuit.copy_empty_like()
            for qubit in qubits:
                if pauli.x[qubit] and pauli.z[qubit]:
                    gather.rx(math.pi / 2, qubit)
                elif pauli.x[qubit]:
                    gather.h(qubit)
            for qubit in qubits[:-1]:
                gather.cx(qubit, qubits[-1])
            circuit.compose(gather, inplace=True)
            circuit.crz(-2 * angle, control, qubits[-1])
            circuit.compose(gather.inverse(), inplace=True)
        return circuit

    def _effective(self) -> tuple[Complexes, float]:
        """The matrix whose evolution is the product, and its distance beside the lower bound."""
        from scipy.linalg import schur

        system, interval = self._system, self._time / self.steps
        identity = np.eye(2**system.qubits)
        # Kept as a difference from the identity, which a short step would otherwise round away.
        change = np.zeros_like(identity, dtype=complex)
        for term, weight in self._rotations:
            product, angle = identity + change, weight * interval
            change += 1j * math.sin(angle) * (self._matrices[term] @ product)
            change -= 2 * math.sin(angle / 2) ** 2 * product
        triangle, vectors = schur(change, output="complex")
        values = np.angle(1 + triangle.diagonal()) / interval
        # A phase gives its eigenvalue up to whole turns: take the one nearest to the true matrix.
        nearby = (vectors.conj() * (system.hamiltonian @ vectors)).sum(0).real
        values += np.rint((nearby - values) * interval / math.tau) * math.tau / interval
        effective = (vectors * values) @ vectors.conj().T
        distance = np.abs(np.linalg.eigvalsh(effective - system.hamiltonian)).max()
        return effective, float(distance) * system.condition


def _formula(terms: list[tuple[int, float]], order: int) -> list[tuple[int, float]]:
    """One step's rotations, in order: Lie and Trotter's, or Suzuki's symmetric ones."""
    if order == 1:
        return terms
    half = [(term, weight / 2) for term, weight in terms[:-1]]
    symmetric = [*half, terms[-1], *half[::-1]]
    outer = 1 / (4 - 4 ** (1 / 3))
    shares = [1.0] if order == 2 else [outer, outer, 1 - 4 * outer, outer, outer]
    return [(term, weight * share) for share in shares for term, weight in symmetric]


def _too_large(system: System) -> ValueError:
    return ValueError(
        f"a matrix on {system.qubits} qubits is too large, or has too many Pauli terms, for "
        "evolution='pauli'; take evolution='exact'"
    )
