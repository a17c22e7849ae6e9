"""The kernel from one circuit a pair: prepare one row's state, undo the other's, count zeros."""

import functools
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from hybridsdk.algorithms.kernel.exact import exact_kernel
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Bits, Floats, Indices, Seeds
from hybridsdk.backends.requests import SampleRequest
from hybridsdk.jit import jit
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.jobs.template import Template
from hybridsdk.seeds import mix, row_seeds
from hybridsdk.threads import spans

_PAIRS_A_REQUEST = 2**18


def measured_overlaps(job: KernelJob, shots: int) -> Generator[Batch, list[Any], Floats]:
    pairs = Pairs.of(job)
    template, values = _overlap_circuit(job.template), job.values(pairs.rows)

    def requests() -> Iterator[SampleRequest]:
        for span in spans(len(pairs.first), _PAIRS_A_REQUEST):
            both = np.hstack([values[pairs.first[span]], values[pairs.second[span]]])
            yield SampleRequest(template, both, shots, pairs.seeds[span], tally=_count_zeros)

    counts = yield Batch(requests(), note=pairs.note(shots))
    return pairs.matrix(np.concatenate([[], *counts]) / shots)


def drawn_overlaps(job: KernelJob, shots: int) -> Generator[Batch, list[Any], Floats]:
    """What the overlap circuits give on an ideal backend: a binomial count for each pair."""
    pairs = Pairs.of(job)
    exact = yield from exact_kernel(job, drawn=len(pairs.first) * shots)
    points = (pairs.seeds >> np.uint64(11)) * 2.0**-53
    return pairs.matrix(_binomial(shots, exact.ravel()[pairs.cells], points) / shots)


@dataclass(frozen=True)
class Pairs:
    """A job's distinct pairs of distinct rows. Equal rows need no circuit: their fidelity is 1.

    Rows are ordered by their seeds, so a pair is the same circuit in whatever job it comes up.
    """

    job: KernelJob
    rows: Floats
    first: Indices
    second: Indices
    seeds: Seeds
    cells: Indices
    """For each pair, one cell of the flattened matrix that holds it."""
    places: Indices
    """For each cell, its pair; or -1, for equal rows."""

    @classmethod
    def of(cls, job: KernelJob) -> "Pairs":
        assert job.seed is not None
        rows = job.X if job.Y is None else np.vstack([job.X, job.Y])
        seeds, kept, index = np.unique(
            row_seeds(job.seed, job.values(rows)), return_index=True, return_inverse=True
        )
        left, right = index[: job.shape[0], None], index[None, -job.shape[1] :]
        codes = np.minimum(left, right) * len(seeds) + np.maximum(left, right)
        cells = np.flatnonzero(left < right if job.Y is None else left != right)
        distinct, once = np.unique(codes.ravel()[cells], return_index=True)
        places = np.where(left == right, -1, distinct.searchsorted(codes))
        first, second = np.divmod(distinct, len(seeds))
        pair_seeds = mix(seeds[first], seeds[second])
        return cls(job, rows[kept], first, second, pair_seeds, cells[once], places)

    def note(self, shots: int) -> str:
        return f"overlap circuits: {len(self.first):,} pairs at {shots:,} shots"

    def matrix(self, estimates: Floats) -> Floats:
        """The job's matrix, from one estimate a pair."""
        return np.append(estimates, 1.0)[self.places]


@functools.lru_cache(maxsize=16)
def _overlap_circuit(encoding: Template) -> Template:
    body = encoding.circuit
    count, qubits = body.num_parameters, body.num_qubits
    values = ParameterVector("v", 2 * count)
    circuit = QuantumCircuit(qubits, qubits)
    circuit.compose(body.assign_parameters(values[:count]), inplace=True)
    circuit.compose(body.assign_parameters(values[count:]).inverse(), inplace=True)
    circuit.measure(range(qubits), range(qubits))
    return Template(circuit)


def _count_zeros(bits: Bits) -> Indices:
    counts: Indices = np.count_nonzero(~bits.any(axis=2), axis=1)
    return counts


@jit
def _binomial(shots: int, chances: Floats, points: Floats) -> Floats:
    """Binomial draws by inversion of uniform `points`, searching outwards from the mode."""
    counts = np.empty(len(chances))
    for i in range(len(chances)):
        p = min(max(chances[i], 1e-300), 1 - 1e-16)
        odds = p / (1 - p)
        low = high = count = min(int((shots + 1) * p), shots)
        ways = math.lgamma(shots + 1) - math.lgamma(low + 1) - math.lgamma(shots - low + 1)
        below = above = math.exp(ways + low * math.log(p) + (shots - low) * math.log1p(-p))
        left = points[i] - below
        while left > 0 and below + above > 1e-18:
            above *= (shots - high) / (high + 1) * odds
            high += 1
            left -= above
            if left <= 0:
                count = high
                break
            below *= low / (shots - low + 1) / odds
            low -= 1
            left -= below
            if left <= 0:
                count = low
        counts[i] = count
    return counts
