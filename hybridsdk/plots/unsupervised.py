"""What an outlier detector and a transformer make of some rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import is_outlier_detector

from hybridsdk.comparison import diagnostics
from hybridsdk.estimators.features import QuantumFeatures
from hybridsdk.plots import common

_POINTS, _BINS = 1000, 40


def outlier_scores(
    model: Any, X: ArrayLike, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a histogram of a detector's decision values, for up to 1,000 rows.

    Parameters
    ----------
    model : HybridOneClassSVM
        A fitted model.
    X : array-like of shape (rows, features)
        The rows.
    y : array-like of shape (rows,), optional
        1 for each row that is truly normal, and -1 for each true outlier.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import HybridOneClassSVM, datasets, plots
    >>> X = datasets.iris()[0]
    >>> ax = plots.outlier_scores(HybridOneClassSVM().fit(X[:50]), X, [1] * 50 + [-1] * 100)
    """
    if not is_outlier_detector(common.fitted(model)):
        raise common.NothingToDraw("only an outlier detector has outlier scores")
    X, y = common.checked(model, X, y)
    rows = diagnostics.sample(model, y, _POINTS)
    values, y = common.simulated(model).decision_function(X[rows]), y[rows]
    ax, bins = common.axes(ax), np.histogram_bin_edges(values, _BINS).tolist()
    for label, name, colour in (1, "normal rows", common.BLUE), (-1, "outliers", common.RED):
        if (y == label).any():
            ax.hist(values[y == label], bins, color=colour, alpha=0.6, label=name)
    ax.axvline(0, color="black", lw=1, label="boundary")
    ax.set(xlabel=f"decision value, for {common.share(len(rows), len(X))} rows", ylabel="rows")
    ax.locator_params("y", integer=True)
    ax.legend(fontsize="small")
    return ax


def feature_scatter(
    model: Any, X: ArrayLike, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot up to 1,000 rows along the first two principal components of their features.

    Parameters
    ----------
    model : QuantumFeatures
        A fitted transformer.
    X : array-like of shape (rows, features)
        The rows.
    y : array-like of shape (rows,), optional
        Classes or numbers to colour them by.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import QuantumFeatures, datasets, plots
    >>> X, y = datasets.iris()
    >>> ax = plots.feature_scatter(QuantumFeatures().fit(X), X, y)
    """
    if not isinstance(common.fitted(model), QuantumFeatures):
        raise common.NothingToDraw("only a transformer has features to draw")
    X, y = common.checked(model, X, y)
    rows, classes = diagnostics.sample(model, y, _POINTS), diagnostics.has_classes(model, y)
    features, y = np.asarray(common.simulated(model).transform(X[rows])), y[rows]
    left, singular, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    if len(singular) < 2:
        raise common.NothingToDraw("a plane takes two rows and two features")
    across, up = (left[:, :2] * singular[:2]).T
    shares = singular**2 / (singular @ singular or 1.0)
    ax, labels = common.axes(ax), np.unique(y)
    if len(labels) == 1 or (classes and len(labels) <= len(common.PALETTE)):
        for label, colour in zip(labels, common.PALETTE, strict=False):
            own = y == label
            ax.scatter(across[own], up[own], 14, colour, lw=0, label=common.literal(label))
        if len(labels) > 1:
            ax.legend(fontsize="small")
    elif classes:
        ax.scatter(across, up, 14, labels.searchsorted(y), cmap="turbo", lw=0)
    else:
        ax.figure.colorbar(ax.scatter(across, up, 14, y, lw=0), ax=ax, label="target")
    ax.set_xlabel(f"principal component 1 ({shares[0]:.0%} of variance)")
    ax.set_ylabel(f"principal component 2 ({shares[1]:.0%} of variance)")
    return ax
