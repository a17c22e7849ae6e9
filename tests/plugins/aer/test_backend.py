import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import StatePreparation
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

from hybridsdk import HHLJob, HybridError, Scheduler
from hybridsdk.plugin import ConfigurationError, StateRequest, Template, Unavailable
from hybridsdk_aer import AerBackend
from tests.plugins.aer.circuits import (
    STANDARD_GATES,
    ZZ_FIDELITY,
    around,
    assert_drawn_from,
    chain,
    exact_states,
    flips,
    in_forked_child,
    packed,
    random_rows,
    request,
    zz_pair,
)

METHODS = ["automatic", "statevector", "density_matrix", "matrix_product_state"]


def light_noise():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.1, 2), "cx")
    model.add_all_qubit_readout_error(ReadoutError([[0.98, 0.02], [0.1, 0.9]]))
    return model


@pytest.mark.parametrize("method", ["automatic", "matrix_product_state"])
def test_every_standard_gate_gives_qiskits_state(method):
    backend = AerBackend(method=method)
    for name in STANDARD_GATES:
        circuit = around(name)
        values = random_rows(circuit)
        states = backend.states(StateRequest(Template(backend.compile(circuit, None)), values))
        np.testing.assert_allclose(states, exact_states(circuit, values), atol=1e-9, err_msg=name)


def test_an_inverted_preparation_does_not_crash_the_process():
    vector = np.arange(1, 9) / np.linalg.norm(np.arange(1, 9))
    circuit, backend = QuantumCircuit(3), AerBackend()
    circuit.append(StatePreparation(vector), range(3))
    circuit.append(StatePreparation(vector).inverse(), range(3))
    state = backend.states(StateRequest(Template(backend.compile(circuit, None)), np.empty((1, 0))))
    assert state[0, 0] == pytest.approx(1)


def test_kernel_and_hhl_jobs():
    scheduler = Scheduler(gate="aer")
    assert scheduler.run(zz_pair()).matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=1e-6)
    sampled = scheduler.run(zz_pair(shots=50_000, seed=0, blocks=[(5, 6)]))
    assert sampled.matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=0.01)
    x = scheduler.run(HHLJob([[1, 2], [2, 1]], [1, 0])).x
    np.testing.assert_allclose(x, [-1 / 3, 2 / 3], atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_shots_follow_the_exact_distribution(method):
    backend, circuit = AerBackend(method=method), chain(3)
    bits = backend.sample(request(backend.compile(packed(circuit), None), shots=4000))
    assert_drawn_from(bits, abs(exact_states(circuit, random_rows(circuit))) ** 2)


def test_clbit_order():
    bits = AerBackend().sample(request(flips(), [[0], [np.pi]], shots=2))
    assert bits.tolist() == [[[1, 0, 0]] * 2, [[1, 1, 0]] * 2]


@pytest.mark.parametrize("noise", [None, light_noise])
def test_a_circuit_built_again_gives_the_same_shots(noise):
    backend = AerBackend(noise_model=noise and noise())
    first, second = (request(backend.compile(packed(chain(2)), None)) for _ in range(2))
    np.testing.assert_array_equal(backend.sample(first), backend.sample(second))


def test_copies_are_simulated_apart_and_drawn_independently():
    backend, circuit = AerBackend(), chain(2)
    bits = backend.sample(request(backend.compile(packed(circuit, 40), None), shots=2000))
    chances = abs(exact_states(circuit, random_rows(circuit))) ** 2
    assert_drawn_from(bits[:, :, 76:], np.array([np.kron(row, row) for row in chances]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [None, light_noise])
def test_a_row_depends_on_its_own_seed_and_values_alone(method, noise):
    backend = AerBackend(method=method, noise_model=noise and noise())
    whole = request(backend.compile(packed(chain(2), 2), None))
    alone = request(whole.circuit, whole.values[2:], seeds=whole.seeds[2:])
    reseeded = request(whole.circuit, whole.values[2:], seeds=whole.seeds[2:] + 1)
    np.testing.assert_array_equal(backend.sample(whole)[2:], backend.sample(alone))
    assert (backend.sample(reseeded) != backend.sample(alone)).any()


def ghz(width):
    circuit = QuantumCircuit(width)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    return packed(circuit)


def test_the_method_is_passed_on():
    with pytest.raises(HybridError, match="Aer failed"):
        AerBackend(method="statevector").sample(request(ghz(50)))
    bits = AerBackend(method="matrix_product_state").sample(request(ghz(50)))
    assert set(bits.sum(axis=2).ravel()) == {0, 50}


def test_simulator_options_are_passed_on():
    with pytest.raises(HybridError, match="Insufficient memory"):
        AerBackend(method="statevector", simulator_options={"max_memory_mb": 1}).sample(
            request(ghz(18))
        )


@pytest.mark.skipif("GPU" in AerSimulator().available_devices(), reason="Aer has a GPU here")
@pytest.mark.parametrize("options", [{"device": "GPU"}, {"method": "tensor_network"}])
def test_a_missing_gpu_is_named_and_never_replaced(options):
    with pytest.raises(Unavailable, match="qiskit-aer-gpu"):
        AerBackend(**options).check()
    with pytest.raises(Exception, match=r"GPU|tensor_network"):
        AerBackend(**options).sample(request(flips()))


@pytest.mark.parametrize(
    "options", [{"noise_model": "fez"}, {"simulator_options": {"seed_simulator": 1}}, {"shots": 5}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        AerBackend(**options)


def test_only_a_pure_simulation_offers_exact_states():
    assert AerBackend(noise_model=NoiseModel()).capabilities.exact_qubits > 0
    assert AerBackend(method="density_matrix").capabilities.exact_qubits == 0
    noisy = AerBackend(noise_model=light_noise()).capabilities
    assert (noisy.noisy, noisy.exact_qubits) == (True, 0)


@pytest.mark.parametrize("noise", [None, light_noise])
def test_a_used_backend_pickles_and_survives_fork(noise):
    backend = AerBackend(noise_model=noise and noise())
    circuit = packed(chain(2 if noise else 15, layers=1))  # wide enough for Aer to use OpenMP

    def work(backend=backend):
        return backend.sample(request(backend.compile(circuit, None)))

    bits = work()
    np.testing.assert_array_equal(work(pickle.loads(pickle.dumps(backend))), bits)
    np.testing.assert_array_equal(in_forked_child(work), bits)
