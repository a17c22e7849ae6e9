import numpy as np
import pytest
from sklearn.svm import SVR

from hybridsdk import HybridSVR

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 2))
y = np.sin(X[:, 0]) + X[:, 1] ** 2 / 2 + rng.normal(size=400) / 10


@pytest.mark.parametrize(("method", "error"), [("classical", 0.005), ("anneal", 0.05)])
def test_untuned_it_is_svr(method, error):
    model = HybridSVR("rbf", method, tune=False, random_state=0).fit(X[:150], y[:150])
    np.testing.assert_allclose(model.predict(X), SVR().fit(X[:150], y[:150]).predict(X), atol=error)


@pytest.mark.parametrize(
    ("method", "unit"),
    [("anneal", 1e6), ("classical", 1e-6), ("classical", 1e6), ("hhl", 1e-6), ("hhl", 1e6)],
)
def test_defaults_learn_targets_of_any_size(method, unit):
    targets = unit * (50 + y)
    model = HybridSVR(method=method, random_state=0).fit(X[:150], targets[:150])
    assert model.score(X[150:], targets[150:]) > 0.85


@pytest.mark.parametrize("method", ["anneal", "classical"])
def test_one_wild_target_does_not_spoil_the_fit(method):
    model = HybridSVR(method=method, random_state=0).fit(X[:150], [1e4, *y[1:150]])
    assert np.median(abs(model.predict(X[150:]) - y[150:])) < 0.15  # the noise alone gives 0.07


@pytest.mark.parametrize("method", ["anneal", "classical", "hhl"])
def test_constant_targets(method):
    model = HybridSVR(method=method).fit(X[:20], np.full(20, 7.0))
    np.testing.assert_allclose(model.predict(X), 7.0)
