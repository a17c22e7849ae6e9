"""What the pictures share: a model that is free to evaluate, samples of rows, and labels."""

import copy
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.basis import stratified_sample
from hybridsdk.estimators.estimator import HybridSVM
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler

MAX_NAMED_CLASSES = 12
BLUE, RED, GREY = "#2166ac", "#c62f32", "#777777"
_LABEL_LENGTH = 32
_TYPICAL_ROWS = 300
_QUICK_SECONDS = 0.01  # for the matrix of those rows: about ten fully entangled qubits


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
    if not isinstance(model, HybridSVM):
        raise TypeError(f"model must be a HybridSVC or a HybridSVR, got {type(model).__name__}")
    check_is_fitted(model)
    return model


def encoded_width(model: Any) -> int:
    """The number of features that the kernel sees."""
    return int(model.scaling_(np.zeros((1, model.n_features_in_))).shape[1])


def qubit_count(model: Any) -> int:
    """The width of the model's circuit; 0 for a classical kernel."""
    if not isinstance(model.kernel_, QuantumKernel):
        return 0
    return model.kernel_.resolved_map().qubit_count(encoded_width(model))


def dearness(model: Any) -> float:
    """How many times slower than a quick kernel the model's is to simulate; at least 1."""
    if not isinstance(model.kernel_, QuantumKernel):
        return 1.0
    seconds = model.kernel_.simulation_seconds(encoded_width(model), _TYPICAL_ROWS)
    return max(seconds / _QUICK_SECONDS, 1.0)


def simulated(model: Any) -> Any:
    """A copy of the model that takes plain arrays, and whose kernel is exact and offline."""
    twin = copy.copy(fitted(model))
    vars(twin).pop("feature_names_in_", None)
    if dearness(model) == np.inf:
        raise NothingToDraw(
            f"this circuit entangles its {qubit_count(model)} qubits too much to be simulated"
        )
    if qubit_count(model):
        twin.kernel_ = model.kernel_.exact_on(Scheduler.offline())
    return twin


def checked(model: Any, X: ArrayLike, y: ArrayLike) -> tuple[Floats, NDArray[Any]]:
    """The rows as arrays. The names of a DataFrame's columns must be those of the fit."""
    check_consistent_length(X, y)
    named = fitted(model) if hasattr(X, "columns") else simulated(model)
    return validate_data(named, X, dtype=np.float64, reset=False), np.ravel(y)


def sample(model: Any, y: NDArray[Any], count: int) -> Indices:
    """At most `count` rows, with some of every class."""
    strata = np.unique(y, return_inverse=True)[1] if is_classifier(model) else np.zeros(len(y), int)
    return stratified_sample(strata, count, seed=0)


def share(shown: int, total: int) -> str:
    return f"{total:,}" if shown == total else f"{shown:,} of {total:,}"
