"""A kernel matrix and its eigenvalues, from a model or as a bare matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import type_of_target

from hybridsdk.arrays import Floats, real_array
from hybridsdk.comparison import diagnostics
from hybridsdk.plots import common

_ROWS, _FEW_ROWS = 300, 60
_ROUNDING = 1e-12


def kernel_heat_map(
    model: Any, X: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the kernel between rows, sorted by target. Bright squares are classes that cohere.

    Parameters
    ----------
    model : estimator or array-like of shape (rows, rows)
        A fitted model, of whose kernel up to 300 rows are drawn, or a bare kernel matrix.
    X : array-like, optional
        The model's training rows. A bare matrix needs none.
    y : array-like of shape (rows,), optional
        The target of each row. After a bare matrix, it may be the second argument.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import QuantumKernel, datasets, plots
    >>> X, y = datasets.adhoc(20, seed=0)
    >>> ax = plots.kernel_heat_map(QuantumKernel("zz")(X), y)
    """
    shown, ax = _shown(model, X, y), common.axes(ax)
    image = ax.imshow(shown.matrix, interpolation="none", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="kernel")
    ax.set(xlabel=f"{shown.rows} rows")
    if shown.targets is None:
        return ax
    ax.set(xlabel=f"{shown.rows} rows, sorted by {'class' if shown.classes else 'target'}")
    labels, starts, sizes = np.unique(shown.targets, return_index=True, return_counts=True)
    if shown.classes and len(labels) <= common.MAX_NAMED_CLASSES:
        ax.set_yticks(starts + (sizes - 1) / 2, [*map(common.literal, labels)])
        ax.set_xticks([])
        for start in starts[1:]:
            ax.axhline(start - 0.5, color="white", lw=0.8)
            ax.axvline(start - 0.5, color="white", lw=0.8)
    return ax


def kernel_spectrum(
    model: Any, X: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot the kernel's eigenvalues. If they are all alike, it sees each row as unlike all others.

    Parameters
    ----------
    model : estimator or array-like of shape (rows, rows)
        A fitted model, of whose kernel up to 300 rows are drawn, or a bare kernel matrix.
    X : array-like, optional
        The model's training rows. A bare matrix needs none.
    y : array-like of shape (rows,), optional
        The target of each row. After a bare matrix, it may be the second argument.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import QuantumKernel, datasets, plots
    >>> X, y = datasets.adhoc(20, seed=0)
    >>> ax = plots.kernel_spectrum(QuantumKernel("zz")(X))
    """
    shown, ax = _shown(model, X, y), common.axes(ax)
    values = np.linalg.eigvalsh((shown.matrix + shown.matrix.T) / 2)[::-1]
    rounding = _ROUNDING * np.abs(values).max()
    kept, negative = values[values > rounding], np.sum(values < -rounding)
    ax.semilogy(np.arange(len(kept)) + 1, kept / kept.sum(), ".-", color=common.BLUE, lw=0.8)
    counts = f"{len(kept)} above rounding" + (f" and {negative} negative" if negative else "")
    ax.set(xlabel=f"eigenvalue: {counts}, for {shown.rows} rows", ylabel="share of the total")
    ax.locator_params("x", integer=True)
    return ax


@dataclass(frozen=True)
class _Shown:
    """A matrix whose rows are sorted by their targets, and how many `rows` of all those are."""

    matrix: Floats
    targets: NDArray[Any] | None
    classes: bool
    rows: str


def _shown(model: Any, X: ArrayLike | None, y: ArrayLike | None) -> _Shown:
    if not isinstance(model, BaseEstimator):
        return _bare(real_array("the kernel matrix", model, 2), X if y is None else y)
    if X is None:
        raise TypeError("a model's kernel is drawn on its training rows, so give X and y")
    twin, (X, y) = common.simulated(model), common.checked(model, X, y)
    slow = diagnostics.slowness(model) >= diagnostics.SLOW
    rows = diagnostics.sample(model, y, _FEW_ROWS if slow else _ROWS)
    rows = rows[np.argsort(y[rows], kind="stable")]
    matrix = X[np.ix_(rows, rows)] if twin.kernel_ is None else twin.kernel_(twin.scaling_(X[rows]))
    classes = diagnostics.has_classes(model, y)
    targets = y[rows] if len(np.unique(y)) > 1 else None
    return _Shown(matrix, targets, classes, common.share(len(rows), len(y)))


def _bare(matrix: Floats, y: ArrayLike | None) -> _Shown:
    if matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"the kernel matrix must be square, got shape {matrix.shape}")
    if y is None:
        return _Shown(matrix, None, False, f"{len(matrix):,}")
    if (y := np.asarray(y)).shape != (len(matrix),):
        raise ValueError(f"y must have one value for each of {len(matrix)} rows, got {y.shape}")
    order = np.argsort(y, kind="stable")
    classes = y.dtype.kind != "f" or type_of_target(y) != "continuous"
    return _Shown(matrix[np.ix_(order, order)], y[order], classes, f"{len(matrix):,}")
