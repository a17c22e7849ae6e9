import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics.pairwise import rbf_kernel

from hybridsdk import metrics
from hybridsdk.encoding.learner import FoldScore
from hybridsdk.encoding.likelihood import alignment, likelihood
from hybridsdk.encoding.projection import trained_bandwidths, trained_projection
from hybridsdk.encoding.race import race, winner
from hybridsdk.encoding.ranges import outlier_bounds
from hybridsdk.encoding.scaling import Scaling, evening, standardising
from hybridsdk.encoding.trial import Trial


def test_the_likelihood_is_scikit_learns_and_its_gradients_are_right():
    rng = np.random.default_rng(0)
    X, Y, logs = rng.normal(size=(12, 2)), rng.normal(size=(12, 3)), np.log([1.7, 0.3])
    K, change = rbf_kernel(X, gamma=0.5), np.cov(rng.normal(size=(12, 20)))
    value, by_entries, by_logs = likelihood(K, Y, logs)
    reference = GaussianProcessRegressor(1.7 * RBF(), alpha=0.3017, optimizer=None).fit(X, Y)
    assert value == pytest.approx(reference.log_marginal_likelihood() / 3 + 6 * np.log(2 * np.pi))
    slopes = approx_fprime([0, *logs], lambda p: likelihood(K + p[0] * change, Y, p[1:])[0])
    np.testing.assert_allclose([np.vdot(by_entries, change), *by_logs], slopes, rtol=1e-4)


def test_the_alignment_and_its_gradient():
    rng = np.random.default_rng(0)
    K, y = rbf_kernel(rng.normal(size=(12, 2))), np.arange(12) % 2
    change = np.cov(rng.normal(size=(12, 20)))
    value, by_entries = alignment(K, 1.0 * y[:, None])
    assert value == pytest.approx(metrics.alignment(K, y, centered=True))
    slope = approx_fprime([0.0], lambda p: alignment(K + p[0] * change, 1.0 * y[:, None])[0])
    assert np.vdot(by_entries, change) == pytest.approx(slope[0], rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_bandwidths_keep_the_features_that_matter_only_together(seed):
    rng = np.random.default_rng(seed)
    X, pair = rng.normal(size=(300, 10)), np.sort(rng.choice(10, 2, replace=False))
    components = trained_bandwidths(X, np.sign(X[:, pair].prod(axis=1, keepdims=True)), 2, seed)
    np.testing.assert_array_equal(np.argwhere(components), np.column_stack([pair, [0, 1]]))


@pytest.mark.parametrize(("rows", "features", "least"), [(300, 12, 0.95), (60, 80, 0.5)])
def test_a_projection_finds_an_oblique_direction(rows, features, least):
    rng = np.random.default_rng(0)
    X, direction = rng.normal(size=(rows, features)), rng.normal(size=features)
    found = trained_projection(X, np.tanh(X @ direction / 3)[:, None], 2)[:, 0]
    assert abs(found @ direction) > least * np.linalg.norm(found) * np.linalg.norm(direction)


@pytest.mark.parametrize("seed", range(5))
def test_tails_are_kept_and_values_beyond_a_gap_are_clipped(seed):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=400), rng.exponential(size=400) ** 1.5, np.arange(400) == 7
    X = np.column_stack(columns)
    assert np.isinf(outlier_bounds(X)).all()
    X[:8, 0], X[9, 1] = 9999, -999
    clipped = X.clip(*outlier_bounds(X))
    assert np.argwhere(clipped != X).tolist() == [*([row, 0] for row in range(8)), [9, 1]]
    assert X[8:, 0].max() < clipped[0, 0] < 20


def test_evening_keeps_order_and_ties_and_survives_a_journal():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=300), rng.poisson(0.3, 300), np.full(300, 4.0)])
    scaling = evening(standardising(X), X)
    evened = scaling(X)
    for before, after in zip(X.T, evened.T, strict=True):
        ranks = (np.unique(column, return_inverse=True)[1] for column in (before, after))
        np.testing.assert_array_equal(*ranks)
    np.testing.assert_allclose(evened.std(axis=0), [1, 1, 0], atol=0.02)
    assert abs(np.median(evened[:, 0])) < abs(np.median(standardising(X)(X)[:, 0]))
    np.testing.assert_array_equal(Scaling.from_data(scaling.to_data())(X), evened)


def raced(means, drop=True):
    """Each trial's merits are its mean, plus noise of its own that averages to zero."""
    noises = {trial: np.random.default_rng(i).normal(size=100) for i, trial in enumerate(means)}

    def score(trials, splits):
        merits = [means[trial] + (noises[trial] - noises[trial].mean()) / 10 for trial in trials]
        return [[FoldScore(one.mean(), one, 1.0)] * len(splits) for one in merits]

    return race(list(means), [(np.arange(100), np.arange(100))] * 5, score, drop)


def test_a_race_drops_clear_losers_but_not_the_best_plain_trial():
    means = {Trial(0.1): 0.5, Trial(0.2): 0.6, Trial(None): 0.9, Trial(None, C=2.0): 0.895}
    entries = raced(means)
    assert [entry.scored().folds for entry in entries] == [1, 5, 5, 5]
    assert winner(entries).trial == Trial(None)
    assert {entry.scored().folds for entry in raced(means, drop=False)} == {5}


def test_a_trained_trial_that_leads_by_luck_does_not_win():
    trained = Trial(0.1, reduction="projection")
    assert winner(raced({Trial(0.1): 0.8, trained: 0.803})).trial == Trial(0.1)
    assert winner(raced({Trial(0.1): 0.8, trained: 0.82})).trial == trained
