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
    """Prefers the kernel with the most contrast: the variance of its entries over their mean.

    A kernel that is too wide finds all rows alike, and one too narrow finds none alike. Both have
    little contrast, and the entries of both would drown in the noise of shots.
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    def strata(self) -> Indices:
        return np.zeros(len(self), dtype=np.intp)

    @property
    def scoring_name(self) -> str:
        return "the contrast of the kernel"

    def targets(self) -> Floats | None:
        return None

    def settings(self) -> list[Trial]:
        return [Trial()]

    def scores(self, gram: Gram, split: Split, trials: Sequence[Trial]) -> list[FoldScore]:
        train, test = split
        if isinstance(gram, DenseGram):
            entries = gram.matrix[test][:, train]
        else:
            entries = gram.factor[test] @ gram.factor[train].T
        # The constant keeps a few near pairs from making a kernel of zeros look best.
        merits = ((entries - entries.mean()) ** 2).mean(axis=1) / (np.abs(entries).mean() + 0.1)
        return [FoldScore(float(merits.mean()), merits, trial.C) for trial in trials]
