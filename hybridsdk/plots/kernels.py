"""The kernel matrix that a model was trained on, and its eigenvalues."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier

from hybridsdk.arrays import Floats
from hybridsdk.plots import common

_ROWS, _FEW_ROWS = 300, 60
_DEAR = 1000
_ROUNDING = 1e-12


def kernel_heat_map(model: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """The kernel between training rows, sorted by target. Bright blocks are classes that cohere."""
    matrix, targets, rows = _sorted_matrix(model, X, y)
    ax = common.axes(ax)
    image = ax.imshow(matrix, interpolation="none", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="kernel")
    ax.set(xlabel=f"{rows} rows, sorted by {'class' if is_classifier(model) else 'target'}")
    labels, starts, sizes = np.unique(targets, return_index=True, return_counts=True)
    if is_classifier(model) and len(labels) <= common.MAX_NAMED_CLASSES:
        ax.set_yticks(starts + (sizes - 1) / 2, [*map(common.literal, labels)])
        ax.set_xticks([])
        for start in starts[1:]:
            ax.axhline(start - 0.5, color="white", lw=0.8)
            ax.axvline(start - 0.5, color="white", lw=0.8)
    return ax


def kernel_spectrum(model: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """The kernel's eigenvalues. If they are all alike, it sees every row as unlike all others."""
    matrix, _, rows = _sorted_matrix(model, X, y)
    values = np.linalg.eigvalsh(matrix)[::-1]
    values = values[values > _ROUNDING * abs(values[0])]
    ax = common.axes(ax)
    ax.semilogy(np.arange(len(values)) + 1, values / values.sum(), ".-", color=common.BLUE, lw=0.8)
    ax.set(xlabel=f"eigenvalue: {len(values)} above rounding, for {rows} rows")
    ax.set(ylabel="share of the total")
    ax.locator_params("x", integer=True)
    return ax


def _sorted_matrix(model: Any, X: ArrayLike, y: ArrayLike) -> tuple[Floats, NDArray[Any], str]:
    twin, (X, y) = common.simulated(model), common.checked(model, X, y)
    rows = common.sample(model, y, _ROWS if common.dearness(model) < _DEAR else _FEW_ROWS)
    rows = rows[np.argsort(y[rows], kind="stable")]
    matrix = X[np.ix_(rows, rows)] if twin.kernel_ is None else twin.kernel_(twin.scaling_(X[rows]))
    return matrix, y[rows], common.share(len(rows), len(y))
