"""Classification and regression: which duals to solve, and how to read and judge the outputs."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Floats, Indices, frozen
from hybridsdk.encoding.ranges import without_tails
from hybridsdk.jit import jit

_WORST_ERROR = 10  # standard deviations; or one wild target would decide between settings
_SHARPNESS = 4.0  # A row halfway to the margin counts as 98% right, one on the boundary as half.
# False alarms are cheap in the score of skewed classes. Where a rare class is indistinct, a model
# that raises many would win by luck, unless it pays for being less accurate than a constant guess.
_SHORTFALL_COST = 2.0

PackedDuals: TypeAlias = tuple[Indices, Floats, Indices]
"""The rows and the targets of all duals, one after another, and where each starts and ends."""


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

    @functools.cached_property
    def skewed(self) -> bool:
        """Whether some class has under half of an equal share of the weight."""
        shares = self._shares[self._shares > 0]
        return bool(shares.min() < shares.mean() / 2)

    @property
    def scoring_name(self) -> str:
        """What `score` measures."""
        return "the mean of accuracy and balanced accuracy" if self.skewed else "accuracy"

    def subset(self, rows: Indices) -> Self:
        return replace(self, codes=self.codes[rows], weights=self.weights[rows])

    def balanced(self, balance: float = 1.0) -> Self:
        """The same rows, weighted this far towards every class weighing the same."""
        if not balance:
            return self
        equal = 1 / (np.count_nonzero(self._shares) * self._shares[self.codes])
        return replace(self, weights=self.weights * (1 - balance + balance * equal))

    def packed_duals(self, rows: Indices) -> PackedDuals:
        """The duals of some rows. In each, the earlier class comes first."""
        rows = rows[np.argsort(self.codes[rows], kind="stable")]
        sizes = np.bincount(self.codes[rows], minlength=len(self.classes))
        sides = class_pairs(len(self.classes)).ravel()
        ends = sizes[sides].cumsum()
        places = np.arange(ends[-1]) + np.repeat(sizes.cumsum()[sides] - ends, sizes[sides])
        targets = np.repeat(np.resize([-1.0, 1.0], len(sides)), sizes[sides])
        return rows[places], targets, np.append(0, ends[1::2])

    def duals(self, rows: Indices) -> list[tuple[Indices, Floats]]:
        """The rows and the targets of each dual, with the rows in their own order."""
        members = [rows[self.codes[rows] == code] for code in range(len(self.classes))]
        duals = []
        for negative, positive in class_pairs(len(self.classes)):
            own = np.sort(np.concatenate([members[negative], members[positive]]))
            duals.append((own, np.where(self.codes[own] == positive, 1.0, -1.0)))
        return duals

    def score(self, rows: Indices, outputs: Floats) -> float:
        """Accuracy or, if the classes are skewed, its mean with balanced accuracy.

        Each class is balanced against the rest, and counts by its share. So a rare class is worth
        finding where another dominates, and a few tiny classes cannot outweigh the large ones.
        """
        predicted = class_scores(outputs, len(self.classes)).argmax(axis=1)
        gains = np.where(predicted == self.codes[rows], 1.0, self._wrong_gains[predicted])
        return float(gains @ self.weights[rows] / self.weights[rows].sum())

    def merits(self, rows: Indices, outputs: Floats) -> Floats:
        """Each row's part in the score, smoothed by its margin against the nearest other class.

        A count of right answers jumps with each row that crosses the boundary, and such jumps
        would decide between settings by luck.
        """
        nearest, rivals = _nearest_rivals(outputs, self.codes[rows], len(self.classes))
        # A small C gives small outputs, which must not count as doubt.
        size = min(max(np.abs(nearest).mean(), 1e-12), 1.0)
        right = (1 + np.tanh(_SHARPNESS * nearest / size)) / 2
        wrong_gains = self._wrong_gains[rivals]
        merits: Floats = (right + (1 - right) * wrong_gains) * self._relative_weights[rows]
        return merits - _SHORTFALL_COST * self._shortfall(rows, nearest > 0)

    def influence(self, rows: Indices, outputs: Floats) -> Floats:
        """1 for a support vector, and falling to 0 for a row that is well beyond the margin."""
        nearest, _ = _nearest_rivals(outputs, self.codes[rows], len(self.classes))
        return np.clip(3 - 2 * nearest, 0, 1)

    def targets(self) -> Floats:
        """A column for each class, which is 1 in its rows; with two classes, one column."""
        columns: Floats = np.eye(len(self.classes))[self.codes]
        return columns[:, 1:] if len(self.classes) == 2 else columns

    def _shortfall(self, rows: Indices, right: NDArray[np.bool_]) -> float:
        """How much less accurate a model of skewed classes is than guessing the largest class."""
        if not self.skewed:
            return 0.0
        weights, guessed = self.weights[rows], self.codes[rows] == self._shares.argmax()
        return max(float((guessed @ weights - right @ weights) / weights.sum()), 0.0)

    @functools.cached_property
    def _shares(self) -> Floats:
        totals = np.bincount(self.codes, self.weights, len(self.classes))
        return np.asarray(totals / totals.sum(), dtype=float)

    @functools.cached_property
    def _relative_weights(self) -> Floats:
        return self.weights / float(self.weights.mean())

    @functools.cached_property
    def _wrong_gains(self) -> Floats:
        """What a row adds to the score if it is wrongly given each class. A right one adds 1."""
        if not self.skewed:
            return np.zeros(len(self.classes))
        return (1 - self._shares / (1 - self._shares)) / 4


@dataclass(frozen=True, eq=False)
class Regression:
    """One dual, which ignores errors within `epsilon`."""

    y: Floats
    weights: Floats
    epsilon: float
    unit: float
    """The spread of the targets."""
    skewed = False
    scoring_name = "R²"

    @property
    def strata(self) -> Indices:
        return np.zeros(len(self.y), dtype=np.intp)

    def subset(self, rows: Indices) -> Self:
        return replace(self, y=self.y[rows], weights=self.weights[rows])

    def balanced(self, balance: float = 1.0) -> Self:
        return self

    def packed_duals(self, rows: Indices) -> PackedDuals:
        return rows, self.y[rows], np.array([0, len(rows)])

    def duals(self, rows: Indices) -> list[tuple[Indices, Floats]]:
        return [(rows, self.y[rows])]

    def score(self, rows: Indices, outputs: Floats) -> float:
        """R squared, against the variance of all rows, since a fold may have almost none."""
        return float(np.average(self._gains(rows, outputs), weights=self.weights[rows]))

    def merits(self, rows: Indices, outputs: Floats) -> Floats:
        """Each row's part in the score."""
        return self._gains(rows, outputs) * self.weights[rows] / float(self.weights.mean())

    def influence(self, rows: Indices, outputs: Floats) -> Floats:
        """1 for a support vector, and falling to 0 for a row that is well within `epsilon`."""
        if not self.epsilon:
            return np.ones(len(rows))
        influence: Floats = np.clip(
            2 * np.abs(outputs[:, 0] - self.y[rows]) / self.epsilon - 1, 0, 1
        )
        return influence

    def targets(self) -> Floats:
        """The targets as a column."""
        return without_tails(self.y)[:, None]

    def _gains(self, rows: Indices, outputs: Floats) -> Floats:
        errors = np.abs(outputs[:, 0] - self.y[rows]) / self.unit
        gains: Floats = 1 - np.minimum(errors, _WORST_ERROR) ** 2
        return gains


Task: TypeAlias = Classification | Regression


@functools.lru_cache(maxsize=8)
def class_pairs(classes: int) -> Indices:
    """The earlier and the later class of each pair, as a row."""
    return frozen(np.column_stack(np.triu_indices(classes, 1)))


def decision_values(outputs: Floats, classes: int) -> Floats:
    """With two classes, one score a row, positive for the later; else one a class."""
    return outputs[:, 0] if classes == 2 else class_scores(outputs, classes)


def class_scores(outputs: Floats, classes: int) -> Floats:
    """Each class's votes from the pairwise outputs, plus a fraction for margins to settle ties."""
    return _class_scores(outputs, class_pairs(classes), classes)


@jit
def _class_scores(outputs: Floats, pairs: Indices, classes: int) -> Floats:
    scores, margins = np.zeros((len(outputs), classes)), np.empty(classes)
    for row in range(len(outputs)):
        margins[:] = 0.0
        for k in range(len(pairs)):
            earlier, later, output = pairs[k, 0], pairs[k, 1], outputs[row, k]
            scores[row, later if output > 0 else earlier] += 1
            margins[later] += output
            margins[earlier] -= output
        for code in range(classes):
            scores[row, code] += margins[code] / (3 * (abs(margins[code]) + 1))
    return scores


@jit
def _nearest_rivals(outputs: Floats, codes: Indices, classes: int) -> tuple[Floats, Indices]:
    """Each row's least margin of its own class over another, and that other class."""
    nearest, rivals = np.full(len(codes), np.inf), np.zeros(len(codes), np.intp)
    for row, own in enumerate(codes):
        for other in range(classes):
            if other != own:
                earlier, later = min(own, other), max(own, other)
                output = outputs[row, earlier * (2 * classes - earlier - 3) // 2 + later - 1]
                margin = output if own == later else -output
                if margin < nearest[row]:
                    nearest[row], rivals[row] = margin, other
    return nearest, rivals
