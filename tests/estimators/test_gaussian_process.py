import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel
from sklearn.model_selection import train_test_split

from hybridsdk import (
    HybridGPR,
    LinearKernel,
    ProjectedKernel,
    QuantumKernel,
    RbfKernel,
    Scheduler,
)
from hybridsdk.scheduler.cost import metering
from tests.scheduler.toys import Sampler

RNG = np.random.default_rng(0)
X = np.pi + RNG.normal(size=(600, 3)) / 4
Y = 50 + 10 * (np.sin(6 * X[:, 0]) + 2 * X[:, 1] + RNG.normal(size=600) / 10)
TRAIN, TEST = slice(80), slice(300, None)


def coverage(model, X, y):
    mean, std = model.predict(X, return_std=True)
    return np.mean(np.abs(mean - y) < 1.96 * std)


@pytest.mark.parametrize("kernel", [QuantumKernel(), RbfKernel(2.0), LinearKernel()], ids=repr)
@pytest.mark.parametrize(("amplitude", "noise"), [(None, None), (2, None), (None, 0.1), (2, 0.1)])
def test_it_equals_scikit_learns_gaussian_process(kernel, amplitude, noise):
    factor = ConstantKernel(amplitude, "fixed") if amplitude else ConstantKernel()
    white = WhiteKernel(noise, "fixed") if noise else WhiteKernel(0.1)
    theirs = GaussianProcessRegressor(factor * kernel + white, normalize_y=True)
    ours = HybridGPR(kernel, amplitude=amplitude, noise=noise, tune=False)
    found, expected = (
        one.fit(X[TRAIN], Y[TRAIN]).predict(X[TEST], return_std=True) for one in (ours, theirs)
    )
    np.testing.assert_allclose(found, expected, rtol=1e-3)
    found, expected = (one.predict(X[-40:], return_cov=True) for one in (ours, theirs))
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-3)
    np.testing.assert_allclose(found[1], expected[1], atol=1e-3 * expected[1].max())
    likelihood = theirs.log_marginal_likelihood_value_
    assert ours.log_marginal_likelihood_value_ == pytest.approx(likelihood, abs=1e-4)


def test_a_precomputed_kernel_needs_a_diagonal_only_if_that_varies():
    for kernel in (QuantumKernel(), LinearKernel()):
        K = kernel(X)
        model = HybridGPR("precomputed").fit(K[TRAIN, TRAIN], Y[TRAIN])
        expected = HybridGPR(kernel, tune=False).fit(X[TRAIN], Y[TRAIN]).predict(X[TEST], True)
        diagonal = K.diagonal()[TEST] if isinstance(kernel, LinearKernel) else None
        found = model.predict(K[TEST, TRAIN], True, prior=diagonal)
        np.testing.assert_allclose(found, expected, rtol=1e-5)
    with pytest.raises(ValueError, match="prior="):
        model.predict(K[TEST, TRAIN], return_std=True)


def test_a_precomputed_kernel_gives_a_covariance_with_its_matrix_among_the_new_rows():
    K, new = LinearKernel()(X), slice(-20, None)
    model = HybridGPR("precomputed").fit(K[TRAIN, TRAIN], Y[TRAIN])
    direct = HybridGPR("linear", tune=False).fit(X[TRAIN], Y[TRAIN])
    found = model.predict(K[new, TRAIN], return_cov=True, prior=K[new, new])[1]
    np.testing.assert_allclose(found, direct.predict(X[new], return_cov=True)[1], rtol=1e-5)
    with pytest.raises(ValueError, match="prior="):
        model.predict(K[new, TRAIN], return_cov=True)
    with pytest.raises(ValueError, match="not both"):
        direct.predict(X[new], return_std=True, return_cov=True)


@pytest.mark.parametrize("landmarks", [None, 20])
@pytest.mark.parametrize("kernel", [QuantumKernel(shots=200), ProjectedKernel(shots=200)], ids=repr)
def test_a_sampled_covariance_is_positive_agrees_with_std_and_costs_no_more(kernel, landmarks):
    model = HybridGPR(kernel, tune=False, landmarks=landmarks, random_state=0)
    model.fit(X[TRAIN], Y[TRAIN])
    with metering() as for_std:
        mean, std = model.predict(X[-40:] + 0.2, return_std=True)
    with metering() as for_cov:
        same, cov = model.predict(X[-40:] + 0.2, return_cov=True)
    np.testing.assert_allclose([same, cov.diagonal()], [mean, std**2])
    assert np.linalg.eigvalsh(cov)[0] > 0
    assert for_cov.usage.executions <= for_std.usage.executions > 0


def test_landmarks_give_the_process_of_the_low_rank_kernel():
    kernel = RbfKernel(2.0)
    model = HybridGPR(kernel, tune=False, landmarks=30, random_state=0).fit(X[:300], Y[:300])
    across = kernel(X, model.support_vectors_)
    K = model.amplitude_ * across @ np.linalg.solve(kernel(model.support_vectors_), across.T)
    covariance = K[:300, :300] + model.noise_ * np.eye(300)
    y = (Y[:300] - Y[:300].mean()) / Y[:300].std()
    expected = Y[:300].mean() + Y[:300].std() * K[TEST, :300] @ np.linalg.solve(covariance, y)
    np.testing.assert_allclose(model.predict(X[TEST]), expected, rtol=1e-6)
    likelihood = multivariate_normal(cov=covariance).logpdf(y)
    assert model.log_marginal_likelihood_value_ == pytest.approx(likelihood)
    assert 0.9 < coverage(model, X[TEST], Y[TEST]) < 0.99
    # Away from the landmarks it knows nothing, and says so.
    assert model.predict(X[:1] + 1.5, return_std=True)[1] > 0.9 * Y[:300].std()


@pytest.mark.parametrize("landmarks", [None, 40])
@pytest.mark.parametrize(
    "kernel",
    [QuantumKernel(estimator="overlap"), QuantumKernel(estimator="pauli"), ProjectedKernel()],
    ids=["overlap", "pauli", "projected"],
)
def test_shot_noise_is_the_scatter_of_repeated_predictions(kernel, landmarks):
    model = HybridGPR(kernel.having(shots=200), tune=False, landmarks=landmarks, random_state=0)
    model.fit(X[:200], Y[:200])
    assert 0.89 < coverage(model, X[TEST], Y[TEST]) < 0.99
    first = model.predict(X[TEST])
    model.kernel_ = model.kernel_.having(seed=1)
    scatter = np.mean((model.predict(X[TEST]) - first) ** 2) / 2
    assert 0.5 < model.shot_noise_ * model.target_scale_**2 / scatter < 2


def test_shot_noise_is_added_to_a_noise_that_is_given():
    exact, sampled = (
        HybridGPR(ProjectedKernel(shots=shots), noise=0.05, tune=False, random_state=0)
        for shots in (None, 100)
    )
    stds = [one.fit(X[TRAIN], Y[TRAIN]).predict(X[TEST], True)[1] for one in (exact, sampled)]
    assert exact.shot_noise_ == 0 < sampled.shot_noise_
    assert stds[1].min() >= sampled.target_scale_ * np.sqrt(0.05 + sampled.shot_noise_)


@pytest.mark.parametrize("y", [np.full(80, 7.0), X[TRAIN, 0]], ids=["constant", "noiseless"])
def test_targets_without_noise(y):
    mean, std = HybridGPR(random_state=0).fit(X[TRAIN], y).predict(X[TRAIN], return_std=True)
    np.testing.assert_allclose(mean, y, atol=0.01)
    assert std.max() < 0.01


def test_copies_of_rows_do_not_pass_for_a_lack_of_noise():
    once, thrice = (
        HybridGPR(random_state=0).fit(X[TRAIN].repeat(times, 0), Y[TRAIN].repeat(times))
        for times in (1, 3)
    )
    assert thrice.noise_ == pytest.approx(once.noise_, rel=0.3)
    assert thrice.score(X[TEST], Y[TEST]) > once.score(X[TEST], Y[TEST]) - 0.01


# 0.857 is the R² of scikit-learn's process on this split, with an RBF kernel of tuned width on
# standardised features.
@pytest.mark.parametrize("kernel", ["auto", ProjectedKernel(shots=1024)], ids=["exact", "sampled"])
def test_intervals_and_accuracy_on_concrete(public_data, kernel):
    table = np.loadtxt(public_data / "tables/concrete.csv", delimiter=",")
    X, X_test, y, y_test = train_test_split(table[:, :-1], table[:, -1], random_state=0)
    model = HybridGPR(kernel, random_state=0).fit(X, y)
    assert 0.9 <= coverage(model, X_test, y_test) <= 0.98
    assert model.score(X_test, y_test) > 0.857 - 0.02


@pytest.mark.parametrize("kernel", ["auto", "zz"])
def test_uncertainty_keeps_growing_beyond_where_rows_are_clipped(kernel):
    model = HybridGPR(kernel, random_state=0).fit(X[TRAIN], Y[TRAIN])
    new = np.pi + np.outer([1.0, 1.5, 2.0], [0, 1, 0])
    truth = 50 + 10 * (np.sin(6 * new[:, 0]) + 2 * new[:, 1])
    mean, std = model.predict(new, return_std=True)
    assert (np.diff(std) > 0).all()
    assert (np.abs(mean - truth) < 3 * std).all()
    cov = model.predict(new, return_cov=True)[1]
    np.testing.assert_allclose(cov.diagonal(), std**2)
    assert np.linalg.eigvalsh(cov)[0] > 0


def test_a_backend_that_samples_for_free_gets_the_projected_kernel():
    scheduler = Scheduler(gate=Sampler())
    model = HybridGPR(scheduler=scheduler, random_state=0).fit(X[TRAIN], Y[TRAIN])
    assert isinstance(model.kernel_, ProjectedKernel)
    assert model.shot_noise_ > 0
    assert model.score(X[-40:], Y[-40:]) > 0.9


def test_too_little_noise_for_the_matrix_is_named():
    model = HybridGPR(amplitude=1, noise=1e-18, tune=False)
    with pytest.raises(ValueError, match="raise `noise`"):
        model.fit(X[TRAIN].repeat(2, 0), Y[TRAIN].repeat(2))
