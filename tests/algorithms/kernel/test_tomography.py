import itertools

import numpy as np
import pytest
from qiskit.quantum_info import Pauli, Statevector

from hybridsdk import Scheduler, TomographyJob
from hybridsdk.algorithms.kernel import exact
from tests.algorithms.kernel.devices import Sampler, grid_target, rms, rows
from tests.circuits import random_feature_circuit


def qiskit_expectations(circuit, X, reduced):
    qubits = circuit.num_qubits
    strings = [("".join(word), None) for word in itertools.product("IXYZ", repeat=qubits)]
    if reduced:
        strings = [(letter, [qubit]) for qubit in range(qubits) for letter in "XYZ"]
    states = [Statevector(circuit.assign_parameters(row)) for row in X]
    return np.real([[s.expectation_value(Pauli(p), on) for p, on in strings] for s in states])


@pytest.mark.parametrize("reduced", [False, True])
@pytest.mark.parametrize("qubits", [1, 2, 3])
def test_expectations_match_qiskit(qubits, reduced):
    circuit, X = random_feature_circuit(qubits, seed=7), rows(5, 3, 1)[[0, 1, 2, 3, 4, 1]]
    expected = qiskit_expectations(circuit, X, reduced)
    result = Scheduler().run(TomographyJob(circuit, X, reduced=reduced))
    np.testing.assert_allclose(result.expectations, expected, atol=1e-10)
    assert result.shots is result.standard_error is None

    job = TomographyJob(circuit, X, reduced=reduced, shots=10_000, seed=0)
    packed = Scheduler(gate=Sampler(target=grid_target(1, 7))).run(job)
    np.testing.assert_allclose(packed.expectations, expected, atol=0.04)


@pytest.mark.parametrize("reduced", [False, True])
def test_raw_expectations_have_the_errors_that_they_state(reduced):
    circuit, X = random_feature_circuit(3, seed=1), rows(20, 3, 1)
    job = TomographyJob(circuit, X, reduced=reduced, shots=400, mitigation=False, seed=0)
    result = Scheduler().run(job)
    errors = result.expectations - qiskit_expectations(circuit, X, reduced)
    assert rms(errors) == pytest.approx(rms(result.standard_error), rel=0.15)


def test_exact_states_come_in_planned_tiles(monkeypatch):
    job = TomographyJob("zz", rows(7))
    whole = Scheduler().run(job).expectations
    monkeypatch.setattr(exact, "TILE_BYTES", 3 * 64 * 16)
    result = Scheduler().run(job)
    np.testing.assert_allclose(result.expectations, whole, atol=1e-14)
    assert Scheduler().plan(job).submissions == result.usage.submissions == 3
