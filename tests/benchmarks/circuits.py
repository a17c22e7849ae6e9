"""A user's circuit at many rows, against Aer's estimator and sampler."""

import numpy as np
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer.primitives import EstimatorV2, SamplerV2

from hybridsdk import CircuitJob, Scheduler
from tests.benchmarks.harness import Row, median_time

SHOTS = 1024
TARGET = 2


def rows(quick=False):
    for qubits, count in [(3, 5)] if quick else [(4, 1000), (12, 200), (18, 8)]:
        yield from _compared(qubits, count, None if quick else TARGET)


def _compared(qubits, count, target):
    circuit, scheduler = efficient_su2(qubits, reps=2), Scheduler()
    values = np.random.default_rng(qubits).normal(size=(count, circuit.num_parameters))
    terms = [("ZZ", [qubit, qubit + 1], 1) for qubit in range(qubits - 1)]
    terms += [("X", [qubit], 0.5) for qubit in range(qubits)]
    ising = SparsePauliOp.from_sparse_list(terms, qubits)
    size = f"{qubits} qubits, {count} rows"

    ours, result = median_time(
        lambda: scheduler.run(CircuitJob(circuit, values, observables=ising)), least=3
    )
    theirs, (peer,) = median_time(lambda: EstimatorV2().run([(circuit, ising, values)]).result())
    np.testing.assert_allclose(result.expectations[:, 0], peer.data.evs, atol=1e-9)
    yield Row(f"Exact Ising energy, {size}", "Aer's EstimatorV2", ours, theirs, target)

    def sampled():
        (peer,) = SamplerV2().run([(measured, values)], shots=SHOTS).result()
        return [peer.data.meas.get_counts(row) for row in range(count)]

    measured = circuit.measure_all(inplace=False)
    ours, counts = median_time(
        lambda: scheduler.run(CircuitJob(measured, values, SHOTS)).counts, least=3
    )
    theirs, peer_counts = median_time(sampled)
    ones = [
        [sum(shots for key, shots in row.items() if key[0] == "1") / SHOTS for row in each]
        for each in (counts, peer_counts)
    ]
    np.testing.assert_allclose(*ones, atol=4 / np.sqrt(SHOTS))
    yield Row(f"Counts at {SHOTS:,} shots, {size}", "Aer's SamplerV2", ours, theirs, target)
