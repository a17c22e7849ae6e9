"""Turns users' features into the numbers that a kernel sees."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.encoding.ranges import outlier_bounds
from hybridsdk.encoding.trial import BANDWIDTHS, PROJECTION, TRAINED_REDUCTIONS

_KNOTS = 33


@dataclass(frozen=True, eq=False)
class Scaling:
    """The classical steps before a kernel. A fitted model's `scaling_` is one.

    Calling it on rows clips, standardises, evens out and projects them, as `project` does, and
    then multiplies, squashes and shifts them to suit the feature map. A step whose attributes are
    None is left out, so the default changes nothing.

    Attributes
    ----------
    bounds : ndarray of shape (2, features) or None
        The least and the greatest value of each feature.
    mean, spread : ndarray of shape (features,) or None
        For standardising.
    knots, shifts : ndarray of shape (knots, features) or None
        For evening out: standardised values, and how far each of them moves.
    components : ndarray of shape (features, width) or None
        The linear map onto the kernel's features.
    reduction : {"principal components", "bandwidths", "projection"} or None
        Where the components came from. The last two are trained on the labels.
    factor : float
        The scale, which is the bandwidth of a quantum kernel.
    reach : ndarray of shape (width,) or None
        Scaled values are bent by a hyperbolic tangent to stay within this distance of zero.
    centre : float or ndarray of shape (width,)
        What is added then.
    limits : ndarray of shape (2, width) or None
        The feature map's domain, which no result leaves.

    Examples
    --------
    >>> scaling = Scaling(mean=np.array([10.0]), spread=np.array([2.0]), factor=0.5)
    >>> scaling(np.array([[14.0]])).tolist(), str(scaling)
    ([[1.0]], 'standardised and multiplied by 0.5')
    """

    bounds: Floats | None = None
    mean: Floats | None = None
    spread: Floats | None = None
    knots: Floats | None = None
    shifts: Floats | None = None
    components: Floats | None = None
    reduction: str | None = None
    factor: float = 1.0
    reach: Floats | None = None
    centre: Floats | float = 0.0
    limits: Floats | None = None

    def __call__(self, X: Any) -> Floats:
        """The rows as the kernel takes them."""
        scaled = self.factor * self.project(X)
        if self.reach is not None:
            scaled = self.reach * np.tanh(scaled / self.reach)
        scaled += self.centre
        return scaled if self.limits is None else scaled.clip(*self.limits)

    def project(self, X: Any) -> Floats:
        """The rows with all that was learned classically, but nothing that suits a circuit.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Rows in the units of the training data.

        Returns
        -------
        ndarray of shape (rows, width)
            What a classical model needs for a fair comparison. The sizes of the columns are part
            of what was learned, so do not standardise them again.
        """
        rows: Floats = np.asarray(X, dtype=np.float64)
        if self.bounds is not None:
            rows = rows.clip(*self.bounds)
        if self.mean is not None and self.spread is not None:
            rows = (rows - self.mean) / self.spread
        if self.knots is not None and self.shifts is not None:
            columns = zip(rows.T, self.knots.T, self.shifts.T, strict=True)
            rows = rows + np.column_stack([np.interp(*column) for column in columns])
        return rows if self.components is None else rows @ self.components

    @property
    def trained(self) -> bool:
        """Whether part of it was trained on the labels."""
        return self.reduction in TRAINED_REDUCTIONS

    def to_data(self) -> dict[str, Any]:
        """The attributes as plain data, for a journal."""
        return {one.name: np.asarray(getattr(self, one.name)).tolist() for one in fields(self)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Scaling":
        """The scaling that `to_data` made this of."""
        arrays = {name: np.array(value) for name, value in data.items() if isinstance(value, list)}
        attributes: dict[str, Any] = data | arrays
        return cls(**attributes)

    def __str__(self) -> str:
        if self.mean is None:
            return "as given"
        steps = ["standardised"]
        if self.knots is not None:
            steps.append("corrected for skew")
        if self.components is not None:
            width = self.components.shape[1]
            if self.reduction == BANDWIDTHS:
                steps.append(f"given {width} trained bandwidths")
            elif self.reduction == PROJECTION:
                steps.append(f"projected onto {width} trained axes")
            else:
                steps.append(f"reduced to {width} principal components")
        return f"{', '.join(steps)} and multiplied by {self.factor:.3g}"


def standardising(X: Floats) -> Scaling:
    """The scaling that clips the outliers of `X` and standardises it."""
    bounds = outlier_bounds(X)
    usual = X.clip(*bounds)
    mean, spread = usual.mean(axis=0), usual.std(axis=0)
    spread[spread <= 1e-14 * np.abs(mean)] = 1.0
    return Scaling(bounds, mean, spread)


def near_the_training_range(X: Floats) -> Floats:
    """Bounds a quarter of each column's range beyond it, as two rows.

    A periodic kernel needs them, or a far row would wrap round and pass for an ordinary one.
    """
    least, most = X.min(axis=0), X.max(axis=0)
    return np.array([least - (most - least) / 4, most + (most - least) / 4])


def evening(standard: Scaling, X: Floats) -> Scaling:
    """`standard`, and then each value moved halfway to where an even spread would put it.

    This gives the crowded part of a skewed feature more room, and keeps the order of all values.
    """
    rows = standard.project(X)
    levels = np.linspace(0, 1, _KNOTS)
    knots = np.quantile(rows, levels, axis=0, method="nearest")
    tied = knots[:, None] == knots
    ranks = np.einsum("ijf,j->if", tied, levels) / tied.sum(axis=1)
    halfway = (_standardised(ranks, ranks) + knots) / 2
    moved = replace(standard, knots=knots, shifts=halfway - knots).project(X)
    return replace(standard, knots=knots, shifts=_standardised(halfway, moved) - knots)


def _standardised(values: Floats, like: Floats) -> Floats:
    spread = like.std(axis=0)
    standard: Floats = (values - like.mean(axis=0)) / np.where(spread > 1e-12, spread, 1.0)
    return standard
