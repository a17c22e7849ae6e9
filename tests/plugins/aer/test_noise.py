"""Noisy simulation, against Aer given the same noise model and the whole circuit."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import XGate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    PauliError,
    ReadoutError,
    amplitude_damping_error,
    coherent_unitary_error,
    depolarizing_error,
    pauli_error,
)

from hybridsdk_aer import AerBackend, DeviceNoise
from hybridsdk_aer.blocks import split_blocks
from hybridsdk_aer.density import DensityProgram
from hybridsdk_aer.noise import ModelNoise, Noise
from hybridsdk_aer.rows import Rows
from tests.plugins.aer.circuits import (
    STANDARD_GATES,
    around,
    assert_drawn_from,
    chain,
    exact_states,
    packed,
    random_rows,
    request,
)


def our_probabilities(circuit, noise, values):
    """For each block, the distribution before readout."""
    rows = Rows(circuit, values)
    return [DensityProgram(one).probabilities(rows) for one in split_blocks(circuit, noise)]


def aer_probabilities(circuit, model, values, qubits):
    body = circuit.remove_final_measurements(inplace=False)
    body.save_probabilities(qubits)
    aer = AerSimulator(method="density_matrix", noise_model=model)
    result = aer.run([body.assign_parameters(row) for row in values], shots=1).result()
    return np.array([result.data(i)["probabilities"] for i in range(len(values))])


def lopsided_noise():
    """Errors that differ by qubit and by direction, of each kind that Aer has."""
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.05, 2), "cx")
    model.add_all_qubit_quantum_error(PauliError(["I", "Y"], [0.97, 0.03]), "sx")
    damping = amplitude_damping_error(0.3).expand(pauli_error([("X", 0.1), ("I", 0.9)]))
    model.add_quantum_error(damping, "cx", [1, 2], warnings=False)
    twist = coherent_unitary_error(random_unitary(2, seed=0).power(0.2))
    model.add_quantum_error(twist, "sx", [0], warnings=False)
    return model


def test_density_matrices_take_every_standard_gate():
    for name in STANDARD_GATES:
        circuit = packed(around(name).compose(chain(4, 1).assign_parameters([1, 2, 3, 4])))
        values = random_rows(circuit)
        (ours,) = our_probabilities(circuit, Noise(), values)
        exact = exact_states(circuit.remove_final_measurements(inplace=False), values)
        np.testing.assert_allclose(ours, abs(exact) ** 2, atol=1e-12, err_msg=name)


@pytest.mark.parametrize(("width", "rows"), [(1, 300), (3, 37), (5, 2)])
def test_density_matrices_equal_aers(width, rows):
    model = lopsided_noise()
    circuit = AerBackend(noise_model=model).compile(packed(chain(width)), None)
    values = random_rows(circuit, rows)
    (ours,) = our_probabilities(circuit, ModelNoise(model), values)
    theirs = aer_probabilities(circuit, model, values, range(width))
    np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_labels_resets_and_unmeasured_qubits():
    model, circuit = lopsided_noise(), QuantumCircuit(3, 2)
    model.add_all_qubit_quantum_error(amplitude_damping_error(0.4), "slow")
    circuit.compose(chain(3), inplace=True)
    circuit.append(XGate(label="slow"), [2])
    circuit.reset(1)
    circuit.cx(1, 2)
    circuit.measure([2, 0], [0, 1])
    (ours,) = our_probabilities(circuit, ModelNoise(model), random_rows(circuit))
    theirs = aer_probabilities(circuit, model, random_rows(circuit), [2, 0])
    np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_device_noise_is_aers_device_model_block_by_block():
    line = [[i, i + 1] for i in range(5)]
    device = GenericBackendV2(6, coupling_map=line + [edge[::-1] for edge in line], seed=3)
    small = chain(2)
    small.delay(200_000, 0)
    circuit = transpile(packed(small, 2), device, initial_layout=[4, 5, 1, 0], seed_transpiler=0)
    model, noise = NoiseModel.from_backend(device), DeviceNoise(device.target)
    values = random_rows(circuit)
    blocks = our_probabilities(circuit, noise, values)
    for ours, qubits in zip(blocks, ([4, 5], [1, 0]), strict=True):
        np.testing.assert_allclose(
            ours, aer_probabilities(circuit, model, values, qubits), atol=1e-9
        )
    assert abs(blocks[0] - blocks[1]).max() > 1e-3
    for qubit in range(6):
        np.testing.assert_allclose(noise.confusion(qubit), ModelNoise(model).confusion(qubit))


@pytest.mark.parametrize("method", ["automatic", "density_matrix", "statevector"])
def test_each_route_gives_the_shots_that_aer_would(method):
    model = lopsided_noise()
    model.add_all_qubit_readout_error(ReadoutError([[0.95, 0.05], [0.2, 0.8]]))
    model.add_readout_error(ReadoutError([[0.7, 0.3], [0, 1]]), [2], warnings=False)
    model.add_quantum_error(amplitude_damping_error(0.5), "measure", [1])
    backend = AerBackend(noise_model=model, method=method)
    circuit = backend.compile(packed(chain(2)), [1, 2])
    (row,) = values = random_rows(circuit, 1)
    aer = AerSimulator(method="density_matrix", noise_model=model, seed_simulator=0)
    counts = aer.run(circuit.assign_parameters(row), shots=100_000).result().get_counts()
    chances = np.array([[counts[f"{outcome:02b}"] for outcome in range(4)]]) / 100_000
    assert_drawn_from(backend.sample(request(circuit, values, shots=5000)), chances)


def test_a_block_too_wide_for_a_density_matrix_keeps_its_noise():
    model, circuit = NoiseModel(), QuantumCircuit(12, 1)
    model.add_quantum_error(pauli_error([("IX", 0.25), ("II", 0.75)]), "cx", [0, 1])
    circuit.cx(range(11), range(1, 12))
    circuit.measure(0, 0)
    bits = AerBackend(noise_model=model).sample(request(circuit, np.empty((1, 0)), shots=600))
    assert_drawn_from(bits, np.array([[0.75, 0.25]]))


def test_no_gate_escapes_the_noise_by_its_name():
    circuit = QuantumCircuit(2)
    circuit.cz(0, 1)
    compiled = AerBackend(noise_model=lopsided_noise()).compile(packed(circuit), None)
    assert compiled.count_ops()["cx"] == 1
