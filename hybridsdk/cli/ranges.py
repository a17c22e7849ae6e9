"""Holds the rows of a file against the range of the rows that a model was trained on."""

from collections.abc import Iterator

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.datasets import ColumnEncoder
from hybridsdk.datasets.encoder import Column
from hybridsdk.encoding.ranges import Ranges

_MANY_ROWS = 10
_FACTOR = 7  # A sample of a column that is ten times too large may look somewhat less so.
_LEAST_OUTSIDE = 0.1


def require_training_units(source: str, X: Floats, encoder: ColumnEncoder, ranges: Ranges) -> None:
    """Refuse a file in which a whole column is off by a factor of about ten or more."""
    problems = []
    for feature, column in _numeric(encoder):
        values = X[X[:, feature] != column.fill[0], feature]  # The others may have been filled in.
        trained = np.array([one[feature] for one in vars(ranges).values()])
        if len(values) >= _MANY_ROWS and _in_other_units(values, trained):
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


def _in_other_units(values: Floats, trained: Floats) -> bool:
    """Whether the values are of another size as a whole. A few wild ones do not count."""
    least, low, median, high, greatest = trained
    usual = max(abs(low), abs(high)) or max(abs(least), abs(greatest))
    size = np.quantile(np.abs(values), 0.95, method="nearest")
    outside = float(np.mean((values < least) | (values > greatest))) >= _LEAST_OUTSIDE
    if size >= _FACTOR * usual:
        return outside and bool(np.median(np.abs(values[values != 0])) > usual)
    # Small values within the training range may be a fair selection, such as children's ages.
    # Dividing by ten would have given them fractions.
    if not outside and (np.ptp(values) == 0 or (values % 1 == 0).all()):
        return False
    centre = min(-low, high) / 3 if low < 0 < high else abs(median)
    return bool(0 < size <= usual / _FACTOR and size < max(centre, usual / _FACTOR**2))
