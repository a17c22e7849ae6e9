import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hybridsdk import HybridSVC, HybridSVR, load
from hybridsdk.datasets import ColumnEncoder, as_dataset, read_table

TRAIN = "train t.csv --method classical --json --seed"


def write(X, y):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)


def noisy(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, (X[:, 0] + 1.2 * rng.normal(size=rows) > 0).astype(int)


@pytest.mark.parametrize("copies", [2, 4])
def test_copies_of_rows_neither_flatter_the_score_nor_mislead_tuning(cli, copies):
    reported, fresh = [], []
    X_new, y_new = noisy(1000, 99)
    for seed in range(3):
        X, y = noisy(150, seed)
        write(np.tile(X, (copies, 1)), np.tile(y, copies))
        summary = cli(TRAIN, seed, "-o", "model")
        reported.append([summary["accuracy"], summary["baseline_accuracy"]])
        fresh.append(load("model").score(pd.DataFrame(X_new).add_prefix("x"), y_new))
    # No model can do better than 72%.
    assert np.mean(reported, axis=0).max() < 0.8
    assert np.mean(fresh) > 0.65
    assert "Kept equal rows on one side" in " ".join(summary["notes"])


def test_copies_of_rows_do_not_make_probabilities_overconfident():
    (X, y), (X_new, y_new) = noisy(150, 0), noisy(1000, 99)
    model = HybridSVC("rbf", "classical", C=100, tune=False, probability=True, random_state=0)
    model.fit(np.tile(X, (4, 1)), np.tile(y, 4))
    assert model.predict_proba(X_new).max(axis=1).mean() < model.score(X_new, y_new) + 0.08


@pytest.mark.parametrize("rule", [lambda ones: ones >= 2, lambda ones: ones % 2])
def test_repeats_of_three_binary_features_are_the_population(cli, rule):
    X = np.random.default_rng(0).integers(2, size=(800, 3))
    write(X, 1 * rule(X.sum(axis=1)))
    assert cli(TRAIN, 0)["accuracy"] == 1


def test_random_walks_in_date_order_are_scored_on_their_latest_rows(cli):
    walks = np.random.default_rng(0).normal(size=(300, 5)).cumsum(axis=0)
    days = pd.date_range("2024-01-01", periods=300, name="day")
    pd.DataFrame(walks, days).add_prefix("x").to_csv("t.csv")
    honest = cli(TRAIN, 0, "-o", "model")
    assert (honest["split"], load("model").cv) == ("latest", "forward")
    assert max(honest["r2"], honest["baseline_r2"]) < 0
    # Tuning saw the same: on later rows, nothing scores what shuffled folds would.
    shuffled = cli(TRAIN, 0, "--shuffle")
    assert honest["model"]["score"] < 0 < 0.8 < min(shuffled["r2"], shuffled["model"]["score"])


def test_an_estimator_tunes_a_dated_frame_forwards():
    walks = np.random.default_rng(0).normal(size=(200, 5)).cumsum(axis=0)
    X = pd.DataFrame(walks[:, :4], pd.date_range("2024-01-01", periods=200))
    model = HybridSVR("rbf", "classical", random_state=0)
    assert model.fit(X, walks[:, 4]).summary().score < 0
    assert model.set_params(cv="shuffled").fit(X, walks[:, 4]).summary().score > 0.7


def test_the_baseline_is_not_weakened_by_tiny_classes(cli):
    rng = np.random.default_rng(0)
    y = np.repeat(range(7), [140, 80, 50, 35, 5, 3, 3])
    write(rng.normal(size=(7, 5))[y] + 0.8 * rng.normal(size=(len(y), 5)), y)
    data, ours, plain = as_dataset(read_table("t.csv")), [], []
    for seed in range(3):
        train, test = data.split(0.25, seed)
        svc = make_pipeline(StandardScaler(), SVC()).fit(data.X.iloc[train], y[train])
        plain.append(svc.score(data.X.iloc[test], y[test]))
        ours.append(cli(TRAIN, seed, "--kernel", "rbf", "--no-tune")["baseline_accuracy"])
    assert np.mean(ours) >= np.mean(plain)


def test_the_baseline_finds_a_rare_class_for_the_scores_that_need_it(cli):
    X = np.random.default_rng(0).normal(size=(600, 3))
    write(X[:, :2], 1 * (X[:, 0] + X[:, 2] > 2.2))
    summary = cli(TRAIN, 0, "--kernel", "rbf", "--no-tune")
    assert summary["baseline_accuracy"] > 0.9
    assert summary["baseline_balanced_accuracy"] > 0.7


def test_the_public_ecoli_baseline(cli, public_data):
    line = "train --kernel rbf --no-tune --method classical --json --seed"
    path = public_data / "tables/ecoli.data"
    data, ours, plain = as_dataset(read_table(path)), [], []
    X = ColumnEncoder().fit_transform(data.X)
    for seed in range(4):
        train, test = data.split(0.25, seed)
        svc = make_pipeline(StandardScaler(), SVC()).fit(X[train], data.y[train])
        plain.append(svc.score(X[test], data.y[test]))
        ours.append(cli(line, seed, path)["baseline_accuracy"])
    assert np.mean(ours) >= np.mean(plain) > 0.85


def test_what_was_learned_classically_is_said_and_given_to_a_baseline(cli):
    X = np.random.default_rng(0).normal(size=(200, 16))
    write(X, 1 * (X[:, 0] * X[:, 1] > 0))
    summary = cli(TRAIN, 0)
    assert summary["model"]["classical_parameters"] > 0
    assert summary["baseline_accuracy"] + 0.1 < summary["projected_baseline_accuracy"]
    printed = cli(TRAIN.replace(" --json", ""), 0).stdout
    for words in ("The kernel is", "for accuracy", "weights classically", "RBF, same features"):
        assert words in printed


def test_a_plan_takes_a_generator_of_folds_and_leaves_it_for_the_fit():
    X, y = noisy(40, 0)
    model = HybridSVC("rbf", "classical", cv=KFold(3).split(X))
    assert model.plan(X, y).submissions > 0
    assert model.fit(X, y).best_trial_.folds == 3


@pytest.fixture
def people(cli):
    """New rows for a model that was trained on columns of several shapes."""

    def sample(rows, seed):
        rng = np.random.default_rng(seed)
        columns = {
            "weight": rng.normal(75, 12, rows),
            "income": rng.lognormal(10, 0.7, rows),
            "change": rng.normal(0, 3, rows),
            "dose": np.where(rng.random(rows) < 0.02, 9999, rng.normal(20, 3, rows)),
            "age": rng.integers(0, 90, rows),
            "claims": rng.exponential(100, rows) * (rng.random(rows) < 0.4),
        }
        return pd.DataFrame(columns).assign(y=columns["weight"] > 75)

    sample(300, 0).to_csv("t.csv", index=False)
    cli("train t.csv --kernel rbf --method classical --test-size 0 -o model")
    return sample


def test_a_column_in_other_units_is_refused(cli, people):
    new = people(80, 1)
    cases = list(itertools.product(new.columns[:-1], [1000, 10, 0.1, 0.001]))
    cases.remove(("claims", 0.1))  # Where most values are zero, small ones are no surprise.
    for name, factor in cases:
        new.assign(**{name: new[name] * factor}).to_csv("new.csv", index=False)
        assert f"other units than the training data: '{name}'" in (
            cli("predict model new.csv", code=2).stderr
        )
    assert len(cli("predict model new.csv --allow-out-of-range --json")["predictions"]) == 80


def test_fair_samples_and_selections_are_not_refused(cli, people):
    many = people(2000, 2)
    selections = [many[many.age < 5], many.nlargest(50, "income"), many[many.claims == 0]]
    for new in [*selections, *(people(12, seed) for seed in range(10))]:
        new.to_csv("new.csv", index=False)
        cli("predict model new.csv")


def test_a_wild_row_is_answered_and_flagged(cli, people):
    new = people(30, 1)
    new.loc[4, "weight"] = 75_000
    new.to_csv("new.csv", index=False)
    assert cli("predict model new.csv --json")["out_of_range"] == [
        {"line": 6, "columns": ["weight"]}
    ]
    assert "'weight' on line 6 is far outside" in cli("predict model new.csv -o out.csv").stderr
    assert pd.read_csv("out.csv")["out of range"].dropna().to_dict() == {4: "weight"}
