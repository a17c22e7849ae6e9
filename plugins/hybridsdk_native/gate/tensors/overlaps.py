"""The fidelity kernel and its gradient, by contracting one row's network with another's."""

import functools
from typing import NamedTuple

import numpy as np

from hybridsdk.plugin import Floats, spans, thread_count, thread_map
from hybridsdk_native.gate.gates import Unrolled
from hybridsdk_native.gate.tensors import rows
from hybridsdk_native.gate.tensors.graph import (
    BOTH,
    BRA,
    KET,
    Graph,
    Node,
    Step,
    Tensor,
    differentiate,
)
from hybridsdk_native.gate.tensors.network import Network
from hybridsdk_native.gate.tensors.ordering import Order, best_order
from hybridsdk_native.gate.tensors.phases import with_phases, without_fixed_ending
from hybridsdk_native.gate.tensors.rows import RowTensors, Turns, by_row, by_vector
from hybridsdk_native.gate.tensors.tape import Tape
from hybridsdk_native.vectors import LANES

_PAIR_SECONDS = 3e-9  # for storing an entry


class _Contraction(NamedTuple):
    """The steps that depend on both rows, and what they take from each."""

    graph: Graph
    steps: list[Step]
    bras: list[Node]
    kets: list[Node]
    fidelity: Node


class Overlaps:
    """Each run of its tape takes one bra and a vector of kets."""

    def __init__(self, circuit: Unrolled, network: Network, order: Order) -> None:
        self._circuit, self._network, self._order = circuit, network, order
        self.name, self.work = order.name, order.work

    @classmethod
    def of(cls, circuit: Unrolled) -> "Overlaps | None":
        """None if the circuit is too entangled."""
        operations = without_fixed_ending(with_phases(circuit.gates, circuit.qubits))
        network = Network(operations, circuit.qubits)
        order = best_order(network, network.factors, _inner_variables(network))
        return None if order is None else cls(circuit, network, order)

    def fits(self, adjoint: bool) -> bool:
        """An adjoint pass needs every tensor on the way, where a kernel needs only the latest."""
        return not adjoint or self.work // 2 <= rows.MOST_ENTRIES

    def seconds(self, count: int, pairs: int) -> float:
        gates = count * len(self._network.owners) * rows.GATE_SECONDS
        return gates + max(pairs, LANES) * (self.work * rows.PRODUCT_SECONDS + _PAIR_SECONDS)

    def kernel(self, values: Floats, others: Floats | None) -> Floats:
        matrix = np.empty((len(values), len(values if others is None else others)))
        if others is None:
            self._fill(matrix, values, values, symmetric=True)
            for span in spans(len(matrix), LANES):
                upper = np.triu(matrix[span, span], 1)
                matrix[span, span] = upper + upper.T + np.eye(len(upper))
        elif len(values) <= len(others):
            self._fill(matrix, values, others, symmetric=False)
        else:  # the longer side fills more lanes
            self._fill(matrix.T, others, values, symmetric=False)
        return matrix

    def kernel_gradient(self, values: Floats, weights: Floats) -> Floats:
        tape, count = self._backward, len(values)
        turns = Turns(self._contraction.graph, self._circuit.angles, values)
        bras, kets = by_row(self._bras.evaluate(turns), count), self._kets.evaluate(turns)
        columns = spans(count, LANES)
        threads = min(thread_count(), 1 + tape.work * count * len(kets) // rows.LEAST_WORK)
        by_bras, by_kets = np.zeros((threads, *bras.shape), complex), np.zeros_like(kets)

        def add(span: slice, thread: int) -> None:
            for vector in range(span.start // LANES + thread, len(kets), threads):
                across = columns[vector]
                down = slice(span.start, min(span.stop, across.stop))
                # Each pair is contracted once, for both of its entries.
                both = weights[down, across] + weights[across, down].T
                seeds = np.zeros((len(both), 2 * LANES))
                seeds[:, : both.shape[1]] = np.triu(both, 1 + down.start - across.start)
                into = by_bras[thread, down].view(float)
                by_kets[vector] += tape.run(bras[down].view(float), into, seeds, kets[vector])

        for span in spans(count, max(rows.MOST_WORK // (tape.work * len(kets)), 1)):
            thread_map(functools.partial(add, span), range(threads))
        by_turns = self._bras.pull_back(turns, by_vector(by_bras.sum(axis=0)))
        return turns.pull_back(by_turns + self._kets.pull_back(turns, by_kets))

    def _fill(self, matrix: Floats, left: Floats, right: Floats, symmetric: bool) -> None:
        tile = min(self._bras.tile, self._kets.tile)
        turns_of = functools.partial(Turns, self._contraction.graph, self._circuit.angles)
        for across in spans(len(right), tile):
            turns = turns_of(right[across])
            kets = self._kets.evaluate(turns)
            for down in spans(across.stop if symmetric else len(left), tile):
                on_diagonal = symmetric and down == across
                own = turns if on_diagonal else turns_of(left[down])
                bras = by_row(self._bras.evaluate(own), down.stop - down.start).view(float)
                mirror = matrix[across, down].T if symmetric else None
                self._fill_tile(matrix[down, across], mirror, bras, kets, on_diagonal)

    def _fill_tile(
        self, tile: Floats, mirror: Floats | None, bras: Floats, kets: Floats, on_diagonal: bool
    ) -> None:
        tape, most = self._forward, max(rows.MOST_WORK // self._forward.work, 1)
        tasks = [
            (down, across)
            for across in reversed(spans(tile.shape[1], LANES))
            for down in spans(across.stop if on_diagonal else len(bras), most)
        ]

        def fill(share: slice) -> None:
            for down, across in tasks[share]:
                found = np.zeros((down.stop - down.start, tape.width))
                tape.run(bras[down], found, shared=kets[across.start // LANES])
                tile[down, across] = found = np.minimum(found[:, : across.stop - across.start], 1)
                if mirror is not None:
                    mirror[down, across] = found

        thread_map(fill, spans(len(tasks), 1 + rows.LEAST_WORK // (tape.work * len(bras))))

    @functools.cached_property
    def _contraction(self) -> _Contraction:
        graph, network = Graph(), self._network
        tensors = graph.with_conjugates(network.factors, _inner_variables(network))
        overlap = graph.contract(tensors, self._order.variables)
        fidelity = graph.product(overlap, Tensor(graph.conjugate(overlap.node, BOTH), ()), ())
        steps = [step for step in graph.steps if step.out.side == BOTH]
        operands = dict.fromkeys(node for step in steps for node in (step.left, step.right))
        bras, kets = ([node for node in operands if node.side == side] for side in (BRA, KET))
        return _Contraction(graph, steps, bras, kets, fidelity.node)

    @functools.cached_property
    def _bras(self) -> RowTensors:
        graph, _, bras, _, _ = self._contraction
        return RowTensors(graph, bras)

    @functools.cached_property
    def _kets(self) -> RowTensors:
        graph, _, _, kets, _ = self._contraction
        return RowTensors(graph, kets)

    @functools.cached_property
    def _forward(self) -> Tape:
        _, steps, bras, kets, fidelity = self._contraction
        return Tape(steps, bras, [fidelity], shared=kets, scalars=bras)

    @functools.cached_property
    def _backward(self) -> Tape:
        _, steps, bras, kets, fidelity = self._contraction
        weights = Node(1)
        backwards, derivatives = differentiate(steps, {fidelity: weights}, bras + kets)
        by_bras, by_kets = derivatives[: len(bras)], derivatives[len(bras) :]
        return Tape(
            steps + backwards,
            bras,
            by_bras,
            second=[weights],
            shared=kets,
            totals=by_kets,
            scalars=bras + by_bras,
        )


def _inner_variables(network: Network) -> set[int]:
    return set(range(len(network.owners))).difference(network.final)
