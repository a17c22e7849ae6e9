"""Each qubit's Bloch vector and its gradient, from light cones or from the whole network."""

import functools
from abc import ABC, abstractmethod

import numpy as np

from hybridsdk.plugin import Floats, spans
from hybridsdk_native.gate.gates import Unrolled
from hybridsdk_native.gate.tensors import rows
from hybridsdk_native.gate.tensors.graph import Graph, Node, differentiate
from hybridsdk_native.gate.tensors.network import Factor, Leaf, Network
from hybridsdk_native.gate.tensors.ordering import LIGHT_CONES, Order, best_order
from hybridsdk_native.gate.tensors.rows import RowTensors, Turns, by_vector

# X, Y and Z are the real parts of these sums over a density matrix whose low bit is the bra's.
_PAULIS = np.array([[0, 0, 2, 0], [0, 0, -2j, 0], [1, 0, 0, -1]])


class Expectations(ABC):
    """A contraction that ends in each qubit's own density matrix."""

    name: str
    work: int

    def __init__(self, circuit: Unrolled, network: Network) -> None:
        self._circuit, self._network = circuit, network

    @staticmethod
    def of(circuit: Unrolled) -> "Expectations | None":
        """The cheaper kind, or None if the circuit is too entangled for both."""
        network = Network.of(circuit)
        ends = [(~variable, variable) for variable in network.final]
        order = best_order(network, network.factors, range(len(network.owners)), ends)
        whole = None if order is None else _Environments(circuit, network, order)
        cones, work = [], 0
        for qubit, kept in enumerate(ends):
            factors, doubled = network.cone([qubit])
            order = best_order(network, factors, doubled, kept=kept)
            if order is None or (whole is not None and work + order.work > whole.work):
                return whole
            cones.append((factors, doubled, order))
            work += order.work
        return _LightCones(circuit, network, cones)

    def fits(self, adjoint: bool) -> bool:
        """An adjoint pass needs every tensor on the way, where a cone needs only the latest."""
        return not adjoint or self.work // 2 <= rows.MOST_ENTRIES

    def seconds(self, count: int, pairs: int) -> float:
        return rows.row_seconds(count, len(self._network.factors), self.work)

    def bloch_vectors(self, values: Floats) -> Floats:
        vectors = np.empty((len(values), 3 * self._network.qubits))
        for tile, entries in self._tensors.entries(self._circuit.angles, values):
            vectors[tile] = (entries.reshape(-1, 4) @ _PAULIS.T).real.reshape(len(entries), -1)
        return vectors

    def bloch_gradient(self, values: Floats, weights: Floats) -> Floats:
        densities, gradient = self._tensors, np.empty(values.shape)
        for tile in spans(len(values), densities.tile):
            turns = Turns(densities.graph, self._circuit.angles, values[tile])
            seeds = (weights[tile].reshape(-1, 3) @ _PAULIS).reshape(tile.stop - tile.start, -1)
            gradient[tile] = turns.pull_back(densities.pull_back(turns, by_vector(seeds)))
        return gradient

    @functools.cached_property
    def _tensors(self) -> RowTensors:
        graph = Graph()
        return RowTensors(graph, self._densities(graph))

    @abstractmethod
    def _densities(self, graph: Graph) -> list[Node]: ...


class _LightCones(Expectations):
    """Contracts, for each qubit, only the gates that can reach it.

    After a single diagonal layer a cone is a star, however many neighbours the qubit has. Summing
    its leaves out first is the closed form: a product with one factor for each neighbour.
    """

    name = LIGHT_CONES

    def __init__(
        self, circuit: Unrolled, network: Network, cones: list[tuple[list[Factor], set[int], Order]]
    ) -> None:
        super().__init__(circuit, network)
        self._cones, self.work = cones, sum(order.work for *_, order in cones)

    def _densities(self, graph: Graph) -> list[Node]:
        return [
            graph.contract(
                graph.with_conjugates(factors, doubled), order.variables, (~end, end)
            ).node
            for end, (factors, doubled, order) in zip(self._network.final, self._cones, strict=True)
        ]


class _Environments(Expectations):
    """Contracts the state with itself, for circuits such as CNOT ladders whose cones are long.

    A qubit's density matrix is the derivative of the norm by the identity that joins its bra and
    ket, so one adjoint pass gives them all.
    """

    def __init__(self, circuit: Unrolled, network: Network, order: Order) -> None:
        super().__init__(circuit, network)
        self._order, self.name, self.work = order, order.name, 3 * order.work

    def fits(self, adjoint: bool) -> bool:
        return super().fits(adjoint) and self._order.work // 2 <= rows.MOST_ENTRIES

    def _densities(self, graph: Graph) -> list[Node]:
        network, identity = self._network, np.eye(2, dtype=complex)
        joins = [graph.leaf(Leaf.fixed((~end, end), identity)) for end in network.final]
        tensors = graph.with_conjugates(network.factors, range(len(network.owners)))
        norm = graph.contract(tensors + joins, self._order.variables)
        seeds = {norm.node: graph.leaf(Leaf.fixed((), np.ones(1, complex))).node}
        steps, densities = differentiate(graph.steps, seeds, [join.node for join in joins])
        graph.steps += steps
        return densities
