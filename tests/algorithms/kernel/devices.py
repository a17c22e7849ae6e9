"""Small gate backends for the kernel's tests."""

import numpy as np
from qiskit.circuit import Measure, Parameter
from qiskit.circuit.library import CZGate, RZGate, SXGate, XGate
from qiskit.transpiler import CouplingMap, InstructionProperties, Target
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

from hybridsdk import Scheduler
from hybridsdk.plugin import Billing, GateBackend, GateCapabilities
from hybridsdk_aer import DeviceNoise, Simulator
from hybridsdk_native.gate import NativeSimulator


def rows(count, features=2, spread=0.3, seed=0):
    return np.random.default_rng(seed).normal(np.pi, spread, (count, features))


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def grid_target(height, width, gate=0.0, readout=0.0, faults=None):
    return coupled_target(CouplingMap.from_grid(height, width), gate, readout, faults)


def all_to_all_target(qubits, gate=0.0, readout=0.0, faults=None):
    return coupled_target(CouplingMap.from_full(qubits), gate, readout, faults)


def coupled_target(coupling, gate, readout, faults):
    """`faults` overrides the error of a coupler (a, b), with a < b, or of a readout (q,)."""
    faults, qubits = faults or {}, [(qubit,) for qubit in range(coupling.size())]
    edges = [edge for edge in coupling if edge[0] < edge[1]]
    target = Target(num_qubits=len(qubits))
    for operation, places, error in [
        (RZGate(Parameter("a")), qubits, None),
        (SXGate(), qubits, None),
        (XGate(), qubits, None),
        (CZGate(), edges, gate),
        (Measure(), qubits, readout),
    ]:
        errors = {on: 0.0 if error is None else faults.get(on, error) for on in places}
        target.add_instruction(
            operation, {on: InstructionProperties(0.0, one) for on, one in errors.items()}
        )
    return target


class Sampler(GateBackend):
    """Only samples, and keeps its requests. With a `target`, it has that target's noise."""

    def __init__(self, name="sampler", billing=None, **capabilities):
        super().__init__()
        self.plugin, self._billing = name, billing or Billing()
        self._capabilities = GateCapabilities(**{"max_qubits": 24} | capabilities)
        target = self._capabilities.target
        self._simulator = NativeSimulator() if target is None else Simulator(DeviceNoise(target))
        self.requests = []

    @property
    def capabilities(self):
        return self._capabilities

    @property
    def billing(self):
        return self._billing

    @property
    def executions(self):
        return sum(request.executions for request in self.requests)

    def sample(self, request):
        self.requests.append(request)
        return self._simulator.sample(request)


def noisy_aer(gate=0.0, flips=(0.0, 0.0)):
    """`flips` are the chances of reading a 0 as 1, and a 1 as 0."""
    model = NoiseModel()
    if gate:
        model.add_all_qubit_quantum_error(depolarizing_error(gate, 2), "cx")
    up, down = flips
    model.add_all_qubit_readout_error(ReadoutError([[1 - up, up], [down, 1 - down]]))
    return Scheduler(gate="aer", options={"aer": {"noise_model": model}})
