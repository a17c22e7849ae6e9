import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, train_test_split

from hybridsdk import HybridSVC, QuantumKernel, Scheduler, Tuning, datasets, metering
from hybridsdk.errors import Unavailable
from tests.algorithms.kernel.devices import Sampler, grid_target, noisy_aer, rows

PAIRWISE = (200 * 199 // 2 + 200 * 100) * 1024


def labelled(count, features, seed=0):
    X = rows(count, features, 0.2, seed)
    return X, X[:, 0] > np.pi


def untuned(backend, kernel="zz", **options):
    scheduler = Scheduler(gate=backend)
    return HybridSVC(
        kernel, "classical", tune=False, scheduler=scheduler, random_state=0, **options
    )


def on(usage, backend):
    return type(usage)(tuple(stage for stage in usage.stages if stage.backend == backend))


def test_a_rehearsal_on_fez_keeps_its_accuracy_and_its_plan():
    pytest.importorskip("qiskit_ibm_runtime")
    X, y = datasets.breast_cancer()
    X, new, y, labels = train_test_split(X[:, :2], y, train_size=200, test_size=100, random_state=0)
    model = HybridSVC(scheduler=Scheduler(gate="ibm:fake_fez"), random_state=0)
    plan = on(model.plan(X, y, predict=new), "ibm:fake_fez")
    with metering() as meter:
        accuracy = model.fit(X, y).score(new, labels)
    used = on(meter.usage, "ibm:fake_fez")
    assert used.executions <= plan.executions < PAIRWISE / 100
    assert used.qpu_seconds <= plan.qpu_seconds < 60
    # On 100 rows, one row is a point. The example scores more rows, and several splits.
    assert accuracy >= HybridSVC(random_state=0).fit(X, y).score(new, labels) - 0.035


@pytest.mark.parametrize(("features", "note"), [(2, "Pauli settings"), (5, "40 landmarks")])
def test_a_plan_bounds_a_tuned_fit_on_a_noisy_chip(features, note):
    backend = Sampler(target=grid_target(1, 5, 0.002, 0.01), noisy=True)
    (X, y), (new, labels) = labelled(90, features), labelled(20, features, seed=1)
    model = untuned(backend, QuantumKernel(shots=200)).set_params(tune=Tuning(max_iter=3))
    plan = on(model.plan(X, y, predict=new), backend.name)
    assert note in plan.notes[0]
    assert not backend.requests
    assert model.fit(X, y).score(new, labels) >= 0.8
    assert 0.9 * plan.executions < backend.executions <= plan.executions
    assert note in on(model.usage_, backend.name).notes[0]


@pytest.mark.parametrize(
    ("landmarks", "pairs"), [("auto", 20 * 39 + 50 * 40), (10, 45 + 800), (None, 45 * 89)]
)
def test_landmarks_are_chosen_where_pairs_are_paid_for(landmarks, pairs):
    backend, (X, y) = Sampler(), labelled(90, 5)
    y = np.where(np.arange(90) < 2, 2, y)
    model = untuned(backend, QuantumKernel(shots=100), landmarks=landmarks)
    assert model.plan(X, y).executions == pairs * 100
    assert model.fit(X, y).usage_.executions == backend.executions == pairs * 100
    assert set(y[model.support_]) == {0, 1, 2}
    assert model.rank_ <= len(model.support_)

    model.predict(rows(3, 5, seed=1))
    assert backend.executions == (pairs + 3 * len(model.support_)) * 100


@pytest.mark.parametrize("shots", [None, 100])
def test_no_landmarks_where_pairs_are_free(shots):
    plan = untuned("native", QuantumKernel(shots=shots)).plan(*labelled(90, 5))
    assert not any("landmarks" in note for note in plan.notes)


def test_prediction_measures_only_the_new_rows_even_with_a_cold_cache():
    backend, (X, y) = Sampler(), labelled(40, 2)
    model = untuned(backend).fit(X, y)
    other = Sampler()
    model.kernel_.scheduler = Scheduler(gate=other)
    model.predict(rows(1, seed=1))
    assert other.executions == 9 * 1024


@pytest.mark.parametrize("estimator", ["overlap", "pauli"])
def test_a_noisy_fit_predicts_alike_in_any_batch_and_offline(estimator):
    (X, y), (new, _) = labelled(30, 2), labelled(20, 2, seed=1)
    kernel = QuantumKernel(shots=4000, estimator=estimator)
    model = untuned("aer", kernel).set_params(scheduler=noisy_aer(0.01, (0.02, 0.05))).fit(X, y)
    together = model.decision_function(np.vstack([new, X]))
    model.kernel_.scheduler = noisy_aer(0.01, (0.02, 0.05))
    np.testing.assert_allclose(model.decision_function(new[3:4]), together[3:4], atol=1e-10)
    np.testing.assert_allclose(model.decision_function(X), together[20:], atol=1e-10)

    model.kernel_ = model.kernel_.exact_on(Scheduler())
    np.testing.assert_allclose(model.decision_function(new), together[:20], atol=0.2)


@pytest.mark.parametrize("estimator", ["auto", "overlap"])
def test_a_grid_search_executes_nothing_twice(estimator):
    backend, (X, y) = Sampler(), labelled(30, 2)
    model = untuned(backend, QuantumKernel(shots=100, estimator=estimator))
    GridSearchCV(model.set_params(random_state=None), {"C": [0.1, 1, 10, 100]}, cv=3).fit(X, y)
    executed = np.vstack([request.values for request in backend.requests])
    assert len(np.unique(executed, axis=0)) == len(executed) <= 30 * 29 // 2


def test_tuning_avoids_a_scale_that_the_shots_would_ruin():
    X, y = labelled(80, 5)
    tuning = Tuning(scales=[0.002, 0.1], Cs=[1, 10_000], max_iter=0)
    model = untuned("native", QuantumKernel(shots=100)).set_params(tune=tuning).fit(X, y)
    assert max(trial.score for trial in model.history_ if trial.scale == 0.002) < 0.75
    assert model.best_trial_.scale == 0.1
    model.set_params(kernel="zz").fit(X, y)
    assert max(trial.score for trial in model.history_ if trial.scale == 0.002) > 0.9


def test_a_fit_is_designed_for_the_backend_that_takes_it():
    class Down(Sampler):
        @property
        def capabilities(self):
            raise Unavailable("the server is down")

    backend = Sampler()
    model = untuned([Down("down"), Sampler("narrow", max_qubits=1), backend]).fit(*labelled(40, 2))
    assert model.kernel_.estimator == "pauli"
    assert backend.executions == 40 * 9 * 1024
