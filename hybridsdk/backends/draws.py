"""Shots drawn from exact probabilities, for simulators."""

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.arrays import Bits, Floats, Seeds


def split_measurements(circuit: QuantumCircuit) -> tuple[QuantumCircuit, dict[int, int]]:
    """Take the final measurements off a circuit.

    Parameters
    ----------
    circuit : QuantumCircuit
        A circuit whose measurements all come at its end.

    Returns
    -------
    body : QuantumCircuit
        The circuit without measurements and barriers.
    readout : dict
        The qubit that each clbit reads.
    """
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
    """Draw seeded shots from each row's distribution over outcomes.

    Parameters
    ----------
    probabilities : ndarray of shape (rows, outcomes)
        The chance of each outcome. Qubit 0 is the lowest bit of an index.
    readout : dict
        The qubit that each clbit reads. Other clbits stay 0.
    clbits : int
        The number of clbits.
    shots : int
        The shots of each row.
    seeds : ndarray of uint64
        A seed for each row.

    Returns
    -------
    ndarray of shape (rows, shots, clbits)
        The bits, as `GateBackend.sample` returns them.
    """
    bits = np.zeros((len(seeds), shots, clbits), dtype=np.uint8)
    outcomes = np.empty((len(seeds), shots), dtype=np.min_scalar_type(probabilities.shape[1]))
    for row, (cumulative, seed) in enumerate(zip(probabilities.cumsum(1), seeds, strict=True)):
        points = np.random.default_rng(seed).random(shots) * cumulative[-1]
        outcomes[row] = cumulative[:-1].searchsorted(points, side="right")
    for clbit, position in readout.items():
        bits[:, :, clbit] = (outcomes >> position) & 1
    return bits
