"""What the Gaussian process and the transformer share."""

from typing import ClassVar, Self

from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, Indices
from hybridsdk.estimators.base import KernelEstimator
from hybridsdk.kernels.base import Kernel


class UnweightedEstimator(KernelEstimator):
    """An estimator that takes no sample weights, and that keeps a square matrix over its support.

    That matrix is why it turns to landmarks sooner than the SVMs do.
    """

    _most_dense_rows: ClassVar[int]
    _automatic_landmarks: ClassVar[int]

    # scikit-learn reads from this signature whether an estimator takes weights.
    def fit(  # type: ignore[override]
        self, X: ArrayLike, y: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Tune, evaluate the kernel and train. A long fit shows its progress.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows, or their kernel matrix if the kernel is precomputed.
        y : array-like of shape (rows,)
            The targets. `QuantumFeatures` takes classes too, or none.
        groups : array-like of shape (rows,), optional
            Rows of one group are never on both sides of a tuning fold.

        Returns
        -------
        self
            The fitted estimator.
        """
        return super().fit(X, y, groups=groups)

    def _kept(self, y: object, weights: Floats) -> Indices:
        if (weights != 1).any():
            raise ValueError(f"{type(self).__name__} takes no sample weights")
        return super()._kept(y, weights)

    def _landmark_count(self, kernel: Kernel, X: Floats, strata: Indices) -> int | None:
        count = super()._landmark_count(kernel, X, strata)
        if self.landmarks == "auto" and len(X) > self._most_dense_rows:
            return min(count or len(X), self._automatic_landmarks)
        return count
