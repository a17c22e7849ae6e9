"""The interval keeps its promise on simulated scores, where the truth is known."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from hybridsdk.comparison.intervals import block_scores, gain_intervals

CANDIDATES = np.arange(12) < 6


def simulate(rng, truth, unstable=0.0, shared=0.0, rows=300):
    """Five folds of ten blocks. `shared` is the error that overlapping training leaves in all."""
    chance = truth + rng.normal(0, shared, 12) + rng.normal(0, unstable, (5, 1, 12))
    return list(rng.binomial(rows // 50, chance.clip(0, 1), (5, 10, 12)) / (rows // 50))


def bounds(truth, candidates=CANDIDATES, runs=400, **noise):
    rng = np.random.default_rng(0)
    found = [gain_intervals(simulate(rng, truth, **noise), candidates) for _ in range(runs)]
    return np.array(found).max(axis=2).T


@pytest.mark.parametrize("noise", [{}, {"unstable": 0.06}, {"shared": 0.02}], ids=str)
def test_picking_the_best_of_many_equals_seldom_looks_like_a_gain(noise):
    # The hardest case: every candidate ties with one rival, and no other rival comes near.
    low, high = bounds(np.repeat([0.8, 0.5], [7, 5]), **noise)
    assert (low > 0).mean() <= 0.025
    assert (high < 0).mean() <= 0.025


def test_picking_the_best_rival_seldom_hides_a_gain():
    _, high = bounds(np.repeat([0.5, 0.8], [5, 7]), shared=0.02)
    assert (high < 0).mean() <= 0.025


def test_a_plain_t_test_on_the_best_is_fooled_by_the_same_scores():
    rng, fooled = np.random.default_rng(0), []
    for _ in range(400):
        means = np.mean(simulate(rng, np.full(12, 0.8), shared=0.02), axis=1)
        best = means[:, means[:, :6].mean(axis=0).argmax()]
        fooled.append(stats.ttest_rel(best, means[:, 6], alternative="greater").pvalue < 0.025)
    assert np.mean(fooled) > 0.1


def test_a_real_gain_is_found_and_covered():
    low, high = bounds(np.repeat([0.95, 0.7], [1, 11]), runs=100)
    assert (low > 0).mean() > 0.9
    assert ((low < 0.25) & (high > 0.25)).mean() >= 0.95


def test_copies_of_a_candidate_do_not_widen_the_interval_but_other_models_do():
    folds = simulate(np.random.default_rng(0), np.full(12, 0.8))
    alone, copies, others = (
        gain_intervals([fold[:, [*columns, 6]] for fold in folds], np.r_[columns, 6] < 6)[0][0]
        for columns in ([0], [0] * 6, range(6))
    )
    assert copies == pytest.approx(alone)
    assert others < alone - 0.02


def test_models_that_never_differed_on_few_rows_are_not_known_to_be_equal():
    low, high = gain_intervals([np.ones((4, 2))] * 5, np.array([True, False]), resolution=1 / 20)
    assert low[0] < -0.1
    assert high[0] > 0.1


def test_blocks_of_a_mean_are_the_means_of_whole_groups():
    values, groups = np.random.default_rng(0).random(12), np.repeat([7, 3, 5], 4)
    expected = [values[groups == group].mean() for group in (3, 5, 7)]
    np.testing.assert_allclose(block_scores(lambda kept: values[kept].mean(), groups), expected)
    assert block_scores(lambda kept: values[kept].mean(), np.zeros(12)) == [values.mean()]


def test_blocks_average_to_a_score_that_is_no_mean():
    truth, guess = np.random.default_rng(0).integers(2, size=(2, 47))
    blocks = block_scores(lambda kept: f1_score(truth[kept], guess[kept]), np.arange(47))
    assert blocks.mean() == pytest.approx(f1_score(truth, guess))
