"""Checks the rows of a file against the range of those that a model was trained on."""

from collections.abc import Iterator

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.datasets import ColumnEncoder
from hybridsdk.datasets.encoder import Column
from hybridsdk.encoding.ranges import Ranges

_MANY_ROWS = 10
_LEAST_SHARE = 0.15  # In a column that is mostly zeros, every other value lies in a tail.
_FACTOR = 7  # A sample of a column that is ten times too large may look somewhat less so.
_LEAST_OUTSIDE = 0.1
_SAME_SHAPE = 3  # The quantiles of a rescaled column move alike, to within this factor.


def require_training_units(source: str, X: Floats, encoder: ColumnEncoder, ranges: Ranges) -> None:
    """Refuse a file in which a whole column is off by a factor of about ten or more."""
    problems = []
    for feature, column in _numeric(encoder):
        # A value that equals the training median may be a missing one that was filled in.
        values = X[X[:, feature] != column.fill[0], feature]
        trained = np.array([one[feature] for one in vars(ranges).values()])
        if len(values) < max(_MANY_ROWS, _LEAST_SHARE * len(X)):
            continue
        if any(test(values, trained) for test in (_too_large, _too_small, _rescaled)):
            low, high = np.quantile(values, [0.05, 0.95], method="nearest")
            problems.append(
                f"{column.name!r} is mostly {low:.6g} to {high:.6g}, where the model was trained "
                f"on {ranges.low[feature]:.6g} to {ranges.high[feature]:.6g}"
            )
    if problems:
        raise ValueError(
            f"{source} seems to be in other units than the training data: {'; '.join(problems)}. "
            "Convert it, or say --allow-out-of-range if the values are right"
        )


def wild_cells(X: Floats, encoder: ColumnEncoder, ranges: Ranges) -> dict[int, list[str]]:
    """For each row that lies far outside the training range, the columns in which it does."""
    names = {feature: column.name for feature, column in _numeric(encoder)}
    wild: dict[int, list[str]] = {}
    for row, feature in np.argwhere(ranges.far(X)).tolist():
        wild.setdefault(row, []).append(names[feature])
    return wild


def _numeric(encoder: ColumnEncoder) -> Iterator[tuple[int, Column]]:
    """Each column of numbers, with its position among the features."""
    position = 0
    for column in encoder.columns_:
        if column.categories is None:
            yield position, column
        position += len(column.fill)


def _too_large(values: Floats, trained: Floats) -> bool:
    """Whether most values are larger than the usual training values, and by far."""
    usual = _usual_size(trained)
    if _size(values) < _FACTOR * usual or np.median(np.abs(values[values != 0])) <= usual:
        return False
    # Large values within the training range may be a fair selection from a long tail.
    return _leaves_range(values, trained)


def _too_small(values: Floats, trained: Floats) -> bool:
    """Whether nearly all values are smaller than a typical training value, and by far."""
    _, low, median, high, _ = trained
    # Small values within the training range may be a fair selection, such as children's ages.
    # Dividing by ten would have given them fractions.
    if not _leaves_range(values, trained) and (np.ptp(values) == 0 or (values % 1 == 0).all()):
        return False
    usual, size = _usual_size(trained), _size(values)
    typical = min(-low, high) / 3 if low < 0 < high else abs(median)
    return bool(0 < size <= usual / _FACTOR and size < max(typical, usual / _FACTOR**2))


def _rescaled(values: Floats, trained: Floats) -> bool:
    """Whether the values have the training values' shape at another size.

    A long tail or an outlier makes the training range so wide that such values stay within it.
    A fair selection from the tail has another shape.
    """
    if not trained[1:4].all():
        return False
    ratios = np.quantile(values, [0.05, 0.5, 0.95], method="nearest") / trained[1:4]
    if not 0 < ratios.max() <= _SAME_SHAPE * ratios.min():
        return False
    return not 1 / _FACTOR < np.median(ratios) < _FACTOR


def _size(values: Floats) -> float:
    return float(np.quantile(np.abs(values), 0.95, method="nearest"))


def _usual_size(trained: Floats) -> float:
    """The size of the training values without their tails, or with them if the rest are zero."""
    least, low, _, high, greatest = np.abs(trained).tolist()
    return float(max(low, high) or max(least, greatest))


def _leaves_range(values: Floats, trained: Floats) -> bool:
    return bool(np.mean((values < trained[0]) | (values > trained[-1])) >= _LEAST_OUTSIDE)
