import numpy as np
import pandas as pd
import pytest

QUICK = "--kernel zz --method classical --folds 2 --seed 0"


def test_json_has_the_table_and_the_verdict(cli, pets):
    result = cli(f"compare pets.csv {QUICK} --qubits 2 --json")
    models = {row["model"]: row for row in result["models"]}
    assert result["verdict"] == "inconclusive"
    assert result["low"] <= result["gain"] <= result["high"]
    assert models["zz + classical"]["features"] == models["RBF SVM, reduced"]["features"]
    assert models["RBF SVM"]["features"] == "all"
    assert models["RBF SVM"]["gain"] is None
    assert models["RBF SVM"]["score"] == np.mean(models["RBF SVM"]["fold_scores"]) > 0.9
    assert any("'coat'" in note for note in result["notes"])


def test_text_for_a_regression_in_groups(cli):
    x = np.random.default_rng(0).normal(size=40)
    pd.DataFrame({"site": np.arange(40) // 4, "x": x, "y": 2 * x}).to_csv("f.csv", index=False)
    result = cli(f"compare f.csv --group site {QUICK}")
    assert "regression of 'y', 40 rows in 2 folds (--seed 0)" in result.stdout
    assert "Verdict: " in result.stdout
    assert "Scoring zz + classical, fold 2 of 2" in result.stderr
    assert "Tuning" not in result.stderr


def test_a_dry_run_prices_every_fold_and_kernel(cli, pets):
    line = "compare pets.csv --method classical --shots 100 --folds 2 --dry-run --json --kernel"
    one, other, both = (cli(line, names) for names in ("zz", "projected", "zz,projected"))
    assert both["dry_run"]
    # Three circuits a row, and each of the 60 rows is measured in both folds.
    assert other["executions"] == 3 * 60 * 2 * 100
    assert both["executions"] == one["executions"] + other["executions"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--kernel nope", "unknown kernel"),
        ("--method nope", "unknown method"),
        ("--metric r2", "does not suit"),
        ("--margin -1", "margin must be positive"),
    ],
)
def test_bad_options_exit_2(cli, pets, flags, message):
    assert message in cli(f"compare pets.csv {flags}", code=2).stderr
