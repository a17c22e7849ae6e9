"""The answer to one sampled request, put together from the cache and from its submissions."""

import time
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Bits, Indices
from hybridsdk.backends.requests import Calibrated, SampleRequest
from hybridsdk.journal.rows import JournalledRows
from hybridsdk.scheduler.cache import RowCache

Cache = RowCache | JournalledRows


class Samples:
    """A record for each row: its counts, the calibration that was measured beside it, and when.

    A row goes to the cache as soon as it is complete, and so never meets another calibration.
    """

    def __init__(
        self,
        request: SampleRequest,
        device: str,
        cache: Cache | None,
        calibration: "Samples | None",
    ) -> None:
        self._tally, self._seeds = request.tally, request.seeds
        self._cache, self._calibration = cache, calibration
        self.circuit: Hashable = (
            (device, request.template.key, request.blocks, request.tally, request.shots),
            calibration and calibration.circuit,
        )
        rows, clbits = len(request.seeds), request.circuit.num_clbits
        if request.tally is None:
            empty = np.zeros((rows, request.shots, clbits), dtype=np.uint8)
        else:
            empty = np.asarray(request.tally(np.zeros((rows, 0, clbits), dtype=np.uint8)))
        fields = [("time", float), ("counts", empty.dtype, empty.shape[1:])]
        if calibration is not None:
            fields.append(("calibration", calibration.counts.dtype, calibration.counts.shape))
        self._records = np.zeros(rows, dtype=fields)
        self.counts: NDArray[Any] = self._records["counts"]
        self._shots_left = np.full(rows, request.shots)
        self._unfinished = np.ones(rows, dtype=bool)

    @property
    def is_cached(self) -> bool:
        return self._cache is not None

    def missing(self, max_age: float | None) -> Indices:
        """Take the rows that are cached and not too old, and return the others."""
        if self._cache and (known := self._cache.get(self.circuit, self._seeds)):
            rows = np.fromiter(known, np.intp)
            records = np.frombuffer(b"".join(known.values()), self._records.dtype)
            if max_age is not None:
                recent = records["time"] >= time.time() - max_age
                rows, records = rows[recent], records[recent]
            self._records[rows], self._shots_left[rows], self._unfinished[rows] = records, 0, False
        return np.flatnonzero(self._shots_left)

    def add(self, rows: Indices, shots: slice, bits: Bits, measured: float) -> None:
        wanted = self._shots_left[rows] > 0  # A replayed submission may hold rows that are cached.
        rows = rows[wanted]
        if self._tally is None:
            self.counts[rows, shots] = bits[wanted]
        else:
            self.counts[rows] += self._tally(bits)[wanted]
        self._records["time"][rows] = measured
        self._shots_left[rows] -= bits.shape[1]
        self._finish(rows[self._shots_left[rows] == 0])

    def answer(self) -> Any:
        self._finish(np.flatnonzero(self._unfinished))
        counts = np.ascontiguousarray(self.counts)
        if self._calibration is None:
            return counts
        return Calibrated(counts, np.ascontiguousarray(self._records["calibration"]))

    def _finish(self, rows: Indices) -> None:
        if self._calibration is not None:
            if self._calibration._shots_left.any():
                return
            self._records["calibration"][rows] = self._calibration.counts
        self._unfinished[rows] = False
        if self._cache and len(rows):
            records = self._records[rows].view(f"V{self._records.itemsize}").tolist()
            self._cache.put(self.circuit, self._seeds[rows], records)
