"""Turns users' features into the numbers that a kernel sees."""

from dataclasses import dataclass

import numpy as np

from hybridsdk.arrays import Floats

# Pauli maps repeat every pi. Within this distance of the centre, the far ends stay far apart.
_REACH = 1.2
_OUTLIER, _WILD = 2, 20  # how far past the middle 90% of values, in widths of it


@dataclass(frozen=True, eq=False)
class Scaling:
    """Clip, standardise, project, multiply, clip again and shift. The default changes nothing."""

    bounds: Floats | None = None
    """The least and the greatest value of each feature, as two rows."""
    mean: Floats | None = None
    spread: Floats | None = None
    components: Floats | None = None
    """Principal axes as columns, if the features are reduced."""
    factor: float = 1.0
    periodic: bool = False

    def __call__(self, X: Floats) -> Floats:
        if self.bounds is not None:
            X = X.clip(*self.bounds)
        if self.mean is None or self.spread is None:
            return X
        X = (X - self.mean) / self.spread
        X = self.factor * (X if self.components is None else X @ self.components)
        # The ZZ map couples features by (pi - x)(pi - y), which is gentlest around pi.
        return np.pi + X.clip(-_REACH, _REACH) if self.periodic else X

    def __str__(self) -> str:
        if self.mean is None:
            return "as given"
        reduced = "" if self.components is None else f", {self.components.shape[1]} components"
        return f"standardised{reduced}, times {self.factor:g}"


def fences(values: Floats, widths: float = _OUTLIER) -> Floats:
    """For each column, the least and the greatest value that is no outlier, as two rows."""
    low, high = np.quantile(values, [0.05, 0.95], axis=0, method="nearest")
    reach = np.where(high > low, widths * (high - low), np.inf)
    return np.array([low - reach, high + reach])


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


def learn_scaling(
    X: Floats, factor: float | None, periodic: bool, width: int, tame: bool = False
) -> Scaling:
    """Standardise to at most `width` features and multiply; with no `factor`, keep them as given.

    For a `periodic` kernel, outliers are clipped, since they would wrap round to ordinary values.
    Otherwise `tame` clips only wild ones, such as 9999 for "unknown", which flatten a feature.
    """
    least, most = X.min(axis=0), X.max(axis=0)
    if factor is None:
        margin = (most - least) / 4
        return Scaling(np.array([least - margin, most + margin]) if periodic else None)
    bounds = None
    if periodic or tame:
        bounds = fences(X).clip(least, most) if periodic else fences(X, _WILD)
        X = X.clip(*bounds)
    mean, spread = X.mean(axis=0), X.std(axis=0)
    spread[spread <= 1e-14 * np.abs(mean)] = 1.0
    components = _principal_axes((X - mean) / spread, width) if X.shape[1] > width else None
    return Scaling(bounds, mean, spread, components, factor, periodic)


def _principal_axes(standard: Floats, count: int) -> Floats:
    """The leading axes, sized so that the components have a variance of 1 on average."""
    _, singular, axes = np.linalg.svd(standard, full_matrices=False)
    axes, size = axes[:count], np.sqrt(np.mean(singular[:count] ** 2) / len(standard))
    # An axis's sign is arbitrary, and LAPACK's choice may differ between machines.
    signs = np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1))
    return np.ascontiguousarray((axes * signs).T / (size or 1.0))
