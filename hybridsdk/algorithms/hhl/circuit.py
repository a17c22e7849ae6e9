"""The HHL circuit: preparation, phase estimation, conditional rotation, uncomputation.

Qubits run system, reference (if sampled), clock, flag. One circuit serves every right-hand side,
whose preparation angles are its parameters.
"""

import math

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import ParameterVector

from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.algorithms.hhl.preparation import (
    multiplex,
    multiplexed,
    preparation,
    preparation_angles,
    preparation_counts,
)


def build_circuit(design: Design) -> QuantumCircuit:
    """The circuit, at the parameters that `preparation_angles` gives for its first qubits.

    If sampled, those include the reference qubit. Where that is 0, the rotation simply sets the
    flag, so phase estimation cancels and a known state passes through, to interfere with x.
    """
    system = QuantumRegister(design.system.qubits, "system")
    reference = [QuantumRegister(1, "reference")] * design.sampled
    clock, flag = QuantumRegister(design.clock_qubits, "clock"), QuantumRegister(1, "flag")
    circuit = QuantumCircuit(system, *reference, clock, flag, name="hhl")

    width, real = len(system) + design.sampled, design.system.real
    angles = ParameterVector("b", preparation_counts(width, real)[0])
    circuit.compose(preparation(width, angles, real), range(width), inplace=True)

    estimation = _phase_estimation(design)
    circuit.compose(estimation, [*system, *clock], inplace=True)
    turns = 2 * np.arcsin(design.inversion.clock.sines)
    if design.sampled:
        turns = np.concatenate([np.full_like(turns, math.pi), turns])
    # The Fourier transform has no swaps, so the reading's lowest bit is on the last qubit.
    controls = [*clock[::-1], *circuit.qubits[len(system) : width]]
    multiplex(circuit, "ry", iter(multiplexed(turns)), flag[0], controls)
    circuit.compose(estimation.inverse(), [*system, *clock], inplace=True)

    if design.sampled:
        circuit.h(len(system))
        circuit.add_register(ClassicalRegister(circuit.num_qubits, "readout"))
        circuit.measure(circuit.qubits, circuit.clbits)
    return circuit


def gate_counts(design: Design) -> tuple[int, int]:
    """The gates of `build_circuit`, and the most CX that they compile to, without building it."""
    count = design.clock_qubits
    loading = preparation_counts(design.system.qubits + design.sampled, design.system.real)
    powers, powers_cx = design.evolution.gate_counts(count)
    taper, taper_cx = 0, 0
    if _tapered(design):
        taper, taper_cx = 2**count - 3, 2 ** (count - 1) + count - 3
    pairs, rotation = math.comb(count, 2), 2 ** (count + design.sampled)
    gates = sum(loading) + 2 * (taper + powers + 2 * count + pairs) + 2 * rotation + design.sampled
    return gates, loading[1] + 2 * (taper_cx + powers_cx + 2 * pairs) + rotation


def _tapered(design: Design) -> bool:
    return bool(np.ptp(design.inversion.clock.window) > 0)


def _phase_estimation(design: Design) -> QuantumCircuit:
    width, count = design.system.qubits, design.clock_qubits
    circuit = QuantumCircuit(width + count)
    clock = list(range(width, width + count))
    if _tapered(design):
        # The window is symmetric: prepare its first half, and mirror that.
        half = design.inversion.clock.window[None, : 2 ** (count - 1)]
        first = preparation(count - 1, preparation_angles(half, real=True)[0], real=True)
        circuit.compose(first, clock[:-1], inplace=True)
        circuit.h(clock[-1])
        circuit.cx(clock[-1], clock[:-1])
    else:
        circuit.h(clock)
    for control, power in zip(clock, design.evolution.controlled_powers(count), strict=True):
        circuit.compose(power, [*range(width), control], inplace=True)
    for high in reversed(range(count)):  # the inverse Fourier transform
        circuit.h(clock[high])
        for low in range(high):
            circuit.cp(-math.pi / 2 ** (high - low), clock[low], clock[high])
    return circuit
