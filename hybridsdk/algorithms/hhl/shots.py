"""Takes an HHL circuit's shots in at most two rounds, of which the first sizes the second."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.requests import SampleRequest
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.template import Template
from hybridsdk.seeds import derive_seed, row_seeds

MAX_EXECUTIONS = 10**8
"""The most that a job takes unless its `shots` ask for more."""

RISK = 0.01
"""The chance that the shots miss the error that they were counted for."""

_ONE_ROUND = 20_000  # up to this many executions, a second round saves too little


@dataclass(frozen=True)
class SuccessTally:
    """Counts the successful shots, shaped (rows, values of the reference bit, unknowns)."""

    qubits: int
    reference: bool
    start: int
    stop: int

    @classmethod
    def of(cls, design: Design) -> "SuccessTally":
        outputs = design.system.outputs
        return cls(design.system.qubits, design.reference, outputs.start, outputs.stop)

    def __call__(self, bits: Bits) -> Indices:
        width = self.qubits + self.reference
        succeeded = (bits[:, :, -1] == 1) & ~bits[:, :, width:-1].any(axis=2)
        rows, shots = np.nonzero(succeeded)
        cells = (rows << width) + bits[rows, shots, :width] @ (1 << np.arange(width))
        counts = np.bincount(cells, minlength=len(bits) << width)
        return counts.reshape(len(bits), -1, 2**self.qubits)[:, :, self.start : self.stop]


def plan_rounds(design: Design, fewest: int, most: int, rows: int = 1) -> tuple[int, int]:
    """The shots of the first round and the most of both, given the range that may be needed."""
    if most * rows > MAX_EXECUTIONS:
        raise Unsuitable(
            f"only samples, and tolerance {design.aim:g} could take {most * rows:.2g} executions, "
            f"over the {MAX_EXECUTIONS:.0e} taken unasked; raise the tolerance, or set shots"
        )
    worth_two = most > 1.5 * fewest and (most - fewest) * rows > _ONE_ROUND
    return (max(fewest, most // 32) if worth_two else most), most


def in_two_rounds(
    circuit: QuantumCircuit,
    values: Floats,
    tally: SuccessTally,
    rounds: tuple[int, int],
    needed: Callable[[Indices, int], int],
    seed: int,
    note: str,
) -> Generator[Batch, list[Any], tuple[Indices, int]]:
    """The counts and the shots taken. `needed` gives the total from the first round's outcome."""
    template, (first, most) = Template(circuit), rounds

    def request(shots: int, round_: int) -> SampleRequest:
        seeds = row_seeds(derive_seed(seed, round_), values)
        return SampleRequest(template, values, shots, seeds, tally=tally)

    later = [request(most - first, 1)] if most > first else []
    note += f", up to {most:,} shots a circuit" if later else f", {most:,} shots a circuit"
    (counts,) = yield Batch([request(first, 0)], later, note=note)
    total = min(needed(counts, first), most)
    if total <= first:
        return counts, first
    (more,) = yield Batch([request(total - first, 1)])
    return counts + more, total
