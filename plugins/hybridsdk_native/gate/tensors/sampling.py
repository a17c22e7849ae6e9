"""Shots from matrix product states, drawn one qubit after another."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from hybridsdk.plugin import Bits, Complexes, Floats, Indices, Seeds, spans, thread_map
from hybridsdk_native.gate.gates import Unrolled
from hybridsdk_native.gate.tensors import rows
from hybridsdk_native.gate.tensors.graph import Graph
from hybridsdk_native.gate.tensors.network import Factor, Leaf, Network
from hybridsdk_native.gate.tensors.ordering import ALONG_A_LINE
from hybridsdk_native.gate.tensors.rows import RowTensors
from hybridsdk_native.gate.tensors.tape import flat_indices

MAX_BOND_BITS = 8
_AMPLITUDES = 2**16  # in the partial states of the shots that are drawn together
_SITE_SECONDS, _ENTRY_SECONDS = 3e-8, 3e-10  # for one shot: at a qubit, and for its matrices


class _Site(NamedTuple):
    """A qubit's place in the line: its factors, and the variables in its two bonds."""

    qubit: int
    factors: list[Factor]
    left: list[int]
    right: list[int]


class _Layout(NamedTuple):
    """Where the entries of a site's tensor stand among all entries, and in its two matrices."""

    sources: Indices
    targets: Indices
    shape: tuple[int, int, int]


class Sampler:
    """No singular values are dropped, so the shots have the circuit's exact distribution."""

    name = ALONG_A_LINE

    def __init__(self, circuit: Unrolled, network: Network, sites: list[_Site]) -> None:
        self._circuit, self._network, self._sites = circuit, network, sites
        self.work = sum(2 << len(site.left) + len(site.right) for site in sites)

    @classmethod
    def of(cls, circuit: Unrolled) -> "Sampler | None":
        """None if the circuit is too entangled."""
        network = Network.of(circuit)
        orders = [*network.lines, _narrow_line(network)]
        lines = filter(None, (_sites(network, line) for line in orders))
        samplers = [cls(circuit, network, sites) for sites in lines]
        return min(samplers, key=lambda sampler: sampler.work, default=None)

    def fits(self, adjoint: bool) -> bool:
        return self.work <= rows.MOST_ENTRIES

    def seconds(self, count: int, shots: int) -> float:
        shot = len(self._sites) * _SITE_SECONDS + self.work * _ENTRY_SECONDS
        return count * (shots + 200) * shot  # finding a state takes as long as some 200 shots

    def sample(self, values: Floats, shots: int, seeds: Seeds) -> Bits:
        """Bits shaped (rows, shots, qubits)."""
        tensors, layouts = self._contraction
        bits = np.empty((len(values), shots, len(self._sites)), dtype=np.uint8)
        together = _AMPLITUDES // max(layout.shape[2] for layout in layouts)

        def draw(entries: Complexes, seeds: Seeds, out: Bits, part: slice) -> None:
            matrices = _right_canonical(entries[part], layouts)
            generators = [np.random.default_rng(seed) for seed in seeds[part]]
            for span in spans(shots, together):
                shape = len(matrices), span.stop - span.start
                drawn = _draw(matrices, np.stack([one.random(shape) for one in generators], axis=1))
                out[part, span] = np.moveaxis(drawn[places], 0, 2)

        places = np.argsort([site.qubit for site in self._sites])
        size = max(min(together // shots, rows.TILE_BYTES // (64 * self.work)), 1)
        for tile, entries in tensors.entries(self._circuit.angles, values):
            thread_map(
                functools.partial(draw, entries, seeds[tile], bits[tile]), spans(len(entries), size)
            )
        return bits

    @functools.cached_property
    def _contraction(self) -> tuple[RowTensors, list[_Layout]]:
        graph, nodes, layouts, start = Graph(), [], [], 0
        for qubit, factors, left, right in self._sites:
            bit = self._network.final[qubit]
            outer = list(dict.fromkeys([*left, bit, *right]))
            used = {variable for factor in factors for variable in factor.variables}
            kept = tuple(variable for variable in outer if variable in used)
            parts = [*map(graph.ket, factors), graph.leaf(Leaf.fixed((), np.ones(1, complex)))]
            nodes.append(graph.contract(parts, sorted(used.difference(outer)), kept).node)
            targets = flat_indices([*right, bit, *left], outer)
            shape = 2 ** len(left), 2, 2 ** len(right)
            layouts.append(_Layout(start + flat_indices(kept, outer), targets, shape))
            start += nodes[-1].size
        return RowTensors(graph, nodes), layouts


def _narrow_line(network: Network) -> list[int]:
    """Each qubit's place in a line that suits trees and stars, where a hub must come early.

    A qubit stays in the bond until its last neighbour is placed. So the next to be placed is the
    one that leaves the fewest waiting, and among equals a neighbour of the latest.
    """
    unplaced: list[set[int]] = [set() for _ in range(network.qubits)]
    for factor in network.factors:
        owners = {network.owners[variable] for variable in factor.variables}
        for qubit in owners:
            unplaced[qubit] |= owners - {qubit}
    placed: list[list[int]] = [[] for _ in unplaced]
    line, frontier = [-1] * network.qubits, set[int]()
    starts = iter(sorted(range(network.qubits), key=lambda qubit: len(unplaced[qubit])))

    def growth(qubit: int) -> tuple[int, int, int]:
        released = sum(len(unplaced[other]) == 1 for other in placed[qubit])
        return bool(unplaced[qubit]) - released, -line[placed[qubit][-1]], len(unplaced[qubit])

    for place in range(network.qubits):
        qubit = min(frontier, key=growth) if frontier else next(q for q in starts if line[q] < 0)
        line[qubit] = place
        frontier = (frontier | unplaced[qubit]) - {qubit}
        for other in (*placed[qubit], *unplaced[qubit]):
            unplaced[other].discard(qubit)
        for other in unplaced[qubit]:
            placed[other].append(qubit)
    return line


def _sites(network: Network, line: list[int]) -> list[_Site] | None:
    """The sites along a line, unless a bond is too large. A factor goes to its last qubit's."""
    factors: list[list[Factor]] = [[] for _ in line]
    reach = {end: [place] for end, place in zip(network.final, line, strict=True)}
    for factor in network.factors:
        place = max(line[network.owners[variable]] for variable in factor.variables)
        factors[place].append(factor)
        for variable in factor.variables:
            reach.setdefault(variable, []).append(place)
    bonds: list[list[int]] = [[] for _ in range(len(line) + 1)]
    for variable, places in reach.items():
        for bond in bonds[min(places) + 1 : max(places) + 1]:
            bond.append(variable)
            if len(bond) > MAX_BOND_BITS:
                return None
    parts = zip(np.argsort(line).tolist(), factors, itertools.pairwise(bonds), strict=True)
    return [_Site(qubit, own, left, right) for qubit, own, (left, right) in parts]


def _right_canonical(entries: Complexes, layouts: list[_Layout]) -> list[Complexes]:
    """Each site's two matrices side by side, with orthonormal rows.

    The chance of the bits drawn so far is then the squared norm of the product up to there.
    """
    count, matrices = len(entries), []
    carried: Complexes = np.ones((count, 1, 1), complex)
    for sources, targets, (height, _, width) in reversed(layouts):
        site: Complexes = np.zeros((count, 2 * height * width), complex)
        site[:, targets] = entries[:, sources]
        site = (site.reshape(count, 2 * height, width) @ carried).reshape(count, height, -1)
        orthonormal, triangle = np.linalg.qr(site.swapaxes(1, 2))
        matrices.append(orthonormal.swapaxes(1, 2))
        carried = triangle.swapaxes(1, 2)
    return matrices[::-1]


def _draw(matrices: list[Complexes], points: Floats) -> Bits:
    """A bit for each of the uniform `points`, which are shaped (sites, rows, shots)."""
    bits = np.empty(points.shape, dtype=np.uint8)
    partial: Complexes = np.ones((points.shape[1], 1, points.shape[2]), complex)
    for site, matrix in enumerate(matrices):
        both = (matrix.swapaxes(1, 2) @ partial).reshape(len(partial), 2, -1, points.shape[2])
        zero, one = (both.real**2 + both.imag**2).sum(axis=2).swapaxes(0, 1)
        bits[site] = ones = points[site] * (zero + one) >= zero
        partial = np.where(ones[:, None], both[:, 1], both[:, 0])
        partial *= 1 / np.sqrt(np.where(ones, one, zero))[:, None]
    return bits
