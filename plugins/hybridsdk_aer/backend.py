"""The `aer` backend."""

import functools
import os
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import psutil
from pydantic import Field
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping
from qiskit.transpiler import Target

from hybridsdk.plugin import (
    BackendOptions,
    Bits,
    Complexes,
    Floats,
    GateBackend,
    GateCapabilities,
    HybridError,
    SampleRequest,
    StateRequest,
    Unavailable,
    draw_bits,
    spans,
    split_measurements,
    thread_count,
)

_DENSE_QUBITS = int(np.log2(psutil.virtual_memory().total / 64))
_MPS_QUBITS = 63  # Aer's own limit for this method
_MAX_OUTCOMES = 2**22  # probabilities held at a time
_PARENT = os.getpid()


class AerBackend(GateBackend):
    """Exact where it can be. With a noise model, it only samples."""

    class Options(BackendOptions):
        method: Literal[
            "automatic", "statevector", "density_matrix", "matrix_product_state", "tensor_network"
        ] = Field("automatic", description="Aer's simulation method")
        device: Literal["CPU", "GPU"] = Field("CPU", description="GPU needs qiskit-aer-gpu")
        noise_model: Any = Field(None, description="a qiskit_aer NoiseModel")
        simulator_options: dict[str, Any] = Field({}, description="passed on to AerSimulator")

    options: Options

    def check(self) -> None:
        if self.options.device != "CPU" and self.options.device not in self._devices:
            raise Unavailable("this build of Aer has no GPU support; install qiskit-aer-gpu")

    @functools.cached_property
    def capabilities(self) -> GateCapabilities:
        method = self.options.method
        qubits = {"density_matrix": _DENSE_QUBITS // 2, "matrix_product_state": _MPS_QUBITS}
        pure = not self._noisy and method != "density_matrix"
        exact_qubits = {"matrix_product_state": 20}.get(method, _DENSE_QUBITS)
        return GateCapabilities(
            max_qubits=qubits.get(method, _DENSE_QUBITS),
            exact_qubits=exact_qubits if pure else 0,
            noisy=self._noisy,
        )

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int] | None) -> QuantumCircuit:
        # Noise attaches to gate names, so any gate outside the model's basis would stay ideal.
        source = self.options.noise_model if self._noisy else self._simulator.configuration()
        # Only plain gates are kept: Aer crashes on the multiplexer of an inverted preparation.
        plain = {*get_standard_gate_name_mapping(), "unitary"} - {"delay", "reset"}
        basis = sorted(plain.intersection(source.basis_gates) | {"measure"})
        if qubits is not None:
            placed = QuantumCircuit(max(qubits) + 1, circuit.num_clbits)
            circuit = placed.compose(circuit, list(qubits))
        target = Target.from_configuration(basis, custom_name_mapping={"unitary": UnitaryGate})
        return transpile(circuit, target=target, optimization_level=0)

    def states(self, request: StateRequest) -> Complexes:
        from qiskit_aer.library import SaveStatevector

        # Aer loses a global phase that depends on parameters, so it is applied here.
        circuit, phase = request.circuit.copy(), request.circuit.global_phase
        circuit.global_phase = 0
        circuit.append(SaveStatevector(circuit.num_qubits), circuit.qubits)
        data = self._run(circuit, request, request.values, shots=1)
        states = np.array([np.asarray(one["statevector"]) for one in data])
        if getattr(phase, "parameters", None):
            parameters = request.circuit.parameters
            phase = [
                phase.bind_all(dict(zip(parameters, row, strict=True))) for row in request.values
            ]
        states *= np.exp(1j * np.array(phase, dtype=float)).reshape(-1, 1)
        return states

    def sample(self, request: SampleRequest) -> Bits:
        body, readout = split_measurements(request.circuit)
        used = {qubit for instruction in body.data for qubit in instruction.qubits}
        width = max(len(used), len(set(readout.values())))
        mixed = self._noisy and self.options.method in ("automatic", "density_matrix")
        # Past a few qubits, a density matrix costs more than a trajectory for each shot.
        if readout and (2**width <= request.shots * mixed or (not self._noisy and width <= 20)):
            return self._draw(request, body, readout)
        return np.array([self._shoot(request, row) for row in range(len(request.values))])

    def _draw(self, request: SampleRequest, body: QuantumCircuit, readout: dict[int, int]) -> Bits:
        """All rows in one run, each drawn from Aer's exact distribution with its own seed."""
        from qiskit_aer.library import SaveProbabilities

        qubits = sorted(set(readout.values()))
        errors = self._measurement_errors(qubits)
        if errors is None:
            return np.array([self._shoot(request, row) for row in range(len(request.values))])
        body.append(SaveProbabilities(len(qubits)), qubits)
        positions = {clbit: qubits.index(qubit) for clbit, qubit in readout.items()}
        method = {"method": "density_matrix"} if self._noisy else {}
        parts = []
        for rows in spans(len(request.values), max(_MAX_OUTCOMES >> len(qubits), 1)):
            data = self._run(body, request, request.values[rows], shots=1, **method)
            chances = np.array([one["probabilities"] for one in data]).clip(0)
            for position, confusion in errors.items():
                grouped = chances.reshape(-1, 2, 2**position)
                chances = np.einsum("ats,tr->ars", grouped, confusion).reshape(chances.shape)
            seeds = request.seeds[rows]
            parts.append(draw_bits(chances, positions, body.num_clbits, request.shots, seeds))
        return np.concatenate(parts)

    def _shoot(self, request: SampleRequest, row: int) -> Bits:
        """One row in a run of its own, since Aer takes one seed a run."""
        seed = int(request.seeds[row]) >> 2
        (data,) = self._run(
            request.circuit,
            request,
            request.values[row : row + 1],
            shots=request.shots,
            memory=True,
            seed_simulator=seed,
        )
        outcomes = np.array([int(word, 16) for word in data["memory"]], dtype=object)
        return np.array((outcomes[:, None] >> np.arange(request.circuit.num_clbits)) & 1, np.uint8)

    def _measurement_errors(self, qubits: list[int]) -> dict[int, Floats] | None:
        """Confusion matrices by position in `qubits`; None if the errors take more than that."""
        errors: dict[int, Floats] = {}
        # Errors on named qubits come last, because they replace those on all qubits.
        for error in sorted(self._errors_on_measure, key=lambda error: "gate_qubits" in error):
            if error["type"] != "roerror" or len(error["probabilities"]) != 2:
                return None
            for (qubit,) in error.get("gate_qubits", zip(qubits)):
                if qubit in qubits:
                    errors[qubits.index(qubit)] = np.array(error["probabilities"])
        return errors

    def _run(
        self, circuit: QuantumCircuit, request: Any, values: Floats, **options: Any
    ) -> list[dict[str, Any]]:
        """Aer's data for each row of `values`, whose columns are the request's parameters."""
        columns = dict(zip(request.circuit.parameters, values.T, strict=True))
        binds = {parameter: columns[parameter].tolist() for parameter in circuit.parameters}
        result = self._simulator.run(
            circuit,
            parameter_binds=[binds] if binds else None,
            # OpenMP hangs in a forked child whose parent has used it.
            max_parallel_threads=thread_count() if os.getpid() == _PARENT else 1,
            **options,
        ).result()
        if not result.success:
            raise HybridError(f"backend {self.name!r} failed: {result.status}")
        data = [one.data.to_dict() for one in result.results]
        return data if binds else data * len(values)

    @functools.cached_property
    def _noisy(self) -> bool:
        return self.options.noise_model is not None and not self.options.noise_model.is_ideal()

    @functools.cached_property
    def _errors_on_measure(self) -> list[dict[str, Any]]:
        errors = self.options.noise_model.to_dict()["errors"] if self._noisy else []
        return [error for error in errors if "measure" in error["operations"]]

    @functools.cached_property
    def _devices(self) -> tuple[str, ...]:
        from qiskit_aer import AerSimulator

        return tuple(AerSimulator().available_devices())

    @functools.cached_property
    def _simulator(self) -> Any:
        from qiskit_aer import AerSimulator

        options = self.options
        return AerSimulator(
            method=options.method,
            device=options.device,
            noise_model=options.noise_model,
            **options.simulator_options,
        )
