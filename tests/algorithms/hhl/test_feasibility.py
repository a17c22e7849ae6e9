import math

import pytest
from qiskit.circuit import Gate, Measure, Parameter
from qiskit.circuit.library import CZGate, RZGate, SXGate
from qiskit.transpiler import CouplingMap, InstructionProperties, Target
from qiskit_aer.noise import NoiseModel, depolarizing_error

from hybridsdk import HHLJob, HybridError, Scheduler
from hybridsdk.algorithms.hhl import feasibility
from hybridsdk_aer import AerBackend
from tests.algorithms.hhl.systems import BASIS, Reference, error_of, random_system

A, B = [[2, -0.7], [-0.7, 2]], [1, 0]


def line(qubits, error, entangler=None):
    target = Target(num_qubits=qubits)
    for gate in (RZGate(Parameter("angle")), SXGate(), Measure()):
        target.add_instruction(gate, {(qubit,): None for qubit in range(qubits)})
    edges = CouplingMap.from_line(qubits).get_edges()
    rates = {edge: InstructionProperties(error=error) for edge in edges}
    target.add_instruction(entangler or CZGate(), rates)
    return target


class Device(Reference):
    """Five qubits in a line, whose CZ gates are as noisy as it declares."""

    def __init__(self, error):
        super().__init__(max_qubits=5, noisy=True, target=line(5, error))
        noise = NoiseModel(["rz", "sx", "cz"])
        noise.add_all_qubit_quantum_error(depolarizing_error(error * 4 / 3, 2), "cz")
        self.sample = AerBackend(noise_model=noise).sample


@pytest.mark.parametrize(("error", "tolerance"), [(2e-4, 0.05), (3e-3, 0.3)])
def test_a_quiet_enough_device_meets_the_tolerance(error, tolerance):
    result = Scheduler(Device(error)).run(HHLJob(A, B, tolerance, seed=0))
    assert error_of(result, A, B) <= result.budget.total <= tolerance


def test_the_noise_expected_is_about_the_error_seen():
    result = Scheduler(Device(5e-3)).run(HHLJob(A, B, math.inf, shots=100_000, seed=0))
    assert error_of(result, A, B) == pytest.approx(result.budget.noise, rel=0.3)


@pytest.mark.parametrize(
    ("capabilities", "system", "cause"),
    [
        ({"target": line(5, 5e-3)}, (A, B), "too deep for its error rates"),
        ({"target": line(5, 5e-3, Gate("own", 2, []))}, (A, B), "too deep for its error rates"),
        ({"target": line(5, 0.2)}, (A, B, math.inf), "too deep for its error rates"),
        ({"max_qubits": 4}, (A, B), "at most 4 qubits, and the circuit has 5"),
        ({"basis_gates": BASIS}, random_system(128, 5), "would compile to about"),
    ],
)
def test_an_unfit_backend_is_refused_before_anything_is_spent(capabilities, system, cause):
    backend, job = Reference(**capabilities), HHLJob(*system)
    for attempt in (Scheduler(backend).plan, Scheduler(backend).run):
        with pytest.raises(HybridError, match=cause):
            attempt(job)
    result = Scheduler([backend, "native"]).run(job)
    assert (result.backend, backend.requests) == ("native", [])
    assert cause in result.passed_over[0]


def test_a_hopeless_circuit_is_refused_without_being_built(monkeypatch):
    monkeypatch.delattr(feasibility, "build_circuit")
    backend = Reference(max_qubits=156, target=line(156, 2e-3))
    with pytest.raises(HybridError, match="too deep"):
        Scheduler(backend).plan(HHLJob(*random_system(16, 20)))
