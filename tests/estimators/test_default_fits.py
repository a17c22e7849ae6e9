"""Tables on which a careless default loses the signal, or claims more than it has."""

import logging
import sys
import time

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from sklearn.datasets import load_wine, make_blobs, make_moons
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

from hybridsdk import (
    CircuitMap,
    HybridSVC,
    HybridSVR,
    OutOfRangeWarning,
    ProjectedKernel,
    QuantumKernel,
    Scheduler,
    Tuning,
    datasets,
    progress,
)


def classifier(kernel="auto", **options):
    return HybridSVC(kernel, **{"method": "classical", "random_state": 0} | options)


def held_out_score(model, X, y, rows=300):
    return model.fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])


def income_among_categories(rng):
    income = rng.normal(50, 15, 1000)
    categories = [np.eye(3)[rng.integers(3, size=1000)] for _ in range(4)]
    return np.column_stack([income, *categories]), income > 50


def one_feature_among_correlated_pairs(rng):
    base = rng.normal(size=(1000, 9))
    pairs = np.repeat(base[:, 1:], 2, axis=1) + rng.normal(size=(1000, 16)) / 10
    return np.column_stack([base[:, 0], pairs]), base[:, 0] > 0


@pytest.mark.parametrize("kernel", ["auto", "zz"])
@pytest.mark.parametrize("table", [income_among_categories, one_feature_among_correlated_pairs])
def test_a_signal_in_one_feature_survives_the_reduction(table, kernel):
    model = classifier(kernel)
    assert held_out_score(model, *table(np.random.default_rng(0))) >= 0.96
    summary = model.summary()
    assert summary.classical_parameters > 0
    assert f"{summary.classical_parameters} weights classically" in str(summary)
    assert kernel == "auto" or (summary.qubits, model.kernel_.resolved_map().reps) == (8, 2)


@pytest.mark.parametrize("rule", [lambda ones: ones >= 2, lambda ones: ones % 2])
def test_three_binary_features(rule):
    X = np.random.default_rng(0).integers(2, size=(800, 3))
    assert held_out_score(classifier(), X, rule(X.sum(axis=1)), 600) == 1


@pytest.mark.parametrize("copies", [2, 4])
def test_copies_of_rows_do_not_flatter_the_score(copies):
    scores = []
    for rng in map(np.random.default_rng, range(5)):
        X = rng.normal(size=(1150, 4))
        y = X[:, 0] + 1.2 * rng.normal(size=len(X)) > 0
        model = classifier().fit(X[:150].repeat(copies, axis=0), y[:150].repeat(copies))
        scores.append([model.best_trial_.score, model.score(X[150:], y[150:])])
    assert np.mean(scores, axis=0) == pytest.approx([0.7, 0.7], abs=0.05)


def test_what_is_trained_on_shuffled_labels_scores_at_chance():
    X, y = np.random.default_rng(0).normal(size=(120, 100)), np.arange(120) % 2
    model = classifier(tune=Tuning(reductions=["bandwidths", "projection"]), probability=True)
    model.fit(X, y)
    assert model.score(X, y) > 0.7  # So a fold that had been seen would show.
    assert model.best_trial_.score < 0.65
    assert abs(np.mean([trial.score for trial in model.history_]) - 0.5) < 0.08
    assert model.predict_proba(X[::-1] * -1).max(axis=1).mean() < 0.7


def test_the_default_is_an_entangling_circuit_and_says_which():
    X, y = datasets.breast_cancer()
    model = classifier(tune=Tuning(reductions=[None])).fit(X[::3], y[::3])
    summary = model.summary()
    assert (summary.qubits, summary.classical_parameters, summary.scoring) == (30, 0, "accuracy")
    assert "ZZ map (1 layer, linear entanglement), on 30 qubits" in str(summary)
    assert summary.trials == len(model.history_)
    assert min(trial.folds for trial in model.history_) < model.best_trial_.folds == 5
    K = model.kernel_(model.scaling_(X[:5]), model.scaling_(model.support_vectors_))
    outputs = K @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(X[:5]), outputs)


def test_without_tuning_auto_is_the_zz_kernel():
    X, y = datasets.iris()
    auto, zz = (classifier(kernel, tune=False).fit(X, y) for kernel in ("auto", "zz"))
    np.testing.assert_array_equal(auto.decision_function(X), zz.decision_function(X))
    assert "Nothing was tuned" in str(auto.summary())


def test_a_simulator_of_whole_states_is_not_given_a_wide_map():
    X, y = datasets.breast_cancer()
    model = classifier(scheduler=Scheduler(gate="aer"), tune=Tuning(Cs=[10]), cv=2)
    assert model.fit(X[::12], y[::12]).summary().qubits == 8


def test_a_named_map_is_tuned_offline_at_any_width_that_is_asked_for():
    X, y = datasets.breast_cancer()
    kernel = QuantumKernel("zz", reps=1, entanglement="linear")
    model = classifier(kernel, tune=Tuning(max_qubits=30, reductions=[None]))
    assert "tuning is simulated, offline" in model.plan(X[::4], y[::4]).notes
    assert model.fit(X[::4], y[::4]).score(X, y) > 0.93
    assert model.summary().qubits == 30


def test_gamma_is_fitted_to_the_width_unless_it_is_given():
    X, y = make_blobs(60, 64, centers=2, cluster_std=20.0, random_state=0)
    tuning = Tuning(scales=[0.3], max_qubits=64, reductions=[None])

    def fitted(features, **gamma):
        kernel = ProjectedKernel("zz", reps=1, entanglement="linear", **gamma)
        return classifier(kernel, tune=tuning).fit(X[:, :features], y)

    narrow, wide = (one.kernel_.gamma / one.best_trial_.narrowness for one in map(fitted, (4, 64)))
    assert narrow / wide == pytest.approx(16, rel=0.25)
    assert fitted(64, gamma=1.0).kernel_.gamma == ProjectedKernel().gamma == 1


def test_forty_trainable_angles_all_move():
    x, weights, circuit = ParameterVector("x", 40), ParameterVector("w", 40), QuantumCircuit(4)
    for i in range(40):
        (circuit.rz if i // 4 % 2 else circuit.ry)(weights[i] * x[i], i % 4)
        if i % 8 == 7:
            circuit.cz([0, 1, 2], [1, 2, 3])
    X = np.random.default_rng(0).normal(size=(2300, 40))
    model = classifier(CircuitMap(circuit, weights), cv=2)
    assert held_out_score(model, X, X[:, 17] + X[:, 33] > 0) >= 0.95
    assert np.count_nonzero(model.kernel_.angles) == model.summary().circuit_parameters == 40


def test_the_papers_loop_gets_a_budget_that_grows_with_the_angles():
    X, y = make_blobs(40, 6, centers=2, cluster_std=9.0, random_state=0)
    tuning = Tuning(scales=[0.2], objective="score", target=2)
    history = classifier(tune=tuning, C=1, cv=2).fit(X, y).history_
    assert 10 < len(history) <= 30
    assert np.array([trial.angles for trial in history[1:]]).any(axis=0).all()


def test_a_given_scale_is_the_kernel_at_that_bandwidth():
    X, y = load_wine(return_X_y=True)
    model = classifier(tune=Tuning(scales=[2])).fit(X[:, :6], y)
    np.testing.assert_allclose(model.scaling_(X[:, :6]), np.pi + 2 * scale(X[:, :6]))
    reduced = classifier(tune=Tuning(scales=[2])).fit(X, y).scaling_
    np.testing.assert_allclose(reduced(X), np.pi + 2 * reduced.project(X))


def test_scaling_keeps_to_a_maps_domain():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("x").arcsin(), 0)
    X = np.random.default_rng(0).uniform(0.05, 0.9, (400, 1)) * np.resize([[1], [-1]], (400, 1))
    model = classifier(circuit)
    assert model.plan(X, X[:, 0] > 0, predict=X).backends
    assert held_out_score(model, X, X[:, 0] > 0, 200) == 1
    assert model.predict([[1.5], [-1.5]]).tolist() == [True, False]


def test_one_wild_value_does_not_flatten_a_linear_kernel():
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = X[:, 0] > 0
    X[0, 0] = 9999
    assert held_out_score(classifier("linear"), X, y) >= 0.97


def test_a_linear_model_still_extrapolates():
    X = np.linspace(0, 1, 50)[:, None]
    model = HybridSVR("linear", "least-squares").fit(X, 3 * X[:, 0])
    with pytest.warns(OutOfRangeWarning):
        assert model.predict([[10.0]]) == pytest.approx(30, rel=0.01)


@pytest.mark.filterwarnings("error::hybridsdk.OutOfRangeWarning")
def test_far_rows_are_flagged_by_name():
    X, y = make_moons(200, noise=0.2, random_state=0)
    frame = pd.DataFrame(X, columns=["height", "mass"])
    model = classifier().fit(frame[:100], y[:100])
    model.predict(frame)
    frame.loc[150, "mass"] = 70_000
    with pytest.warns(OutOfRangeWarning, match="1 of 200 rows.*row 150: feature 'mass' is 70000"):
        model.predict(frame)


def test_a_few_tiny_classes_do_not_wreck_the_rest():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    y = 1 * (X[:, 0] + rng.normal(size=1500) / 2 > 0)
    y[:12] = 2 + np.arange(12) % 4
    assert held_out_score(classifier(), X, y, 400) > held_out_score(SVC(), X, y, 400) - 0.02


def test_an_indistinct_rare_class_costs_little_accuracy():
    scores = []
    for rng in map(np.random.default_rng, range(3)):
        y = np.arange(2300) % 10 == 0
        X = rng.normal(size=(2300, 6)) + y[:, None] / 3
        scores.append(held_out_score(classifier(), X, y))
    assert np.mean(scores) > 0.9 - 0.02


def test_a_plan_leaves_a_generator_of_folds_for_the_fit():
    X, y = make_moons(60, noise=0.2, random_state=0)
    model = classifier("rbf", cv=KFold(3).split(X))
    assert model.plan(X, y).stages
    assert model.fit(X, y).best_trial_.folds == 3


def test_twenty_classes_share_the_annealers_submissions():
    X, y = make_blobs(600, 6, centers=20, cluster_std=2.0, random_state=0)
    model = HybridSVC(random_state=0, tune=Tuning(reductions=[None]))
    assert held_out_score(model, X, y, 400) > held_out_score(SVC(), X, y, 400) - 0.02
    assert model.converged_
    assert model.usage_.stages[-1].submissions < sum(map(len, model.rounds_))


@pytest.mark.parametrize("watched", ["terminal", "notebook", "file", "logged"])
def test_a_long_fit_shows_its_progress_to_someone_watching(watched, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.0)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.01)
    monkeypatch.setattr(progress.multiprocessing, "parent_process", lambda: None)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: watched in ("terminal", "logged"))
    if watched == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    if watched == "logged":
        monkeypatch.setattr(progress.logger, "handlers", [logging.NullHandler()])

    def slow(left, right):
        time.sleep(0.2)
        return left @ right.T

    classifier(slow, tune=False).fit(np.eye(4), [0, 1, 0, 1])
    shown = capsys.readouterr().err
    if watched in ("terminal", "notebook"):
        assert "\rEvaluating the kernel (0 s)" in shown
        assert shown.endswith("  \r")
    else:
        assert not shown


def beside_a_plain_svc(X, y, score):
    """Our mean score over a few splits, and that of `SVC` on standardised features."""
    scores = []
    for seed in range(3):
        rows, new, labels, truth = train_test_split(X, y, stratify=y, random_state=seed)
        models = classifier(), make_pipeline(StandardScaler(), SVC())
        scores.append([score(truth, one.fit(rows, labels).predict(new)) for one in models])
    return np.mean(scores, axis=0)


def test_german_credit(public_data):
    table = pd.read_csv(public_data / "tables/german.csv", header=None)
    X, y = pd.get_dummies(table.iloc[:, :-1]).to_numpy(float), table.iloc[:, -1].to_numpy()
    ours, plain = beside_a_plain_svc(X, y, lambda truth, guess: np.mean(truth == guess))
    assert ours >= max(0.74, plain - 0.015)


def test_red_wine_as_six_classes(public_data):
    table = np.loadtxt(public_data / "tables/wine-red.csv", delimiter=",")

    def scores(truth, guess):
        return np.mean(truth == guess), f1_score(truth, guess, average="macro")

    ours, plain = beside_a_plain_svc(table[:, :-1], table[:, -1].astype(int), scores)
    assert ours[0] >= plain[0] - 0.025
    assert ours[1] >= plain[1]
