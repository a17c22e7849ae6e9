"""How far a correct backend's counts may stray: by chance, and by the noise that it declares."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from scipy.special import bdtr, bdtrc, ndtri

from hybridsdk.arrays import Floats

FALSE_ALARM = 1e-9
"""The chance that one comparison fails a correct backend. A suite makes under a hundred."""

MOST_NOISE = 0.45
"""With more allowed, a backend that is always wrong could not be told from a noisy one."""

_ROUNDING = 1e-6  # of a probability, in single precision
# Error rates are averages: a 1 can be misread twice as often as they say, and devices drift.
_MARGIN = 3


def strays(counts: NDArray[Any], shots: int, chances: Floats, noise: float) -> NDArray[np.bool_]:
    """Which counts are implausible, by binomial tails, if a share `noise` of shots may be junk."""
    noise = max(noise, _ROUNDING)
    least = chances.clip(0, 1) * (1 - noise)
    too_few = bdtr(counts, shots, least)
    too_many = np.where(counts > 0, bdtrc(counts - 1, shots, (least + noise).clip(max=1)), 1)
    implausible: NDArray[np.bool_] = np.minimum(too_few, too_many) < FALSE_ALARM / 2 / counts.size
    return implausible


def standard_errors_allowed(figures: int) -> float:
    """How many standard errors any of so many normal estimates may be off by."""
    return float(-ndtri(FALSE_ALARM / 2 / figures))


def declared_loss(compiled: QuantumCircuit, target: Any) -> float:
    """The chance that some gate or measurement fails, by a target's error rates; 0 if none."""
    survival = 1.0
    for one in compiled.data:
        if target is not None and one.name in target:
            qubits = tuple(compiled.find_bit(qubit).index for qubit in one.qubits)
            properties = target[one.name].get(qubits) or target[one.name].get(None)
            survival *= 1 - (getattr(properties, "error", None) or 0)
    return 1 - survival


def allowed_noise(loss: float) -> float:
    """The share of shots that may be junk, given a circuit's declared loss."""
    return 1 - math.pow(1 - loss, _MARGIN)
