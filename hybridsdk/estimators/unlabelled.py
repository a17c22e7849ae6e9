"""How tuning judges a kernel when there are no labels."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.learner import FoldScore, Learner
from hybridsdk.encoding.splits import Split
from hybridsdk.encoding.trial import Trial
from hybridsdk.jobs.gram import DenseGram, Gram


class UnlabelledLearner(Learner):
    """A learner with no labels and no penalty to tune. It scores each held-out row by `merits`."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def merits(self, entries: Floats, gram: Gram, train: Indices) -> Floats:
        """A number for each held-out row, from its `entries` with the training rows."""

    @property
    def strata(self) -> Indices:
        return np.zeros(len(self), dtype=np.intp)

    def targets(self) -> None:
        return None

    def settings(self) -> list[Trial]:
        return [Trial()]

    def scores(self, gram: Gram, split: Split, trials: Sequence[Trial]) -> list[FoldScore]:
        train, test = split
        if isinstance(gram, DenseGram):
            entries = gram.matrix[test][:, train]
        else:
            entries = gram.factor[test] @ gram.factor[train].T
        merits = self.merits(entries, gram, train)
        return [FoldScore(float(merits.mean()), merits, trial.C) for trial in trials]


def variances(entries: Floats) -> Floats:
    """Each row's part in the variance of a kernel's entries.

    A kernel that is too wide finds all rows alike, and one too narrow finds none alike. The entries
    of both vary little, and would drown in the noise of shots.
    """
    parts: Floats = ((entries - entries.mean()) ** 2).mean(axis=1)
    return parts
