"""Kernels that need no backend."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, positive_number, real_array
from hybridsdk.kernels.base import Descriptions, Kernel


class LinearKernel(Kernel):
    """The dot product, as a kernel that needs no backend.

    Examples
    --------
    >>> from hybridsdk import LinearKernel
    >>> LinearKernel()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    scales = (1.0,)
    takes_raw_features = False  # on features of unequal size, the dual converges very slowly

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        matrix: Floats = left @ (left if right is None else right).T
        return matrix


class RbfKernel(Kernel):
    """The kernel `exp(-gamma * distance**2)`, which needs no backend.

    Parameters
    ----------
    gamma : float, optional
        By default it is one over the number of features or, in an estimator, `SVC`'s `"scale"`.

    Examples
    --------
    >>> from hybridsdk import RbfKernel
    >>> RbfKernel(gamma=0.5)([[0, 0]], [[1, 1]]).round(3)
    array([[0.368]])
    """

    scales = (1.0, 0.5, 0.25, 2.0, 4.0)

    def __init__(self, gamma: float | None = None) -> None:
        self.gamma = gamma

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        gamma = 1 / left.shape[1] if self.gamma is None else positive_number("gamma", self.gamma)
        # Distances come from dot products, which lose their digits far from the origin.
        origin = (left if right is None else right)[:1].sum(axis=0)
        rows = (left - origin) * np.sqrt(2 * gamma)
        columns = rows if right is None else (right - origin) * np.sqrt(2 * gamma)
        # Tuning asks for hundreds of small matrices, and scikit-learn's checks would take longer.
        exponents: Floats = rows @ columns.T
        exponents -= np.add.outer(np.vecdot(rows, rows) / 2, np.vecdot(columns, columns) / 2)
        if right is None:
            np.fill_diagonal(exponents, 0.0)
        return np.exp(np.minimum(exponents, 0.0, out=exponents), out=exponents)

    def is_stationary(self) -> bool:
        return True

    def fitted_to(self, X: Floats) -> Self:
        if self.gamma is not None:
            return self
        return self.having(gamma=float(1 / (X.shape[1] * X.var() or 1.0)))


class FunctionKernel(Kernel):
    """A user's `function(X, Y)`, as `SVC` takes it."""

    def __init__(self, function: Callable[[Floats, Floats], ArrayLike]) -> None:
        self.function = function

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        right = left if right is None else right
        matrix = real_array("the kernel's matrix", self.function(left, right), 2)
        if matrix.shape != (len(left), len(right)):
            raise ValueError(
                f"the kernel gave shape {matrix.shape} for {len(left)} and {len(right)} rows"
            )
        return matrix

    def is_positive(self, features: int) -> bool:
        return False


class PrecomputedKernel(Kernel):
    """Looks entries up in the training matrix. Its rows of data are row numbers."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        rows, columns = left, left if right is None else right
        matrix: Floats = self.matrix[np.ix_(rows[:, 0].astype(int), columns[:, 0].astype(int))]
        return matrix

    def is_positive(self, features: int) -> bool:
        return False
