import numpy as np
import pytest
from sklearn.svm import SVC, SVR

from hybridsdk.comparison.baseline import decision_function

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
