"""Measurements kept by row, so that no seeded circuit is executed twice."""

from collections.abc import Hashable
from typing import Any

from cachetools import LRUCache
from numpy.typing import NDArray

from hybridsdk.arrays import Seeds
from hybridsdk.threads import ForkSafeLock

_ENTRY_BYTES = 500  # what Python spends on one entry beside its counts


class RowCache:
    """The tallies of sampled rows, up to `max_bytes`; those least recently used go first.

    A row's seed is derived from its values, so within one `circuit` it identifies the row.
    """

    def __init__(self, max_bytes: int) -> None:
        self._rows: LRUCache[tuple[Hashable, int], NDArray[Any]] = LRUCache(
            max_bytes, getsizeof=lambda counts: counts.nbytes + _ENTRY_BYTES
        )
        self._lock = ForkSafeLock()

    def get(self, circuit: Hashable, seeds: Seeds) -> dict[int, NDArray[Any]]:
        """The tallies that are known, by position in `seeds`."""
        with self._lock:
            keys = enumerate((circuit, seed) for seed in seeds.tolist())
            return {row: self._rows[key] for row, key in keys if key in self._rows}

    def put(self, circuit: Hashable, seeds: Seeds, tallies: NDArray[Any]) -> None:
        if tallies[:1].nbytes + _ENTRY_BYTES > self._rows.maxsize:
            return
        with self._lock:
            for row, seed in enumerate(seeds.tolist()):
                self._rows[circuit, seed] = tallies[row, ...].copy()
