"""Aer's noise, looked up one instruction at a time, so that a block pays only for its own."""

from typing import Any

import numpy as np
from qiskit.circuit import Instruction
from qiskit.transpiler import InstructionProperties, Target

from hybridsdk.plugin import Floats

Qubits = tuple[int, ...]


class Noise:
    """No noise. Subclasses add it by physical qubit."""

    def error(self, operation: Instruction, qubits: Qubits) -> Any:
        """The `QuantumError` that follows a gate or precedes a measurement, or None."""
        return None

    def confusion(self, qubit: int) -> Floats | None:
        """The chance of each reading (columns) for each true value (rows), or None if exact."""
        return None


class ModelNoise(Noise):
    """The noise in a `NoiseModel`, whose only public view, `to_dict`, expands every error."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def error(self, operation: Instruction, qubits: Qubits) -> Any:
        # As in Aer, a label stands for the name, and an error on named qubits replaces a general.
        name = operation.label or operation.name
        local = self._model._local_quantum_errors.get(name, {})
        error = local.get(qubits, self._model._default_quantum_errors.get(name))
        return error.to_quantum_error() if hasattr(error, "to_quantum_error") else error

    def confusion(self, qubit: int) -> Floats | None:
        error = self._model._local_readout_errors.get((qubit,), self._model._default_readout_error)
        return None if error is None else np.asarray(error.probabilities)


class DeviceNoise(Noise):
    """What `NoiseModel.from_backend` holds, without the seconds that a whole chip takes."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._errors: dict[tuple[str, Qubits, float | None], Any] = {}

    def error(self, operation: Instruction, qubits: Qubits) -> Any:
        from qiskit_aer.noise.device import basic_device_gate_errors

        name, target = operation.name, self._target
        if name == "delay":
            properties = InstructionProperties(self._seconds(operation))
        elif (properties := target[name].get(qubits)) is None:
            return None
        key = name, qubits, properties.duration
        if key not in self._errors:
            alone = Target(qubit_properties=target.qubit_properties)
            alone.add_instruction(target.operation_from_name(name), {qubits: properties})
            relaxes = target.qubit_properties is not None
            found = basic_device_gate_errors(target=alone, thermal_relaxation=relaxes)
            self._errors[key] = found[0][2] if found else None
        return self._errors[key]

    def confusion(self, qubit: int) -> Floats | None:
        flip = getattr(self._target["measure"].get((qubit,)), "error", None)
        return np.array([[1 - flip, flip], [flip, 1 - flip]]) if flip else None

    def _seconds(self, delay: Instruction) -> float:
        from qiskit.utils import apply_prefix

        if delay.unit == "dt":
            return float(delay.duration * self._target.dt)
        return float(apply_prefix(delay.duration, delay.unit))
