import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from hybridsdk import BudgetExceeded, HybridError, HybridSVC, Scheduler, Tuning, compare, datasets
from hybridsdk.comparison.verdict import Verdict
from hybridsdk.plugin import Billing
from hybridsdk_native.anneal import NativeAnnealer
from tests.scheduler.toys import Sampler

SHORT = Tuning(scales=[0.2, None], Cs=[1, 10], max_iter=0)
QUICK = {"kernels": ["zz"], "methods": ["classical"], "tune": SHORT, "folds": 3, "random_state": 0}


def quick(X, y, **options):
    return compare(X, y, **QUICK | options)


def blobs(rows, features=2, apart=5):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 2
    return rng.normal(size=(rows, features)) + apart * y[:, None], y


@pytest.fixture(scope="module")
def adhoc():
    X, y = datasets.adhoc(120, gap=0.3, seed=0)
    return compare(X, y, kernels="zz", methods="anneal", folds=3, random_state=0)


def test_data_made_for_the_kernel_is_better_but_no_advantage(adhoc):
    assert adhoc.verdict.outcome == "better"
    assert adhoc.index[0] == adhoc.verdict.best_hybrid == "zz + anneal"
    assert "no evidence of quantum advantage" in " ".join(repr(adhoc).split())
    assert "<th>zz + anneal</th>" in adhoc._repr_html_()
    assert "<p>Verdict: better" in adhoc._repr_html_()


def test_the_svm_baselines_get_at_least_as_many_trials(adhoc):
    assert (adhoc.trials[["RBF SVM", "linear SVM"]] >= adhoc.trials["zz + anneal"]).all()
    assert adhoc.trials["zz + anneal"] > 20


def test_the_table_is_a_dataframe_that_pickles(adhoc):
    assert isinstance(adhoc, pd.DataFrame)
    assert pickle.loads(pickle.dumps(adhoc)).verdict == adhoc.verdict
    assert "zz + anneal" in repr(adhoc.head(2)) + repr(adhoc.copy()) + repr(adhoc[["score"]])


@pytest.mark.parametrize("seed", range(2))
def test_noise_is_not_better(seed):
    rng = np.random.default_rng(seed)
    table = quick(rng.normal(size=(80, 3)), rng.integers(2, size=80), kernels=["zz", "z"])
    assert table.verdict.outcome == "inconclusive"
    assert "No model is shown to beat a constant guess" in table.notes


def test_patients_with_random_labels_are_learnt_only_if_they_leak():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    X = rng.uniform(0, 6, (30, 4))[patients] + rng.normal(0, 0.001, (120, 4))
    y = rng.permutation(30)[patients] % 2
    honest = quick(X, y, groups=[f"patient {one}" for one in patients])
    assert honest.verdict.outcome == "inconclusive"
    assert honest.score.max() < 0.75
    assert quick(X, y).score.max() > 0.9


def test_easy_data_is_no_better_than_classical():
    assert quick(*blobs(400, apart=9)).verdict.outcome == "no better than classical"


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [(0.001, 0.01, "better"), (0, 0.019, "no better than classical"), (-0.1, 0.02, "inconclusive")],
)
def test_the_verdict_follows_the_interval(low, high, outcome):
    assert str(Verdict("r2", "a", "b", 0, low, high, 0.02)).startswith(f"Verdict: {outcome}.")


class Spy(TransformerMixin, BaseEstimator):
    """Takes off the first column, which numbers the rows, and notes those it learned from."""

    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.seen.append(X[:, 0].astype(int))
        return self

    def transform(self, X):
        return X[:, 1:]


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "f1"])
def test_scores_are_scikit_learns_on_the_folds_that_the_encoder_saw(scoring):
    (X, y), Spy.seen = blobs(60, apart=1), []
    own = {"logistic": LogisticRegression()}
    table = quick(np.c_[np.arange(60), X], y, encoder=Spy(), baselines=own, scoring=scoring)
    folds = [(train, np.setdiff1d(np.arange(60), train)) for train in Spy.seen]
    assert [len(train) for train, _ in folds] == [40] * 3
    expected = cross_val_score(LogisticRegression(), X, y, cv=folds, scoring=scoring)
    np.testing.assert_allclose(table.fold_scores["logistic"], expected)


class Witness(LogisticRegression):
    """Notes the rows that it is fitted on."""

    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.seen.append(X)
        return super().fit(X, y)


def needle(rows):
    """The label follows the first of 12 features."""
    X = np.random.default_rng(0).normal(size=(rows, 12))
    return X, X[:, 0] > 0


PROJECTING = Tuning(scales=[0.2], Cs=[10], reductions=["projection"], max_qubits=2, max_iter=0)


def test_reduced_baselines_see_what_the_quantum_kernel_sees(monkeypatch):
    projected, fit = [], HybridSVC.fit

    def watched(model, X, y):
        fit(model, X, y)
        if model.kernel == "zz":
            projected.append(model.scaling_.project(X))
        return model

    monkeypatch.setattr(HybridSVC, "fit", watched)
    Witness.seen = []
    quick(*needle(90), tune=PROJECTING, baselines=[Witness()])
    assert [X.shape[1] for X in Witness.seen] == [12, 12, 12, 2, 2, 2]
    np.testing.assert_allclose(Witness.seen[3:], projected)


def test_a_projections_gain_is_not_credited_to_the_circuit():
    X = needle(300)[0]
    table = quick(X, X[:, 0] * X[:, 1] > 0, tune=PROJECTING)
    assert table.score["RBF SVM, reduced"] > table.score["RBF SVM"]
    assert table.score["RBF SVM, reduced"] > table.score["zz + classical"] - 0.02
    assert table.verdict.outcome != "better"
    assert table.features["RBF SVM, reduced"] == table.features["zz + classical"]
    assert "trained up to 24 weights classically" in " ".join(table.notes)


def test_each_method_that_reduces_in_its_own_way_gets_its_own_baselines(monkeypatch):
    fit = HybridSVC.fit

    def wider_for_hhl(model, X, y):
        if model.method == "hhl":
            model.set_params(tune__max_qubits=3)
        return fit(model, X, y)

    monkeypatch.setattr(HybridSVC, "fit", wider_for_hhl)
    table = quick(*needle(40), tune=PROJECTING, methods=["classical", "hhl"], folds=2)
    assert table.features["zz + classical"] != table.features["zz + hhl"]
    for name in ("zz + classical", "zz + hhl"):
        assert table.features[f"RBF SVM, reduced as {name}"] == table.features[name]


def test_shuffled_labels_stay_at_chance_with_all_that_is_trained():
    X, y = needle(150)
    table = quick(X, np.random.default_rng(1).permutation(y), kernels=["auto"], tune=True)
    assert table.verdict.outcome != "better"
    assert table.score.max() < 0.62
    assert "No model is shown to beat a constant guess" in table.notes


def test_copies_of_rows_with_random_labels_are_not_learnt():
    rng = np.random.default_rng(0)
    X, y = rng.uniform(0, 6, (40, 4)), rng.permutation(40) % 2
    assert quick(np.tile(X, (4, 1)), np.tile(y, 4)).score.max() < 0.7


def test_random_walks_in_date_order_predict_nothing():
    walks = np.random.default_rng(0).normal(size=(160, 5)).cumsum(axis=0)
    X, y = pd.DataFrame(walks[:, :4], pd.date_range("2024-01-01", periods=160)), walks[:, 4]
    forwards = quick(X, y)
    assert forwards.score.max() < 0
    assert "date order" in forwards.notes[0]
    assert quick(X, y, shuffle=True).score.max() > 0.7
    assert quick(X.to_numpy(), y, times=X.index).fold_scores == forwards.fold_scores
    assert quick(X.reset_index(), y).fold_scores == forwards.fold_scores
    written = X.reset_index().astype({"index": str}).rename(columns=str)
    assert quick(written, y, encoder=datasets.ColumnEncoder()).score.max() < 0


def test_the_kernels_figures_tell_data_that_was_made_for_it(adhoc):
    figures = adhoc.diagnostics["zz + anneal"]
    assert figures.rows == 40
    assert figures.geometric_difference > 2
    assert 1 < figures.effective_dimension < 16


def test_sparse_rows_give_the_same_table():
    X, y = blobs(30)
    assert quick(sparse.csr_array(X), y).fold_scores == quick(X, y).fold_scores


def test_regression_and_a_relative_margin():
    X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    table = quick(X, (1000 * np.sin(2 * X[:, 0])).round(), scoring="neg_mean_absolute_error")
    assert table.index[-1] == "constant guess"
    assert table.score["zz + classical"] > table.score.iloc[-1] / 3
    assert table.verdict.margin == pytest.approx(-0.02 * table.score[table.verdict.best_classical])


def test_a_class_too_rare_for_every_fold_and_a_sample_of_the_rows():
    X, y = blobs(90)
    y = np.where(np.arange(90) < 2, "rare", y.astype(str))
    table = quick(X, y, max_rows=60)
    assert table.verdict.metric == "balanced_accuracy"
    assert np.isfinite(table.score).all()
    assert "Compared on a sample of 60 of the 90 rows" in table.notes


def metered(**limits):
    backend = Sampler(billing=Billing(metered=True, seconds_per_submission=1))
    return backend, {"scheduler": Scheduler(gate=backend, **limits), "folds": 2}


def test_baselines_match_the_finer_search_of_a_noisy_kernel():
    table = quick(*blobs(16), **metered()[1], tune=Tuning(Cs=[1], max_iter=0))
    assert (table.trials[["RBF SVM", "linear SVM"]] >= table.trials["zz + classical"]).all()


def test_hhl_is_a_usual_method_only_where_it_can_run():
    for options, wanted in [({}, True), (metered()[1], False)]:
        plan = quick(*blobs(24), dry_run=True, methods=None, **options)
        without = quick(*blobs(24), dry_run=True, methods=["anneal", "classical"], **options)
        assert (plan.submissions > without.submissions) == wanted


def test_a_study_over_budget_spends_nothing_though_one_fit_would_do():
    backend, options = metered()
    plan = quick(*blobs(24), dry_run=True, **options)
    backend, options = metered(max_qpu_seconds=0.9 * plan.qpu_seconds)
    with pytest.raises(BudgetExceeded):
        quick(*blobs(24), **options)
    assert backend.calls == []


def test_a_study_with_no_seed_takes_the_folds_that_a_paid_annealer_priced():
    class Paid(NativeAnnealer):
        billing = Billing(seconds_per_submission=0.01)

    def scores(seed):
        options = {"scheduler": Scheduler(anneal=Paid()), "folds": 2, "random_state": seed}
        return quick(*blobs(24, apart=1), methods=["anneal"], **options)["score"].to_dict()

    assert scores(None) == scores(0) != scores(1)


def test_a_study_with_no_seed_resumes_and_keeps_to_its_plan():
    whole, options = metered()
    plan = quick(*blobs(24), dry_run=True, **options)
    assert whole.calls == []
    table = quick(*blobs(24), **options)
    assert 0 < whole.executions == table.usage.executions <= plan.executions
    assert table.qpu_seconds["zz + classical"] == table.qpu_seconds.sum() == len(whole.calls)

    first, options = metered()
    first.faults[len(whole.calls) - 1] = HybridError("the fridge warmed up")
    with pytest.raises(HybridError, match="fridge"):
        quick(*blobs(24), **options, random_state=None)
    second, options = metered()
    table = quick(*blobs(24), **options, random_state=None)
    assert len(second.calls) == 1
    assert "Resumed a study, of which 5 fits were already done" in table.notes
    assert table.qpu_seconds.sum() == len(whole.calls)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernels": ["rbf"]}, "nothing to compare"),
        ({"kernels": ["zz", "zz"]}, "two models are called"),
        ({"methods": ["magic"]}, "unknown method"),
        ({"groups": np.zeros(20)}, "too few groups"),
        ({"groups": [1, 2]}, "inconsistent numbers"),
        ({"times": range(20), "y": np.arange(20) > 16}, "classes among the earlier rows"),
        ({"tune": False}, "tunes every model"),
        ({"folds": 1}, "folds must be"),
        ({"scoring": "luck"}, "luck"),
        ({"X": pd.DataFrame({"coat": ["long", "short"] * 10})}, "ColumnEncoder"),
        ({"y": [None, "a"] * 10}, "missing values"),
        ({"y": [0] + [1] * 19}, "too rare"),
        ({"y": [1] * 20}, "one class"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        quick(**dict(zip("Xy", blobs(20), strict=True)) | options)
