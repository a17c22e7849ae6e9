import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from hybridsdk import HybridSVC, load, save
from hybridsdk.datasets import ColumnEncoder, read_table


@pytest.fixture
def model(cli, pets):
    cli("train pets.csv --method classical --probability --test-size 0 --seed 0 -o model")


def test_columns_are_matched_by_name(cli, pets, model):
    expected = cli("predict model pets.csv --json")
    assert expected["predictions"] == pets["species"].tolist()
    other = pets[["coat", "age", "weight"]].rename(columns=str.upper).assign(extra="x")
    other.to_csv("other.csv", sep=";", decimal=",", index=False)
    other.to_excel("other.xlsx", index=False)
    for name in ("other.csv", "other.xlsx"):
        assert cli(f"predict model {name} --json") == expected
    pets.drop(columns="age").to_csv("short.csv", index=False)
    assert "lacks the column 'age'" in cli("predict model short.csv", code=2).stderr


def test_python_gets_the_same_answers(cli, model):
    loaded = load("model")
    encoder = ColumnEncoder.of(loaded)
    X = pd.DataFrame(encoder.transform(read_table("pets.csv")), columns=loaded.feature_names_in_)
    answers = cli("predict model pets.csv --json")
    assert loaded.predict_proba(X)[:, 1].tolist() == answers["probabilities"]["dog"]


def test_a_file_without_a_header_is_matched_by_position(cli, pets, model):
    for frame in (pets, pets.drop(columns="species"), pets[:1]):
        frame.to_csv("bare.csv", header=False, index=False)
        predictions = cli("predict model bare.csv --json")["predictions"]
        assert predictions == pets["species"][: len(frame)].tolist()
    pets[["weight", "age"]].to_csv("bare.csv", header=False, index=False)
    assert "takes 4 or 5" in cli("predict model bare.csv", code=2).stderr


def test_a_model_from_python_with_no_names(cli, pets):
    save(HybridSVC("rbf", "classical", tune=False).fit(pets[["weight"]].values, pets.species), "m")
    assert "--drop" in cli("predict m pets.csv", code=2).stderr
    answers = cli("predict m pets.csv --json --drop id,age,coat,species")
    assert answers["predictions"] == pets["species"].tolist()


def test_users_text_stays_text_in_the_csv(cli, pets):
    pets = pets.replace({"cat": "=1+1", "dog": "-1"})
    pets["id"] = ["007", "@SUM(A1)", "+cmd|x", 'é, "b"\nc', "-2.5", "-"] * 10
    pets.rename(columns={"id": "=id"}).to_csv("pets.csv", index=False)
    cli("train pets.csv --kernel rbf --method classical --test-size 0 -o model --categorical 5")
    cli("predict model pets.csv -o out.csv")
    written = pd.read_csv("out.csv", dtype=str)
    assert written["'=id"][:6].tolist() == ["007", "'@SUM(A1)", "'+cmd|x", 'é, "b"\nc', "-2.5", "-"]
    assert written["prediction"].tolist() == pets["species"].replace("=1+1", "'=1+1").tolist()
    shown = cli("predict model pets.csv").stdout
    assert pd.read_csv(io.StringIO(shown), dtype=str).equals(written)


def test_the_input_is_never_overwritten(cli, model):
    before = Path("pets.csv").read_bytes()
    cli("predict model pets.csv -o ./pets.csv", code=2)
    cli("train pets.csv -o pets.csv", code=2)
    assert Path("pets.csv").read_bytes() == before


def test_only_a_flag_chooses_the_backend(cli, model, monkeypatch):
    monkeypatch.setenv("HYBRIDSDK_GATE", "ibm")
    offline = cli("predict model pets.csv --json")
    chosen = cli("predict model pets.csv --json --gate aer")
    assert (offline["backends"], chosen["backends"]) == (["native"], ["aer"])
    np.testing.assert_allclose(
        offline["probabilities"]["cat"], chosen["probabilities"]["cat"], 1e-6
    )
    assert cli("predict model pets.csv --json --gate aer --dry-run")["backends"] == ["aer"]


def test_a_row_of_units_is_skipped_as_train_skips_it(cli, pets, model):
    header, *rows = Path("pets.csv").read_text().splitlines()
    Path("units.csv").write_text("\n".join([header, ",-,-,,", *rows]))
    assert cli("predict model units.csv --json")["predictions"] == pets["species"].tolist()


def test_a_model_of_any_format_answers_any_other_alike(cli):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3)).round(3) * (rng.random((40, 3)) < 0.8)
    y = 1 * (X[:, 0] > 0)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    dump_svmlight_file(X, y, "t.libsvm", zero_based=False)
    names, answers = ["t.csv", "t.parquet", "t.libsvm"], []
    for trained in names:
        cli(f"train {trained} --kernel rbf --method classical --probability --seed 0 -o model")
        answers += [cli(f"predict model {name} --json")["probabilities"] for name in names]
    assert answers == [answers[0]] * 9

    # A row of a LIBSVM file leaves its last features out if they are zero.
    Path("short.libsvm").write_text(f"0 1:{X[X[:, 2] == 0][0, 0]} 2:{X[X[:, 2] == 0][0, 1]}\n")
    expected = np.array(answers[0]["1"])[X[:, 2] == 0][:1]
    assert cli("predict model short.libsvm --json")["probabilities"]["1"] == pytest.approx(expected)
    cli("train t.csv --kernel rbf --method classical -o model")
    assert "do not show how they match" in cli("predict model short.libsvm", code=2).stderr
