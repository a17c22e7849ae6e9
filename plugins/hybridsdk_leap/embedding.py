"""Finds a chain of qubits for each variable of a QUBO."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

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
    """Ocean keeps cliques on disk inside the Python environment, which may be read-only."""

    def _fetch_cache(self, dirname: str, compute: Callable[[], Any], **options: Any) -> Any:
        try:
            return super()._fetch_cache(dirname, compute, **options)
        except OSError:
            return compute()


class Embedder:
    """Embeds QUBOs in one chip's graph, and remembers the outcome for each pattern of couplers."""

    def __init__(self, graph: Any) -> None:
        self._graph = graph
        self._qubits = sorted(graph)
        self._cliques = _Cliques(graph)
        self._known: LRUCache[Any, Chains | None] = LRUCache(64)
        self._lock = ForkSafeLock()

    @functools.cached_property
    def largest_clique(self) -> int:
        return len(self._cliques.largest_clique())

    def chains(self, matrix: QuboMatrix, seconds: float) -> Chains:
        """The qubits of each variable. A heuristic search, if one is needed, takes `seconds`."""
        size = matrix.shape[0]
        pairs = np.column_stack(sparse.triu(matrix, 1).nonzero())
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
