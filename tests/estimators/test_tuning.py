import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss, recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.svm import SVC

from hybridsdk import HybridSVC, QuantumKernel, Scheduler, Tuning, datasets

X, y = make_moons(90, noise=0.3, random_state=0)


def tuned(**options):
    return HybridSVC(**{"method": "classical", "random_state": 0} | options)


@pytest.mark.parametrize("scoring", [None, "roc_auc", "f1"])
def test_scores_are_those_of_scikit_learns_cross_validation(scoring):
    tuning, cv = Tuning(scales=[None], max_iter=0), KFold(3)
    history = tuned(tune=tuning, cv=cv, scoring=scoring).fit(X, y).history_
    for trial in history:
        reference = SVC(kernel=QuantumKernel("zz"), C=trial.C)
        expected = cross_val_score(reference, X, y, cv=cv, scoring=scoring).mean()
        assert trial.score == pytest.approx(expected, abs=0.012)
    assert len(history) == 4


def test_a_given_c_is_never_tuned():
    model = tuned(C=3).fit(X, y)
    assert {trial.C for trial in model.history_} == {model.C_} == {3}


def test_the_angle_loop_keeps_the_best_within_its_limit():
    model = tuned(tune=Tuning(scales=[None], max_iter=7, start="random"), C=1).fit(X, y)
    assert len(model.history_) == 7
    assert model.best_trial_.merit == max(trial.merit for trial in model.history_)
    np.testing.assert_array_equal(model.kernel_.angles, model.best_trial_.angles)


def test_the_angle_loop_stops_at_its_target():
    history = tuned(tune=Tuning(target=0.5)).fit(X, y).history_
    assert all(trial.angles is None for trial in history)


def test_alignment_as_the_objective():
    model = tuned(tune=Tuning(scales=[0.4], objective="alignment", max_iter=15), C=1).fit(X, y)
    centre = np.eye(len(y)) - 1 / len(y)
    K, ideal = (centre @ m @ centre for m in (model.kernel_(model.scaling_(X)), np.outer(y, y)))
    alignment = (K * ideal).sum() / np.linalg.norm(K) / np.linalg.norm(ideal)
    assert model.best_trial_.score == pytest.approx(alignment)
    assert alignment > model.history_[1].score


def test_the_whole_loop_on_the_listed_backends():
    tuning = Tuning(scales=[0.2], max_iter=2, on="backends")
    model = HybridSVC(C=1, tune=tuning, cv=2, scheduler=Scheduler(gate="aer", anneal="neal"))
    stages = model.fit(X[:30], y[:30]).usage_.stages
    assert {stage.backend for stage in stages if stage.task == "tuning"} == {"aer", "neal", "scipy"}


def test_unscaled_features_are_not_chosen_by_luck():
    rows, labels = datasets.breast_cancer()
    few, rest, known, truth = train_test_split(
        rows[:, :2], labels, train_size=24, stratify=labels, random_state=0
    )
    assert tuned().fit(few, known).score(rest, truth) > 0.75


def test_wide_data_is_reduced():
    rows, labels = datasets.breast_cancer()
    model = tuned(tune=Tuning(max_qubits=3)).fit(rows[::4], labels[::4])
    assert model.scaling_(rows).shape == (569, 3)
    assert model.score(rows, labels) > 0.9


def test_wide_data_with_fewer_rows_than_qubits():
    rows, labels = datasets.breast_cancer()
    few = np.r_[0:3, 19:22]
    model = tuned(kernel="zz", tune=Tuning(target=2)).fit(rows[few], labels[few])
    assert model.scaling_(rows).shape == (569, 6)
    assert model.score(rows, labels) > 0.75


@pytest.mark.parametrize("seed", range(6))
def test_outliers_do_not_wrap_round_the_period(seed):
    rows, labels = datasets.breast_cancer()
    model = HybridSVC(random_state=seed).fit(rows[:, :2], labels)
    far = [[radius, texture] for radius in (30, 38, 60, 1e6) for texture in (15, 19, 25)]
    assert set(model.predict(far)) == {"malignant"}


@pytest.mark.parametrize("kernel", ["zz", "rbf"])
def test_one_wild_training_value_does_not_flatten_its_feature(kernel):
    rows = X.copy()
    rows[0, 1] = 1e9
    wild, clean = (tuned(kernel=kernel).fit(given, y).score(X, y) for given in (rows, X))
    assert wild > clean - 0.05


@pytest.mark.parametrize("size", [2.0**-20, 2.0**20])
def test_the_size_of_the_weights_or_of_a_given_kernel_does_not_matter(size):
    K = rbf_kernel(X)
    expected = tuned(kernel="precomputed").fit(K, y).decision_function(K)
    weighted = tuned(kernel="precomputed").fit(K, y, size).decision_function(K)
    scaled = tuned(kernel="precomputed").fit(size * K, y).decision_function(size * K)
    np.testing.assert_allclose([weighted, scaled], [expected] * 2, atol=0.01)


def test_a_sample_is_scored_as_if_its_classes_had_their_true_shares():
    labels = np.arange(1500) % 50 == 0
    rows = np.random.default_rng(0).normal(size=(1500, 1))
    model = tuned(kernel="linear", scoring="accuracy", tune=Tuning(max_rows=150))
    assert model.fit(rows, labels).best_trial_.score == pytest.approx(0.98, abs=0.005)


def test_a_generator_of_folds_serves_tuning_and_calibration_once():
    model = tuned(cv=KFold(3).split(X), probability=True).fit(X, y)
    expected = tuned(cv=KFold(3), probability=True).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    with pytest.raises(ValueError, match="no folds"):
        model.fit(X, y)


def test_a_score_of_probabilities_is_refused():
    with pytest.raises(ValueError, match="needs probabilities"):
        tuned(scoring="neg_log_loss").fit(X, y)


def test_rare_positives_are_found():
    rng = np.random.default_rng(0)
    labels = np.arange(2400) % 20 == 0
    rows = rng.normal(size=(2400, 2)) + 1.5 * labels[:, None]
    model = HybridSVC(random_state=0).fit(rows[:400], labels[:400])
    assert recall_score(labels[400:], model.predict(rows[400:]), average=None).min() > 0.65


def test_groups_keep_a_patient_on_one_side():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 4)
    rows = rng.normal(size=(60, 4))[groups] + 0.001 * rng.normal(size=(240, 4))
    labels = rng.permutation(60)[groups] % 2
    leaky, honest = (tuned().fit(rows, labels, groups=given) for given in (None, groups))
    assert leaky.best_trial_.score > 0.95
    assert abs(np.mean([trial.score for trial in honest.history_]) - 0.5) < 0.12


def test_a_class_of_one_row_and_data_of_two():
    rows, labels = np.vstack([X, [[9, 9]]]), [*y, 2]
    assert tuned().fit(rows, labels).predict([[9, 9]]) == 2
    assert list(tuned().fit([[0.0], [1.0]], [0, 1]).predict([[0.0], [1.0]])) == [0, 1]


def test_large_data_is_tuned_on_a_sample():
    rows, labels = make_moons(6000, noise=0.2, random_state=0)
    rows, new, labels, truth = train_test_split(rows, labels, test_size=1000, random_state=0)
    least = SVC().fit(rows, labels).score(new, truth) - 0.01
    for kernel, rank in (("auto", 1000), ("zz", 16)):
        model = tuned(kernel=kernel).fit(rows, labels)
        assert model.score(new, truth) > least
        assert model.rank_ <= rank


@pytest.mark.parametrize(
    "tuning", [Tuning(on="cloud"), Tuning(Cs=[]), Tuning(scales=[-1]), Tuning(max_qubits=0)]
)
def test_bad_options(tuning):
    with pytest.raises(ValueError, match="must"):
        tuned(tune=tuning).fit(X, y)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf", "C": 1, "tune": Tuning(scales=[0.5], reductions=["projection"])},
        {"tune": Tuning(max_qubits=3, reductions=["projection"], objective="alignment")},
    ],
    ids=["a single setting", "alignment"],
)
def test_probabilities_of_random_labels_stay_near_a_half(options):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(600, 60)), rng.integers(2, size=600)
    model = tuned(probability=True, **options).fit(rows[:100], labels[:100])
    assert log_loss(labels[100:], model.predict_proba(rows[100:])) < np.log(2) + 0.1


def test_too_few_rows_for_probabilities_are_refused_before_the_kernel_runs():
    def kernel(left, right):
        pytest.fail("the kernel was evaluated")

    with pytest.raises(ValueError, match="too few rows or groups to calibrate"):
        tuned(kernel=kernel, probability=True).fit(X, np.arange(len(X)) == 0)
