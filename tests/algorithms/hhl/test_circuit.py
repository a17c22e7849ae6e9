import math

import numpy as np
import pytest
from qiskit import transpile
from qiskit.quantum_info import Statevector

from hybridsdk import HHLJob, Scheduler, hhl_circuit
from hybridsdk.jobs.circuits.preparation import preparation, preparation_angles
from tests.algorithms.hhl.systems import BASIS, KINDS, Reference, random_system, relative_error


@pytest.mark.parametrize("real", [True, False])
@pytest.mark.parametrize("qubits", [1, 2, 4])
def test_preparation_is_exact_with_zeros_and_over_twelve_decades(qubits, real):
    rng = np.random.default_rng(qubits)
    shape = 25, 2**qubits
    states = 10 ** rng.uniform(-12, 0, shape) * (rng.random(shape) < 0.7)
    states[:, -1] += 1e-6
    states = states * (rng.choice([-1, 1], shape) if real else np.exp(7j * rng.random(shape)))
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    for state, angles in zip(states, preparation_angles(states, real), strict=True):
        assert np.abs(Statevector(preparation(qubits, angles, real)).data - state).max() < 1e-13


@pytest.mark.parametrize("kind", KINDS)
def test_the_circuit_alone_gives_x(kind):
    A, b = random_system(3, 4, kind, complex_=kind == "general", columns=2)
    circuit = hhl_circuit(HHLJob(A, b, 1e-4), column=1)
    x = Statevector(circuit).data[circuit.metadata["indices"]] * circuit.metadata["scale"]
    assert relative_error(x, np.linalg.solve(A, b[:, 1])) <= 1e-4
    assert [register.name for register in circuit.qregs] == ["system", "clock", "flag"]


def test_beside_the_evolution_the_circuit_knows_only_the_bounds():
    def gates(values):
        circuit = hhl_circuit(HHLJob(np.diag(values), np.ones(4)))
        return [(one.name, one.params) for one in circuit.data if one.name != "unitary"]

    assert gates([1.01, 2, 3, 7.9]) == gates([1.1, 5, 6.5, 7])


@pytest.mark.parametrize("shots", [None, 1])
@pytest.mark.parametrize(
    ("size", "complex_", "options"),
    [
        (2, False, {"clock_qubits": 1}),
        (2, True, {"clock_qubits": 2}),
        (8, False, {"clock_qubits": 4}),
        (3, True, {"clock_qubits": 3, "textbook": True}),
        (4, True, {"clock_qubits": 2, "evolution": "pauli", "steps": 2}),
    ],
)
def test_the_reported_resources_are_those_of_the_circuit(size, complex_, options, shots):
    job = HHLJob(*random_system(size, 3, complex_=complex_), math.inf, shots, **options)
    backend = Reference(exact_qubits=16)
    result = Scheduler(backend).run(job)
    circuit = backend.requests[0].circuit
    assert result.qubits == circuit.num_qubits
    assert result.gates == circuit.size(lambda one: one.name != "measure")
    compiled = transpile(circuit, basis_gates=list(BASIS), optimization_level=0)
    assert 0.8 * result.two_qubit_gates <= compiled.num_nonlocal_gates() <= result.two_qubit_gates
    (note,) = Scheduler().plan(job).notes
    assert f"{result.qubits} qubits ({result.clock_qubits} for the clock)" in note
    assert f"{result.gates:,} gates" in note


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (HHLJob(np.eye(2), [0, 0]), "b is zero"),
        (HHLJob(np.eye(2), [1, 0], clock_qubits=18), "gates, over the limit"),
        (HHLJob(np.eye(513), np.ones(513)), "gates on 11 qubits"),
    ],
)
def test_a_circuit_that_cannot_be_built_is_refused(job, cause):
    with pytest.raises(ValueError, match=cause):
        hhl_circuit(job)
