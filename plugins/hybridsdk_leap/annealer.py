"""Simulated annealing of a physical problem, for rehearsals."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hybridsdk.plugin import Bits, Floats, Indices, jit, spans, thread_map

Singles = NDArray[np.float32]
Couplers = tuple[Indices, Indices, Singles]  # CSR: row starts, neighbours, weights

_LANES = 32  # reads that advance together, one in each SIMD lane
_TABLE = 2**16  # random thresholds, which each move reads from a random place


def anneal(
    h: Floats, J: sparse.csr_array, lengths: Indices, reads: int, sweeps: int, seed: int
) -> Bits:
    """Bits shaped (reads, qubits) for h's + s'Js/2, whose qubits come in chains of `lengths`.

    A move flips one qubit, or sets a whole chain to one value. Without the second kind, long chains
    freeze in pieces before the couplers between them are felt, and reads are almost random.
    """
    owners = np.repeat(np.arange(len(lengths)), lengths)
    entries = J.tocoo()
    within = owners[entries.row] == owners[entries.col]
    inner, outer = _part(entries, within), _part(entries, ~within)
    squares = np.bincount(owners, h) ** 2
    np.add.at(squares, owners[entries.row[~within]], entries.data[~within] ** 2)
    pulls = np.sqrt(squares[squares > 0]) if squares.any() else np.ones(1)
    # From where every chain turns freely to where the most weakly held ones rest.
    hot, cold = pulls.max(), np.quantile(pulls, 0.1) / 100
    temperatures = np.geomspace(hot, cold, sweeps + 1)[1:].astype(np.float32)
    biases, starts = h.astype(np.float32), np.concatenate([[0], np.cumsum(lengths)])

    def run(lanes: slice) -> Bits:
        rng = np.random.default_rng([seed, lanes.start])
        spins = rng.choice(np.array([-1, 1], np.float32), (len(h), _LANES))
        thresholds = rng.logistic(size=_TABLE + _LANES).astype(np.float32)
        state = rng.integers(2**63, dtype=np.uint64)
        _sweep(biases, inner, outer, starts, temperatures, thresholds, state, spins)
        return (spins.T[: lanes.stop - lanes.start] > 0).astype(np.uint8)

    return np.concatenate(thread_map(run, spans(reads, _LANES)))


def _part(entries: sparse.coo_array, kept: NDArray[np.bool_]) -> Couplers:
    starts = entries.row[kept].searchsorted(np.arange(entries.shape[0] + 1))
    return starts, entries.col[kept].astype(np.intp), entries.data[kept].astype(np.float32)


@jit
def _sweep(
    h: Singles,
    inner: Couplers,
    outer: Couplers,
    starts: Indices,
    temperatures: Singles,
    thresholds: Singles,
    state: np.uint64,
    spins: Singles,
) -> None:
    lanes = spins.shape[1]
    fields = np.empty((np.diff(starts).max(), lanes), np.float32)
    bonds, targets = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    rises = np.empty(lanes, np.float32)
    for sweep, temperature in enumerate(temperatures):
        for chain in range(len(starts) - 1):
            first, last = starts[chain], starts[chain + 1]
            leader = first + sweep % (last - first)
            for lane in range(lanes):
                targets[lane], rises[lane] = -spins[leader, lane], 0
            for qubit in range(first, last):
                field = fields[qubit - first]
                field[:], bonds[:] = h[qubit], 0
                _add_neighbours(field, outer, qubit, spins)
                whole = _add_neighbours(bonds, inner, qubit, spins)
                for lane in range(lanes):
                    spin = spins[qubit, lane]
                    mending = np.float32(0.5) * (whole - bonds[lane] * spin)
                    rises[lane] += field[lane] * (targets[lane] - spin) + mending
            state = _move(spins[first:last], targets, rises, temperature, thresholds, state)
            for qubit in range(first, last if last - first > 1 else first):
                field = fields[qubit - first]
                _add_neighbours(field, inner, qubit, spins)
                for lane in range(lanes):
                    targets[lane] = -spins[qubit, lane]
                    rises[lane] = np.float32(2) * field[lane] * targets[lane]
                alone = spins[qubit : qubit + 1]
                state = _move(alone, targets, rises, temperature, thresholds, state)


@jit
def _add_neighbours(field: Singles, couplers: Couplers, qubit: int, spins: Singles) -> np.float32:
    """Add the pull of a qubit's neighbours to `field`, and return the sum of their weights."""
    starts, neighbours, weights = couplers
    total = np.float32(0)
    for entry in range(starts[qubit], starts[qubit + 1]):
        weight, neighbour = weights[entry], neighbours[entry]
        total += weight
        for lane in range(len(field)):
            field[lane] += weight * spins[neighbour, lane]
    return total


@jit
def _move(
    spins: Singles,
    targets: Singles,
    rises: Singles,
    temperature: np.float32,
    thresholds: Singles,
    state: np.uint64,
) -> np.uint64:
    """Set `spins` to `targets` in the lanes where the heat-bath rule accepts the rise in energy.

    Metropolis's rule takes every level move, so defects would travel in step and never meet.
    """
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    drawn = thresholds[state >> np.uint64(48) :]
    for row in range(len(spins)):
        for lane in range(len(rises)):
            accepted = rises[lane] < temperature * drawn[lane]
            spins[row, lane] = targets[lane] if accepted else spins[row, lane]
    return state
