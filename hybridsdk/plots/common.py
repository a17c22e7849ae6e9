"""What the pictures share: a model that is free to evaluate, samples of rows, and labels."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_outlier_detector
from sklearn.utils import get_tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from hybridsdk.arrays import Floats
from hybridsdk.comparison import diagnostics
from hybridsdk.estimators.base import KernelEstimator

MAX_NAMED_CLASSES = 12
BLUE, RED, GREY = "#2166ac", "#c62f32", "#777777"
PALETTE = [BLUE, RED, "#2c9c5a", "#e69f00", "#8e5bb5", "#17becf", "#8c564b"]
_LABEL_LENGTH = 32


class NothingToDraw(ValueError):
    """The model has no picture of this kind."""


def axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def literal(value: object) -> str:
    """A user's text as a short label that Matplotlib does not read as mathematics."""
    text = "".join(one if one.isprintable() else " " for one in str(value))
    if len(text) > _LABEL_LENGTH:  # names often differ only at their ends
        text = f"{text[: _LABEL_LENGTH - 11]}…{text[-10:]}"
    return text.replace("$", r"\$")


def fitted(model: Any) -> Any:
    if not isinstance(model, KernelEstimator):
        raise TypeError(f"model must be one of hybridsdk's estimators, got {type(model).__name__}")
    check_is_fitted(model)
    return model


def simulated(model: Any) -> Any:
    """A copy of the model that takes plain arrays, and whose kernel is exact and offline."""
    if diagnostics.slowness(fitted(model)) == np.inf:
        qubits = diagnostics.qubit_count(model)
        raise NothingToDraw(f"this circuit entangles its {qubits} qubits too much to be simulated")
    return diagnostics.simulated(model)


def checked(model: Any, X: ArrayLike, y: ArrayLike | None) -> tuple[Floats, NDArray[Any]]:
    """The rows as arrays. The names of a DataFrame's columns must be those of the fit.

    A model that takes no labels may be given none, and then all the rows are of the class 1.
    """
    if y is None and get_tags(fitted(model)).target_tags.required:
        raise TypeError(f"a {type(model).__name__} is drawn with its targets, so give y")
    check_consistent_length(X, y)
    named = fitted(model) if hasattr(X, "columns") else diagnostics.simulated(fitted(model))
    rows = validate_data(named, X, dtype=np.float64, reset=False)
    labels = np.ones(len(rows), dtype=int) if y is None else np.ravel(y)
    if is_outlier_detector(model) and not np.isin(labels, (1, -1)).all():
        raise ValueError("a detector's y must be 1 for a normal row and -1 for an outlier")
    return rows, labels


def share(shown: int, total: int) -> str:
    return f"{total:,}" if shown == total else f"{shown:,} of {total:,}"
