"""Exact kernels through `Scheduler.run`, beside libraries, a hand-written route and BLAS alone.

Every call gets rows that no cache has seen. Peers build their circuit or kernel outside the timer;
our time covers building the job.
"""

import functools

import numpy as np
import qulacs
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from scipy.linalg import blas
from squlearn import Executor
from squlearn.encoding_circuit import QiskitEncodingCircuit
from squlearn.kernel import FidelityKernel

from hybridsdk import KernelJob, QuantumKernel, Scheduler
from tests.benchmarks.harness import Row, median_time

ALL_PEERS = [(2, 100), (2, 500), (4, 100), (6, 300), (8, 100), (8, 1000), (12, 100), (12, 500)]
ALL_PEERS += [(2, 1000), (10, 200), (14, 100), (16, 100)]
# The libraries take minutes at these sizes, so BLAS alone stands in for them.
LARGE = [(2, 4000), (4, 2000), (6, 1000), (8, 4000), (10, 1000), (12, 2000), (16, 1000)]
QISKIT = "`FidelityStatevectorKernel`"


def rows(quick=False):
    for qubits, count in [(2, 100), (8, 100), (4, 1000)] if quick else sorted(ALL_PEERS + LARGE):
        yield from zz_rows(qubits, count, libraries=(qubits, count) in ALL_PEERS)
    for qubits, count in (
        [(4, 100)] if quick else [(4, 100), (4, 1000), (8, 300), (12, 200), (16, 100)]
    ):
        for name, layers in (("rotation and CX layers", LAYERED), ("re-uploading", REUPLOADING)):
            yield circuit_row(name, layers, qubits, count)


def timed(kernel, qubits, count, least=1):
    """The median time on fresh rows, and the last rows with their matrix."""
    rng = np.random.default_rng([qubits, count])
    kernel(rng.uniform(0, 2 * np.pi, (2, qubits)))

    def call():
        X = rng.uniform(0, 2 * np.pi, (count, qubits))
        return X, kernel(X)

    return median_time(call, least=least)


def checked_time(kernel, feature_map, qubits, count):
    seconds, (X, matrix) = timed(kernel, qubits, count)
    assert np.abs(matrix - QuantumKernel(feature_map)(X)).max() < 1e-9
    return seconds


def our_time(feature_map, qubits, count):
    scheduler = Scheduler(gate="native")
    return timed(lambda X: scheduler.run(KernelJob(feature_map, X)).matrix, qubits, count, 4)[0]


def zz_rows(qubits, count, libraries):
    work, ours = f"ZZ, {qubits} qubits, {count:,} rows", our_time("zz", qubits, count)
    excused = False
    if count >= 1000:
        states = np.random.default_rng(0).normal(size=(count, 2 << qubits)).view(complex)
        alone, _ = median_time(functools.partial(squared, states), least=4)
        limit = Row(work, "BLAS and squaring alone", ours, alone, 1 / 1.5)
        excused = limit.holds
        del states
        yield limit

    by_hand = checked_time(lambda X: by_qulacs(X, zz_gates), "zz", qubits, count)
    yield Row(work, "Qulacs and BLAS", ours, by_hand, 10 if qubits >= 8 else 2, excused=excused)
    if libraries:
        circuit = zz_feature_map(qubits)
        peers = [
            (QISKIT, FidelityStatevectorKernel(feature_map=circuit, enforce_psd=False), 200),
            (
                "sQUlearn on Qulacs",
                FidelityKernel(QiskitEncodingCircuit(circuit), Executor("qulacs")),
                50,
            ),
        ]
        for name, peer, target in peers:
            theirs = checked_time(peer.evaluate, "zz", qubits, count)
            yield Row(work, name, ours, theirs, target, excused=excused)


def squared(states):
    """One triangle of the kernel by the Hermitian product: the least that dense states allow."""
    overlaps = blas.zherk(1.0, states.T, trans=2)
    return overlaps.real**2 + overlaps.imag**2


def by_qulacs(X, add_gates):
    qubits = X.shape[1]
    states, state = np.empty((len(X), 2**qubits), complex), qulacs.QuantumState(qubits)
    for i, row in enumerate(X.tolist()):
        circuit = qulacs.QuantumCircuit(qubits)
        add_gates(circuit, row)
        state.set_zero_state()
        circuit.update_quantum_state(state)
        states[i] = state.get_vector()
    upper = squared(states)
    return upper + np.triu(upper, 1).T


def zz_gates(circuit, x):
    for _ in range(2):
        for i, value in enumerate(x):
            circuit.add_H_gate(i)
            circuit.add_RotZ_gate(i, 2 * value)
        for j in range(len(x)):
            for i in range(j):
                circuit.add_CNOT_gate(i, j)
                circuit.add_RotZ_gate(j, 2 * (np.pi - x[i]) * (np.pi - x[j]))
                circuit.add_CNOT_gate(i, j)


# A layer: its rotations as (axis, factor on the feature, offset), and if its CXs form a ring.
LAYERED = [([("Y", 1, 0), ("Z", 1, 0)], False), ([("Y", 0, 0.4), ("Z", 0, 1.1)], False)] * 2
REUPLOADING = [([("X", 0.5 * k, 0), ("Z", 0, k), ("Y", 1, 0.3 * k)], True) for k in (1, 2, 3)]


def layer_gates(layers, x, rotate, entangle):
    for rotations, ring in layers:
        for qubit, value in enumerate(x):
            for axis, factor, offset in rotations:
                rotate(axis, qubit, factor * value + offset if factor else offset)
        for qubit in range(len(x) - (not ring)):
            entangle(qubit, (qubit + 1) % len(x))


def circuit_row(name, layers, qubits, count):
    circuit = QuantumCircuit(qubits)
    turns = {"X": circuit.rx, "Y": circuit.ry, "Z": circuit.rz}
    layer_gates(layers, ParameterVector("x", qubits), lambda a, q, t: turns[a](t, q), circuit.cx)

    def add_gates(theirs, x):
        adds = {"X": theirs.add_RotX_gate, "Y": theirs.add_RotY_gate, "Z": theirs.add_RotZ_gate}
        layer_gates(layers, x, lambda a, q, t: adds[a](q, t), theirs.add_CNOT_gate)

    work, ours = (
        f"Circuit of {name}, {qubits} qubits, {count:,} rows",
        our_time(circuit, qubits, count),
    )
    by_hand = checked_time(lambda X: by_qulacs(X, add_gates), circuit, qubits, count)
    return Row(work, "Qulacs and BLAS", ours, by_hand, 2)
