"""The HHL circuit: preparation, phase estimation, conditional rotation, uncomputation.

Qubits run system, reference (if any), clock, flag. One circuit serves every right-hand side,
whose preparation angles are its parameters.
"""

import math

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import ParameterVector

from hybridsdk.algorithms.hhl.design import Design, Evolution
from hybridsdk.algorithms.hhl.system import System
from hybridsdk.jobs.circuits.preparation import (
    multiplex,
    multiplexed,
    preparation,
    preparation_angles,
    preparation_counts,
)


def build_circuit(design: Design, ending: QuantumCircuit | None = None) -> QuantumCircuit:
    """The circuit, at the parameters that `preparation_angles` gives for its first qubits.

    Those include any reference qubit. Where that is 0, the rotation simply sets the flag, so phase
    estimation cancels and a known state passes through, to interfere with x. An `ending` acts on
    the system just before it is measured.
    """
    system = QuantumRegister(design.system.qubits, "system")
    reference = [QuantumRegister(1, "reference")] if design.reference else []
    clock, flag = QuantumRegister(design.clock_qubits, "clock"), QuantumRegister(1, "flag")
    circuit = QuantumCircuit(system, *reference, clock, flag, name="hhl")

    width, real = len(system) + design.reference, design.system.real
    angles = ParameterVector("b", preparation_counts(width, real)[0])
    circuit.compose(preparation(width, angles, real), range(width), inplace=True)

    estimation = _phase_estimation(design)
    circuit.compose(estimation, [*system, *clock], inplace=True)
    turns = 2 * np.arcsin(design.inversion.clock.sines)
    if design.reference:
        turns = np.concatenate([np.full_like(turns, math.pi), turns])
    # The Fourier transform has no swaps, so the reading's lowest bit is on the last qubit.
    controls = [*clock[::-1], *circuit.qubits[len(system) : width]]
    multiplex(circuit, "ry", iter(multiplexed(turns)), flag[0], controls)
    circuit.compose(estimation.inverse(), [*system, *clock], inplace=True)

    if ending is not None:
        circuit.compose(ending, system, inplace=True)
    if design.reference:
        circuit.h(len(system))
    if design.sampled:
        circuit.add_register(ClassicalRegister(circuit.num_qubits, "readout"))
        circuit.measure(circuit.qubits, circuit.clbits)
    return circuit


def gate_counts(design: Design) -> tuple[int, int]:
    """The gates of `build_circuit`, and the most CX that they compile to, without building it."""
    return count_gates(
        design.system, design.evolution, design.clock_qubits, _tapered(design), design.reference
    )


def count_gates(
    system: System, evolution: Evolution, count: int, tapered: bool, reference: bool
) -> tuple[int, int]:
    """`gate_counts` for a clock of `count` qubits, whose table need not exist."""
    loading = preparation_counts(system.qubits + reference, system.real)
    powers, powers_cx = evolution.gate_counts(count)
    taper, taper_cx = 0, 0
    if tapered:
        taper, taper_cx = 2**count - 3, 2 ** (count - 1) + count - 3
    pairs, rotation = math.comb(count, 2), 2 ** (count + reference)
    gates = sum(loading) + 2 * (taper + powers + 2 * count + pairs) + 2 * rotation + reference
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
