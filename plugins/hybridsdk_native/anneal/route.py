"""What the two ways of annealing share.

A variable's sign is 1 while its bit is 0, and -1 while it is 1. Its field is half its linear term
plus its entries with the bits that are 1. Their product, its cost, is half the energy that
flipping it would add, and temperatures are in the same unit.
"""

from typing import Protocol

import numpy as np

from hybridsdk.plugin import Bits, Floats

QUENCH = np.zeros(8)
"""Temperatures that take a read close to a local minimum."""

MAX_PASSES = 100
"""Bounds the time of a descent. It takes about ten."""

SHRINK = 1 - 1e-12
"""Scales the coupling within a pair, so that rounding cannot pass a tie off as a gain."""


class Route(Protocol):
    """One QUBO, ready to anneal. Its methods change a group of reads in place."""

    group: int
    """The reads in a group."""
    sweep_seconds: float
    """Roughly what one sweep of a group takes."""

    def quench(self, bits: Bits) -> Floats:
        """Sweep at `QUENCH`. Returns the first read's costs, with 0 for mere rounding errors."""

    def sweep(self, bits: Bits, temperatures: Floats, seed: np.uint64, descend: bool) -> None:
        """Offer each variable a flip at each temperature.

        Then, to `descend`, flip variables alone and in pairs while that lowers the energy. Pairs
        step over the barriers that a penalty term puts between good states.
        """


def plain(matrix: Floats) -> Floats:
    """A contiguous, read-only view: Numba would compile anew for each other kind of array."""
    view = np.ascontiguousarray(matrix, np.float64).view()
    view.flags.writeable = False
    return view
