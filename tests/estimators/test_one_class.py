import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from hybridsdk import (
    Anneal,
    HybridOneClassSVM,
    OutOfRangeWarning,
    QuantumKernel,
    RbfKernel,
    Scheduler,
    Tuning,
)

X = np.random.default_rng(0).normal(size=(300, 3))
TRAIN, TEST = slice(150), slice(150, None)
SOLVERS = {
    "anneal": ("anneal", None),
    "libsvm": ("classical", None),
    "scipy": ("classical", "scipy"),
}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("nu", [0.05, 0.5, 0.9])
@pytest.mark.parametrize(
    "kernel", [QuantumKernel(), RbfKernel(0.001), RbfKernel(0.3), RbfKernel(5)], ids=repr
)
def test_it_equals_scikit_learns_one_class_svm(kernel, nu, solver):
    K, weights = 7 * kernel(X), np.random.default_rng(1).uniform(0.5, 2, 150)
    method, classical = SOLVERS[solver]
    scheduler = classical and Scheduler(classical=classical)
    ours = HybridOneClassSVM("precomputed", method, nu=nu, scheduler=scheduler, random_state=0)
    ours.fit(K[TRAIN, TRAIN], sample_weight=weights)
    theirs = OneClassSVM(kernel="precomputed", nu=nu, tol=1e-7)
    theirs.fit(K[TRAIN, TRAIN], sample_weight=weights)
    for name in ("decision_function", "score_samples"):
        expected = getattr(theirs, name)(K[TEST, TRAIN])
        found = getattr(ours, name)(K[TEST, TRAIN])
        np.testing.assert_allclose(found, expected, atol=0.03 * expected.std())


@pytest.mark.parametrize("method", ["anneal", "classical"])
def test_landmarks_that_span_the_kernel_change_nothing(method):
    whole, thin = (
        HybridOneClassSVM("zz", method, tune=False, landmarks=landmarks, random_state=0)
        .fit(np.pi + X[TRAIN, :2] / 4)
        .decision_function(np.pi + X[TEST, :2] / 4)
        for landmarks in (None, 40)
    )
    np.testing.assert_allclose(thin, whole, atol=0.03 * whole.std())


def test_the_annealer_does_the_training():
    model = HybridOneClassSVM("rbf", Anneal(keep_qubos=True), tune=False, random_state=0).fit(X)
    assert [stage.backend for stage in model.usage_.stages] == ["native"]
    assert 0 < model.usage_.executions <= model.plan(X).executions
    assert any(one.accepted and one.qubo is not None for one in model.rounds_[0])


def test_a_far_row_does_not_wrap_round_the_period():
    wide = np.random.default_rng(2).normal(size=(200, 20))
    wide[:, 1] = 0.0
    for kernel in ("auto", "zz"):
        model = HybridOneClassSVM(kernel, random_state=0).fit(wide)
        rows = np.zeros((101, 20))
        rows[:50, 0] = rows[50:100, 1] = np.geomspace(12, 1e200, 50)
        assert model.predict(rows).tolist() == [-1] * 100 + [1]
    with pytest.warns(OutOfRangeWarning):
        HybridOneClassSVM(tune=False).fit(X).predict([[100, 0, 0]])


def test_a_row_that_differs_only_in_what_was_reduced_away_is_found():
    flat = X[:, [0, 0, 1, 1]] + np.random.default_rng(3).normal(size=(300, 4)) / 20
    model = HybridOneClassSVM(tune=Tuning(max_qubits=2), random_state=0).fit(flat)
    assert model.predict([[0, 0, 0, 0], [2, -2, 2, -2]]).tolist() == [1, -1]
    assert np.mean(model.predict(flat) == -1) == pytest.approx(0.1, abs=0.02)


def test_each_digit_as_normal():
    X, y = load_digits(return_X_y=True)
    alarms = []
    for digit in range(10):
        normal, truth = X[::2][y[::2] == digit], y[1::2] == digit
        ours, theirs, same_nu = (
            model.fit(normal).decision_function(X[1::2])
            for model in (
                HybridOneClassSVM(random_state=0),
                make_pipeline(StandardScaler(), OneClassSVM()),
                make_pipeline(StandardScaler(), OneClassSVM(nu=0.1)),
            )
        )
        assert roc_auc_score(truth, ours) > roc_auc_score(truth, theirs) - 0.02
        alarms.append([np.mean(one[truth] < 0) for one in (ours, same_nu)])
    assert np.less(*np.mean(alarms, axis=0))


@pytest.mark.parametrize("rows", [X[:1], X[:2], np.ones((20, 3))], ids=["one", "two", "equal"])
@pytest.mark.parametrize("nu", [0.1, 1])
def test_degenerate_rows(rows, nu):
    model = HybridOneClassSVM(nu=nu, random_state=0).fit(rows)
    assert model.predict(rows[:1] + 50).tolist() == [-1]


def test_lone_training_rows_do_not_vouch_for_themselves():
    found = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        lone = rng.uniform(5, 11, (2, 1)) * [[1], [-1]]
        rows = np.vstack([rng.normal(size=(80, 1)), lone])
        found += HybridOneClassSVM(random_state=0).fit_predict(rows)[80:].tolist()
    assert found.count(-1) >= 14
