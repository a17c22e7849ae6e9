"""A stand-in for a sampled kernel, with its noise and without its cost."""

from typing import Protocol

import numpy as np

from hybridsdk.algorithms.kernel.forecast import Forecast
from hybridsdk.arrays import Floats
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Descriptions, Kernel


class Sampled(Protocol):
    """What is needed of the kernel that takes shots."""

    seed: int | None

    @property
    def by_rows(self) -> bool: ...

    def forecast(self, X: Floats) -> Forecast | None: ...

    def is_positive(self, features: int) -> bool: ...

    def noise(self, X: Floats, matrix: Floats) -> float: ...


class ForecastKernel(Kernel):
    """The `exact` kernel, blurred by the noise that the `sampled` one is forecast to meet.

    Tuning on exact values alone would favour small scales with a large C, which noise ruins.
    """

    def __init__(self, sampled: Sampled, exact: Kernel) -> None:
        self.sampled = sampled
        self.exact = exact

    def describe(self, X: Floats) -> Descriptions:
        described = self.exact.describe(X)
        forecast = self.sampled.forecast(X) if self.sampled.by_rows else None
        return described if forecast is None else forecast.blurred(described, self._rng(described))

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        matrix = self.exact.between(left, right)
        forecast = None if self.sampled.by_rows else self.sampled.forecast(left)
        if forecast is None:
            return matrix
        return forecast.measured_matrix(matrix, self._rng(matrix), right is None or right is left)

    def plan(self, X: Floats, anchors: Floats | None = None) -> Usage:
        return self.exact.plan(X, anchors)

    def is_positive(self, features: int) -> bool:
        return self.sampled.is_positive(features)

    def noise(self, X: Floats, matrix: Floats) -> float:
        return self.sampled.noise(X, matrix)

    def _rng(self, exact: Floats) -> np.random.Generator:
        # Every trial gets the same noise, so that luck does not choose among them.
        return np.random.default_rng([self.sampled.seed or 0, *exact.shape])
