from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hybridsdk import Scheduler, load
from hybridsdk.cli.options import BackendOptions
from hybridsdk.datasets import as_dataset, read_table
from hybridsdk.plugin import Billing
from tests.scheduler.toys import Sampler

QUICK = "--kernel rbf --method classical"


def test_the_default_command_runs_offline_and_says_what_it_chose(cli):
    summary = cli("train breast-cancer --seed 0 --json")
    assert (summary["train_rows"], summary["test_rows"]) == (427, 142)
    assert min(summary["accuracy"], summary["baseline_accuracy"]) > 0.92
    assert (summary["kernel"], summary["model"]["scoring"]) == ("auto", "accuracy")
    assert summary["model"]["qubits"] > 0
    assert list(summary["recall"]) == list(summary["baseline_recall"]) == ["benign", "malignant"]
    stages = {(stage["task"], stage["backend"]) for stage in summary["stages"]}
    assert {("tuning", "native"), ("kernel", "native"), ("training", "native")} <= stages


def test_the_seed_that_is_shown_repeats_the_run(cli, pets):
    first = cli("train pets.csv --json -o first")
    second = cli("train pets.csv --json -o second --seed", first["seed"])
    assert first | {"seconds": 0} == second | {"seconds": 0}
    np.testing.assert_array_equal(load("first").dual_coef_, load("second").dual_coef_)


def test_what_was_done_to_a_file_is_stated(cli, pets):
    result = cli(f"train pets.csv {QUICK} --seed 0 --metric f1_macro")
    for note in ("Dropped 'id'", "Encoded 'coat'", "missing values of 'age'", "Training..."):
        assert note in result.stderr
    for line in ("recall of cat", "classical RBF", "f1_macro", "libsvm"):
        assert line in result.stdout


def test_held_out_rows_teach_the_model_nothing(cli, pets):
    test = as_dataset(read_table("pets.csv")).split(0.25, 3)[1]
    pets.loc[test, ["weight", "age", "coat"]] = 1e3, 1e3, "curly"
    pets.loc[test, "weight"] += test  # Equal rows would move together, and change the split.
    pets.to_csv("changed.csv", index=False)
    for name in ("pets", "changed"):
        cli(f"train {name}.csv {QUICK} --seed 3 -o {name}")
    assert load("pets").columns_ == load("changed").columns_
    np.testing.assert_array_equal(load("pets").dual_coef_, load("changed").dual_coef_)


def test_groups_keep_a_patient_out_of_the_test_rows(cli):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(80, 4)), 4, axis=0) + rng.normal(0, 1e-3, (320, 4))
    columns = {"patient": np.repeat(range(80), 4), "ill": np.repeat(rng.integers(2, size=80), 4)}
    pd.DataFrame(X).add_prefix("x").assign(**columns).to_csv("visits.csv", index=False)
    line = f"train visits.csv {QUICK} --seed 0 --json"
    leaky, honest = cli(line, "--drop", "patient"), cli(line, "--group", "patient")
    for name in ("accuracy", "baseline_accuracy"):
        assert leaky[name] > 0.9
        assert honest[name] < 0.75


def test_a_numeric_target_gives_regression(cli):
    x = np.random.default_rng(0).uniform(0, 3, 60)
    pd.DataFrame({"x": x, "y": 1000 * np.sin(x)}).to_csv("curve.csv", index=False)
    summary = cli("train curve.csv --method classical --seed 0 --json")
    assert summary["task"] == "regression"
    assert min(summary["r2"], summary["baseline_r2"]) > 0.95
    assert "--classification overrules" in " ".join(summary["notes"])


def test_a_feature_map_from_a_file(cli):
    Path("map.qasm").write_text(
        'include "stdgates.inc"; input float a; input float b; qubit[2] q;'
        "ry(a) q[0]; ry(b) q[1]; cx q[0], q[1];"
    )
    line = "train iris --kernel map.qasm --method classical --seed 0 --json"
    assert cli(line, "--features", "3,4", "-o", "model")["accuracy"] > 0.85
    assert "takes 2 features, the data has 4" in cli(line, code=2).stderr


def test_a_report_is_written(cli, pets):
    cli("train pets.csv --method classical --json --report report.html")
    assert "pets.csv" in Path("report.html").read_text(encoding="utf-8")


def test_labels_are_neither_markup_nor_terminal_escapes(cli, pets):
    labels = {"cat": "[/bold]{seed}:smile:", "dog": "\x1b]0;title\x07\x1b[2J"}
    pets.replace(labels).to_csv("pets.csv", index=False)
    result = cli(f"train pets.csv {QUICK} --no-tune")
    assert "recall of [/bold]{seed}:smile:" in result.stdout
    assert "\x1b" not in result.output


@pytest.fixture
def device(monkeypatch):
    """A metered device, on which each command gets a new scheduler as a new process would."""
    billing = Billing(metered=True, seconds_per_execution=1e-6)
    device = Sampler("device", billing, max_rows=64)
    monkeypatch.setattr(
        BackendOptions, "scheduler", lambda o: Scheduler(device, max_qpu_seconds=o.max_qpu_seconds)
    )
    return device


METERED = "train pets.csv --features weight,age --method classical --shots 50 --json"


def test_a_dry_run_spends_and_writes_nothing_and_bounds_the_run(cli, pets, device):
    plan = cli(f"{METERED} --dry-run -o model")
    assert (device.executions, Path("model").exists()) == (0, False)
    assert "prediction" in {stage["task"] for stage in plan["stages"]}
    assert 0 < cli(METERED)["executions"] == device.executions <= plan["executions"]


def test_a_budget_that_leaves_out_prediction_is_refused_at_the_start(cli, pets, device):
    stages = cli(f"{METERED} --dry-run")["stages"]
    fit = sum(stage["qpu_seconds"] for stage in stages if stage["task"] != "prediction")
    cli(f"{METERED} --max-qpu-seconds {1.01 * fit}", code=3)
    assert device.executions == 0


def test_the_same_command_resumes_with_no_seed_and_pays_nothing_twice(cli, pets, device):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hybridsdk.cli.scores.baseline_scores", interrupt)
        cli(METERED, code=130)
    paid = device.executions
    assert cli(METERED)["accuracy"] > 0.8
    assert device.executions == paid > 0
