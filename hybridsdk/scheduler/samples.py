"""The answer to one sampled request, put together from the cache and from its submissions."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from hybridsdk.arrays import Bits, Indices, Seeds
from hybridsdk.backends.requests import Calibrated, SampleRequest
from hybridsdk.journal.rows import JournalledRows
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


Cache = RowCache | JournalledRows


class Samples:
    """A record for each row: its counts, and the calibration that was measured beside it.

    A row goes to the cache as soon as it is complete, and so never meets another calibration.
    """

    def __init__(self, request: SampleRequest, device: str, cache: Cache | None = None) -> None:
        self._tally, self._seeds, self.cache = request.tally, request.seeds, cache
        calibration = Samples(request.calibration, device) if request.calibration else None
        self._is_calibrated = calibration is not None
        self.circuit: Hashable = (
            (device, request.template.key, request.blocks, request.tally, request.shots),
            calibration and calibration.circuit,
        )
        rows, clbits = len(request.seeds), request.circuit.num_clbits
        if request.tally is None:
            empty = np.zeros((rows, request.shots, clbits), dtype=np.uint8)
        else:
            empty = np.asarray(request.tally(np.zeros((rows, 0, clbits), dtype=np.uint8)))
        fields = [("counts", empty.dtype, empty.shape[1:])]
        if calibration is not None:
            fields.append(("calibration", calibration.counts.dtype, calibration.counts.shape))
        self._records = np.zeros(rows, dtype=fields)
        self.counts: NDArray[Any] = self._records["counts"]
        self._shots_left = np.full(rows, request.shots)
        self._uncalibrated: list[tuple[Indices, Samples]] = []

    def missing(self) -> Indices:
        """Take the rows that are cached, and return the others."""
        if self.cache and (known := self.cache.get(self.circuit, self._seeds)):
            rows = np.fromiter(known, np.intp)
            self._records[rows] = np.frombuffer(b"".join(known.values()), self._records.dtype)
            self._shots_left[rows] = 0
        return np.flatnonzero(self._shots_left)

    def add(self, rows: Indices, shots: slice, calibration: "Samples | None", bits: Bits) -> None:
        wanted = self._shots_left[rows] > 0  # A replayed submission may hold rows that are cached.
        rows = rows[wanted]
        if self._tally is None:
            self.counts[rows, shots] = bits[wanted]
        else:
            self.counts[rows] += self._tally(bits)[wanted]
        self._shots_left[rows] -= bits.shape[1]
        complete = rows[self._shots_left[rows] == 0]
        if calibration is not None and calibration._shots_left.any():
            self._uncalibrated.append((complete, calibration))
        else:
            self._finish(complete, calibration)

    def answer(self) -> Any:
        for rows, calibration in self._uncalibrated:
            self._finish(rows, calibration)
        counts = np.ascontiguousarray(self.counts)
        if not self._is_calibrated:
            return counts
        return Calibrated(counts, np.ascontiguousarray(self._records["calibration"]))

    def _finish(self, rows: Indices, calibration: "Samples | None") -> None:
        if calibration is not None:
            self._records["calibration"][rows] = calibration.counts
        if self.cache and len(rows):
            records = self._records[rows].view(f"V{self._records.itemsize}").tolist()
            self.cache.put(self.circuit, self._seeds[rows], records)
