"""What the estimators, and scikit-learn's kernel methods, need of a kernel."""

import copy
import weakref
from abc import abstractmethod
from typing import Any, ClassVar, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.gaussian_process import kernels

from hybridsdk.arrays import Floats, real_array
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal.fingerprint import fingerprint
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.threads import spans

Descriptions = NDArray[Any]

_DIAGONAL_ROWS = 128
# A Gaussian process sets `theta` and asks for the same matrix at every step of its search, and
# then once more. Measuring it each time would pay many times over, and give the search a moving
# target. So a kernel whose `theta` was just set keeps its matrix for the next call.
_searching: "weakref.WeakSet[Kernel]" = weakref.WeakSet()
_kept: "weakref.WeakKeyDictionary[Kernel, tuple[str, Floats]]" = weakref.WeakKeyDictionary()


class Kernel(BaseEstimator, kernels.Kernel):  # type: ignore[misc]
    """A similarity between rows, in two steps: describe each row, then compare descriptions.

    A model keeps the descriptions of its support, so a row that was measured is measured once.
    Being a Gaussian-process kernel is what makes scikit-learn pass it whole matrices.
    """

    takes_raw_features: ClassVar[bool] = True
    """Whether tuning also tries the features as given."""

    # scikit-learn's kernels compare by their parameters, which fails for arrays of unequal shape.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @overload
    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: Literal[False] = False
    ) -> Floats: ...

    @overload
    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, *, eval_gradient: Literal[True]
    ) -> tuple[Floats, Floats]: ...

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Compute the kernel matrix.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The matrix's rows.
        Y : array-like of shape (columns, features), optional
            Its columns; by default, `X`.
        eval_gradient : bool, default=False
            For scikit-learn's Gaussian processes: also return the gradient by the hyperparameters
            that they may tune, of which there are none.

        Returns
        -------
        ndarray of shape (rows, columns)
            The kernel between each row of `X` and each of `Y`.
        """
        X, Y = real_array("X", X, 2), None if Y is None else real_array("Y", Y, 2)
        if Y is not None and eval_gradient:
            raise ValueError("eval_gradient needs Y to be None")
        # SVC passes the training rows twice, and their matrix should be symmetric and positive.
        if Y is not None and not np.array_equal(X, Y):
            return self._called(X, Y)
        matrix = self._symmetric_matrix(X)
        return (matrix, np.empty((*matrix.shape, 0))) if eval_gradient else matrix

    def diag(self, X: ArrayLike) -> Floats:
        """Compute the diagonal of the kernel matrix alone.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows.

        Returns
        -------
        ndarray of shape (rows,)
            The kernel between each row and itself.
        """
        X = real_array("X", X, 2)
        diagonal = np.empty(len(X))
        for rows in spans(len(X), _DIAGONAL_ROWS):
            diagonal[rows] = self._matrix(X[rows], None).diagonal()
        return diagonal

    def clone_with_theta(self, theta: Floats) -> Self:
        """Give a Gaussian process the kernel to try some hyperparameters on.

        Parameters
        ----------
        theta : ndarray
            Their logarithms, so an empty array.

        Returns
        -------
        Kernel
            This kernel itself. There is nothing to change, and a copy would measure afresh.
        """
        self.theta = theta
        return self

    def is_stationary(self) -> bool:
        """Tell scikit-learn whether the kernel depends only on the difference of two rows.

        Returns
        -------
        bool
            True only if it is sure to.
        """
        return False

    @property
    def hyperparameters(self) -> list[Any]:
        """What scikit-learn's Gaussian processes may tune: nothing."""
        return []

    @property
    def theta(self) -> Floats:
        """The logarithms of the `hyperparameters`, so an empty array."""
        return np.empty(0)

    @theta.setter
    def theta(self, theta: Floats) -> None:
        if len(theta):
            raise ValueError(f"the kernel has no hyperparameters, but theta has {len(theta)}")
        _searching.add(self)

    @property
    def scales(self) -> tuple[float, ...]:
        """What tuning tries multiplying standardised features by."""
        return ()

    def describe(self, X: Floats) -> Descriptions:
        """Find all that `between` needs to know of each row.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            The rows.

        Returns
        -------
        ndarray
            A description of each row: what was measured of it, or else the row itself.
        """
        return X

    @abstractmethod
    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        """Compute the matrix between rows that are already described.

        Parameters
        ----------
        left, right : ndarray
            Results of `describe`. `right` defaults to `left`.

        Returns
        -------
        ndarray of shape (len(left), len(right))
            The kernel matrix.
        """

    def plan(self, X: Floats, anchors: Floats | None = None) -> Usage:
        """Price the matrix of some rows. Nothing is spent.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            Rows to describe.
        anchors : ndarray, optional
            Rows to compare them with, whose descriptions are paid for; by default, `X` itself.

        Returns
        -------
        Usage
            The most that it would use.
        """
        return Usage()

    def is_positive(self, features: int) -> bool:
        """Tell whether the matrices are sure to be positive semidefinite.

        Parameters
        ----------
        features : int
            The width of the rows.

        Returns
        -------
        bool
            False where each entry has its own noise, or where nothing is known of the kernel.
        """
        return True

    def pays_for_pairs(self, X: Floats) -> bool:
        """Tell whether each entry is a circuit to run.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            Rows like those in question.

        Returns
        -------
        bool
            True if the cost grows with the pairs, and not only with the rows.
        """
        return False

    def noise(self, X: Floats, matrix: Floats) -> float:
        """Estimate the error of a matrix whose entries are measured one by one.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            The rows.
        matrix : ndarray
            Their kernel matrix.

        Returns
        -------
        float
            The typical error of an entry; 0 if the entries are not measured one by one.
        """
        return 0.0

    def fitted_to(self, X: Floats) -> Self:
        """Fill in any default that depends on the data.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            The training rows.

        Returns
        -------
        Kernel
            A kernel whose values no longer depend on which rows come together.
        """
        return self

    def running_on(self, scheduler: Scheduler, seed: int) -> Self:
        """Supply a scheduler and a seed, where the kernel needs them and has none.

        Parameters
        ----------
        scheduler : Scheduler
            Where to run circuits.
        seed : int
            Fixes their shots.

        Returns
        -------
        Kernel
            The kernel with them.
        """
        return self

    def simulated_on(self, simulator: Scheduler) -> "Kernel":
        """Make the stand-in that tuning uses, so as to spend nothing.

        Parameters
        ----------
        simulator : Scheduler
            An offline scheduler.

        Returns
        -------
        Kernel
            The exact kernel, blurred by whatever noise this one is forecast to meet.
        """
        return self

    def having(self, **parameters: Any) -> Self:
        """Copy the kernel with some parameters changed.

        Parameters
        ----------
        **parameters
            The new values, by name.

        Returns
        -------
        Kernel
            The copy.
        """
        other = copy.copy(self)
        other.__dict__.update(parameters)
        return other

    def _called(self, X: Floats, Y: Floats | None) -> Floats:
        """The matrix for a caller from outside, such as scikit-learn's `SVC`."""
        return self._matrix(X, Y)

    def _matrix(self, X: Floats, Y: Floats | None) -> Floats:
        return self.between(self.describe(X), None if Y is None else self.describe(Y))

    def _symmetric_matrix(self, X: Floats) -> Floats:
        if self not in _searching and self not in _kept:
            return self._called(X, None)
        key = fingerprint((self, X), lambda part: id(part) if isinstance(part, Scheduler) else part)
        earlier = _kept.pop(self, None)
        matrix = earlier[1] if earlier is not None and earlier[0] == key else self._called(X, None)
        if self in _searching:
            _searching.discard(self)
            _kept[self] = key, matrix.copy()
        return matrix
