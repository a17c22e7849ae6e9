"""The Qulacs simulator as a gate backend."""

import numpy as np
import qulacs
from pydantic import Field
from qiskit import QuantumCircuit

from hybridsdk import plugin

# Qulacs's RX, RY and RZ turn the other way from Qiskit's. Its RotX, RotY and RotZ agree.
GATES = {
    "h": qulacs.gate.H,
    "rx": qulacs.gate.RotX,
    "ry": qulacs.gate.RotY,
    "rz": qulacs.gate.RotZ,
    "cx": qulacs.gate.CNOT,
    "cz": qulacs.gate.CZ,
}


class QulacsBackend(plugin.GateBackend):
    """Exact states, and shots drawn from them."""

    class Options(plugin.BackendOptions):
        qubits: int = Field(24, ge=1, description="the most that this machine has the memory for")

    @property
    def capabilities(self) -> plugin.GateCapabilities:
        qubits = self.options.qubits
        return plugin.GateCapabilities(
            max_qubits=qubits, exact_qubits=qubits, ideal=True, basis_gates=tuple(GATES)
        )

    def states(self, request: plugin.StateRequest) -> plugin.Complexes:
        return np.array([simulate(request.circuit, row) for row in request.values])

    def sample(self, request: plugin.SampleRequest) -> plugin.Bits:
        body, readout = plugin.split_measurements(request.circuit)
        chances = np.abs([simulate(body, row) for row in request.values]) ** 2
        return plugin.draw_bits(chances, readout, body.num_clbits, request.shots, request.seeds)


def simulate(circuit: QuantumCircuit, values: plugin.Floats) -> plugin.Complexes:
    bound, state = circuit.assign_parameters(values), qulacs.QuantumState(circuit.num_qubits)
    for gate in bound.data:
        if gate.name != "barrier":
            qubits = [bound.find_bit(qubit).index for qubit in gate.qubits]
            GATES[gate.name](*qubits, *gate.params).update_quantum_state(state)
    return state.get_vector() * np.exp(1j * bound.global_phase)
