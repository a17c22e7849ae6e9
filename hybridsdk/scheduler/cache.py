"""Sampled rows kept by their seeds, so that no seeded circuit is executed twice."""

from collections.abc import Hashable, Sequence

from cachetools import LRUCache

from hybridsdk.arrays import Seeds
from hybridsdk.threads import ForkSafeLock

_ENTRY_BYTES = 500  # Python spends about this much on an entry beside its record.


class RowCache:
    """The records of sampled rows, up to `max_bytes`. Those least recently used go first.

    A row's seed is derived from its values, so within one `circuit` it identifies the row.
    """

    def __init__(self, max_bytes: int) -> None:
        self._rows: LRUCache[tuple[Hashable, int], bytes] = LRUCache(
            max_bytes, getsizeof=lambda record: len(record) + _ENTRY_BYTES
        )
        self._lock = ForkSafeLock()

    def get(self, circuit: Hashable, seeds: Seeds) -> dict[int, bytes]:
        """The records that are known, by position in `seeds`."""
        with self._lock:
            keys = enumerate((circuit, seed) for seed in seeds.tolist())
            return {row: self._rows[key] for row, key in keys if key in self._rows}

    def put(self, circuit: Hashable, seeds: Seeds, records: Sequence[bytes]) -> None:
        if len(records[0]) + _ENTRY_BYTES <= self._rows.maxsize:
            with self._lock:
                for seed, record in zip(seeds.tolist(), records, strict=True):
                    self._rows[circuit, seed] = record
