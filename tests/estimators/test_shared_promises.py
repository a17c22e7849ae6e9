"""Plans, budgets, resuming and model files, for the estimators other than the SVMs."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from hybridsdk import (
    Billing,
    BudgetExceeded,
    HybridGPR,
    HybridOneClassSVM,
    ProjectedKernel,
    QuantumFeatures,
    QuantumKernel,
    Scheduler,
    load,
    save,
)
from tests.scheduler.toys import Sampler

X = np.random.default_rng(0).normal(size=(24, 2))
Y = np.sin(X[:, 0]) + X[:, 1]
PAID = Billing(metered=True, seconds_per_execution=1e-4)


@pytest.fixture(params=[HybridGPR, HybridOneClassSVM, QuantumFeatures])
def kind(request):
    return request.param


def answers(model):
    if isinstance(model, HybridGPR):
        return model.predict(X / 2, return_std=True)
    return (model.transform if hasattr(model, "transform") else model.decision_function)(X / 2)


def test_a_plan_spends_nothing_and_bounds_the_work(kind):
    device = Sampler(billing=PAID)
    model = kind(scheduler=Scheduler(gate=device), random_state=0)
    plan = model.plan(X, Y, predict=X / 2)
    assert not device.calls
    answers(model.fit(X, Y))
    assert 0 < device.executions <= plan.executions


def test_a_budget_refuses_before_anything_is_spent(kind):
    device = Sampler(billing=PAID)
    scheduler = Scheduler(gate=device, max_qpu_seconds=0.1)
    with pytest.raises(BudgetExceeded):
        kind(ProjectedKernel(shots=64), tune=False, scheduler=scheduler).fit(X, Y)
    assert not device.calls


def test_a_budget_must_cover_both_fitting_and_transforming():
    device = Sampler(billing=PAID)
    scheduler = Scheduler(gate=device, max_qpu_seconds=0.1)
    model = QuantumFeatures(ProjectedKernel(shots=64), landmarks=2, tune=False, scheduler=scheduler)
    with pytest.raises(BudgetExceeded):
        model.fit_transform(X)
    assert not device.calls
    model.fit(X)


def test_an_interrupted_fit_pays_nothing_twice(kind, monkeypatch):
    device = Sampler(billing=PAID)

    def fit():
        return kind(ProjectedKernel(shots=64), scheduler=Scheduler(gate=device)).fit(X, Y)

    with monkeypatch.context() as patch:
        patch.setattr(kind, "_adopt", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            fit()
    paid = device.executions
    assert fit().usage_.replayed
    assert device.executions == paid > 0


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array])
def test_an_interrupted_fit_transform_pays_nothing_twice(form, monkeypatch):
    device = Sampler(billing=PAID)
    kernel, scheduler = ProjectedKernel(shots=64), Scheduler(gate=device)
    model = QuantumFeatures(kernel, landmarks=4, scheduler=scheduler)
    with monkeypatch.context() as patch:
        patch.setattr(QuantumFeatures, "transform", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            model.fit_transform(form(X))
    assert model.fit_transform(form(X)).shape == (24, 4)
    assert model.usage_.replayed


@pytest.mark.parametrize(
    "options",
    [{}, {"landmarks": 8}, {"kernel": QuantumKernel(shots=500)}, {"kernel": "linear"}],
    ids=str,
)
def test_a_loaded_model_gives_the_same_answers(kind, options):
    model = kind(**options, random_state=0).fit(X, Y)
    save(model, "model.hsdk")
    loaded = load("model.hsdk")
    np.testing.assert_array_equal(answers(loaded), answers(model))
    np.testing.assert_allclose(answers(clone(loaded).fit(X, Y)), answers(model))
