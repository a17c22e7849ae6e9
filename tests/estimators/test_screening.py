"""Fits of more rows than memory holds the factor of, here with very little memory."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss

from hybridsdk import HybridSVC, HybridSVR
from hybridsdk.encoding import basis
from hybridsdk.estimators.screening import priority_sample

ROWS, LANDMARKS = 8400, 100
OPTIONS = {"tune": False, "landmarks": LANDMARKS, "random_state": 0}


def table(**options):
    shape = {"n_features": 6, "n_informative": 6, "n_redundant": 0}
    X, y = make_classification(2 * ROWS, **shape, **options, random_state=3)
    return X[:ROWS], y[:ROWS], X[ROWS:], y[ROWS:]


@pytest.fixture
def shorten_memory(monkeypatch):
    return lambda: monkeypatch.setattr(basis, "_FACTOR_CELLS", ROWS * LANDMARKS // 2)


def test_a_priority_sample_is_unbiased():
    sizes = np.array([np.inf, 9, 3, 1, 1, 0.5, 0.2])
    totals = np.zeros(len(sizes))
    for seed in range(5000):
        sample = priority_sample(sizes, 4, seed)
        totals[sample.rows] += sample.factors
    assert totals / 5000 == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("method", "weights"),
    [("anneal", [0.5, 0.5]), ("least-squares", [0.5, 0.5]), ("classical", [0.8, 0.19, 0.01])],
)
def test_screened_rows_give_the_classifier_of_all_rows(method, weights, shorten_memory):
    X, y, new, truth = table(n_classes=len(weights), weights=weights)
    model = HybridSVC("rbf", method, probability=method == "classical", **OPTIONS)
    whole = model.fit(X, y).predict(new)
    loss = log_loss(truth, model.predict_proba(new)) if model.probability else None
    shorten_memory()
    plan = model.plan(X, y)
    assert np.mean(model.fit(X, y).predict(new) == whole) > 0.99
    assert model.rank_ == LANDMARKS
    assert "screening" in {stage.task for stage in model.usage_.stages}
    assert model.usage_.executions <= plan.executions
    if model.probability:
        assert log_loss(truth, model.predict_proba(new)) < 1.05 * loss


def test_screened_rows_give_the_regressor_of_all_rows(shorten_memory):
    X, y = make_friedman1(2 * ROWS, n_features=5, noise=0.5, random_state=0)
    model = HybridSVR("rbf", "classical", C=10, **OPTIONS)
    whole = model.fit(X[:ROWS], y[:ROWS]).score(X[ROWS:], y[ROWS:])
    shorten_memory()
    assert model.fit(X[:ROWS], y[:ROWS]).score(X[ROWS:], y[ROWS:]) > whole - 0.002


def test_a_kernel_of_low_rank_keeps_every_row(shorten_memory):
    X, y, new, _ = table()
    model = HybridSVC("linear", "classical", **OPTIONS)
    whole = model.fit(X, y).decision_function(new)
    shorten_memory()
    assert model.fit(X, y).decision_function(new) == pytest.approx(whole)
