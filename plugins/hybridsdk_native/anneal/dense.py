"""Anneals a dense QUBO, one read at a time."""

import numpy as np

from hybridsdk.plugin import Bits, Floats, jit

_THRESHOLDS = np.random.default_rng(0).standard_exponential(2**13)


@jit
def _flip(couplings: Floats, fields: Floats, signs: Floats, i: int) -> None:
    sign, row = signs[i], couplings[i]
    signs[i] = -sign
    for j in range(len(fields)):
        fields[j] += sign * row[j]


@jit
def _descend(couplings: Floats, fields: Floats, signs: Floats) -> None:
    for _ in range(1000):
        moved = False
        for i in range(len(fields)):
            if signs[i] * fields[i] < 0:
                _flip(couplings, fields, signs, i)
                moved = True
        if not moved:
            return


def temperatures(couplings: Floats, linear: Floats, sweeps: int) -> Floats:
    """A geometric schedule across the costs of leaving one local minimum."""
    fields = linear.copy()
    _descend(couplings, fields, np.ones(len(linear)))
    costs = np.abs(fields[fields != 0])
    if not len(costs):
        costs = np.ones(1)
    hot = 0.5 * costs.mean()
    cold = min(0.3 * costs.min(), hot / 10)
    return hot * (cold / hot) ** (np.arange(1, sweeps + 1) / sweeps)


@jit
def anneal(couplings: Floats, linear: Floats, schedule: Floats, seed: int, bits: Bits) -> None:
    """Fill each row of `bits` with one read."""
    for read in range(len(bits)):
        state = np.uint64(seed + read) * np.uint64(0x9E3779B97F4A7C15)
        fields, signs = linear.copy(), np.ones(len(linear))
        for temperature in schedule:
            for i in range(len(fields)):
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                if signs[i] * fields[i] < temperature * _THRESHOLDS[state >> np.uint64(51)]:
                    _flip(couplings, fields, signs, i)
        _descend(couplings, fields, signs)
        for i in range(len(fields)):
            bits[read, i] = signs[i] < 0
