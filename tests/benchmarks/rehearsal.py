"""A linear ZZ map with a device's noise, against Aer's matrix product states on the same gates."""

import time

import numpy as np
from qiskit import transpile
from qiskit.circuit.library import zz_feature_map
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeFez

from hybridsdk import CircuitJob, Scheduler
from tests.benchmarks.harness import Row, median_time

SHOTS = 1024


def rows(quick=False):
    device, scheduler = FakeFez(), Scheduler(gate="ibm:fake_fez")
    aer = AerSimulator(method="matrix_product_state", noise_model=NoiseModel.from_backend(device))
    for qubits in (16,) if quick else (16, 30, 100):
        circuit = zz_feature_map(qubits, entanglement="linear")
        circuit.measure_all()
        circuit = transpile(circuit, device, seed_transpiler=0)
        values = np.random.default_rng(qubits).normal(np.pi, 0.4, (1, qubits))
        job = CircuitJob(circuit, values, SHOTS)
        ours, result = median_time(lambda: scheduler.run(job), least=3)  # noqa: B023
        work = f"Linear ZZ map with Fez's noise, {qubits} qubits, {SHOTS:,} shots"
        if qubits > aer.num_qubits:
            yield Row(work, "nothing", ours, float("nan"), note="too wide for Aer")
            continue
        # Aer takes seconds to read a whole chip's noise, so a run of one shot is taken off.
        bound = circuit.assign_parameters(values[0])
        (fixed, _), (total, theirs) = _peer(aer, bound, 1), _peer(aer, bound, SHOTS)
        deviation = _deviation(result.bits[0], theirs)
        assert deviation < 1.3, deviation
        note = f"they differ by {deviation:.2f} standard errors (RMS)"
        yield Row(work, "Aer, matrix product states", ours, total - fixed, 10, note)


def _peer(aer, circuit, shots):
    start = time.perf_counter()
    words = aer.run(circuit, shots=shots, memory=True).result().get_memory()
    return time.perf_counter() - start, np.array([[*map(int, word[::-1])] for word in words])


def _deviation(ours, theirs):
    """Of the mean of each bit, and of the parity of each two neighbours."""
    ours, theirs = (np.hstack([bits, bits[:, 1:] ^ bits[:, :-1]]) for bits in (ours, theirs))
    variances = (ours.var(axis=0) + theirs.var(axis=0) + 1 / SHOTS) / SHOTS
    return np.sqrt(np.mean((ours.mean(axis=0) - theirs.mean(axis=0)) ** 2 / variances))
