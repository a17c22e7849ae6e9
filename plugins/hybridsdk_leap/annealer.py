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

    Metropolis moves flip one qubit or one whole chain. Without the second kind, chains freeze at
    a temperature where the couplers between them are not yet felt, and reads are almost random.
    """
    owners = np.repeat(np.arange(len(lengths)), lengths)
    entries = J.tocoo()
    within = owners[entries.row] == owners[entries.col]
    inner, outer = _part(entries, within), _part(entries, ~within)
    squares = np.bincount(owners, h) ** 2
    np.add.at(squares, owners[entries.row[~within]], entries.data[~within] ** 2)
    pulls = np.sqrt(squares[squares > 0]) if squares.any() else np.ones(1)
    # From where every chain turns freely to where the most weakly held ones rest.
    temperatures = np.geomspace(pulls.max(), np.quantile(pulls, 0.1) / 100, sweeps + 1)[1:]
    biases, starts = h.astype(np.float32), np.concatenate([[0], np.cumsum(lengths)])

    def run(lanes: slice) -> Bits:
        rng = np.random.default_rng([seed, lanes.start])
        spins = rng.choice(np.array([-1, 1], np.float32), (len(h), _LANES))
        thresholds = rng.standard_exponential(_TABLE + _LANES, np.float32)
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
    temperatures: Floats,
    thresholds: Singles,
    state: np.uint64,
    spins: Singles,
) -> None:
    lanes = spins.shape[1]
    fields = np.empty((np.diff(starts).max(), lanes), np.float32)
    gain = np.empty(lanes, np.float32)
    for temperature in temperatures:
        half = np.float32(temperature / 2)
        for chain in range(len(starts) - 1):
            first, last = starts[chain], starts[chain + 1]
            gain[:] = 0
            for qubit in range(first, last):
                field = fields[qubit - first]
                field[:] = h[qubit]
                _add_neighbours(field, outer, qubit, spins)
                for lane in range(lanes):
                    gain[lane] += field[lane] * spins[qubit, lane]
            state = _flip(spins[first:last], gain, half, thresholds, state)
            if last - first > 1:
                for qubit in range(first, last):
                    field = fields[qubit - first]
                    _add_neighbours(field, inner, qubit, spins)
                    for lane in range(lanes):
                        field[lane] *= spins[qubit, lane]
                    state = _flip(spins[qubit : qubit + 1], field, half, thresholds, state)


@jit
def _add_neighbours(field: Singles, couplers: Couplers, qubit: int, spins: Singles) -> None:
    starts, neighbours, weights = couplers
    for entry in range(starts[qubit], starts[qubit + 1]):
        weight, neighbour = weights[entry], neighbours[entry]
        for lane in range(len(field)):
            field[lane] += weight * spins[neighbour, lane]


@jit
def _flip(
    spins: Singles, gain: Singles, half: np.float32, thresholds: Singles, state: np.uint64
) -> np.uint64:
    """Flip `spins` in the lanes that accept a fall in energy of twice `gain`."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    drawn = thresholds[state >> np.uint64(48) :]
    for row in range(len(spins)):
        for lane in range(len(gain)):
            spin = spins[row, lane]
            spins[row, lane] = -spin if gain[lane] + half * drawn[lane] > 0 else spin
    return state
