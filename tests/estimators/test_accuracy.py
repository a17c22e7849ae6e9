"""Held-out accuracy with default settings: the mean of 20 splits, tested on all other rows."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hybridsdk import HybridSVC, datasets


def accuracy(model, X, y, rows):
    splits = StratifiedShuffleSplit(20, train_size=rows, test_size=len(y) - rows, random_state=0)
    return cross_val_score(model, X, y, cv=splits, error_score="raise").mean()


@pytest.fixture(params=["banknote", "breast-cancer"])
def case(request):
    """The data, the number of training rows, and the least accuracy on two features."""
    if request.param == "breast-cancer":
        return *datasets.breast_cancer(), 400, 0.88
    table = np.loadtxt(request.getfixturevalue("public_data") / "banknote.csv", delimiter=",")
    return table[:, :4], table[:, 4], 500, 0.905


@pytest.mark.parametrize("rows", [50, 200])
def test_adhoc(rows):
    assert accuracy(HybridSVC(random_state=0), *datasets.adhoc(1000, seed=0), rows) >= 0.995


def test_first_two_features(case):
    X, y, rows, least = case
    assert accuracy(HybridSVC(random_state=0), X[:, :2], y, rows) >= least


def test_all_features_are_within_two_points_of_a_tuned_rbf(case):
    X, y, rows, _ = case
    grid = {"C": [1, 10, 100], "gamma": np.array([0.1, 1]) / X.shape[1]}
    baseline = make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid))
    assert accuracy(HybridSVC(random_state=0), X, y, rows) >= accuracy(baseline, X, y, rows) - 0.02
