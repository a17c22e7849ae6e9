"""Expectations of Pauli strings, each from its own light cone."""

import functools
from typing import NamedTuple

import numpy as np

from hybridsdk.plugin import Floats
from hybridsdk_native.gate.gates import Unrolled
from hybridsdk_native.gate.tensors import rows
from hybridsdk_native.gate.tensors.graph import Graph
from hybridsdk_native.gate.tensors.network import Factor, Leaf, Network
from hybridsdk_native.gate.tensors.ordering import LIGHT_CONES, Order, best_order
from hybridsdk_native.gate.tensors.rows import RowTensors

# I, X, Y and Z, with the bra as the low bit of the index.
_LETTERS = np.array([[1, 0, 0, 1], [0, 1, 1, 0], [0, 1j, -1j, 0], [1, 0, 0, -1]])


class _Cone(NamedTuple):
    factors: list[Factor]
    doubled: set[int]
    letters: list[Leaf]
    order: Order


class Strings:
    """The contractions that give some strings' expectations."""

    name = LIGHT_CONES

    def __init__(self, circuit: Unrolled, cones: list[_Cone]) -> None:
        self._circuit, self._cones = circuit, cones

    @classmethod
    def of(cls, circuit: Unrolled, *strings: bytes) -> "Strings | None":
        """None if a string's cone is too entangled. A string has a byte for each qubit."""
        network, cones = Network.of(circuit), []
        for string in strings:
            support = [qubit for qubit, letter in enumerate(string) if letter] or [0]
            ends = [(~network.final[qubit], network.final[qubit]) for qubit in support]
            letters = map(Leaf.fixed, ends, (_LETTERS[string[qubit]] for qubit in support))
            factors, doubled = network.cone(support)
            if (order := best_order(network, factors, doubled, ends)) is None:
                return None
            cones.append(_Cone(factors, doubled, list(letters), order))
        return cls(circuit, cones)

    def fits(self, adjoint: bool) -> bool:
        return True

    def seconds(self, count: int, pairs: int) -> float:
        work = sum(cone.order.work for cone in self._cones)
        return rows.row_seconds(count, len(self._circuit.gates), work)

    def expectations(self, values: Floats) -> Floats:
        means = np.empty((len(values), len(self._cones)))
        if means.size:
            for tile, entries in self._tensors.entries(self._circuit.angles, values):
                means[tile] = entries.real
        return means

    @functools.cached_property
    def _tensors(self) -> RowTensors:
        graph, nodes = Graph(), []
        for factors, doubled, letters, order in self._cones:
            tensors = [*graph.with_conjugates(factors, doubled), *map(graph.leaf, letters)]
            nodes.append(graph.contract(tensors, order.variables).node)
        return RowTensors(graph, nodes)
