"""Intervals on the differences between models that were scored on the same folds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from hybridsdk.arrays import Floats

CONFIDENCE = 0.95
_BLOCKS = 10


def block_scores(score: Callable[[NDArray[np.bool_]], float], units: NDArray[Any]) -> Floats:
    """A score for each of a few blocks of a fold, whose mean is the fold's own.

    `score` takes a mask of the fold's rows, and rows of one of `units` share a block. These are
    the jackknife's pseudo-values, so they serve scores such as F1 that are no mean over rows.
    """
    blocks = np.unique(units, return_inverse=True)[1] % _BLOCKS
    whole, count = score(blocks >= 0), blocks.max() + 1
    without = np.array([score(blocks != block) if count > 1 else whole for block in range(count)])
    without[np.isnan(without)] = whole
    scores: Floats = whole + (count - 1) * (without.mean() - without)
    return scores


def gain_intervals(
    folds: Sequence[Floats], challengers: NDArray[np.bool_], grain: float = 0.0
) -> tuple[Floats, Floats]:
    """The least and the most that each challenger gains over the best of the other models.

    Each fold holds `block_scores`, a column for each model. The greatest bound of each kind bounds
    the best challenger's gain, even though both bests are picked by these same scores. `grain` is
    the least step that a score can take: models that never differed are not thereby known equal.
    """
    gaps = [fold[:, challengers, None] - fold[:, None, ~challengers] for fold in folds]
    blocks, means = np.concatenate(gaps), np.array([gap.mean(axis=0) for gap in gaps])
    count = len(means)

    # Blocks give the test rows' part precisely. Folds add what comes from unstable training.
    testing = blocks.var(axis=0, ddof=1) / len(blocks) + grain**2 + 1e-100
    training = (means.var(axis=0, ddof=1) / count - testing).clip(0)
    variance = testing + training
    freedom = variance**2 / (testing**2 / (len(blocks) - 1) + training**2 / (count - 1))
    freedom = freedom.clip(max=len(blocks) - 1)  # Satterthwaite's, within what there is
    # Folds share training rows, so they err alike (Nadeau and Bengio, 2003).
    error = np.sqrt(variance * (1 + count / (count - 1)))

    # Any challenger could look best by luck, and so could any of the others (Bonferroni).
    tail, gains = (1 - CONFIDENCE) / 2, means.mean(axis=0)
    low = gains - error * stats.t.isf(tail / gains.shape[0], freedom)
    high = gains + error * stats.t.isf(tail / gains.shape[1], freedom)
    return low.min(axis=1), high.min(axis=1)
