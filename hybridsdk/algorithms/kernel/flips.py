"""Fidelities from the number of bits that flip, where hardly a shot comes back as all zeros.

On a wide, shallow circuit each error flips a few nearby bits, so a shot with some ones is still
informative. This is the bit-flip tolerance of Agliardi et al. (arXiv 2412.07915). They count such
shots as hits, which gives another kernel. Here the count of ones is used to estimate the fidelity
itself, so that a wide kernel stays comparable with its exact value.

If flips come singly at the rate a and in pairs at the rate b, the count has mean a + 2b and
variance a + 4b, and none flips with chance exp(-a - b). The rates of the noise add to those of the
rows' difference, so the echoes' can be taken away. Larger clusters leave a small bias.
"""

from dataclasses import dataclass

import numpy as np

from hybridsdk.arrays import Floats, Indices

POWERS = 4
"""The powers of a shot's count of ones that are added up."""
LEAST_SURVIVAL = 0.1
"""Where more echoes than this come back as all zeros, counting those is as good, and unbiased."""
MOST_FLIPPED = 1 / 6
"""The share of the bits that noise may flip. Past it, errors are no longer local."""


@dataclass(frozen=True)
class Flips:
    """By circuit: the mean count of ones, the rate a + b, and the variance of that rate."""

    mean: Floats
    rate: Floats
    variance: Floats

    @classmethod
    def of(cls, sums: Indices, shots: int) -> "Flips":
        """From the sums over the shots of each of the `POWERS`."""
        mean, second, third, fourth = sums.T / shots
        spread = second - mean**2
        skew = third - 3 * mean * second + 2 * mean**3
        tails = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
        variance = (9 * spread - 6 * skew + tails - spread**2) / (4 * shots)
        return cls(mean, (3 * mean - spread) / 2, variance.clip(shots**-2.0))


def tolerant_fidelities(
    pairs: Flips, echoes: Flips, ends: tuple[Indices, Indices], qubits: int
) -> tuple[Floats, Floats]:
    """Each pair's fidelity and its standard error. `ends` are its two rows among the echoes."""

    def mean_of_both(by_row: Floats) -> Floats:
        both: Floats = (by_row[ends[0]] + by_row[ends[1]]) / 2
        return both

    # A flip that meets an error on the same bit undoes it, and both go unseen.
    seen = 1 - 2 * mean_of_both(echoes.mean).clip(0, MOST_FLIPPED * qubits) / qubits
    fidelities = np.exp(-(pairs.rate - mean_of_both(echoes.rate)).clip(0) / seen)
    return fidelities, fidelities * np.sqrt(
        pairs.variance + mean_of_both(echoes.variance) / 2
    ) / seen


def forecast_variances(exact: Floats, survival: float) -> Floats:
    """The variance that one shot gives such an estimate, if every flip comes singly."""
    rate = -np.log(survival * exact.clip(1e-300))
    variances: Floats = exact**2 * (rate + rate**2 / 2)
    return variances
