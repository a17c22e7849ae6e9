"""Noise reaches a gate as it does when Aer runs the circuit directly."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import CPhaseGate, RZZGate, UnitaryGate, iSwapGate
from qiskit.primitives import BackendSamplerV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import SamplerV2

from hybridsdk import KernelJob, Scheduler

x = Parameter("x")
SHOTS = 20_000
ROUTES = {
    "aer": lambda noise: Scheduler(gate="aer", options={"aer": {"noise_model": noise}}),
    "backend": lambda noise: Scheduler(gate=AerSimulator(noise_model=noise)),
    "sampler": lambda noise: Scheduler(
        gate=SamplerV2(options={"backend_options": {"noise_model": noise}})
    ),
    "wrapped": lambda noise: Scheduler(
        gate=BackendSamplerV2(backend=AerSimulator(noise_model=noise))
    ),
}


def labelled(gate, label):
    gate = gate.to_mutable()
    gate.label = label
    return gate


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("gate", "name"),
    [
        (CPhaseGate(x), "cp"),
        (RZZGate(x, label="loud"), "loud"),
        (UnitaryGate(iSwapGate().to_matrix(), label="loud"), "loud"),
        (UnitaryGate(iSwapGate().to_matrix()), "unitary"),
    ],
    ids=["name", "label", "label on a matrix", "matrix"],
)
def test_noise_is_kept(route, gate, name):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.3, 2), name)
    circuit = QuantumCircuit(2)
    circuit.ry(x, 0)
    circuit.h(1)
    circuit.append(gate, [0, 1])

    undoing = circuit.assign_parameters([0.9]).inverse()
    undoing.data[0] = undoing.data[0].replace(labelled(undoing.data[0].operation, gate.label))
    overlap = circuit.assign_parameters([0.5]).compose(undoing).measure_all(inplace=False)
    direct = AerSimulator(noise_model=noise).run(overlap, shots=SHOTS, seed_simulator=1).result()
    expected = direct.get_counts()["00"] / SHOTS
    assert expected < 0.7

    raw = {"estimator": "overlap", "mitigation": False, "seed": 0}
    job = KernelJob(circuit, [[0.5]], [[0.9]], shots=SHOTS, **raw)
    assert ROUTES[route](noise).run(job).matrix == pytest.approx(np.array([[expected]]), abs=0.025)
