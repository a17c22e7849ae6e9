"""Our kernels in scikit-learn's kernel methods, against the same methods on a given matrix."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

from hybridsdk import LinearKernel, ProjectedKernel, QuantumKernel, RbfKernel, Scheduler, metering

ROWS = np.pi + np.random.default_rng(0).normal(size=(40, 3)) / 3
TARGETS = np.sin(3 * ROWS[:, 0]) + ROWS[:, 1] + np.random.default_rng(1).normal(size=40) / 10
TRAIN, TEST = slice(30), slice(30, None)
KERNELS = [QuantumKernel(), ProjectedKernel(gamma=0.5), RbfKernel(0.7), LinearKernel()]


@pytest.fixture(params=KERNELS, ids=lambda kernel: type(kernel).__name__)
def kernel(request):
    return request.param


class Given(Kernel):
    """Looks its entries up in a matrix over `ROWS`."""

    def __init__(self, matrix):
        self.matrix = matrix

    def __call__(self, X, Y=None, eval_gradient=False):
        places = [(side[:, :1] == ROWS[:, 0]).argmax(axis=1) for side in (X, X if Y is None else Y)]
        entries = self.matrix[np.ix_(*places)]
        return (entries, np.empty((*entries.shape, 0))) if eval_gradient else entries

    def diag(self, X):
        return self(X).diagonal().copy()

    def is_stationary(self):
        return False


@pytest.mark.parametrize(
    ("model", "method"),
    [(KernelPCA(3), "transform"), (KernelRidge(0.1), "predict")],
    ids=["KernelPCA", "KernelRidge"],
)
def test_methods_that_take_a_precomputed_matrix(kernel, model, method):
    matrix = kernel(ROWS)
    given = clone(model).set_params(kernel="precomputed").fit(matrix[TRAIN, TRAIN], TARGETS[TRAIN])
    with metering() as meter:
        ours = clone(model).set_params(kernel=kernel).fit(ROWS[TRAIN], TARGETS[TRAIN])
        found = getattr(ours, method)(ROWS[TEST])
    np.testing.assert_allclose(found, getattr(given, method)(matrix[TEST, TRAIN]), atol=1e-8)
    assert meter.usage.submissions <= 2


def test_nystroem(kernel):
    with metering() as meter:
        model = Nystroem(kernel, n_components=3, random_state=0).fit(ROWS)
        features = model.transform(ROWS)
    columns = kernel(ROWS)[:, model.component_indices_]
    expected = columns @ np.linalg.solve(columns[model.component_indices_], columns.T)
    np.testing.assert_allclose(features @ features.T, expected, atol=1e-8)
    assert meter.usage.submissions <= 2


def test_spectral_clustering(kernel):
    with metering() as meter:
        ours = SpectralClustering(3, affinity=kernel, random_state=0).fit_predict(ROWS)
    given = SpectralClustering(3, affinity="precomputed", random_state=0).fit_predict(kernel(ROWS))
    np.testing.assert_array_equal(ours, given)
    assert meter.usage.submissions <= 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "combined",
    [
        lambda k: k,
        lambda k: ConstantKernel() * k + WhiteKernel(0.1),
        lambda k: k * RBF(2.0) + 0.5,
        lambda k: k**2 + k,
    ],
    ids=["alone", "scaled with noise", "product", "power"],
)
def test_gaussian_process_regression(kernel, combined):
    ours, given = (
        GaussianProcessRegressor(combined(one), alpha=0.01, normalize_y=True)
        .fit(ROWS[TRAIN], TARGETS[TRAIN])
        .predict(ROWS[TEST], return_std=True)
        for one in (kernel, Given(kernel(ROWS)))
    )
    np.testing.assert_allclose(ours, given, atol=1e-5)


def test_gaussian_process_classification(kernel):
    labels = np.digitize(TARGETS[TRAIN], [2.8, 3.5])
    ours, given = (
        GaussianProcessClassifier(1.0 * one).fit(ROWS[TRAIN], labels).predict_proba(ROWS[TEST])
        for one in (kernel, Given(kernel(ROWS)))
    )
    np.testing.assert_allclose(ours, given, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("combined", [lambda k: k, lambda k: 1.0 * k + WhiteKernel()])
@pytest.mark.parametrize("kind", [GaussianProcessRegressor, GaussianProcessClassifier])
def test_a_gaussian_process_measures_the_matrix_once(kind, combined):
    kernel = ProjectedKernel(shots=500, scheduler=Scheduler())
    with metering() as meter:
        kind(combined(kernel)).fit(ROWS[:8], TARGETS[:8] > np.median(TARGETS[:8]))
    assert meter.usage.executions == kernel.plan(ROWS[:8]).executions


def test_a_matrix_kept_for_a_search_is_not_given_for_other_rows_or_options():
    def searched():
        kernel = QuantumKernel().clone_with_theta([])
        kernel(ROWS)[:] = 7
        return kernel

    np.testing.assert_array_equal(searched()(ROWS), QuantumKernel()(ROWS))
    np.testing.assert_array_equal(searched().set_params(reps=1)(ROWS), QuantumKernel(reps=1)(ROWS))
    np.testing.assert_array_equal(searched()(ROWS[::-1]), QuantumKernel()(ROWS[::-1]))


def test_options_can_be_searched_inside_a_sum():
    model = KernelRidge(0.1, kernel=QuantumKernel() + RBF())
    search = GridSearchCV(model, {"kernel__k1__reps": [1, 3]}, cv=3).fit(ROWS, TARGETS)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
