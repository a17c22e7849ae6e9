"""Readout correction: each qubit is prepared in 0 and in 1, and its two error rates measured.

The scheduler measures the calibration beside the rows that it corrects, and keeps it with them.
So a row that is cached or replayed brings its own, and a new row never gets an old one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.algorithms.kernel.circuits import readout_circuit
from hybridsdk.algorithms.kernel.design import CALIBRATION_SHOTS, Design
from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.requests import SampleRequest
from hybridsdk.seeds import derive_seed, row_seeds

_LEAST_CONTRAST = 0.1  # a qubit that reads worse is not worth amplifying


def readout_request(design: Design) -> SampleRequest | None:
    """The calibration, if the design calls for one."""
    if not design.calibrates_readout:
        return None
    assert design.job.seed is not None
    turns = np.array([[0.0], [np.pi]])
    seeds = row_seeds(derive_seed(design.job.seed, "readout"), turns)
    # Where the copies run different rows, each copy is calibrated by itself.
    turns, seeds = (np.repeat(one, design.packing.rows, axis=0) for one in (turns, seeds))
    shots = CALIBRATION_SHOTS * design.shots
    return design.request(readout_circuit(design.job.qubits), turns, shots, seeds, count_ones)


@dataclass(frozen=True, eq=False)
class Readings:
    """The counts of some rows, and how to correct each row for the errors of its readout."""

    counts: NDArray[Any]
    values: Floats
    """By calibration and place in a block, the values of readings 0 and 1 whose mean is <Z>."""
    calibration: Indices
    """Which of the `values` belong to each row."""

    @classmethod
    def of(
        cls, design: Design, answers: Sequence[Any], rows: int, tallied: bool = True
    ) -> "Readings":
        """The answers for so many rows, which had `readout_request` as their calibration."""
        packing, signs = design.packing, np.tile([1.0, -1.0], (1, design.job.qubits, 1))
        calibrated = design.calibrates_readout
        counts = np.concatenate([answer.counts for answer in answers] if calibrated else answers)
        counts = (packing.counts_by_row(counts) if tallied else packing.bits_by_row(counts))[:rows]
        if not calibrated:
            return cls(counts, signs, np.zeros(rows, dtype=np.intp))
        ones = np.concatenate([answer.calibration for answer in answers])
        # Neighbours nearly always share a calibration, and only the changes need sorting out.
        changes = np.append(True, (ones[1:] != ones[:-1]).reshape(-1, ones[0].size).any(axis=1))
        distinct, which = np.unique(ones[changes], axis=0, return_inverse=True)
        by_copy = distinct.reshape(len(distinct), 2, packing.rows, -1).swapaxes(0, 1)
        means = 1 - 2 * by_copy / design.taken(CALIBRATION_SHOTS * design.shots)
        zero, one = means.reshape(2, -1, design.job.qubits, 1)
        values = (signs - (zero + one) / 2) / np.maximum((zero - one) / 2, _LEAST_CONTRAST)
        numbers = np.add.outer(which[changes.cumsum() - 1] * packing.rows, np.arange(packing.rows))
        return cls(counts, values, numbers.ravel()[:rows])

    def by_row(self, places: Sequence[int]) -> Floats:
        """The values for each row and each qubit of a circuit that ends in these `places`."""
        values: Floats = self.values[:, list(places)][self.calibration]
        return values


def count_ones(bits: Bits) -> Indices:
    counts: Indices = bits.sum(axis=1, dtype=np.intp)
    return counts
