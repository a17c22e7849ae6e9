"""Where each feature's training values lie, and which values are outliers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Floats

_FAR = 2.0  # An outlier lies beyond the other values by this many times their range.
_TAIL = 20  # At most one value in this many, at each end, can be an outlier.
_FEWEST_ROWS = 10  # Fewer rows cannot show a value to be an outlier.


@dataclass(frozen=True, eq=False)
class Ranges:
    """The training values of each feature, in five numbers. A fitted model's `ranges_` is one.

    Attributes
    ----------
    least, low, median, high, greatest : ndarray of shape (features,)
        The minimum, the quantiles at 5%, 50% and 95%, and the maximum.

    Examples
    --------
    >>> ranges = Ranges.of(np.array([[60.0], [75.0], [90.0]]))
    >>> ranges.far(np.array([[95.0], [75000.0]])).ravel().tolist()
    [False, True]
    """

    least: Floats
    low: Floats
    median: Floats
    high: Floats
    greatest: Floats

    @classmethod
    def of(cls, X: Floats) -> "Ranges":
        """Find the ranges of some rows.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            The training rows.

        Returns
        -------
        Ranges
            Those of each column.
        """
        return cls(*np.quantile(X, [0, 0.05, 0.5, 0.95, 1], axis=0, method="nearest"))

    def far(self, X: Floats) -> NDArray[np.bool_]:
        """Which cells of `X` lie beyond the training values by over twice their range.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            New rows.

        Returns
        -------
        ndarray of bool, shaped as `X`
            A feature that was constant in training has no range, and is never far.
        """
        width = self.greatest - self.least
        reach = np.where(width > 0, _FAR * width, np.inf)
        far: NDArray[np.bool_] = (self.least - reach > X) | (self.greatest + reach < X)
        return far


def outlier_bounds(X: Floats) -> Floats:
    """For each column, what its outliers are clipped to, as two rows; infinite if it has none.

    A long tail is no outlier. An outlier, such as 9999 for "unknown", lies beyond a gap that is
    wider than all the values before it, and would flatten them.
    """
    ordered = np.sort(X, axis=0)
    return np.array([-_upper_bound(-ordered[::-1]), _upper_bound(ordered)])


def _upper_bound(ordered: Floats) -> Floats:
    if len(ordered) < _FEWEST_ROWS:
        return np.full(ordered.shape[1], np.inf)
    count = max(len(ordered) // _TAIL, 1)
    before, after = ordered[-count - 1 : -1], ordered[-count:]
    limits = before + _FAR * (before - ordered[count])
    beyond_a_gap = (after > limits) & (before > ordered[count])
    bound: Floats = np.where(beyond_a_gap, limits, np.inf).min(axis=0)
    return bound


def without_tails(values: Floats) -> Floats:
    """The values, clipped so that neither outliers nor a long tail decide their spread."""
    low, high = np.quantile(values, [0.05, 0.95], axis=0, method="nearest")
    reach = np.where(high > low, _FAR * (high - low), np.inf)
    return values.clip(low - reach, high + reach)


def require_ordinary_sizes(X: Floats) -> None:
    """Refuse a feature whose squares would overflow or vanish, and its spread with them."""
    sizes = np.abs(X).max(axis=0)
    extreme = (sizes > 1e100) | ((sizes > 0) & (sizes < 1e-100))
    if extreme.any():
        column = extreme.argmax()
        raise ValueError(
            f"feature {column}'s largest value has size {sizes[column]:.3g}, which is not between "
            "1e-100 and 1e100; rescale it"
        )
