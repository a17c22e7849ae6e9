"""How rows are laid on the copies of a circuit that run side by side, and read off them again.

Usually the copies share one row's shots, so every row meets the same mix of qubits. Where each
circuit has a price, the copies run different rows instead, and the circuits are that many fewer.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from hybridsdk.algorithms.kernel.circuits import Copy
from hybridsdk.arrays import Bits, Floats, Seeds
from hybridsdk.backends.requests import Tally
from hybridsdk.jobs.template import Template
from hybridsdk.seeds import mix


@dataclass(frozen=True)
class Packing:
    """Copies of a circuit that share one row's shots or, if `separate`, run a row each."""

    copies: int
    separate: bool = False

    @property
    def rows(self) -> int:
        """The rows in one circuit."""
        return self.copies if self.separate else 1

    def template(self, copy: Copy) -> Template:
        return _side_by_side(copy, self)

    def values(self, copy: Copy, values: Floats) -> Floats:
        """Each circuit's values, from each row's."""
        columns = [parameter.index for parameter in copy.template.circuit.parameters]
        grouped = self._grouped(values[:, columns])
        return grouped.reshape(len(grouped), self.rows * len(columns))

    def seeds(self, seeds: Seeds) -> Seeds:
        """Each circuit's seed, from those of its rows."""
        return functools.reduce(mix, self._grouped(seeds).T)

    def tally(self, tally: Tally) -> Tally:
        """A tally of whole circuits, from one that sees the bits of a single copy."""
        return _PackedTally(tally, self)

    def bits_by_row(self, bits: Bits) -> Bits:
        """The bits of whole circuits as (rows, shots, qubits of one copy)."""
        circuits, shots, clbits = bits.shape
        width = clbits // self.copies
        if not self.separate:
            return bits.reshape(circuits, shots * self.copies, width)
        by_copy = bits.reshape(circuits, shots, self.copies, width).swapaxes(1, 2)
        return by_copy.reshape(circuits * self.copies, shots, width)

    def counts_by_row(self, counts: NDArray[Any]) -> NDArray[Any]:
        """What `tally` gave for whole circuits, by row."""
        return counts.reshape(-1, *counts.shape[2:]) if self.separate else counts

    def _grouped(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Rows by circuit and copy. The first rows fill any copies that the last circuit spares."""
        circuits = -(-len(rows) // self.rows)
        filled = rows.take(np.arange(circuits * self.rows), axis=0, mode="wrap")
        return filled.reshape(circuits, self.rows, *rows.shape[1:])


@dataclass(frozen=True)
class _PackedTally:
    """A class and not a closure, since the scheduler's cache compares tallies."""

    tally: Tally
    packing: Packing

    def __call__(self, bits: Bits) -> NDArray[Any]:
        counts = self.tally(self.packing.bits_by_row(bits))
        if not self.packing.separate:
            return counts
        return counts.reshape(len(bits), self.packing.copies, *counts.shape[1:])


@functools.lru_cache(maxsize=32)
def _side_by_side(copy: Copy, packing: Packing) -> Template:
    """Each copy is read into its own clbits, in the order of the circuit's own qubits."""
    body, width = copy.template.circuit, len(copy.places)
    count = body.num_parameters
    values = ParameterVector("v", packing.rows * count)
    circuit = QuantumCircuit(packing.copies * width, packing.copies * width)
    for number in range(packing.copies):
        first, own = number * width, body
        if packing.separate:
            own = body.assign_parameters(values[number * count : (number + 1) * count])
        circuit.compose(own, range(first, first + width), inplace=True)
        circuit.measure([first + place for place in copy.places], range(first, first + width))
    return Template(circuit)
