"""A job's distinct rows and pairs, so that nothing is measured twice."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hybridsdk.arrays import Floats, Indices, Seeds
from hybridsdk.jobs.kernel import EncodingJob, KernelJob
from hybridsdk.seeds import mix, row_seeds


@dataclass(frozen=True, eq=False)
class Rows:
    """Distinct rows, ordered by seeds that come from their values.

    So a row, or a pair, is the same circuit with the same seed in whatever job it comes up.
    """

    values: Floats
    seeds: Seeds
    index: Indices
    """For each of the given rows, which of these it is."""

    @classmethod
    def of(cls, job: EncodingJob[Any], given: Floats) -> "Rows":
        assert job.seed is not None
        values = job.values(given)
        seeds, kept, index = np.unique(
            row_seeds(job.seed, values), return_index=True, return_inverse=True
        )
        return cls(values[kept], seeds, index)

    def __len__(self) -> int:
        return len(self.seeds)


class Pairs:
    """A job's distinct pairs of distinct rows."""

    def __init__(self, job: KernelJob) -> None:
        self.rows = rows = Rows.of(job, job.rows)
        self.left, self.right = rows.index[: job.shape[0]], rows.index[-job.shape[1] :]
        self._sides = np.unique(self.left), np.unique(self.right)

    def __len__(self) -> int:
        left, right = self._sides
        shared = len(left) + len(right) - len(self.rows)
        return len(left) * len(right) - shared * (shared + 1) // 2

    @property
    def shared(self) -> Indices:
        """The rows that are on both sides, so that the matrix has an entry for equal rows."""
        return np.intersect1d(*self._sides, assume_unique=True)

    @cached_property
    def cells(self) -> tuple[Indices, Indices]:
        """Where each pair stands among the distinct left rows and the distinct right rows."""
        left, right = self._sides
        mirrored = np.isin(left, right)[:, None] & np.isin(right, left)
        down, across = np.nonzero(~mirrored | (left[:, None] < right))
        return down, across

    @cached_property
    def ends(self) -> tuple[Indices, Indices]:
        """The lower and the higher row of each pair."""
        a, b = (side[cells] for side, cells in zip(self._sides, self.cells, strict=True))
        return np.minimum(a, b), np.maximum(a, b)

    @property
    def seeds(self) -> Seeds:
        first, second = self.ends
        return mix(self.rows.seeds[first], self.rows.seeds[second])

    def picked(self, matrix: Floats) -> Floats:
        """Each pair's entry in a matrix of the job's shape."""
        down, across = self.cells
        rows, columns = (np.unique(side, return_index=True)[1] for side in (self.left, self.right))
        return matrix[rows[down], columns[across]]

    def distinct(self, entries: Floats, equal: float) -> Floats:
        """The matrix between distinct rows, from one entry a pair and then one a `shared` row.

        If the entries end with the pairs, that for equal rows is `equal`.
        """
        (left, right), (down, across) = self._sides, self.cells
        matrix = np.full((len(left), len(right)), equal)
        matrix[down, across] = entries[: len(down)]
        _, rows, columns = np.intersect1d(left, right, assume_unique=True, return_indices=True)
        shared = np.ix_(rows, columns)
        square = matrix[shared]
        matrix[shared] = np.where(np.tri(len(rows), dtype=bool), square.T, square)
        if len(entries) > len(down):
            matrix[rows, columns] = entries[len(down) :]
        return matrix

    def spread(self, distinct: Floats) -> Floats:
        """The job's matrix, from that between distinct rows."""
        left, right = self._sides
        return distinct[left.searchsorted(self.left)][:, right.searchsorted(self.right)]
