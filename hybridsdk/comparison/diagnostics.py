"""Figures about a fitted model's quantum kernel that help a reader to judge it. All are free."""

import copy
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import euclidean_distances

from hybridsdk import metrics
from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.basis import stratified_sample
from hybridsdk.estimators.features import are_classes
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler

SLOW = 1000
"""The `slowness` from which a few hundred rows are too many to simulate just for a look."""

_ROWS, _FEWEST_ROWS = 200, 10
_QUICK_SECONDS = 0.01  # Ten fully entangled qubits take this long for 300 rows.
_RIDGE = 0.01
_GAMMAS = np.geomspace(1 / 64, 16, 6)  # They are divided by the mean squared distance.


@dataclass(frozen=True)
class Diagnostics:
    """A quantum kernel on held-out `rows`, beside RBF kernels of six widths on the same features.

    The alignments are centred. Each classical figure is that of the width that does best.
    """

    rows: int
    alignment: float
    classical_alignment: float
    geometric_difference: float
    effective_dimension: float
    concentration: float

    def lines(self) -> list[tuple[str, str, str]]:
        """The name, the value and the meaning of each figure."""
        root = math.sqrt(self.rows)
        return [
            (
                "Alignment with the target",
                f"{self.alignment:.2f}",
                f"Higher is better. An RBF kernel reaches {self.classical_alignment:.2f}.",
            ),
            (
                "Geometric difference",
                f"{self.geometric_difference:.1f}",
                f"If it is well under {root:.0f}, an RBF kernel can learn as much.",
            ),
            (
                "Effective dimension",
                f"{self.effective_dimension:.1f}",
                f"If it is near {self.rows}, the model can only memorise.",
            ),
            (
                "Variance of the entries",
                f"{self.concentration:.2g}",
                "The smaller it is, the more shots it takes to tell rows apart.",
            ),
        ]


def diagnose(model: Any, X: Floats, y: NDArray[Any]) -> Diagnostics | None:
    """The figures on rows that the model has not seen, or None if they cannot be had for free."""
    if not qubit_count(model) or slowness(model) >= SLOW:
        return None
    rows = sample(model, y, _ROWS)
    if len(rows) < _FEWEST_ROWS or len(np.unique(y[rows])) < 2:
        return None
    X, y = X[rows], y[rows]
    alignment = functools.partial(
        metrics.alignment, y=y, centered=True, regression=not has_classes(model, y)
    )
    quantum = simulated(model).kernel_(model.scaling_(X))
    distances = euclidean_distances(model.scaling_.project(X), squared=True)
    classical = [np.exp(-gamma * distances / (distances.mean() or 1)) for gamma in _GAMMAS]
    return Diagnostics(
        len(rows),
        alignment(quantum),
        max(map(alignment, classical)),
        min(metrics.geometric_difference(one, quantum, regularization=_RIDGE) for one in classical),
        metrics.effective_dimension(quantum),
        metrics.concentration(quantum),
    )


def sample(model: Any, y: NDArray[Any], count: int) -> Indices:
    """At most `count` rows, with some of every class."""
    classes = y if has_classes(model, y) else np.zeros(len(y))
    return stratified_sample(np.unique(classes, return_inverse=True)[1], count, seed=0)


def has_classes(model: Any, y: NDArray[Any]) -> bool:
    """Whether the labels are classes. A transformer's may be classes or numbers."""
    return bool(is_classifier(model) or (not is_regressor(model) and are_classes(y)))


def encoded_width(model: Any) -> int:
    """The number of features that the kernel sees."""
    return int(model.scaling_(np.zeros((1, model.n_features_in_))).shape[1])


def qubit_count(model: Any) -> int:
    """The width of the model's circuit; 0 for a classical kernel."""
    if not isinstance(model.kernel_, QuantumKernel):
        return 0
    return model.kernel_.resolved_map().qubit_count(encoded_width(model))


def slowness(model: Any) -> float:
    """How many times slower than a quick kernel the model's is to simulate: from 1 to infinity."""
    if not isinstance(model.kernel_, QuantumKernel):
        return 1.0
    return max(model.kernel_.simulation_seconds(encoded_width(model), 300) / _QUICK_SECONDS, 1.0)


def simulated(model: Any) -> Any:
    """A copy of the model whose kernel is exact and offline, and that takes any plain array."""
    twin = copy.copy(model)
    vars(twin).pop("feature_names_in_", None)
    twin.ranges_ = None
    if isinstance(model.kernel_, QuantumKernel):
        twin.kernel_ = model.kernel_.exact_on(Scheduler.offline())
    return twin
