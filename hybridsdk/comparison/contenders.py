"""The models that a comparison scores: kernels by methods, and the classical baselines."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from hybridsdk.arrays import Floats
from hybridsdk.encoding.candidates import kernel_candidates
from hybridsdk.encoding.projection import principal_axes
from hybridsdk.encoding.scaling import standardising
from hybridsdk.estimators.estimator import HybridSVM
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
class Contender:
    """An unfitted model. It sees that many principal `components`, if it does not see all."""

    name: str
    model: Any
    hybrid: bool = False
    components: int | None = None

    def prepared(self, train: Floats, test: Floats, seed: int) -> tuple[Any, Floats, Floats]:
        """A fresh model and its rows. A baseline's are reduced as a quantum kernel reduces them."""
        model = clone(self.model)
        unset = [name for name, value in model.get_params().items() if value is None]
        model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
        if self.components is not None and not self.hybrid:
            scaling = standardising(train)
            scaling = replace(scaling, components=principal_axes(scaling(train), self.components))
            train, test = scaling(train), scaling(test)
            if isinstance(model, HybridSVM):
                model.kernel = _Stretched(as_kernel(model.kernel), train.std(axis=0))
        return model, train, test


def line_up(
    template: Any, X: Floats, skewed: bool, kernels: Choices, methods: Choices, extra: Choices
) -> list[Contender]:
    """The contenders for rows like `X`. `template` has the settings that all the SVMs share."""
    tuning, contenders, trials = template.tune, [], 0
    for kernel_name, given in _named(kernels):
        kernel = as_kernel(given)
        quantum = isinstance(kernel, QuantumKernel)
        tried = kernel_candidates(kernel.running_on(template.scheduler, 0), tuning, X.shape, True)
        trials = max(trials, len(tried.trials) * len(tuning.Cs))
        components = tried.trials[0].width if tried.trials[0].width != X.shape[1] else None
        for method_name, method in _named(methods):
            hybrid = quantum or type(as_method(method)) not in (Classical, LeastSquares)
            model = clone(template).set_params(kernel=kernel, method=method)
            contenders.append(
                Contender(f"{kernel_name} + {method_name}", model, hybrid, components)
            )
    if not any(one.hybrid for one in contenders):
        raise ValueError("there is nothing to compare: give a quantum kernel or a quantum method")

    baselines = [*_baselines(template, skewed, trials), *_named(extra)]
    for components in dict.fromkeys([None, *(one.components for one in contenders)]):
        suffix = "" if components is None else ", reduced"
        contenders += [Contender(name + suffix, one, False, components) for name, one in baselines]
    guess = DummyClassifier() if is_classifier(template) else DummyRegressor()
    contenders.append(Contender(GUESS, guess))
    names = [one.name for one in contenders]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(
            f"two models are called {repeated[0]!r}; give each once, or a dict by name"
        )
    return contenders


def _baselines(template: Any, skewed: bool, trials: int) -> Iterator[tuple[str, Any]]:
    """Two SVMs that the same tuner gives at least as many `trials`, and a forest."""
    offline = {"method": "classical", "scheduler": template.scheduler.simulator}
    widths = math.ceil(trials / len(template.tune.Cs))
    grids: dict[str, tuple[Kernel, dict[str, Any]]] = {
        "RBF SVM": (RbfKernel(), {"scales": [*_grid(1 / 8, 8, max(widths - 1, 1)), None]}),
        "linear SVM": (LinearKernel(), {"scales": [1.0], "Cs": _grid(1e-3, 10, trials)}),
    }
    for name, (kernel, grid) in grids.items():
        tuning = clone(template.tune).set_params(**grid)
        yield name, clone(template).set_params(kernel=kernel, tune=tuning, **offline)
    if is_classifier(template):
        weights = "balanced_subsample" if skewed else None
        yield "random forest", RandomForestClassifier(class_weight=weights)
    else:
        yield "random forest", RandomForestRegressor()


def _grid(low: float, high: float, count: int) -> list[float]:
    """The middles of `count` equal parts of a range, on a logarithmic scale."""
    return list(np.geomspace(low, high, 2 * count + 1)[1::2].tolist())


def _named(choices: Choices) -> list[tuple[str, Any]]:
    if isinstance(choices, Mapping):
        return list(choices.items())
    listed = choices if isinstance(choices, list | tuple) else [choices]
    return [(one if isinstance(one, str) else _short(one), one) for one in listed]


def _short(choice: Any) -> str:
    return getattr(choice, "name", None) or getattr(choice, "__name__", type(choice).__name__)


class _Stretched(Kernel):
    """Gives principal components back their sizes, which an estimator's standardising evens out."""

    def __init__(self, kernel: Kernel, sizes: Floats) -> None:
        self.kernel = kernel
        self.sizes = sizes

    def describe(self, X: Floats) -> Descriptions:
        return X * self.sizes

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        return self.kernel.between(left, right)

    def fitted_to(self, X: Floats) -> Self:
        return self.having(kernel=self.kernel.fitted_to(self.describe(X)))
