"""Shots of a wide, shallow and noisy block, from its exact distribution.

The block is a tensor network whose nodes are Pauli transfer matrices and whose edges are stretches
of a qubit's wire. If it is shallow, there is an order of the nodes in which few edges are open at a
time, however wide it is. Contracting in that order, each measured qubit is drawn as soon as its
last node is in, given the bits before it. Noise is part of the matrices, so it needs neither
trajectories nor truncation.
"""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import rustworkx

from hybridsdk.plugin import Bits, Indices, Seeds, spans, thread_map
from hybridsdk_aer.blocks import Block
from hybridsdk_aer.channels import Channel
from hybridsdk_aer.contraction import contract, node_matrices
from hybridsdk_aer.noise import Qubits
from hybridsdk_aer.rows import Rows
from hybridsdk_aer.stages import Stage, StageTable, fuse, lower

_MAX_OPEN_EDGES = 7
_MAX_DEPTH = 400  # steps a qubit, past which the search for an order is not worth its time
_WIDEST_GATE = 3
_LANES = 256  # shots contracted together, of which those that have read alike share a lane
_MAX_TILE = 2**19  # coefficients in all the lanes
_WORK_A_TASK = 2**24  # products that repay waking a thread
_STARTS = 4  # nodes at each end of the network from which an order is tried
_RESET = np.outer([1.0, 0, 0, 1], [1.0, 0, 0, 0])
_READ = np.array([[0.5, 0, 0, 0.5], [0.5, 0, 0, -0.5]])


@dataclass
class _Node:
    """A run of stages on the same few qubits, which multiply to one transfer matrix."""

    qubits: Qubits
    stages: list[Stage] = field(default_factory=list)
    legs: dict[int, int] = field(default_factory=dict)
    """For each of its edges, the stride of that edge's index in the flat matrix."""
    readings: dict[int, int] = field(default_factory=dict)
    """The same for each qubit that is measured straight after it."""

    def stride(self, qubit: int, outgoing: bool) -> int:
        return int(4 ** (self.qubits.index(qubit) + (len(self.qubits) if outgoing else 0)))

    def local_stages(self) -> list[Stage]:
        """The stages, on qubits numbered from 0."""
        return [replace(s, qubits=tuple(map(self.qubits.index, s.qubits))) for s in self.stages]


class Network:
    """A block's nodes in the order of contraction. A shot takes at most `work` products."""

    def __init__(self, nodes: list[_Node], work: int, open_edges: int) -> None:
        self._nodes, self.work, self._open_edges = nodes, work, open_edges

    @classmethod
    def of(cls, block: Block) -> "Network | None":
        """The network of a block of at least two qubits, or None if it is not shallow."""
        if len(block.steps) > _MAX_DEPTH * block.width or any(
            len(step.qubits) > _WIDEST_GATE for step in block.steps
        ):
            return None
        nodes = _nodes(block)
        graph = _graph(nodes)
        orders = [one for start in _ends(graph) if (one := _order(nodes, graph, start))]
        if not orders:
            return None
        work, open_edges, order = min(orders)
        return cls([nodes[number] for number in order], work, open_edges)

    def sample(self, block: Block, rows: Rows, shots: int, seeds: Seeds) -> Bits:
        """The clbits of this network's block, or of one alike, shaped (rows, shots, clbits)."""
        table, nodes, steps, offsets = self._tables
        turns = np.ascontiguousarray(table.turns(rows).T)
        bits = np.empty((rows.count, shots, block.measured), dtype=np.uint8)
        lanes = min(_LANES, shots, _MAX_TILE >> 2 * self._open_edges)

        def run(span: slice) -> None:
            for row in range(span.start, span.stop):
                matrices = node_matrices(*table.arrays, turns[row], nodes)
                rng = np.random.default_rng(seeds[row])
                contract(matrices, steps, offsets, rng, lanes, bits[row])

        thread_map(run, spans(rows.count, max(_WORK_A_TASK // (self.work * shots), 1)))
        return bits[:, :, list(block.readout.values())]

    @functools.cached_property
    def _tables(self) -> tuple[StageTable, Indices, Indices, Indices]:
        """The arrays that `node_matrices` and `contract` describe."""
        stages: list[Stage] = []
        edges: list[int] = []
        nodes, steps, offsets, end, start = [], [], [], 0, 0
        for node in self._nodes:
            closed = [edge for edge in edges if edge in node.legs]
            kept = [edge for edge in edges if edge not in node.legs]
            opened = [edge for edge in node.legs if edge not in edges]
            outputs = [(4, node.legs[edge]) for edge in opened]
            parts = [
                _offsets([(4, 4 ** edges.index(edge)) for edge in kept]),
                _offsets([(4, 4 ** edges.index(edge)) for edge in closed]),
                _offsets([(4, node.legs[edge]) for edge in closed]),
                _offsets(outputs + [(2, stride) for stride in node.readings.values()]) + start,
                np.array(list(node.readings), dtype=np.intp),
            ]
            steps.append(end + np.cumsum([0, *map(len, parts)]))
            nodes.append((len(stages), len(stages) + len(node.stages), 4 ** len(node.qubits)))
            stages += node.local_stages()
            offsets += parts
            edges, end, start = kept + opened, steps[-1][-1], start + 16 ** len(node.qubits)
        return StageTable(stages), np.array(nodes), np.array(steps), np.concatenate(offsets)


def _nodes(block: Block) -> list[_Node]:
    """The block's nodes, with the preparation and the readout of each qubit folded in."""
    resets = [Channel((qubit,), _RESET) for qubit in range(block.width)]
    reads = [
        Channel((qubit,), np.pad(_READ if mix is None else mix.T @ _READ, ((0, 2), (0, 0))))
        for qubit, mix in enumerate(block.confusions)
    ]
    nodes: list[_Node] = []
    last: dict[int, _Node] = {}
    waiting: defaultdict[int, list[Stage]] = defaultdict(list)
    edges = itertools.count()
    for stage in fuse(itertools.chain(resets, lower(block), reads)):
        node = last.get(stage.qubits[0])
        if node is None and len(stage.qubits) == 1:
            waiting[stage.qubits[0]].append(stage)
            continue
        if node is None or any(last.get(qubit) is not node for qubit in stage.qubits):
            nodes.append(node := _Node(stage.qubits))
            for qubit in stage.qubits:
                node.stages += waiting.pop(qubit, [])
                if qubit in last:
                    edge = next(edges)
                    last[qubit].legs[edge] = last[qubit].stride(qubit, outgoing=True)
                    node.legs[edge] = node.stride(qubit, outgoing=False)
                last[qubit] = node
        node.stages.append(stage)
    # A wire with no leg stays at index 0: a reset reads only that, and it is the trace.
    for qubit in range(block.measured):
        last[qubit].readings[qubit] = last[qubit].stride(qubit, outgoing=True)
    return nodes


def _graph(nodes: list[_Node]) -> Any:
    ends = defaultdict(list)
    for number, node in enumerate(nodes):
        for edge in node.legs:
            ends[edge].append(number)
    graph: Any = rustworkx.PyGraph()
    graph.add_nodes_from(range(len(nodes)))
    graph.add_edges_from_no_data(list(map(tuple, ends.values())))
    return graph


def _by_distance(graph: Any, start: int) -> list[int]:
    return [number for layer in rustworkx.bfs_layers(graph, [start]) for number in sorted(layer)]


def _ends(graph: Any) -> list[int]:
    far = _by_distance(graph, 0)[-_STARTS:]
    return far + _by_distance(graph, far[-1])[-_STARTS:]


def _order(nodes: list[_Node], graph: Any, start: int) -> tuple[int, int, list[int]] | None:
    """The work, the most open edges and the order, if each step leaves the fewest edges open."""
    rank = {number: place for place, number in enumerate(_by_distance(graph, start))}
    edges: set[int] = set()
    order, frontier, work, most = [], {start}, 0, 0
    while frontier:
        best = min(frontier, key=lambda one: (len(edges ^ nodes[one].legs.keys()), rank[one]))
        node = nodes[best]
        work += 4 ** len(edges | node.legs.keys()) * 2 ** len(node.readings)
        edges ^= node.legs.keys()
        if (most := max(most, len(edges))) > _MAX_OPEN_EDGES:
            return None
        order.append(best)
        del rank[best]
        frontier = (frontier | set(graph.neighbors(best))) & rank.keys()
    return work, most, order


def _offsets(axes: list[tuple[int, int]]) -> Indices:
    """The offset of each index of an array with these (length, stride) axes, the first fastest."""
    offsets = np.zeros(1, dtype=np.intp)
    for length, stride in axes:
        offsets = np.add.outer(stride * np.arange(length), offsets).ravel()
    return offsets
