"""Converts requests for IBM's sampler, and converts its results back."""

import math
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.plugin import Bits, Floats, SampleRequest
from hybridsdk_ibm.options import IbmOptions

# Each randomization is a circuit to load, at a cost that IBM's formula leaves out.
_LEAST_SHOTS = 16


def pub(request: SampleRequest) -> tuple[QuantumCircuit, Floats | None, int]:
    """The request for the sampler, which returns bits by register: here the one named `c`."""
    source = request.circuit
    circuit = QuantumCircuit(source.num_qubits, source.num_clbits).compose(source)
    values = request.values if circuit.num_parameters else None
    return circuit, values, _shape(request)[1]


def settings(request: SampleRequest, options: IbmOptions) -> dict[str, Any]:
    """The sampler's options for twirling and dynamical decoupling."""
    chosen: dict[str, Any] = {}
    if options.twirling:
        randomizations, shots = _randomizations(_shape(request)[1], options)
        chosen["twirling"] = {
            "enable_gates": True,
            "enable_measure": True,
            "num_randomizations": randomizations,
            "shots_per_randomization": shots,
        }
    if options.dynamical_decoupling:
        chosen["dynamical_decoupling"] = {
            "enable": True,
            "sequence_type": options.dynamical_decoupling,
            "skip_reset_qubits": True,  # or every unused qubit of the chip would be pulsed
        }
    return chosen


def executions(request: SampleRequest, options: IbmOptions) -> int:
    """What IBM runs and charges for. Twirling rounds shots up, to share them out equally."""
    rows, shots = _shape(request)
    return rows * (math.prod(_randomizations(shots, options)) if options.twirling else shots)


def max_executions(options: IbmOptions) -> int:
    """The most that a request may ask for, so that it is within IBM's limit once rounded up."""
    spare = options.max_executions // (_LEAST_SHOTS + 1) if options.twirling else 0
    return options.max_executions - spare


def twirled(request: SampleRequest, options: IbmOptions) -> QuantumCircuit:
    """The circuit with the layers of random gates that the sampler adds."""
    from qiskit_ibm_runtime.executor_sampler.prepare import prepare
    from qiskit_ibm_runtime.options_models import SamplerOptions

    twirling = SamplerOptions(twirling=settings(request, options)["twirling"])
    program, _ = prepare([pub(request)], twirling)
    return program.items[0].circuit


def bits(result: Any, request: SampleRequest) -> Bits:
    """The sampler's result shaped (rows, shots, clbits), without the shots that twirling added."""
    (only,) = result
    measured: Bits = only.data.c.to_bool_array(order="little").view(np.uint8)
    if not request.circuit.num_parameters:
        # Shots are dealt to the rows in turn, so that each row has every randomization.
        dealt = measured[: request.executions].reshape(request.shots, len(request.values), -1)
        measured = dealt.swapaxes(0, 1)
    return np.ascontiguousarray(measured[:, : request.shots])


def _shape(request: SampleRequest) -> tuple[int, int]:
    """The rows and shots to send. The sampler drops rows that have no values."""
    if request.circuit.num_parameters:
        return len(request.values), request.shots
    return 1, request.executions


def _randomizations(shots: int, options: IbmOptions) -> tuple[int, int]:
    """How many random circuits a row becomes, and the shots of each."""
    count = max(1, min(options.randomizations, shots // _LEAST_SHOTS))
    return count, math.ceil(shots / count)
