"""The Gaussian process, the detector and the transformer, in `train`, `predict` and the report."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from hybridsdk import load
from hybridsdk.datasets import ColumnEncoder
from tests.cli.test_report import Page


def encoded(model, frame):
    return ColumnEncoder.of(model).set_output(transform="pandas").transform(frame)


def predicted(cli, name="pets.csv"):
    return pd.read_csv(io.StringIO(cli(f"predict m.hsdk {name}").stdout))


def test_a_gaussian_process_gives_intervals(cli, pets):
    line = "train pets.csv --model gp --target weight -o m.hsdk --report report.html --seed 0"
    summary = cli(f"{line} --json")
    assert summary["r2"] > 0.9 < summary["baseline_r2"]
    assert summary["coverage"] > 0.8
    assert f"Within the 95% interval{summary['coverage']:.1%}" in Page().text
    model, table = load("m.hsdk"), predicted(cli)
    expected = model.predict(encoded(model, pets), return_std=True)
    np.testing.assert_allclose([table["prediction"], table["std"]], expected)


def test_a_detector_learns_one_class_and_finds_the_others(cli, pets):
    line = "train pets.csv --model one-class --normal Cat -o m.hsdk --report report.html --seed 0"
    summary = cli(f"{line} --json")
    assert summary["train_rows"] == pytest.approx(0.75 * (pets.species == "cat").sum(), abs=1)
    assert summary["auc"] == summary["detected"] == 1
    assert {"normal", "outlier"} <= set(Page().pictures["Prediction map"])
    assert "outliers" in Page().pictures["Outlier scores"]
    table = predicted(cli)
    assert (table["prediction"][pets.species == "dog"] == "outlier").all()
    assert ((table["decision"] < 0) == (table["prediction"] == "outlier")).all()


def test_a_detector_needs_no_target_and_flags_what_others_refuse(cli, pets):
    result = cli("train pets.csv --model one-class --drop species -o m.hsdk --seed 0")
    assert "normal rows flagged" in result.stdout
    assert list(load("m.hsdk").feature_names_in_[:2]) == ["weight", "age"]
    pets.assign(weight=1000 * pets.weight).to_csv("grams.csv", index=False)
    assert set(predicted(cli, "grams.csv")["prediction"]) == {"outlier"}


@pytest.mark.parametrize("target", ["--target species", "--drop species"])
def test_a_transformer_writes_its_features(cli, pets, target):
    line = f"train pets.csv --model features {target} -o m.hsdk --report report.html --seed 0"
    summary = cli(f"{line} --json")
    assert summary["captured"] > 0.9
    assert summary.get("accuracy") == (1 if "target" in target else None)
    assert "New features" in Page().pictures
    model, table = load("m.hsdk"), predicted(cli)
    expected = model.transform(encoded(model, pets))
    np.testing.assert_allclose(table[model.get_feature_names_out()], expected, atol=1e-12)


@pytest.mark.parametrize("model", ["gp", "one-class", "features"])
def test_a_dry_run_bounds_the_run(cli, pets, model):
    line = f"train pets.csv --model {model} --kernel projected --shots 64 --no-tune --seed 0 --json"
    line += " --target " + ("weight" if model == "gp" else "species")
    assert 0 < cli(line)["executions"] <= cli(f"{line} --dry-run")["executions"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model forest", "give one of svm, gp"),
        ("--model gp -C 3", "-C is for --model svm, not gp"),
        ("--nu 0.2", "--nu is for --model one-class"),
        ("--model one-class --normal fish", "'cat', 'dog'"),
        ("--model one-class --nu 2", "at most 1"),
        ("--model one-class --method hhl", "'anneal' or 'classical'"),
        ("--model gp", "species"),
    ],
)
def test_options_of_another_model_are_refused(cli, pets, options, message):
    assert message in " ".join(cli(f"train pets.csv {options}", code=2).stderr.split())


def test_a_gaussian_process_with_shots_takes_the_shallow_projected_kernel(cli, pets):
    summary = cli("train pets.csv --model gp --target weight --shots 500 --seed 0 --json")
    assert "projected kernel of the ZZ map (1 layer" in summary["model"]["kernel"]
    assert summary["shot_noise_std"] > 0
    assert summary["r2"] > 0.9


def test_large_errors_are_written_out_in_full(cli, pets):
    pets.assign(weight=pets["weight"] * 1e5).to_csv("grams.csv", index=False)
    shown = cli("train grams.csv --model gp --target weight --seed 0").stdout
    assert "e+0" not in shown
    assert re.search(r"root mean squared error +\d+,\d{3} ", shown)
