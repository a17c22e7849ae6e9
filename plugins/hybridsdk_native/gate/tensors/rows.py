"""The tensors that depend on one row alone, computed for `LANES` rows at a time."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from hybridsdk.plugin import AngleTable, Complexes, Floats, spans, thread_count, thread_map
from hybridsdk_native.gate.tensors.graph import Graph, Node, differentiate
from hybridsdk_native.gate.tensors.tape import Tape
from hybridsdk_native.vectors import LANES

TILE_BYTES = 2**27
"""About the most that the tensors of the rows in hand may take."""
PRODUCT_SECONDS = 1e-10
"""What one product takes for one row or pair, on one core."""
GATE_SECONDS = 2e-8
"""What one gate's tensor takes for one row."""
MOST_ENTRIES = 2**30 // (16 * LANES)
"""How many entries a thread may hold at once."""
LEAST_WORK = 2**16  # in products of vectors: less does not pay for waking a thread
MOST_WORK = 2**26  # more would keep an interrupt waiting


class Turns:
    """The cosine and sine of half of each of a graph's angles, as the input of its tapes."""

    def __init__(self, graph: Graph, angles: AngleTable, values: Floats) -> None:
        self._angles, self._table = angles, angles.evaluate(values)
        self._rows, factors = map(np.array, zip(*graph.angles, strict=True))
        self._factors = factors[:, None] / 2
        halves: Floats = np.zeros((len(factors), -(-len(values) // LANES) * LANES))
        halves[:, : len(values)] = self._table[self._rows].real * self._factors
        halves = halves.reshape(len(factors), -1, LANES).swapaxes(0, 1)
        self._parts = np.zeros((len(halves), len(factors), 2, 2, LANES))
        np.cos(halves, out=self._parts[:, :, 0, 0])
        np.sin(halves, out=self._parts[:, :, 1, 0])
        self.vectors = self._parts.reshape(len(halves), -1)

    def pull_back(self, derivatives: Floats) -> Floats:
        """The gradient by the rows' values, from that by `vectors`."""
        by_cos, by_sin = np.moveaxis(derivatives.reshape(self._parts.shape)[:, :, :, 0], 2, 0)
        by_half = by_sin * self._parts[:, :, 0, 0] - by_cos * self._parts[:, :, 1, 0]
        by_half = by_half.swapaxes(0, 1).reshape(len(self._rows), -1)[:, : self._table.shape[1]]
        return self._angles.pull_back(self._table, self._rows, by_half * self._factors)


class RowTensors:
    """Some nodes of a finished graph, as a function of its `Turns`."""

    def __init__(self, graph: Graph, nodes: Sequence[Node]) -> None:
        self._steps, self._turns, self._nodes = graph.steps, list(graph.angles.values()), nodes
        self.graph = graph
        self._forward = Tape(self._steps, self._turns, nodes)
        row_bytes = 8 * self._forward.width // LANES + 48 * len(self._turns)
        self.tile = max(TILE_BYTES // row_bytes // LANES, 1) * LANES
        """How many rows to take at a time."""

    def evaluate(self, turns: Turns) -> Floats:
        """The nodes' entries, with a row for each vector of rows."""
        return _run(self._forward, turns.vectors, np.empty((len(turns.vectors), 0)))

    def entries(self, angles: AngleTable, values: Floats) -> Iterator[tuple[slice, Complexes]]:
        """Each tile of data rows, with the nodes' entries for every row in it."""
        for tile in spans(len(values), self.tile):
            vectors = self.evaluate(Turns(self.graph, angles, values[tile]))
            yield tile, by_row(vectors, tile.stop - tile.start)

    def pull_back(self, turns: Turns, derivatives: Floats) -> Floats:
        """The gradient by `turns.vectors`, from that by what `evaluate` gives."""
        return _run(self._backward, turns.vectors, derivatives)

    @functools.cached_property
    def _backward(self) -> Tape:
        seeds = {node: Node(node.size) for node in self._nodes}
        steps, derivatives = differentiate(self._steps, seeds, self._turns)
        return Tape([*self._steps, *steps], self._turns, derivatives, second=list(seeds.values()))


def row_seconds(rows: int, gates: int, work: int) -> float:
    """The time of a contraction of each row with itself, in which no side is shared."""
    return max(rows, LANES) * (gates * GATE_SECONDS + 2 * work * PRODUCT_SECONDS)


def by_row(vectors: Floats, rows: int) -> Complexes:
    """Convert entries from a tape's layout to one array row per data row."""
    parts = np.ascontiguousarray(vectors.reshape(len(vectors), -1, LANES).swapaxes(1, 2))
    return parts.reshape(len(vectors) * LANES, -1)[:rows].view(complex)


def by_vector(entries: Complexes) -> Floats:
    """The reverse of `by_row`. Spare lanes hold zeros."""
    parts = np.pad(entries.view(float), [(0, -len(entries) % LANES), (0, 0)])
    return parts.reshape(-1, LANES, parts.shape[1]).swapaxes(1, 2).reshape(len(parts) // LANES, -1)


def _run(tape: Tape, first: Floats, second: Floats) -> Floats:
    outputs = np.zeros((len(first), tape.width))
    share = max(-(-len(first) // thread_count()), LEAST_WORK // tape.work)
    parts = spans(len(first), max(min(share, MOST_WORK // tape.work), 1))
    thread_map(lambda part: tape.run(first[part], outputs[part], second[part]), parts)
    return outputs
