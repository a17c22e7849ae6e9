"""A positive semidefinite kernel matrix, held whole or as a thin factor."""

from dataclasses import dataclass
from typing import TypeAlias

from hybridsdk.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class DenseGram:
    """A kernel matrix that is held whole.

    Attributes
    ----------
    matrix : ndarray of shape (rows, rows)
        The matrix.
    """

    matrix: Floats

    def __len__(self) -> int:
        return len(self.matrix)

    def subset(self, rows: Indices) -> "DenseGram":
        """Keep some of the rows, and their columns.

        Parameters
        ----------
        rows : ndarray of int
            The positions of the rows to keep.

        Returns
        -------
        DenseGram
            A copy of that part.
        """
        return DenseGram(self.matrix.take(rows, 0).take(rows, 1))

    def dense(self) -> Floats:
        """Give the whole matrix.

        Returns
        -------
        ndarray of shape (rows, rows)
            The matrix K.
        """
        return self.matrix

    def times(self, weights: Floats, columns: Indices | None = None) -> Floats:
        """Multiply the matrix by a vector.

        Parameters
        ----------
        weights : ndarray
            A weight for each of `columns`.
        columns : ndarray of int, optional
            The columns to use; by default all.

        Returns
        -------
        ndarray of shape (rows,)
            `K[:, columns] @ weights`.
        """
        return (self.matrix if columns is None else self.matrix[columns]).T @ weights


@dataclass(frozen=True, eq=False)
class FactoredGram:
    """The kernel matrix `factor @ factor.T`, which is formed only on request.

    Attributes
    ----------
    factor : ndarray of shape (rows, rank)
        The features of each row.
    """

    factor: Floats

    def __len__(self) -> int:
        return len(self.factor)

    def subset(self, rows: Indices) -> "FactoredGram":
        """Keep some of the rows, and their columns.

        Parameters
        ----------
        rows : ndarray of int
            The positions of the rows to keep.

        Returns
        -------
        FactoredGram
            A copy of that part.
        """
        return FactoredGram(self.factor[rows])

    def dense(self) -> Floats:
        """Give the whole matrix.

        Returns
        -------
        ndarray of shape (rows, rows)
            The matrix K.
        """
        return self.factor @ self.factor.T

    def times(self, weights: Floats, columns: Indices | None = None) -> Floats:
        """Multiply the matrix by a vector.

        Parameters
        ----------
        weights : ndarray
            A weight for each of `columns`.
        columns : ndarray of int, optional
            The columns to use; by default all.

        Returns
        -------
        ndarray of shape (rows,)
            `K[:, columns] @ weights`.
        """
        chosen = self.factor if columns is None else self.factor[columns]
        return self.factor @ (chosen.T @ weights)


Gram: TypeAlias = DenseGram | FactoredGram
