import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC, SVR

from hybridsdk.comparison.baseline import baseline_answers, decision_function

X, NEW = np.random.default_rng(0).normal(size=(2, 200, 3))


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_a_classifiers_decisions_are_libsvms(classes):
    machine = SVC(gamma=0.4, C=3).fit(X, np.floor(3 * X[:, 0] + X[:, 1]) % classes)
    np.testing.assert_allclose(
        decision_function(machine, NEW), machine.decision_function(NEW), atol=1e-9
    )


@pytest.mark.parametrize("size", [1, 1e-3])
def test_a_regressors_predictions_are_libsvms(size):
    machine = SVR(gamma=0.4).fit(X, 2 + size * X[:, 0])
    np.testing.assert_allclose(decision_function(machine, NEW), machine.predict(NEW), atol=1e-9)


@pytest.mark.parametrize("regression", [True, False])
def test_tuning_finds_what_a_grid_search_does(regression):
    y, y_new = (np.sin(one[:, 0]) * one[:, 1] + one[:, 2] ** 2 / 2 for one in (X, NEW))
    machine, scoring = SVR(), "r2"
    if not regression:
        y, y_new = (np.floor(2 * one[:, 0] + one[:, 1]).clip(-3, 2) for one in (X, NEW))
        machine, scoring = SVC(), "accuracy"
    splits = list(KFold(5).split(X))
    grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([1 / 16, 1 / 4, 1, 4]) / 3}
    tuned = GridSearchCV(machine, grid, cv=splits).fit(X, y).score(NEW, y_new)
    options = {"regression": regression, "splits": splits, "scorings": [scoring], "seed": 0}
    found = baseline_answers(X, y, NEW, y_new, **options)[scoring].score(None, y_new)
    assert found > tuned - 0.02 > machine.fit(X, y).score(NEW, y_new)
