"""Readout correction: each qubit is prepared in 0 and in 1, and its two error rates measured."""

import numpy as np

from hybridsdk.algorithms.kernel.circuits import readout_circuit
from hybridsdk.algorithms.kernel.design import CALIBRATION_SHOTS, Design
from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.requests import SampleRequest
from hybridsdk.seeds import derive_seed, row_seeds

_LEAST_CONTRAST = 0.1  # a qubit that reads worse is not worth amplifying


def readout_requests(design: Design) -> list[SampleRequest]:
    """The calibration, if the design calls for one."""
    if not design.calibrates_readout:
        return []
    assert design.job.seed is not None
    turns = np.array([[0.0], [np.pi]])
    seeds = row_seeds(derive_seed(design.job.seed, "readout"), turns)
    shots = CALIBRATION_SHOTS * design.shots
    return [design.request(readout_circuit(design.job.qubits), turns, shots, seeds, count_ones)]


def reading_values(design: Design, answers: list[Indices]) -> Floats:
    """For each place in a block, the values of readings 0 and 1 whose mean is the true <Z>.

    `answers` are those to `readout_requests`. With none, the values are 1 and -1.
    """
    signs = np.tile([1.0, -1.0], (design.job.qubits, 1))
    if not answers:
        return signs
    zero, one = 1 - 2 * answers[0][:, :, None] / design.taken(CALIBRATION_SHOTS * design.shots)
    values: Floats = (signs - (zero + one) / 2) / np.maximum((zero - one) / 2, _LEAST_CONTRAST)
    return values


def count_ones(bits: Bits) -> Indices:
    counts: Indices = bits.sum(axis=1, dtype=np.intp)
    return counts
