"""The models that a comparison scores: kernels by methods, and the classical baselines."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from hybridsdk.arrays import Floats
from hybridsdk.estimators.methods import as_method
from hybridsdk.estimators.methods.classical import Classical
from hybridsdk.estimators.methods.least_squares import LeastSquares
from hybridsdk.kernels.base import Descriptions, Kernel
from hybridsdk.kernels.choice import as_kernel
from hybridsdk.kernels.classical import LinearKernel, RbfKernel
from hybridsdk.kernels.quantum import QuantumKernel

GUESS = "constant guess"

Choices = Sequence[Any] | Mapping[str, Any]


@dataclass(frozen=True)
class NamedModel:
    """An unfitted model that is put to the test. It is `hybrid` if any part of it is quantum."""

    name: str
    kernel_name: str
    model: Any
    hybrid: bool


@dataclass(frozen=True)
class ModelSet:
    """All that a study compares. `template` has the settings that its SVMs share."""

    tested: list[NamedModel]
    template: Any
    extra: dict[str, Any]
    skewed: bool

    @classmethod
    def of(
        cls, template: Any, skewed: bool, kernels: Choices, methods: Choices, extra: Choices
    ) -> "ModelSet":
        """Each kernel with each method, and the user's `extra` baselines."""
        tested = []
        for kernel_name, kernel in _named(kernels):
            quantum = isinstance(as_kernel(kernel), QuantumKernel)
            for method_name, method in _named(methods):
                hybrid = type(as_method(method)) not in (Classical, LeastSquares) or quantum
                model = clone(template).set_params(kernel=kernel, method=method)
                name = f"{kernel_name} + {method_name}"
                tested.append(NamedModel(name, kernel_name, model, hybrid))
        if not any(one.hybrid for one in tested):
            raise ValueError("there is nothing to compare: give a quantum kernel or method")
        own = cls(tested, template, {}, skewed).baselines(1)
        names = [*(one.name for one in tested), *own, *(name for name, _ in _named(extra)), GUESS]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(
                f"two models are called {repeated[0]!r}; give each once, or a dict by name"
            )
        return cls(tested, template, dict(_named(extra)), skewed)

    def baselines(self, trials: int, sizes: Floats | None = None) -> dict[str, Any]:
        """Two SVMs that the same tuner gives at least as many `trials`, a forest, and the user's.

        `sizes` are the standard deviations of features that must not be standardised again.
        """
        widths = max(math.ceil(trials / len(self.template.tune.Cs)), 3)
        as_given = [None] if sizes is None else []
        models = {
            "RBF SVM": self._svm(RbfKernel(), sizes, scales=[*_grid(1 / 8, 8, widths), *as_given]),
            "linear SVM": self._svm(LinearKernel(), sizes, scales=[1], Cs=_grid(1e-3, 10, trials)),
            "random forest": RandomForestRegressor(),
        }
        if is_classifier(self.template):
            weights = "balanced_subsample" if self.skewed else None
            models["random forest"] = RandomForestClassifier(class_weight=weights)
        return models | self.extra

    def guess(self) -> Any:
        """The model that always gives the commonest class, or the mean."""
        return DummyClassifier() if is_classifier(self.template) else DummyRegressor()

    def _svm(self, kernel: Kernel, sizes: Floats | None, **grid: Any) -> Any:
        return clone(self.template).set_params(
            kernel=kernel if sizes is None else _Unstandardised(kernel, sizes),
            tune=clone(self.template.tune).set_params(reductions=None, **grid),
            method="classical",
            scheduler=self.template.scheduler.simulator,
        )


def _grid(low: float, high: float, count: int) -> list[float]:
    """The middles of `count` equal parts of a range, on a logarithmic scale."""
    return list(np.geomspace(low, high, 2 * max(count, 1) + 1)[1::2].tolist())


def _named(choices: Choices) -> list[tuple[str, Any]]:
    if isinstance(choices, Mapping):
        return list(choices.items())
    listed = choices if isinstance(choices, list | tuple) else [choices]
    return [(one if isinstance(one, str) else _short(one), one) for one in listed]


def _short(choice: Any) -> str:
    return getattr(choice, "name", None) or getattr(choice, "__name__", type(choice).__name__)


class _Unstandardised(Kernel):
    """Gives projected features back their sizes, which an estimator's standardising evens out."""

    def __init__(self, kernel: Kernel, sizes: Floats) -> None:
        self.kernel = kernel
        self.sizes = sizes

    def describe(self, X: Floats) -> Descriptions:
        return X * self.sizes

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        return self.kernel.between(left, right)

    def fitted_to(self, X: Floats) -> Self:
        return self.having(kernel=self.kernel.fitted_to(self.describe(X)))
