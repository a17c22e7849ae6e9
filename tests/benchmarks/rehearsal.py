"""A linear ZZ map with a device's noise, against Aer's matrix product states on the same gates."""

import functools

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import zz_feature_map
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qiskit_ibm_runtime.fake_provider import FakeFez

from hybridsdk import CircuitJob, Scheduler
from tests.benchmarks.harness import Row, median_time

SHOTS, PEER_SHOTS = 1024, 128  # Aer runs each shot apart, so its time is scaled.


def rows(quick=False):
    device, scheduler = FakeFez(), Scheduler(gate="ibm:fake_fez")
    errors = basic_device_gate_errors(target=device.target)
    readout_errors = basic_device_readout_errors(target=device.target)
    for qubits in (16,) if quick else (16, 30, 100):
        circuit = zz_feature_map(qubits, entanglement="linear")
        circuit.measure_all()
        circuit = transpile(circuit, device, seed_transpiler=0)
        values = np.random.default_rng(qubits).normal(np.pi, 0.4, (1, qubits))
        job = CircuitJob(circuit, values, SHOTS)
        ours, result = median_time(functools.partial(scheduler.run, job), least=3)
        work = f"Linear ZZ map with Fez's noise, {qubits} qubits, {SHOTS:,} shots"
        if qubits > AerSimulator(method="matrix_product_state").num_qubits:
            yield Row(work, "nothing", ours, float("nan"), note="too wide for Aer")
            continue
        line, noise = _in_a_line(circuit, errors, readout_errors)
        aer = AerSimulator(method="matrix_product_state", noise_model=noise)
        peer = functools.partial(_sample, aer, line.assign_parameters(values[0]))
        theirs, bits = median_time(peer)
        deviation = _deviation(result.bits[0], bits)
        assert deviation < 1.3, deviation
        note = f"they differ by {deviation:.2f} standard errors (RMS)"
        yield Row(work, "Aer, matrix product states", ours, theirs * SHOTS / PEER_SHOTS, 10, note)


def _in_a_line(circuit, errors, readout_errors):
    """The circuit and its noise, with neighbours numbered in order, as suits Aer's method best."""
    places = {qubit: place for place, qubit in enumerate(circuit.layout.final_index_layout())}
    line, noise = QuantumCircuit(len(places), circuit.num_clbits), NoiseModel()
    for step in circuit.data:
        qubits = [places[circuit.find_bit(qubit).index] for qubit in step.qubits]
        line.append(step.operation, qubits, [circuit.find_bit(bit).index for bit in step.clbits])
    for gate, qubits, error in errors:
        if places.keys() >= set(qubits):
            noise.add_quantum_error(error, gate, [places[qubit] for qubit in qubits])
    for (qubit,), error in readout_errors:
        if qubit in places:
            noise.add_readout_error(error, [places[qubit]])
    return line, noise


def _sample(aer, circuit):
    words = aer.run(circuit, shots=PEER_SHOTS, memory=True).result().get_memory()
    return np.array([[*map(int, word[::-1])] for word in words])


def _deviation(ours, theirs):
    """Of the mean of each bit, and of the parity of each two neighbours."""
    ours, theirs = (np.hstack([bits, bits[:, 1:] ^ bits[:, :-1]]) for bits in (ours, theirs))
    variances = (ours.var(axis=0) + 1 / SHOTS) * (1 / SHOTS + 1 / PEER_SHOTS)
    return np.sqrt(np.mean((ours.mean(axis=0) - theirs.mean(axis=0)) ** 2 / variances))
