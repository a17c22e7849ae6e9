"""Random numbers cheap enough for the innermost loop."""

import numpy as np

from hybridsdk.plugin import jit
from hybridsdk_native.vectors import INTEGER_LANES

_PLACE_BITS = 11
_SIZE = 2**_PLACE_BITS + INTEGER_LANES

# Metropolis accepts a flip that costs less than the temperature times an exponential variate.
# A vector of those is read from a random place in this table, which fits the first-level cache.
THRESHOLDS = np.random.default_rng(0).permutation(-np.log((np.arange(_SIZE) + 0.5) / _SIZE))
SINGLE_THRESHOLDS = THRESHOLDS.astype(np.float32)


@jit
def draw(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The next state of a linear congruential generator, and a place in `THRESHOLDS`."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, state >> np.uint64(64 - _PLACE_BITS)
