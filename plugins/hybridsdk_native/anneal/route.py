"""What the ways of annealing share.

A variable's sign is 1 while its bit is 0, and -1 while it is 1. Its field is half its linear term
plus its entries with the bits that are 1. Their product, its cost, is half the energy that
flipping it would add, and temperatures are in the same unit.
"""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from hybridsdk.plugin import Bits, Floats, QuboMatrix, qubo_energies

QUENCH = np.zeros(8)
"""Temperatures that take a read close to a local minimum."""

DESCENT_SWEEPS = 30
"""A descent takes about as long as this many sweeps."""

STAGE_SECONDS = 0.05
"""Compiled code cannot hear Ctrl-C, so it returns this often."""

MAX_PASSES = 100
"""Bounds the time of a descent. It takes about ten."""

SHRINK = 1 - 1e-12
"""Scales the coupling within a pair, so that rounding cannot pass a tie off as a gain."""


class Route(ABC):
    """One QUBO, ready to anneal. Its methods change a group of reads in place."""

    matrix: QuboMatrix
    group: int
    """The reads in a group."""
    spare = 0
    """The reads at the end of a group that a descent leaves unfinished, to be thrown away."""
    population: int
    """The reads that a search anneals together on one thread. It is a multiple of `group`."""
    layout: Literal["C", "F"] = "C"
    """The order in memory in which it takes bits fastest."""
    scale = 1.0
    """The unit of its costs and temperatures."""
    sweep_seconds: float
    """Roughly what one sweep of a group takes."""

    @abstractmethod
    def quench(self, bits: Bits) -> Floats:
        """Sweep at `QUENCH`. Returns the first read's costs, with 0 for mere rounding errors."""

    @abstractmethod
    def sweep(self, bits: Bits, temperatures: Floats, seed: np.uint64, descend: bool) -> None:
        """Offer each variable a flip at each temperature.

        Then, to `descend`, flip variables alone and in pairs while that lowers the energy. Pairs
        step over the barriers that a penalty term puts between good states.
        """

    def random_bits(self, reads: int, random: np.random.Generator) -> Bits:
        """At least this many random reads, in whole groups."""
        shape = reads + -reads % self.group, self.matrix.shape[0]
        words = random.bit_generator.random_raw(shape[0] * shape[1] // 64 + 1)
        bits: Bits = np.unpackbits(words.view(np.uint8), count=shape[0] * shape[1])
        return bits.reshape(shape, order=self.layout)

    def groups(self, bits: Bits) -> list[Bits]:
        """A view of each group of these reads."""
        return [bits[start : start + self.group] for start in range(0, len(bits), self.group)]

    def energies(self, bits: Bits) -> Floats:
        """The value of x'Qx for each read of a population."""
        return qubo_energies(self.matrix, bits)


def plain(matrix: Floats) -> Floats:
    """A contiguous, read-only view: Numba would compile anew for each other kind of array."""
    view = np.ascontiguousarray(matrix, np.float64).view()
    view.flags.writeable = False
    return view
