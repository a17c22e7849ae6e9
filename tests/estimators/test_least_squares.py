import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import LinearSVC

from hybridsdk import HHL, HybridSVC, HybridSVR, Tuning, datasets
from hybridsdk.estimators.methods import least_squares

X, y = make_moons(60, noise=0.2, random_state=0)
K, WEIGHTS = rbf_kernel(X), np.linspace(0.5, 2, 60)


def bordered_solve(targets, penalties):
    """Suykens's system, by NumPy. Returns the outputs on the training rows."""
    ones = np.ones((len(K), 1))
    system = np.block([[0, ones.T], [ones, K + np.diag(1 / penalties)]])
    bias, *x = np.linalg.solve(system, [0, *targets])
    return K @ x + bias


@pytest.mark.parametrize("method", [HHL(tolerance=1e-7), "least-squares"])
def test_it_solves_the_bordered_system(method):
    model = HybridSVC("precomputed", method, 5, tune=False).fit(K, y, WEIGHTS)
    expected = bordered_solve(2 * y - 1, 5 * WEIGHTS)
    np.testing.assert_allclose(model.decision_function(K), expected, atol=1e-5)


@pytest.mark.parametrize("by_column", [False, True])
def test_regression_in_either_form(monkeypatch, by_column):
    monkeypatch.setattr(least_squares, "_MOST_BY_ROW", 10 if by_column else 100)
    targets = 100 + X[:, 0] * X[:, 1]
    model = HybridSVR("precomputed", HHL(1e-7), 5, tune=False, landmarks=59, random_state=0)
    expected = bordered_solve(targets, 5 * WEIGHTS)
    np.testing.assert_allclose(model.fit(K, targets, WEIGHTS).predict(K), expected, atol=1e-3)


def test_a_large_classifier_reaches_the_squared_hinge_model():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 3))
    labels = rows[:, 0] + rows[:, 1] / 2 + rng.normal(size=5000) / 2 > 0.5
    model = HybridSVC("linear", "hhl", 0.2, tune=False, random_state=0)
    reference = LinearSVC(C=0.1, intercept_scaling=100, tol=1e-8).fit(rows, labels)
    planned, outputs = model.plan(rows, labels), model.fit(rows, labels).decision_function(rows)
    np.testing.assert_allclose(outputs, reference.decision_function(rows), atol=0.02)
    assert model.usage_.submissions == 5
    assert planned.backends == model.usage_.backends


def test_tuning_stays_within_the_condition_number_served():
    model = HybridSVC("precomputed", "hhl", tune=Tuning(Cs=[1, 1e6])).fit(1e4 * K, y)
    assert max(trial.C for trial in model.history_) * 1e4 * np.linalg.norm(K, 2) < 1e5
    with pytest.raises(ValueError, match="C is too large for HHL"):
        HybridSVC("precomputed", "hhl", C=100).fit(1e4 * K, y)


@pytest.mark.parametrize("features", [3, 4, 5, 6])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "zz"])
def test_iris_is_within_a_point_of_the_exact_solve(kernel, features):
    rows, labels = datasets.iris()
    rows = np.hstack([rows, rows[:, 2:3] * rows[:, 3:], rows[:, :1] * rows[:, 1:2]])[:, :features]
    ours, exact = (
        cross_val_score(HybridSVC(kernel, method, random_state=0), rows, labels).mean()
        for method in ("hhl", "least-squares")
    )
    assert abs(ours - exact) <= 0.01
    assert ours >= 0.95 or (kernel, features) != ("rbf", 4)
