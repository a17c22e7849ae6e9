"""Intervals on the differences between models that were scored on the same folds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from hybridsdk.arrays import Floats

CONFIDENCE = 0.95
BLOCKS = 10
_REPLICATES = 4000
_TINY = 1e-100  # Identical models have no variance, and would divide by zero.


def block_scores(score: Callable[[NDArray[np.bool_]], float], clusters: NDArray[Any]) -> Floats:
    """A score for each of a few blocks of a fold, whose mean is the fold's own.

    `score` takes a mask of the fold's rows, and rows of one of `clusters` share a block. These are
    the jackknife's pseudo-values, so they serve scores such as F1 that are no mean over rows.
    """
    blocks = np.unique(clusters, return_inverse=True)[1] % BLOCKS
    whole, count = score(blocks >= 0), blocks.max() + 1
    without = np.array([score(blocks != block) if count > 1 else whole for block in range(count)])
    without[np.isnan(without)] = whole
    scores: Floats = whole + (count - 1) * (without.mean() - without)
    return scores


def gain_intervals(
    folds: Sequence[Floats], candidates: NDArray[np.bool_], resolution: float = 0.0
) -> tuple[Floats, Floats]:
    """The least and the most that each candidate gains over the best of the other models.

    Each fold holds `block_scores`, with a column for each model. The greatest of the lower bounds
    and the greatest of the upper bounds hold the best candidate's gain, although the same scores
    pick it. `resolution` is the least step of a score, such as one row in an accuracy. It is a
    floor on the error, since models that agree on these rows may differ on others.
    """
    gaps = [fold[:, candidates, None] - fold[:, None, ~candidates] for fold in folds]
    blocks, means = np.concatenate(gaps), np.array([gap.mean(axis=0) for gap in gaps])
    count = len(means)

    # Blocks measure the variance that is due to the test rows. Any more between folds is due to
    # training.
    testing = blocks.var(axis=0, ddof=1) / len(blocks) + max(resolution**2, _TINY)
    training = (means.var(axis=0, ddof=1) / count - testing).clip(0)
    # A row that tests one fold trains the others, so they err alike (Nadeau and Bengio, 2003).
    testing *= 1 + count / (count - 1)
    error = np.sqrt(testing + training)
    # Satterthwaite's degrees of freedom.
    freedom = error**4 / (testing**2 / (len(blocks) - 1) + training**2 / (count - 1))

    # Any candidate could look best by chance, and so could any of the others.
    gains, noise = means.mean(axis=0), _bootstrap(blocks)
    low = gains - error * stats.t.isf(_tail(noise.max(axis=1, keepdims=True)), freedom)
    high = gains + error * stats.t.isf(_tail(noise.max(axis=2, keepdims=True)), freedom)
    return low.min(axis=1), high.min(axis=1)


def _bootstrap(blocks: Floats) -> Floats:
    """Standard normal samples for each gap, correlated as the gaps are: a multiplier bootstrap."""
    centred = blocks - blocks.mean(axis=0)
    weights = np.random.default_rng(0).standard_normal((_REPLICATES, len(blocks)))
    return np.tensordot(weights, centred / np.sqrt((centred**2).sum(axis=0) + _TINY), axes=1)


def _tail(maxima: Floats) -> Floats:
    """The risk to allow each bound, which is less if more models could look best by chance."""
    risk = (1 - CONFIDENCE) / 2
    tails: Floats = stats.norm.sf(np.quantile(maxima, 1 - risk, axis=0)).clip(max=risk)
    return tails
