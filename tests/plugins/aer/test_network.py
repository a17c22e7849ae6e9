"""Shots of wide, shallow blocks, against density matrices and Aer's own trajectories."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    ReadoutError,
    amplitude_damping_error,
    depolarizing_error,
    pauli_error,
)

from hybridsdk import KernelJob, PauliMap, Scheduler
from hybridsdk.plugin import Unsuitable
from hybridsdk_aer import AerBackend
from hybridsdk_aer.blocks import split_blocks
from hybridsdk_aer.network import Network
from hybridsdk_aer.noise import ModelNoise
from hybridsdk_aer.rows import Rows
from tests.plugins.aer.circuits import assert_drawn_from, chain, packed, random_rows, request

CONFUSION = np.array([[0.97, 0.03], [0.1, 0.9]])


def noise_model():
    model = NoiseModel()
    damping = amplitude_damping_error(0.08).expand(pauli_error([("X", 0.03), ("I", 0.97)]))
    model.add_all_qubit_quantum_error(depolarizing_error(0.03, 2).compose(damping), "cx")
    model.add_all_qubit_readout_error(ReadoutError(CONFUSION))
    return model


def random_circuit(width, seed):
    """Gates between any qubits, in either direction, with a few qubits left unmeasured."""
    rng = np.random.default_rng(seed)
    circuit = chain(width, layers=1)
    for _ in range(width):
        a, b, c = rng.choice(width, 3, replace=False).tolist()
        circuit.u(*rng.uniform(0, 3, 3), a)
        circuit.ccx(a, b, c) if rng.random() < 0.15 else circuit.cx(a, b)
    return circuit, rng.permutation(width)[: width - seed % 3].tolist()


@pytest.mark.parametrize("seed", range(8))
def test_shots_follow_the_density_matrix(seed):
    (body, measured), model = random_circuit(5, seed), noise_model()
    values = random_rows(body, 2)
    circuit = QuantumCircuit(5, len(measured)).compose(body)
    circuit.measure(measured, circuit.clbits)
    (block,) = split_blocks(circuit, ModelNoise(model))
    seeds = np.array([1, 2], dtype=np.uint64)
    bits = Network.of(block).sample(block, Rows(circuit, values), 20_000, seeds)

    body.save_probabilities(measured)
    aer = AerSimulator(method="density_matrix", noise_model=model)
    result = aer.run([body.assign_parameters(row) for row in values], shots=1).result()
    confusion = np.ones((1, 1))
    for _ in measured:
        confusion = np.kron(confusion, CONFUSION)
    assert_drawn_from(bits, np.array([result.data(i)["probabilities"] for i in (0, 1)]) @ confusion)


def moments(bits):
    """Each shot's signs, and their products at distances of 1 and 2."""
    signs = 1.0 - 2 * bits
    return np.hstack([signs, signs[:, 1:] * signs[:, :-1], signs[:, 2:] * signs[:, :-2]])


@pytest.mark.parametrize("width", [16, 30])
def test_wide_shots_agree_with_aers_matrix_product_states(width):
    model, shots = noise_model(), 400
    backend = AerBackend(noise_model=model)
    circuit = backend.compile(packed(chain(width)), None)
    values = random_rows(circuit, 1) / 3
    ours = moments(backend.sample(request(circuit, values, 20 * shots))[0])

    aer = AerSimulator(method="matrix_product_state", noise_model=model, seed_simulator=1)
    words = aer.run(circuit.assign_parameters(values[0]), shots=shots, memory=True).result()
    theirs = moments(np.array([[*map(int, word[::-1])] for word in words.get_memory()]))
    deviations = (ours.mean(0) - theirs.mean(0)) / np.sqrt(ours.var(0) * 1.05 / shots)
    assert np.abs(deviations).max() < 4.5
    assert np.mean(deviations**2) < 1.6


def test_a_rows_shots_depend_on_its_own_seed_alone():
    backend = AerBackend(noise_model=noise_model())
    circuit = backend.compile(packed(chain(100)), None)
    values, seeds = random_rows(circuit), np.array([5, 6, 7], dtype=np.uint64)
    together = backend.sample(request(circuit, values, 300, seeds=seeds))
    alone = backend.sample(request(circuit, values[1:2], 300, seeds=seeds[1:2]))
    assert (together[1] == alone[0]).all()
    assert len(np.unique(together[1], axis=0)) == 300


def test_a_wide_state_keeps_its_long_range_order():
    circuit = QuantumCircuit(60)
    circuit.h(0)
    circuit.cx(range(59), range(1, 60))
    bits = AerBackend().sample(request(packed(circuit), np.empty((1, 0)), 500))[0]
    assert (bits == bits[:, :1]).all()
    assert 200 < bits[:, 0].sum() < 300


def test_a_wide_and_deep_circuit_is_refused():
    circuit = transpile(packed(chain(40, layers=12)), basis_gates=["cx", "rz", "sx"])
    with pytest.raises(Unsuitable, match="entangles 40 qubits and is not shallow"):
        AerBackend(noise_model=noise_model()).sample(request(circuit))


def test_a_users_noise_model_takes_a_wide_shallow_map():
    X = np.random.default_rng(0).normal(np.pi, 0.05, (2, 40))
    job = KernelJob(PauliMap(reps=1, entanglement="linear"), X, shots=4000, seed=0)
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.002, 2), ["cx"])
    noisy = Scheduler(gate=AerBackend(noise_model=model)).run(job).matrix
    exact = Scheduler().run(job.replace(shots=None)).matrix
    assert 0.2 < exact[0, 1] < 0.9
    assert noisy == pytest.approx(exact, abs=0.05)
