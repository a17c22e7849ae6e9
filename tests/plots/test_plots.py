import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from qiskit.circuit.library import zz_feature_map
from sklearn import metrics
from sklearn.exceptions import NotFittedError

from hybridsdk import HybridSVC, HybridSVR, QuantumKernel, Scheduler, Tuning, datasets, plots
from hybridsdk.plugin import Billing
from tests.scheduler.toys import Sampler, exact_kernel


@pytest.fixture
def ax():
    return Figure().add_subplot()


def plain(kernel="zz", **options):
    return HybridSVC(kernel, "classical", tune=False, **options)


def region_at(ax, points):
    """The number of the filled region that each point is in."""
    regions = [one.get_paths()[0] for one in ax.collections if hasattr(one, "levels")]
    return np.argmax([region.contains_points(points) for region in regions], axis=0)


@pytest.mark.parametrize("columns", [[2], [2, 3], [0, 1, 2, 3]], ids=len)
def test_the_map_shows_each_row_on_its_predicted_class(ax, columns):
    X, y = datasets.iris()
    model = plain("linear").fit(X := X[:, columns], y)
    plots.classification_map(model, X, y, ax=ax)
    agree = model.classes_[region_at(ax, ax.collections[-1].get_offsets())] == model.predict(X)
    clear = model.predict(X - 0.03) == model.predict(X + 0.03)  # of a boundary, by a grid step
    # Projected rows lie off the plane, so a few may be on another colour.
    assert agree[clear].mean() >= (0.9 if len(columns) > 2 else 1)
    assert ("principal component" in ax.get_xlabel()) == (len(columns) > 2)


def test_the_map_of_a_trained_projection_shows_what_the_model_sees(ax):
    X = np.random.default_rng(0).normal(size=(200, 10))
    y = X[:, 0] * X[:, 1] > 0
    tune = Tuning(reductions=["projection"], max_qubits=2)
    model = HybridSVC("rbf", "classical", tune=tune, random_state=0).fit(X, y)
    points = plots.classification_map(model, X, y, ax=ax).collections[-1].get_offsets()
    assert np.mean(region_at(ax, points) == y) > 0.85
    assert "trained component" in ax.get_xlabel()


def test_a_regressors_map_and_errors(ax):
    X = np.linspace(0, 3, 40)[:, None]
    model = HybridSVR("rbf", "classical", tune=False).fit(X, np.sin(X[:, 0]))
    at, drawn = plots.classification_map(model, X, np.sin(X[:, 0]), ax=ax).lines[0].get_data()
    np.testing.assert_allclose(drawn, model.predict(at[:, None]))
    points = plots.prediction_errors(model, X, np.sin(X[:, 0]), ax=ax).collections[-1].get_offsets()
    np.testing.assert_allclose(points, np.c_[np.sin(X), model.predict(X)])


@pytest.mark.parametrize("estimator", ["overlap", "pauli"])
def test_a_model_from_hardware_is_drawn_exactly_and_for_nothing(estimator):
    X, y = datasets.adhoc(12, seed=0)
    device = Sampler(billing=Billing(metered=True))
    model = plain(QuantumKernel(estimator=estimator), scheduler=Scheduler(gate=device)).fit(X, y)
    calls = list(device.calls)
    draw = plots.classification_map, plots.confusion_matrix, plots.kernel_heat_map
    *_, heat, spectrum = [
        one(model, X, y, ax=Figure().add_subplot()) for one in (*draw, plots.kernel_spectrum)
    ]
    assert device.calls == calls != []
    expected = exact_kernel(X[np.argsort(y, kind="stable")])
    np.testing.assert_allclose(heat.images[0].get_array(), expected, atol=1e-9)
    np.testing.assert_allclose(
        spectrum.lines[0].get_ydata(), np.linalg.eigvalsh(expected)[::-1] / 12
    )
    model.predict(X + 0.1)
    assert len(device.calls) > len(calls)


def test_the_confusion_matrix_is_scikit_learns(ax):
    X, y = datasets.iris()
    model = plain().fit(X[:100:5], y[:100:5])  # which lacks a class
    counts = [int(one.get_text()) for one in plots.confusion_matrix(model, X, y, ax=ax).texts]
    assert counts == metrics.confusion_matrix(y, model.predict(X)).ravel().tolist()


def test_history_usage_and_circuit():
    model = HybridSVC(random_state=0).fit(*(one[::5] for one in datasets.iris()))
    ax = plots.tuning_history(model)
    points, (chosen,) = np.vstack([one.get_offsets() for one in ax.collections]), ax.lines
    assert [score for _, score in sorted(points.tolist())] == [t.score for t in model.history_]
    assert list(chosen.get_ydata()) == [model.best_trial_.score]
    bars = plots.backend_usage(model.usage_).patches
    assert sum(bar.get_width() for bar in bars) == model.usage_.submissions
    pyplot.close("all")


def test_the_circuit_has_the_maps_gates(ax):
    labels = [one.get_text() for one in plots.circuit(plain().fit(*datasets.adhoc(8)), ax=ax).texts]
    assert len(labels) == zz_feature_map(2, reps=2).size()
    assert labels.count("P\nx0 x1") == 2


def test_a_long_table_is_sampled_and_keeps_its_rare_class(ax):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100_000, 3)), np.arange(100_000) < 5
    plots.classification_map(plain("rbf").fit(X[:50], y[:50]), X, y, ax=ax)
    assert np.bincount(ax.collections[-1].get_array().astype(int)).tolist() == [395, 5]
    assert "400 of 100,000" in ax.get_legend().texts[-1].get_text()


def test_columns_out_of_order_are_refused(ax):
    X, y = datasets.iris(as_frame=True)
    model = plain("rbf").fit(X.iloc[:, :2], y)
    assert plots.classification_map(model, X.iloc[:, :2], y, ax=ax).get_xlabel() == X.columns[0]
    with pytest.raises(ValueError, match="feature names"):
        plots.confusion_matrix(model, pd.DataFrame(X.iloc[:, [1, 0]]), y, ax=ax)


def test_what_cannot_be_drawn_says_why(ax):
    X, y = np.eye(4), [0, 1, 0, 1]
    with pytest.raises(NotFittedError):
        plots.circuit(HybridSVC(), ax=ax)
    with pytest.raises(ValueError, match="no features to map"):
        plots.classification_map(plain("precomputed").fit(X, y), X, y, ax=ax)
    model = plain("z").fit(wide := np.eye(4, 30), y)
    model.kernel_.set_params(feature_map="zz")  # as if it had been trained on a device
    with pytest.raises(ValueError, match="entangles its 30 qubits too much"):
        plots.kernel_heat_map(model, wide, y, ax=ax)


def test_a_wide_but_shallow_circuit_is_drawn(ax):
    X, y = np.eye(4, 40), [0, 1, 0, 1]
    image = plots.kernel_heat_map(plain("z").fit(X, y), X, y, ax=ax).images[0].get_array()
    np.testing.assert_allclose(image.diagonal(), 1)


def test_kernel_plots_take_a_bare_matrix(ax):
    K = np.array([[1, 0.9, 0.1], [0.9, 1, 0.8], [0.1, 0.8, 1]])
    np.testing.assert_array_equal(plots.kernel_heat_map(K, ax=ax).images[0].get_array(), K)
    sorted_image = plots.kernel_heat_map(K, ["b", "a", "b"], ax=ax).images[1].get_array()
    np.testing.assert_array_equal(sorted_image, K[np.ix_([1, 0, 2], [1, 0, 2])])
    positive = np.linalg.eigvalsh(K)[:0:-1]
    ax = plots.kernel_spectrum(K, ax=Figure().add_subplot())
    drawn = ax.lines[0].get_ydata()
    np.testing.assert_allclose(drawn, positive / positive.sum())
    assert "1 negative" in ax.get_xlabel()
    with pytest.raises(ValueError, match="must be square"):
        plots.kernel_spectrum(K[:2], ax=ax)
