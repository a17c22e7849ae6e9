"""`ibm:fake_*`, which runs offline."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from hybridsdk import Scheduler
from hybridsdk.plugin import ConfigurationError
from hybridsdk_ibm import IbmBackend
from tests.plugins.aer.circuits import (
    ZZ_FIDELITY,
    assert_drawn_from,
    chain,
    packed,
    random_rows,
    request,
    zz_pair,
)


def test_a_rehearsal_shows_the_real_cost_and_charges_nothing():
    backend = IbmBackend("fake_fez", price_per_second=1.6)
    assert backend.queue is None
    assert not backend.billing.metered
    scheduler = Scheduler(gate=backend, max_qpu_seconds=1, max_cost=1)
    result = scheduler.run(zz_pair(shots=100_000, seed=0, mitigation=False, blocks=1))
    assert (result.backend, result.source) == ("ibm:fake_fez", "simulated")
    assert result.usage.qpu_seconds == pytest.approx(2 + 100_000 * 0.000255, rel=0.02)
    assert result.usage.cost == pytest.approx(1.6 * result.usage.qpu_seconds)


def test_the_zz_kernel_of_two_rows_on_physical_qubits_5_and_6():
    result = Scheduler(gate="ibm:fake_fez").run(zz_pair(shots=100_000, seed=0, blocks=[(5, 6)]))
    assert result.matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=0.015)


def test_a_long_circuit_is_priced_by_its_duration():
    backend, circuit = IbmBackend("fake_manila"), QuantumCircuit(1)
    circuit.delay(1, 0, unit="ms")
    work = request(backend.compile(packed(circuit), None), np.empty((1, 0)), shots=1000)
    assert backend.qpu_seconds(work) == pytest.approx(2 + 1000 * 0.00125, abs=0.02)


def test_an_unknown_snapshot_lists_the_known():
    with pytest.raises(ConfigurationError, match=r"no snapshot 'fake_fes'.*fake_fez"):
        IbmBackend("fake_fes").check()


def test_shots_are_those_of_aer_with_the_devices_noise_model():
    from qiskit_ibm_runtime.fake_provider import FakeManilaV2

    backend = IbmBackend("fake_manila")
    circuit = backend.compile(packed(chain(2, layers=6), 2), [4, 3, 1, 2])
    (row,) = values = random_rows(circuit, 1)
    aer = AerSimulator(noise_model=NoiseModel.from_backend(FakeManilaV2()), seed_simulator=0)
    counts = aer.run(circuit.assign_parameters(row), shots=300_000).result().get_counts()
    chances = np.array([[counts[f"{outcome:04b}"] for outcome in range(16)]]) / 300_000
    assert_drawn_from(backend.sample(request(circuit, values, shots=30_000)), chances)


def test_each_block_of_a_wide_circuit_has_its_own_readout_error():
    backend = IbmBackend("fake_fez")
    errors = np.array([backend.capabilities.target["measure"][q,].error for q in range(156)])
    blocks = tuple((qubit,) for qubit in reversed(range(156)))
    work = request(packed(QuantumCircuit(1), 156), np.empty((1, 0)), 20_000, blocks=blocks)
    bits = backend.sample(work)[0].T[::-1, :, None]
    assert_drawn_from(bits, np.stack([1 - errors, errors], axis=1))


def test_a_packed_row_depends_on_its_own_seed_and_values_alone():
    backend, blocks = IbmBackend("fake_fez"), ((0, 1), (5, 6), (153, 152))
    circuit = backend.compile(packed(chain(2), 3), sum(blocks, ()))
    whole = request(circuit, random_rows(circuit, 300), shots=20)
    rows = [299, 31, 32]
    some = replace(whole, values=whole.values[rows], seeds=whole.seeds[rows])
    bits = backend.sample(whole)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(backend)).sample(some), bits[rows])
    assert (bits[:, :, :2] != bits[:, :, 2:4]).any(axis=(1, 2)).mean() > 0.9
