import pickle

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit.library import efficient_su2
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hybridsdk import Anneal, HybridError, HybridSVC, QuantumKernel, Scheduler, datasets

METHODS = ["anneal", "classical", "hhl"]
X, y = make_moons(80, noise=0.2, random_state=0)
NEW = make_moons(40, noise=0.2, random_state=1)[0]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("rbf", "rbf"), ("linear", "linear"), ("zz", QuantumKernel("zz")), (polynomial_kernel,) * 2],
)
def test_untuned_it_is_svc(ours, theirs):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    options = {"C": 2.0, "class_weight": {0: 1, 1: 3}}
    model = HybridSVC(ours, "classical", tune=False, **options).fit(X, y, weights)
    reference = SVC(kernel=theirs, **options).fit(X, y, weights)
    expected = reference.decision_function(NEW)
    np.testing.assert_allclose(model.decision_function(NEW), expected, atol=0.01)
    order = np.argsort(reference.support_)
    np.testing.assert_array_equal(model.support_, reference.support_[order])
    np.testing.assert_allclose(model.dual_coef_, reference.dual_coef_[:, order], atol=0.02)


def test_several_classes_agree_with_svc():
    rows, labels = make_blobs(120, centers=4, cluster_std=2.0, random_state=0)
    model = HybridSVC("rbf", "classical", tune=False).fit(rows, labels)
    expected = SVC().fit(rows, labels).decision_function(rows)
    assert (np.abs(model.decision_function(rows) - expected) < 0.01).mean() > 0.99
    assert model.dual_coef_.shape == (6, len(model.support_))


@pytest.mark.parametrize("method", METHODS)
def test_two_clumps_with_text_labels(method):
    rows, labels = np.repeat([[1.1, 0.7], [0.2, 0.2]], 5, axis=0), ["dog"] * 5 + ["cat"] * 5
    model = HybridSVC(method=method, probability=True).fit(rows, labels)
    assert list(model.predict(rows)) == labels
    assert list(model.classes_[1 * (model.decision_function(rows) > 0)]) == labels
    assert list(model.classes_[model.predict_proba(rows).argmax(axis=1)]) == labels


@pytest.mark.parametrize("method", ["anneal", "classical"])
@pytest.mark.parametrize(("C", "bias"), [(0.5, -2), (0.25, -1)])
def test_the_bias_with_every_multiplier_at_its_bound(method, C, bias):
    model = HybridSVC("linear", method, C, tune=False).fit([[1], [3]], [-1, 1])
    assert model.intercept_[0] == pytest.approx(bias)


@pytest.mark.parametrize("method", METHODS)
def test_an_indefinite_matrix_is_repaired_reported_and_fitted(method):
    K = np.array([[1, 0.9, 0.1], [0.9, 1, 0.9], [0.1, 0.9, 1]])
    with pytest.warns(UserWarning, match=r"-0\.2238.*repaired"):
        model = HybridSVC("precomputed", method, 100, tune=False).fit(K, [0, 0, 1])
    values, vectors = np.linalg.eigh(K)
    repaired = vectors * values.clip(0) @ vectors.T
    np.testing.assert_allclose(model.decision_function(K), model.decision_function(repaired))
    assert list(model.predict(K)) == [0, 0, 1]


def test_a_precomputed_kernel_with_rows_of_no_weight():
    weights = np.arange(len(y)) % 3
    model = HybridSVC("precomputed", "classical", 1, False).fit(rbf_kernel(X), y, weights)
    kept = weights > 0
    reference = SVC(gamma=0.5).fit(X[kept], y[kept], weights[kept])
    outputs = model.decision_function(rbf_kernel(NEW, X))
    np.testing.assert_allclose(outputs, reference.decision_function(NEW), atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_enough_landmarks_give_the_whole_kernels_model(method):
    options = {"method": Anneal(tolerance=1e-5) if method == "anneal" else method, "tune": False}
    whole = HybridSVC(**options, random_state=0).fit(X, y)
    thin = HybridSVC(**options, random_state=0, landmarks=40).fit(X, y)
    np.testing.assert_allclose(thin.decision_function(NEW), whole.decision_function(NEW), atol=0.03)
    assert (len(thin.support_), whole.rank_) == (40, None)
    assert thin.rank_ <= 16


def test_the_same_fit_on_other_backends_by_configuration_alone(monkeypatch):
    native = HybridSVC(random_state=0).fit(X, y)
    monkeypatch.setenv("HYBRIDSDK_GATE", "aer")
    monkeypatch.setenv("HYBRIDSDK_ANNEAL", "neal")
    other = HybridSVC(random_state=0).fit(X, y)
    stages = {stage.task: stage.backend for stage in other.usage_.stages}
    assert (stages["kernel"], stages["training"]) == ("aer", "neal")
    assert (other.predict(NEW) == native.predict(NEW)).mean() >= 0.95


@pytest.mark.parametrize("gate", ["native", "aer"])
def test_a_seed_fixes_a_sampled_model_and_a_row_ignores_its_batch(gate):
    def fitted():
        kernel = QuantumKernel("zz", shots=200, scheduler=Scheduler(gate=gate))
        return HybridSVC(kernel, tune=False, random_state=3).fit(X[:20], y[:20])

    together = fitted().decision_function(NEW[:6])
    model = fitted()
    apart = [model.decision_function(NEW[i : i + 1])[0] for i in reversed(range(6))]
    np.testing.assert_allclose(apart[::-1], together, rtol=0, atol=1e-12)


def test_pickles_clones_pipelines_and_parallel_searches():
    pipeline = make_pipeline(StandardScaler(), HybridSVC("z", Anneal(), tune=False, random_state=0))
    grid = {"hybridsvc__C": [1, 10], "hybridsvc__method__bits": [1, 2]}
    serial, parallel = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(X, y) for n in (1, 2))
    expected = serial.decision_function(NEW)
    refitted = clone(serial.best_estimator_).fit(X, y)
    for other in (parallel, pickle.loads(pickle.dumps(serial)), refitted):
        np.testing.assert_allclose(other.decision_function(NEW), expected, rtol=0, atol=1e-12)


def test_a_data_frame_and_a_circuit():
    frame = pd.DataFrame(np.hstack([X, X**2]), columns=list("abcd"))
    model = HybridSVC(efficient_su2(2, reps=0), random_state=0).fit(frame, pd.Series(y))
    assert model.score(frame, y) > 0.85
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])


def test_one_feature():
    assert HybridSVC(random_state=0).fit(X[:, 1:], y).score(X[:, 1:], y) > 0.75


def test_probabilities_are_calibrated_also_under_class_weights():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3600, 1))
    truth = 1 / (1 + np.exp(2 - 2 * rows[:, 0]))
    labels = rng.random(len(rows)) < truth
    model = HybridSVC("linear", "classical", class_weight="balanced", probability=True)
    model.fit(rows[:600], labels[:600])
    assert np.abs(model.predict_proba(rows[600:])[:, 1] - truth[600:]).mean() < 0.04
    assert not hasattr(HybridSVC(), "predict_proba")


@pytest.mark.parametrize("method", METHODS)
def test_a_plan_bounds_the_fit_and_fits_nothing(method):
    rows, labels = datasets.iris()
    model = HybridSVC(QuantumKernel("zz", shots=100), method, random_state=0)
    plan = model.plan(rows[::3], labels[::3])
    assert not hasattr(model, "n_features_in_")
    used = model.fit(rows[::3], labels[::3]).usage_
    assert 0 < used.executions <= plan.executions
    assert set(used.backends) <= set(plan.backends)
    assert "tuning is simulated, offline" in plan.notes


@pytest.mark.parametrize(
    ("options", "rows", "labels", "message"),
    [
        ({}, [[np.nan], [1]], [0, 1], "NaN"),
        ({}, X, np.zeros(len(X)), "one class"),
        ({}, X * [1, 1e200], y, "feature 1.*rescale"),
        ({}, X * 1e-200, y, "feature 0.*rescale"),
        ({}, X, y[:-1], "inconsistent numbers of samples"),
        ({}, X, X[:, 0], "continuous"),
        ({"kernel": "zzz"}, X, y, "unknown kernel 'zzz'"),
        ({"kernel": "precomputed"}, X, y, "square"),
        ({"kernel": efficient_su2(2)}, X, y, "takes 16 features, the data has 2"),
        ({"method": "qaoa"}, X, y, "unknown method 'qaoa'"),
        ({"method": Anneal(bits=0)}, X, y, "bits must be at least 1"),
        ({"C": -1}, X, y, "C must be positive"),
    ],
)
def test_bad_input_names_its_cause(options, rows, labels, message):
    with pytest.raises(ValueError, match=message):
        HybridSVC(**options).fit(rows, labels)


def test_more_qubits_than_memory_holds():
    with pytest.raises(HybridError, match=r"the job has 45.*GiB"):
        HybridSVC(tune=False).fit(np.eye(4, 45), [0, 1, 0, 1])
