import numpy as np
import pytest
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.quantum_info import Statevector

from hybridsdk.plugin import SampleRequest, Template
from hybridsdk_aer import AerBackend
from tests.circuits import random_feature_circuit


@pytest.mark.parametrize("seed", range(40))
def test_shots_of_random_circuits_follow_statevector_on_every_row(seed):
    qubits, shots = 1 + seed % 4, 100_000
    circuit = random_feature_circuit(qubits, seed)
    values = np.random.default_rng(seed).uniform(-3, 3, (3, 3))
    backend = AerBackend()
    compiled = backend.compile(circuit.measure_all(inplace=False), None)
    request = SampleRequest(Template(compiled), values, shots, np.arange(3, dtype=np.uint64))
    for row, bits in zip(values, backend.sample(request), strict=True):
        counts = np.bincount(bits @ (1 << np.arange(qubits)), minlength=2**qubits)
        expected = Statevector(circuit.assign_parameters(row)).probabilities()
        np.testing.assert_allclose(counts / shots, expected, atol=0.01)


def test_a_clifford_first_row_does_not_decide_how_the_others_are_simulated():
    circuit = QuantumCircuit(1, 1)
    circuit.sx(0)
    circuit.rz(Parameter("angle"), 0)
    circuit.sx(0)
    circuit.measure(0, 0)
    angles = np.array([[0.0], [1.0]])
    request = SampleRequest(Template(circuit), angles, 20_000, np.arange(2, dtype=np.uint64))
    ones = AerBackend().sample(request).mean(axis=1)
    assert ones == pytest.approx(np.cos(angles / 2) ** 2, abs=0.015)
