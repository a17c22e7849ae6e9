"""Classification and regression: which duals to solve, and how to read and judge the outputs."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Floats, Indices

_WORST_ERROR = 10  # standard deviations; or one wild target would decide between settings


@dataclass(frozen=True, eq=False)
class Classification:
    """One dual for each pair of classes, in which the later class is the positive one."""

    classes: NDArray[Any]
    codes: Indices
    weights: Floats
    epsilon = None
    unit = 1.0

    @property
    def strata(self) -> Indices:
        return self.codes

    @property
    def y(self) -> NDArray[Any]:
        return self.classes[self.codes]

    @property
    def skewed(self) -> bool:
        """Whether some class has under half of an equal share of the weight."""
        totals = self._totals()
        totals = totals[totals > 0]
        return bool(totals.min() < totals.mean() / 2)

    def subset(self, rows: Indices) -> Self:
        return replace(self, codes=self.codes[rows], weights=self.weights[rows])

    def balanced(self) -> Self:
        """The same rows, with every class weighing the same."""
        totals = self._totals()
        return replace(self, weights=self.weights * totals.mean() / totals[self.codes])

    def duals(self, rows: Indices) -> list[tuple[Indices, Floats]]:
        """The rows and the targets of each dual."""
        codes, duals = self.codes[rows], []
        for negative, positive in class_pairs(len(self.classes)):
            chosen = (codes == negative) | (codes == positive)
            duals.append((rows[chosen], np.where(codes[chosen] == positive, 1.0, -1.0)))
        return duals

    def score(self, rows: Indices, outputs: Floats) -> float:
        """Accuracy or, if the classes are skewed, the mean of their recalls."""
        right = class_scores(outputs, len(self.classes)).argmax(axis=1) == self.codes[rows]
        task = self.subset(rows)
        return float(np.average(right, weights=(task.balanced() if self.skewed else task).weights))

    def loss(self, rows: Indices, outputs: Floats) -> float:
        """A hinge loss between 0 and 1. It is smooth, so it settles ties between scores."""
        pairs = np.array(class_pairs(len(self.classes))).T
        signs = 1.0 * (self.codes[rows, None] == pairs[1]) - (self.codes[rows, None] == pairs[0])
        return float((1 - signs * outputs)[signs != 0].clip(0, 2).mean() / 2)

    def ideal_factor(self) -> Floats:
        """The factor of the kernel that would suit these rows best, for alignment."""
        return np.eye(len(self.classes))[self.codes]

    def _totals(self) -> NDArray[Any]:
        return np.bincount(self.codes, self.weights, len(self.classes))


@dataclass(frozen=True, eq=False)
class Regression:
    """One dual, which ignores errors within `epsilon`."""

    y: Floats
    weights: Floats
    epsilon: float
    unit: float
    """The spread of the targets."""
    skewed = False

    @property
    def strata(self) -> Indices:
        return np.zeros(len(self.y), dtype=np.intp)

    def subset(self, rows: Indices) -> Self:
        return replace(self, y=self.y[rows], weights=self.weights[rows])

    def balanced(self) -> Self:
        return self

    def duals(self, rows: Indices) -> list[tuple[Indices, Floats]]:
        return [(rows, self.y[rows])]

    def score(self, rows: Indices, outputs: Floats) -> float:
        """R squared, against the variance of all rows, since a fold may have almost none."""
        errors = (np.abs(outputs[:, 0] - self.y[rows]) / self.unit).clip(max=_WORST_ERROR)
        return float(1 - np.average(errors**2, weights=self.weights[rows]))

    def loss(self, rows: Indices, outputs: Floats) -> float:
        return 0.0

    def ideal_factor(self) -> Floats:
        return self.y[:, None]


Task: TypeAlias = Classification | Regression


def class_pairs(classes: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(classes), 2))


def decision_values(outputs: Floats, classes: int) -> Floats:
    """With two classes, one score a row, positive for the later; else one a class."""
    return outputs[:, 0] if classes == 2 else class_scores(outputs, classes)


def class_scores(outputs: Floats, classes: int) -> Floats:
    """Each class's votes from the pairwise outputs, plus a fraction for margins to settle ties."""
    negative, positive = np.eye(classes)[np.array(class_pairs(classes)).T]
    votes = (outputs > 0) @ positive + (outputs <= 0) @ negative
    margins = outputs @ (positive - negative)
    scores: Floats = votes + margins / (3 * (np.abs(margins) + 1))
    return scores
