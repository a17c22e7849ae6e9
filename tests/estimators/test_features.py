import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from hybridsdk import ProjectedKernel, QuantumFeatures, QuantumKernel, metering

X = np.random.default_rng(0).normal(size=(400, 4))


@pytest.mark.parametrize("kernel", [QuantumKernel(), ProjectedKernel()], ids=["zz", "projected"])
def test_it_equals_nystroem_on_the_same_landmarks(kernel):
    model = QuantumFeatures(kernel, landmarks=30, tune=False).fit(X)
    ours = model.transform(X)
    theirs = Nystroem(kernel, n_components=30).fit(model.support_vectors_).transform(X)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-9)
    assert (np.diff(np.linalg.norm(ours[model.support_], axis=0)) <= 1e-9).all()


def test_there_are_no_more_features_than_the_kernel_has_rank():
    features = QuantumFeatures(tune=False).fit_transform(X[:, :2])
    assert features.shape == (400, 16)
    np.testing.assert_allclose(features @ features.T, QuantumKernel()(X[:, :2]), atol=1e-9)


def test_a_fit_measures_the_landmarks_alone():
    model = QuantumFeatures(ProjectedKernel(shots=50), landmarks=10, tune=False, random_state=0)
    assert model.fit(X).usage_.executions == model.plan(X).executions == 10 * 3 * 50
    with metering() as meter:
        model.fit_transform(X)
    assert meter.usage.executions <= model.plan(X, predict=X).executions == 410 * 3 * 50


def test_labels_lead_tuning_to_the_features_that_matter():
    rings, y = make_circles(400, noise=0.1, factor=0.4, random_state=0)
    rows, labels = np.hstack([rings, X]), np.array(["out", "in"])[y]
    model = make_pipeline(QuantumFeatures(random_state=0), LogisticRegression())
    assert model.fit(rows[::2], labels[::2]).score(rows[1::2], labels[1::2]) > 0.95
    assert model[0].scaling_.trained


def test_several_numeric_targets():
    y = np.column_stack([np.sin(2 * X[:, 0]), X[:, 1] ** 2])
    model = make_pipeline(QuantumFeatures(random_state=0), Ridge())
    classical = make_pipeline(Nystroem(n_components=200), Ridge())
    ours, theirs = (one.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for one in (model, classical))
    assert ours > theirs


def test_clustering_without_labels():
    rows, y = make_blobs(200, 5, centers=4, random_state=0)
    model = make_pipeline(QuantumFeatures(random_state=0), KMeans(4, n_init=3, random_state=0))
    assert adjusted_rand_score(y, model.fit_predict(rows * [1, 10, 100, 1e3, 1e4])) > 0.95


def test_several_targets_may_be_text():
    y = np.where(X[:60, :2] > 0, "high", "low")
    model = QuantumFeatures(random_state=0).fit(X[:60], y)
    assert model.summary().score > 0.3
