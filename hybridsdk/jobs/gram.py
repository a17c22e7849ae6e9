"""A positive semidefinite kernel matrix, held whole or as a thin factor."""

from dataclasses import dataclass
from typing import TypeAlias

from hybridsdk.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class DenseGram:
    """The matrix itself."""

    matrix: Floats

    def __len__(self) -> int:
        return len(self.matrix)

    def subset(self, rows: Indices) -> "DenseGram":
        return DenseGram(self.matrix.take(rows, 0).take(rows, 1))

    def dense(self) -> Floats:
        return self.matrix

    def times(self, weights: Floats, columns: Indices | None = None) -> Floats:
        """`K[:, columns] @ weights`."""
        return (self.matrix if columns is None else self.matrix[columns]).T @ weights


@dataclass(frozen=True, eq=False)
class FactoredGram:
    """The matrix `factor @ factor.T`, which is formed only on request."""

    factor: Floats

    def __len__(self) -> int:
        return len(self.factor)

    def subset(self, rows: Indices) -> "FactoredGram":
        return FactoredGram(self.factor[rows])

    def dense(self) -> Floats:
        return self.factor @ self.factor.T

    def times(self, weights: Floats, columns: Indices | None = None) -> Floats:
        """`K[:, columns] @ weights`."""
        chosen = self.factor if columns is None else self.factor[columns]
        return self.factor @ (chosen.T @ weights)


Gram: TypeAlias = DenseGram | FactoredGram
