"""Finds a chain of qubits for each variable of a QUBO."""

import functools
import hashlib
import itertools
from collections import Counter
from collections.abc import Callable
from typing import Any

import dwave.graphs
import minorminer
import numpy as np
from cachetools import LRUCache
from minorminer.busclique import busgraph_cache
from scipy import sparse

from hybridsdk.plugin import ForkSafeLock, QuboMatrix, Unsuitable
from hybridsdk_leap.chains import Chains

ADVICE = "leap:hybrid takes larger ones"
# The heuristic is not tried past this share of all pairs, or of the chip's couplers: it would fail
# slowly, since it looks at the clock only after placing every variable once.
_SPARSE_DENSITY = 0.25
# Up to this many couplers a variable, it quickly finds chains far shorter than a clique's.
_FEW_NEIGHBOURS = 6


class _Cliques(busgraph_cache):  # type: ignore[misc]
    """Held in memory. Ocean would write them into the Python environment, if it is writable.

    It has no setting for that, so this replaces a private method, and minorminer's version is
    bounded in pyproject.toml.
    """

    def _fetch_cache(self, dirname: str, compute: Callable[[], Any], **options: Any) -> Any:
        return compute()


def _without_dead_couplers(lattice: Any, working: Any) -> Any:
    """The lattice less one qubit of each coupler that does not work.

    Ocean routes cliques round dead qubits in a second. Dead couplers slow it down tens of times,
    for a clique that is only a few variables larger.
    """
    dead = [pair for pair in lattice.edges if not working.has_edge(*pair)]
    counts, sound = Counter(itertools.chain(*dead)), lattice.copy()
    for pair in dead:
        if sound.has_edge(*pair):
            sound.remove_node(max(pair, key=counts.__getitem__))
    return sound


class Embedder:
    """Embeds QUBOs in one chip's graph, and remembers the outcome for each pattern of couplers."""

    def __init__(self, properties: dict[str, Any]) -> None:
        topology, self._qubits = properties["topology"], sorted(properties["qubits"])
        family = getattr(dwave.graphs, f"{topology['type']}_graph")
        build = functools.partial(family, *topology["shape"], node_list=self._qubits)
        self._graph = build(edge_list=[tuple(pair) for pair in properties["couplers"]])
        self._cliques = _Cliques(_without_dead_couplers(build(), self._graph))
        self.largest_clique = len(self._cliques.largest_clique())
        self._known: LRUCache[Any, Chains | None] = LRUCache(64)
        self._lock = ForkSafeLock()

    def chains(self, matrix: QuboMatrix, seconds: float) -> Chains:
        """The qubits of each variable. A heuristic search, if one is needed, takes `seconds`."""
        size = matrix.shape[0]
        pairs = np.column_stack(sparse.triu(sparse.coo_array(matrix), 1).nonzero())
        key = size, seconds, hashlib.blake2b(pairs.tobytes()).digest()
        with self._lock:
            if key not in self._known:
                self._known[key] = self._find(size, pairs, seconds)
            chains = self._known[key]
        if chains is None:
            raise Unsuitable(
                f"found no room for a QUBO of {size} variables and {len(pairs)} couplers: the chip "
                f"has {len(self._qubits)} qubits, and holds {self.largest_clique} fully connected "
                f"variables; {ADVICE}"
            )
        return chains

    def _find(self, size: int, pairs: Any, seconds: float) -> Chains | None:
        qubits = self._qubits
        if size > len(qubits) or len(pairs) > self._graph.number_of_edges():
            return None
        if all(self._graph.has_edge(qubits[u], qubits[v]) for u, v in pairs):
            return [[qubit] for qubit in qubits[:size]]
        found = self._embed_coupled(pairs, seconds)
        used = {qubit for chain in found.values() for qubit in chain}
        if not found or size - len(found) > len(qubits) - len(used):
            return None
        spare = (qubit for qubit in qubits if qubit not in used)
        return [list(found.get(variable) or [next(spare)]) for variable in range(size)]

    def _embed_coupled(self, pairs: Any, seconds: float) -> dict[int, list[int]]:
        """Chains for the variables that have couplers, or nothing if they do not fit."""
        coupled = np.unique(pairs).tolist()
        neighbours = 2 * len(pairs) / len(coupled)
        fits = len(coupled) <= self.largest_clique
        found: dict[int, list[int]] = {}
        density = max(neighbours / len(coupled), len(pairs) / self._graph.number_of_edges())
        if density <= _SPARSE_DENSITY and (neighbours <= _FEW_NEIGHBOURS or not fits):
            found = minorminer.find_embedding(
                pairs.tolist(), self._graph, timeout=seconds, random_seed=0, chainlength_patience=2
            )
        if fits and not found:
            found = self._cliques.find_clique_embedding(coupled)
        return found
