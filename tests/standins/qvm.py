"""A stand-in for Rigetti's QVM server. It parses Quil and simulates it with Qiskit.

    with QvmStandIn() as qvm:
        for name, value in qvm.environment.items():
            monkeypatch.setenv(name, value)
        Scheduler(gate="rigetti").run(job)

Every request is a `POST /`, which is `ANY`. The first from a backend asks for the version.
"""

import sys

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Statevector
from quil.program import Program

from tests.standins.server import Reply, StandIn, route

ANY = "POST", "/"

# The server's standard gates that Qiskit has too. Without quilc, it runs no others.
_GATES = {name.upper(): name for name in ("x", "y", "z", "h", "s", "t", "rx", "ry", "rz", "cz")}
_GATES |= {"I": "id", "PHASE": "p", "CNOT": "cx", "CPHASE": "cp", "SWAP": "swap", "CCNOT": "ccx"}


class QvmStandIn(StandIn):
    def __init__(self, max_qubits=24):
        super().__init__()
        self.max_qubits = max_qubits
        self.programs: list[str] = []
        """Every program that ran."""
        self.executions = 0

    @property
    def environment(self):
        """The variables that point every one of the client's endpoints here."""
        return {
            "QCS_SETTINGS_APPLICATIONS_QVM_URL": self.url,
            "QCS_SETTINGS_APPLICATIONS_QUILC_URL": self.url.replace("http", "tcp"),
        }

    def error(self, status, message=None):
        reply = super().error(status, message)
        if status != 400:
            return reply
        return Reply({"error_type": "qvm_error", "status": reply.body["error"]}, status)

    @route(*ANY)
    def _answer(self, request):
        body = request.json()
        if body["type"] == "version":
            return Reply("1.17.2 [stand-in]", content_type="text/plain")
        try:
            memory = self._multishot(body["compiled-quil"], body["trials"], body.get("rng-seed"))
        except ValueError as error:
            return self.error(400, str(error))
        self.programs.append(body["compiled-quil"])
        self.executions += body["trials"]
        return {name: memory[name].tolist() for name in body["addresses"]}

    def _multishot(self, quil, trials, seed):
        program = Program.parse(quil)
        used = sorted(qubit.to_fixed() for qubit in program.get_used_qubits())
        if used and used[-1] >= self.max_qubits:
            raise ValueError(f"{used[-1] + 1} qubits were requested, of {self.max_qubits}")
        gates, reads = get_standard_gate_name_mapping(), []
        circuit = QuantumCircuit(max(used, default=0) + 1)
        for instruction in program.body_instructions:
            if measurement := instruction.as_measurement():
                reads.append((measurement.qubit.to_fixed(), measurement.target))
                continue
            gate = instruction.as_gate()
            if reads or gate is None or gate.modifiers or gate.name not in _GATES:
                raise ValueError(f"cannot run {instruction.to_quil()}")
            angles = [angle.evaluate({}, {}).real for angle in gate.parameters]
            if any(0 < abs(angle) < sys.float_info.min for angle in angles):
                raise ValueError("floating-point underflow")
            qubits = [qubit.to_fixed() for qubit in gate.qubits]
            circuit.append(gates[_GATES[gate.name]].base_class(*angles), qubits)

        chances = Statevector(circuit).probabilities()
        outcomes = np.random.default_rng(seed).choice(len(chances), trials, p=chances)
        memory = {
            name: np.zeros((trials, region.size.length), dtype=int)
            for name, region in program.memory_regions.items()
        }
        for qubit, target in reads:
            memory[target.name][:, target.index] = outcomes >> qubit & 1
        return memory
