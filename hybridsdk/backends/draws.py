"""Shots drawn from exact probabilities, for simulators."""

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.arrays import Bits, Floats, Seeds


def split_measurements(circuit: QuantumCircuit) -> tuple[QuantumCircuit, dict[int, int]]:
    """The circuit without its final measurements, and the qubit that each clbit reads."""
    body = circuit.copy_empty_like()
    readout: dict[int, int] = {}
    measured = set()
    for instruction in circuit.data:
        if instruction.name == "measure":
            (qubit,), (clbit,) = instruction.qubits, instruction.clbits
            readout[circuit.find_bit(clbit).index] = circuit.find_bit(qubit).index
            measured.add(qubit)
        elif instruction.name != "barrier":
            if instruction.clbits or measured.intersection(instruction.qubits):
                raise ValueError("measurements must come at the end of the circuit")
            body.append(instruction, copy=False)
    return body, readout


def draw_bits(
    probabilities: Floats, readout: dict[int, int], clbits: int, shots: int, seeds: Seeds
) -> Bits:
    """Bits shaped (rows, shots, clbits), from each row's distribution over outcomes.

    `readout` says which bit of an outcome each clbit holds. Other clbits stay 0.
    """
    bits = np.zeros((len(seeds), shots, clbits), dtype=np.uint8)
    outcomes = np.empty((len(seeds), shots), dtype=np.min_scalar_type(probabilities.shape[1]))
    for row, (cumulative, seed) in enumerate(zip(probabilities.cumsum(1), seeds, strict=True)):
        points = np.random.default_rng(seed).random(shots) * cumulative[-1]
        outcomes[row] = cumulative[:-1].searchsorted(points, side="right")
    for clbit, position in readout.items():
        bits[:, :, clbit] = (outcomes >> position) & 1
    return bits
