import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from hybridsdk.estimators.smo import DualPath
from hybridsdk.estimators.tasks import Classification, Regression, class_scores

TRAIN, TEST = np.arange(90), np.arange(90, 120)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_path_gives_libsvms_outputs_at_each_c_in_any_order(seed, regression):
    X, y = make_blobs(120, centers=4, cluster_std=3.0, random_state=seed)
    K, weights = rbf_kernel(X, gamma=0.1), np.random.default_rng(seed).uniform(0.5, 2, 120)
    task = Classification(np.arange(4), y, weights)
    if regression:
        task = Regression(np.sin(X[:, 0]) + y, weights, 0.2, 1.0)
    path = DualPath(K, task.packed_duals(TRAIN), weights, task.epsilon, 1.0)
    for C in (0.1, 1.0, 30.0, 0.5):
        options = {"kernel": "precomputed", "C": C, "tol": 1e-6}
        model = SVR(epsilon=0.2) if regression else SVC(decision_function_shape="ovo")
        model.set_params(**options).fit(K[:90, :90], task.y[:90], weights[:90])
        across = K[90:, :90]
        expected = (
            model.predict(across)[:, None] if regression else -model.decision_function(across)
        )
        np.testing.assert_allclose(path.outputs(C, TEST), expected, atol=0.05)


def test_a_class_that_a_fold_lacks_gets_no_votes():
    X, y = make_blobs(120, centers=2, random_state=0)
    y[-2:] = 2, 3
    task = Classification(np.arange(4), y, np.ones(120))
    path = DualPath(rbf_kernel(X), task.packed_duals(TRAIN), task.weights, None, 1.0)
    assert set(class_scores(path.outputs(1.0, TEST), 4).argmax(axis=1)) == {0, 1}


@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.5, 0.4, 0.07, 0.03]])
def test_the_score_of_skewed_classes(shares):
    rng, count = np.random.default_rng(0), len(shares)
    y, outputs = rng.choice(count, 300, p=shares), rng.normal(size=(300, count * (count - 1) // 2))
    predicted = class_scores(outputs, count).argmax(axis=1)
    against_the_rest = [balanced_accuracy_score(y == one, predicted == one) for one in range(count)]
    balanced = np.average(against_the_rest, weights=np.bincount(y))
    score = Classification(np.arange(count), y, np.ones(300)).score(np.arange(300), outputs)
    assert score == pytest.approx((accuracy_score(y, predicted) + balanced) / 2)
