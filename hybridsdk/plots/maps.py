"""What a model predicts over a plane, with the rows on top."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_outlier_detector, is_regressor

from hybridsdk.arrays import Floats
from hybridsdk.comparison import diagnostics
from hybridsdk.encoding.projection import principal_axes
from hybridsdk.encoding.scaling import Scaling, standardising
from hybridsdk.plots import common
from hybridsdk.threads import spans

_POINTS = 400
_BATCH = 2000


def classification_map(
    model: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the predicted class, or number, at each point, under up to 400 rows of each set.

    With more than two features, the map is the plane through their mean along their first two
    principal components, after any weights that the model trained. Rows are projected onto it, so
    one may be predicted unlike its backdrop.

    Parameters
    ----------
    model : HybridSVC, HybridSVR, HybridGPR or HybridOneClassSVM
        A fitted model.
    X, y : array-like
        The training rows, which are drawn as circles. A detector's `y` is optional, and is 1 for a
        normal row and -1 for an outlier.
    X_test, y_test : array-like, optional
        Held-out rows, which are drawn as triangles.
    feature_names : sequence of str, optional
        Labels for the axes. By default they are the model's own.
    legend : bool, default=True
        Whether to add a legend. Past 12 classes, it names none.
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
    >>> ax = plots.classification_map(model, X, y)
    """
    twin = common.simulated(model)
    if twin.kernel_ is None:
        raise common.NothingToDraw("a precomputed kernel has no features to map")
    if not hasattr(model, "predict"):
        raise common.NothingToDraw("a transformer predicts nothing; see feature_scatter")
    sets = {"o": common.checked(model, X, y)}
    if X_test is not None and (y_test is not None or is_outlier_detector(model)):
        sets["^"] = common.checked(model, X_test, y_test)
    names = getattr(model, "feature_names_in_", None) if feature_names is None else feature_names
    plane = _Plane.through(sets["o"][0], names, model.scaling_)
    shown = {}
    for marker, (rows, targets) in sets.items():
        chosen = diagnostics.sample(model, targets, _POINTS)
        shown[marker] = plane.project(rows[chosen]), targets[chosen]

    ax = common.axes(ax)
    lines = _grid(np.vstack([points for points, _ in shown.values()]), diagnostics.slowness(model))
    grid = plane.lift(np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, len(lines)))
    ax.set(**dict(zip(["xlabel", "ylabel"], plane.labels, strict=False)))
    handles = (_numbers if is_regressor(model) else _classes)(ax, twin, lines, grid, shown)
    for (marker, (points, _)), name in zip(shown.items(), ["training", "test"], strict=False):
        label = f"{name} rows: {common.share(len(points), len(sets[marker][1]))}"
        handles.append(Line2D([], [], color=common.GREY, marker=marker, ls="", label=label))
    if legend:
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.14)}
        labels, columns = [one.get_label() for one in handles], 2 + (len(handles) > 8)
        ax.legend(handles, labels, ncols=columns, frameon=False, fontsize="small", **below)
    return ax


@dataclass(frozen=True)
class _Plane:
    """Where the map lies among the features."""

    origin: Floats
    spread: Floats
    directions: Floats
    """Takes standardised rows onto the plane."""
    lifts: Floats
    """Takes a point of the plane back to the standardised row that is typical of it."""
    labels: list[str]

    @classmethod
    def through(cls, X: Floats, names: Sequence[str] | None, learned: Scaling) -> "_Plane":
        width = X.shape[1]
        if names is not None and len(names) != width:
            raise ValueError(f"there are {len(names)} feature names for {width} features")
        if width <= 2:
            names = [f"feature {i + 1}" for i in range(width)] if names is None else names
            same = np.eye(width)
            return cls(np.zeros(width), np.ones(width), same, same, [*map(common.literal, names)])
        X = X[:: 1 + len(X) // 5000]
        scaling = standardising(X)
        assert scaling.mean is not None and scaling.spread is not None  # noqa: PT018
        standard, weights, kind = scaling(X), np.eye(width), "principal"
        if learned.trained and learned.components is not None and learned.components.shape[1] > 1:
            weights, kind = learned.components, "trained"
        seen = standard @ weights
        axes = principal_axes(seen, 2)
        directions = weights @ (axes / np.linalg.norm(axes, axis=0))
        points = standard @ directions
        shares = points.var(axis=0) / (seen.var(axis=0).sum() or 1)
        labels = [f"{kind} component {i + 1} ({shares[i]:.0%} of variance)" for i in range(2)]
        lifts = np.linalg.lstsq(points, standard)[0].astype(float)
        return cls(scaling.mean, scaling.spread, directions, lifts, labels)

    def project(self, X: Floats) -> Floats:
        return (X - self.origin) / self.spread @ self.directions

    def lift(self, points: Floats) -> Floats:
        return self.origin + points @ self.lifts * self.spread


_Shown = dict[str, tuple[Floats, NDArray[Any]]]


def _grid(points: Floats, slowness: float) -> list[Floats]:
    steps = 400 if points.shape[1] == 1 else max(round(120 / slowness**0.3), 16)
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.04 * (high - low), 1.0)
    return list(np.linspace(low - margin, high + margin, steps).T)


def _classes(ax: Axes, model: Any, lines: list[Floats], grid: Floats, shown: _Shown) -> list[Any]:
    detector = is_outlier_detector(model)
    classes = [1, -1] if detector else model.classes_
    names, count = ["normal", "outlier"] if detector else classes, len(classes)
    colours = (
        common.PALETTE
        if count <= len(common.PALETTE)
        else colormaps["turbo"](np.linspace(0, 1, count))
    )
    scores = np.concatenate([model.decision_function(grid[at]) for at in spans(len(grid), _BATCH)])
    if count == 2:
        scores = np.outer(scores, [1, -1] if detector else [-1, 1])
    if len(lines) == 1:  # bands across the feature, with a row of points for each class
        lines, scores = [lines[0], np.array([-0.5, count - 0.5])], np.vstack([scores, scores])
        ax.set(yticks=[], ylabel="true class")
    second, best = np.sort(scores)[:, -2:].T
    for code in np.unique(scores.argmax(axis=1)):
        lead = scores[:, code] - np.where(scores[:, code] == best, second, best)
        lead = lead.reshape(len(lines[1]), -1)
        ax.contourf(*lines, lead, [-1e-12, np.inf], colors=[colours[code]], alpha=0.25)

    codes = {label: code for code, label in enumerate(classes)}
    palette = ListedColormap([*colours[:count], "black"])  # for a class that the fit never saw
    for marker, (points, y) in shown.items():
        levels = np.array([codes.get(label, count) for label in y])
        _scatter(ax, points, levels, marker, cmap=palette, vmin=0, vmax=count)
    return [
        Patch(color=colours[code], label=common.literal(name))
        for code, name in enumerate(names)
        if count <= common.MAX_NAMED_CLASSES
    ]


def _numbers(ax: Axes, model: Any, lines: list[Floats], grid: Floats, shown: _Shown) -> list[Any]:
    predicted, targets = model.predict(grid), shown["o"][1]
    colouring: dict[str, Any] = {"cmap": "viridis", "norm": Normalize(min(targets), max(targets))}
    if len(lines) == 1:
        ax.plot(lines[0], predicted, color=common.RED)
        ax.set(ylabel="target")
    else:
        values = predicted.reshape(len(lines[1]), -1)
        mesh = ax.pcolormesh(*lines, values, rasterized=True, **colouring)
        ax.figure.colorbar(mesh, ax=ax, label="target")
    for marker, (points, y) in shown.items():
        _scatter(ax, points, y, marker, **colouring)
    return []


def _scatter(ax: Axes, points: Floats, levels: NDArray[Any], marker: str, **colouring: Any) -> None:
    heights = points[:, 1] if points.shape[1] == 2 else levels
    size, edge = (18, "white") if marker == "o" else (30, "black")
    ax.scatter(points[:, 0], heights, size, levels, marker=marker, ec=edge, lw=0.5, **colouring)
