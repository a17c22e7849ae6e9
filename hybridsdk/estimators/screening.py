"""Chooses the rows that an SVM trains on, when the factor of all of them would not fit in memory.

Most rows of so large a table lie beyond the margin and do not move the model. A pilot model finds
the others, which are kept first. Weights make the sample's loss an unbiased estimate of the whole.
"""

from dataclasses import dataclass, replace

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.basis import Basis, build_basis, rows_that_fit, tiles
from hybridsdk.encoding.trial import Trial
from hybridsdk.estimators.learner import SvmLearner
from hybridsdk.kernels.base import Kernel
from hybridsdk.progress import report
from hybridsdk.seeds import derive_seed

_PILOT_SHARE = 6  # The pilot trains on one in so many of the rows that would fit.
_LEAST_INFLUENCE = 0.02  # The pilot may be wrong about a row, so each keeps some chance.


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows in their own order, and how many rows of the table each stands for."""

    rows: Indices
    factors: Floats

    def learner(self, whole: SvmLearner) -> SvmLearner:
        task = whole.task.subset(self.rows)
        return replace(whole, task=replace(task, weights=task.weights * self.factors))


@dataclass(frozen=True, eq=False)
class Screening:
    """The samples of one fit. Each includes the landmarks."""

    learner: SvmLearner
    landmarks: Indices

    def pilot(self) -> Sample:
        """A sample that is drawn before anything is known of the margin."""
        count = rows_that_fit(len(self.landmarks)) // _PILOT_SHARE
        return self._drawn(np.ones(len(self.learner.strata)), count, "pilot")

    def sample(self, kernel: Kernel, X: Floats, trial: Trial) -> Sample:
        """As many rows as fit, drawn by their influence on a pilot model."""
        first = self.pilot()
        basis = self.basis(kernel, X, first)
        assert basis.lift is not None
        count = rows_that_fit(basis.lift.shape[1])
        if count >= len(X):  # The kernel has a low rank.
            return Sample(np.arange(len(X)), np.ones(len(X)))
        report("Training a pilot model")
        pilot = first.learner(self.learner).train(basis.gram, trial)
        coefficients, influence = basis.lift @ pilot.coefficients.T, np.empty(len(X))
        for tile in tiles(len(X), max(coefficients.shape)):
            report(f"Finding the rows near the margin: {tile.start:,} of {len(X):,}")
            values = kernel.between(kernel.describe(X[tile]), basis.anchors)
            outputs = values @ coefficients + pilot.intercepts
            influence[tile] = self.learner.task.influence(np.arange(*tile.indices(len(X))), outputs)
        return self._drawn(influence.clip(_LEAST_INFLUENCE), count, "final")

    def basis(self, kernel: Kernel, X: Floats, sample: Sample) -> Basis:
        """Its matrix is the sample's, and its `rows` count among all of `X`."""
        basis = build_basis(kernel, X[sample.rows], np.searchsorted(sample.rows, self.landmarks))
        return replace(basis, rows=self.landmarks)

    def _drawn(self, influence: Floats, count: int, name: str) -> Sample:
        # Half balanced, so that a rare class keeps its rows.
        sizes = influence * self.learner.task.balanced(0.5).weights
        sizes[self.landmarks] = np.inf
        seed = derive_seed(self.learner.trainer.seed, name)
        count = min(max(count, 2 * len(self.landmarks)), len(sizes) - 1)
        return priority_sample(sizes, count, seed)


def priority_sample(sizes: Floats, count: int, seed: int) -> Sample:
    """`count` rows, each with a chance in step with its size (Duffield, Lund and Thorup, 2007)."""
    priorities = sizes / (1 - np.random.default_rng(seed).random(len(sizes)))
    order = np.argpartition(-priorities, count)
    rows = np.sort(order[:count])
    return Sample(rows, np.maximum(priorities[order[count]] / sizes[rows], 1.0))
