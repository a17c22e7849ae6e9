"""Predictions beside the truth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor

from hybridsdk.comparison import diagnostics
from hybridsdk.estimators.gaussian_process import INTERVAL_95, HybridGPR
from hybridsdk.plots import common

_POINTS = 1000


def confusion_matrix(model: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Count rows by true and predicted class. Cells are shaded by their share of the true class.

    Parameters
    ----------
    model : HybridSVC
        A fitted model.
    X, y : array-like
        The rows, and their true targets.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets, plots
    >>> X, y = datasets.iris()
    >>> model = HybridSVC("rbf", "classical", tune=False).fit(X, y)
    >>> ax = plots.confusion_matrix(model, X, y)
    """
    if not is_classifier(common.fitted(model)):
        raise common.NothingToDraw("only a classifier has a confusion matrix")
    X, y = common.checked(model, X, y)
    pairs = np.stack([y, common.simulated(model).predict(X)])
    labels, codes = np.unique(pairs, return_inverse=True)
    counts = np.zeros((len(labels), len(labels)), dtype=int)
    np.add.at(counts, tuple(codes), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    ax = common.axes(ax)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    ax.set(xlabel="predicted class", ylabel="true class")
    if len(labels) > common.MAX_NAMED_CLASSES:
        ax.figure.colorbar(image, ax=ax, label="share of the true class")
        ax.locator_params(integer=True)
        return ax
    names = [*map(common.literal, labels)]
    ax.set_yticks(range(len(names)), names)
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    for (true, predicted), count in np.ndenumerate(counts):
        colour = "white" if shares[true, predicted] > 0.5 else "black"
        ax.text(predicted, true, f"{count:,}", ha="center", va="center", color=colour)
    return ax


def prediction_errors(model: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot a regressor's predictions against the true values, for up to 1,000 rows.

    A Gaussian process's predictions have their 95% intervals, in red where they miss.

    Parameters
    ----------
    model : HybridSVR or HybridGPR
        A fitted model.
    X, y : array-like
        The rows, and their true targets.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import HybridSVR, datasets, plots
    >>> X = datasets.iris()[0]
    >>> model = HybridSVR("rbf", "classical", tune=False).fit(X[:, :3], X[:, 3])
    >>> ax = plots.prediction_errors(model, X[:, :3], X[:, 3])
    """
    if not is_regressor(common.fitted(model)):
        raise common.NothingToDraw("only a regressor has these errors; see confusion_matrix")
    X, y = common.checked(model, X, y)
    rows = diagnostics.sample(model, y, _POINTS)
    twin, ax = common.simulated(model), common.axes(ax)
    if isinstance(model, HybridGPR):
        predicted, std = twin.predict(X[rows], return_std=True)
        low, high = predicted - INTERVAL_95 * std, predicted + INTERVAL_95 * std
        colours = np.where((low <= y[rows]) & (y[rows] <= high), common.BLUE, common.RED)
        ax.vlines(y[rows], low, high, colours.tolist(), alpha=0.3, lw=0.8)
    else:
        predicted = twin.predict(X[rows])
    ax.scatter(y[rows], predicted, 14, common.BLUE, alpha=0.6, lw=0)
    ax.axline((y.mean(), y.mean()), slope=1, color=common.GREY, lw=1)
    ax.set(xlabel=f"true value, for {common.share(len(rows), len(y))} rows", ylabel="predicted")
    return ax
