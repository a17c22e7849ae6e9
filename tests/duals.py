"""SVM duals to solve, and libsvm's answer to them."""

import numpy as np
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from hybridsdk import QuantumKernel


def kernel_and_labels(name):
    if name == "moons":
        X, y = make_moons(200, noise=0.3, random_state=0)
        return rbf_kernel(X, gamma=1.0), 2.0 * y - 1
    X, y = load_breast_cancer(return_X_y=True)
    width = {"narrow": 2, "wide": 6}[name]
    return QuantumKernel("zz")(np.pi + 0.2 * scale(X[:400, :width])), 2.0 * y[:400] - 1


def dual_objective(K, targets, x, epsilon=0.0):
    return targets @ x - x @ K @ x / 2 - epsilon * np.abs(x).sum()


def coefficients(model, rows):
    x = np.zeros(rows)
    x[model.support_] = model.dual_coef_[0]
    return x


def libsvm_objective(K, targets, C, epsilon=None, weights=None):
    options = {"kernel": "precomputed", "C": C, "tol": 1e-6}
    model = SVC(**options) if epsilon is None else SVR(epsilon=epsilon, **options)
    x = coefficients(model.fit(K, targets, weights), len(K))
    return dual_objective(K, targets, x, epsilon or 0.0)
