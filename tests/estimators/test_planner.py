"""The planner: what it chooses, that its plan holds, and what it says when the budget is short."""

import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.model_selection import KFold

from hybridsdk import (
    Billing,
    BudgetExceeded,
    HybridGPR,
    HybridOneClassSVM,
    HybridSVC,
    HybridSVR,
    QuantumFeatures,
    QuantumKernel,
    Scheduler,
    Tuning,
    datasets,
    metering,
    plots,
)
from hybridsdk.estimators.planning import frontier
from hybridsdk.estimators.planning.planner import Planner
from tests.algorithms.kernel.devices import Sampler, all_to_all_target, grid_target

BY_SHOT = {"price_per_execution": 1e-4}


def device(metered=False, prices=BY_SHOT, **capabilities):
    return Sampler(billing=Billing(metered=metered, **prices), **capabilities)


def classifier(backend, kernel="auto", max_cost=None, **options):
    scheduler = Scheduler(gate=backend, max_cost=max_cost)
    return HybridSVC(kernel, "classical", scheduler=scheduler, **options)


def rings(count=60, seed=0):
    """No one direction separates the classes, and the third feature says nothing."""
    X, y = make_circles(count, noise=0.12, factor=0.4, random_state=seed)
    return np.column_stack([X, np.random.default_rng(seed).normal(0, 0.5, count)]), y


def test_the_cheapest_design_within_a_point_is_taken_and_priced_as_it_runs():
    backend, (X, y), (new, labels) = device(), rings(80), rings(200, seed=1)
    model = classifier(backend)
    table, plan = model.frontier(X, y, new), model.plan(X, y, predict=new)
    assert not backend.requests
    assert table["cost"].is_monotonic_increasing
    (chosen,) = table[table["chosen"]].itertuples()
    good = table[table["score"] >= table["score"].max() - 0.01]
    assert chosen.cost == good["cost"].min() < table["cost"].max()
    assert chosen.qubits > 1
    assert plan.cost == pytest.approx(chosen.cost)

    with metering() as meter:
        accuracy = model.fit(X, y).score(new, labels)
    assert accuracy == pytest.approx(chosen.score, abs=0.06)
    assert accuracy > 0.9
    assert backend.executions == chosen.executions
    assert meter.usage.cost == pytest.approx(plan.cost)
    assert (model.summary().qubits, model.kernel_.shots) == (chosen.qubits, chosen.shots)
    assert any(chosen.design in note for note in model.usage_.notes)
    assert len(plots.frontier(model.designs_).lines) > 2


@pytest.mark.parametrize("kernel", ["auto", "zz"])
def test_one_qubit_is_taken_only_if_the_user_or_the_data_allow_no_more(kernel):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 3)) + 6 * y[:, None]

    def fewest(X, **options):
        return classifier(device(), kernel, **options).frontier(X, y)["qubits"].min()

    assert fewest(X) == fewest(X[:, :2]) == 2
    assert fewest(X[:, :1]) == fewest(X, tune=Tuning(max_qubits=1)) == 1


def test_a_narrow_design_finds_the_features_that_principal_components_lose():
    rng, (X, y) = np.random.default_rng(0), rings(80)
    X = np.column_stack([X[:, :2], rng.normal(size=(80, 3)) @ rng.normal(size=(3, 8))])
    model = classifier(device(), tune=Tuning(max_qubits=2)).fit(X, y)
    assert not any(trial.plain for trial in model.history_)
    forecast = frontier.chosen(model.designs_)["score"]
    assert forecast == pytest.approx(model.best_trial_.score, abs=0.05)
    assert forecast > 0.9


def test_the_choice_is_in_the_backends_own_money():
    X, y = datasets.adhoc(60, seed=0)
    prices = {"price_per_circuit": 0.3, "price_per_execution": 0.01}
    backend = device(prices=prices, max_qubits=12, target=all_to_all_target(12, 0.005), noisy=True)
    model = classifier(backend).fit(X, y)
    assert "6 rows side by side" in model.usage_.notes[0]
    assert model.usage_.cost < 60
    assert model.score(*datasets.adhoc(50, seed=1)) >= 0.98


def test_a_noisier_device_is_forecast_to_need_more_shots():
    X, y = rings()

    def score(error):
        backend = device(max_qubits=3, target=grid_target(1, 3, error), noisy=True)
        table = classifier(backend, tune=Tuning(max_qubits=3)).frontier(X, y)
        return table[table["shots"] <= 32]["score"].max()

    assert score(0.001) > score(0.15) + 0.01


def test_no_forecast_is_flattered_by_a_projection_that_saw_its_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 200)), np.arange(60) % 2
    tuning = Tuning(max_qubits=2, reductions=["projection"])
    assert classifier(device(), tune=tuning).frontier(X, y)["score"].max() < 0.7


def test_a_plan_holds_for_any_seed_and_for_a_splitter_that_shuffles_anew():
    X, y = rings(40)
    plan = classifier(device(), random_state=1).plan(X, y)
    assert classifier(device(), random_state=2).fit(X, y).usage_.cost == pytest.approx(plan.cost)
    model = classifier(device(), cv=KFold(3, shuffle=True), tune=Tuning(max_qubits=2))
    assert model.plan(X, y).cost == pytest.approx(model.fit(X, y).usage_.cost)


def test_what_the_user_fixed_stays():
    X, y = rings(40)
    kernel = QuantumKernel("z", shots=100, estimator="overlap")
    model = classifier(device(), kernel, landmarks=12, tune=Tuning(max_qubits=2))
    assert model.frontier(X, y)["design"].tolist() == ["overlap-2q-100shots-12landmarks"]
    assert model.fit(X, y).usage_.circuits == 12 * 11 // 2 + 28 * 12
    assert set(model.set_params(landmarks="auto").frontier(X, y)["shots"]) == {100}


def test_no_design_is_taken_without_tuning_or_without_a_price():
    X, y = rings(20)
    for model in (classifier(device(), tune=False), classifier(Sampler())):
        assert model.fit(X, y).designs_ == []
        assert model.usage_.executions == 20 * 19 // 2 * 1024
    assert not classifier("native", tune=Tuning(max_qubits=1)).frontier(X, y)["chosen"].any()
    with pytest.raises(ValueError, match="no designs"):
        classifier(device(), "rbf").frontier(X, y)


def test_a_refusal_names_the_best_design_that_fits_in_a_form_to_paste():
    X, y = rings()
    given = Tuning(max_qubits=3, Cs=[3.0])
    table = classifier(device(), tune=given).frontier(X, y, X[:30])
    budget = 0.6 * table[table["chosen"]]["cost"].item()
    backend = device(metered=True)
    model = classifier(backend, max_cost=budget, tune=given)
    with pytest.raises(BudgetExceeded, match="The best design that fits") as refusal:
        model.fit(X, y)
    assert not backend.requests
    tuning = eval(re.search(r"tune=(Tuning\(.*?\))", str(refusal.value))[1])
    assert (tuning.max_qubits, tuning.Cs) == (3, [3.0])
    fitting = table[table["cost"] <= budget]
    assert tuning.design == fitting["design"][fitting["score"].idxmax()]
    model.set_params(tune=tuning).fit(X, y).predict(rings(30, seed=1)[0])
    assert 0 < backend.executions * 1e-4 <= budget

    with pytest.raises(BudgetExceeded, match="No design fits"):
        classifier(backend, max_cost=1e-3, tune=Tuning(max_qubits=1)).fit(X, y)


@pytest.mark.parametrize("kernel", ["auto", "rbf"])
def test_an_unknown_design_is_refused(kernel):
    with pytest.raises(ValueError, match="design"):
        classifier(device(), kernel, tune=Tuning(design="zz-pauli-9q-3shots")).plan(*rings())


def test_a_rerun_keeps_its_design_and_pays_nothing(monkeypatch):
    backend, (X, y) = device(metered=True), rings(40)

    def fit():
        return classifier(backend, tune=Tuning(max_qubits=2)).fit(X, y)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("hybridsdk.estimators.learner.SvmLearner.train", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fit()
    paid = backend.executions
    monkeypatch.setattr(Planner, "survey", interrupt)
    model = fit()
    assert backend.executions == paid > 0
    assert model.usage_.replayed
    assert model.designs_


@pytest.mark.parametrize(
    "model",
    [
        HybridSVR(method="classical"),
        HybridGPR(),
        HybridOneClassSVM(),
        QuantumFeatures(landmarks=20),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_estimator_is_planned(model):
    backend, rng = device(), np.random.default_rng(0)
    X, new = rng.normal(size=(2, 50, 2))
    y = None if isinstance(model, HybridOneClassSVM) else np.sin(X[:, 0]) + X[:, 1] / 2
    model = clone(model).set_params(scheduler=Scheduler(gate=backend))
    table = model.frontier(X, y, new)
    model.fit(X, y)
    (model.transform if isinstance(model, QuantumFeatures) else model.predict)(new)
    assert backend.executions == table[table["chosen"]]["executions"].item()
    assert table["score"].iloc[0] < table["score"].max()
    if isinstance(model, HybridSVR | HybridGPR):
        assert model.score(new, np.sin(new[:, 0]) + new[:, 1] / 2) > 0.9


def test_trainable_angles_are_trained_for_the_forecast():
    X, y = rings(40)
    model = classifier(device(), "reuploading", tune=Tuning(max_qubits=2, max_iter=5))
    assert model.plan(X, y).cost >= model.fit(X, y).usage_.cost > 0
    assert model.designs_
