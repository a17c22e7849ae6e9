import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from hybridsdk.datasets import ColumnEncoder
from hybridsdk.datasets.encoder import MAX_CATEGORIES

TRAIN = pd.DataFrame(
    {
        "size": [1.0, 2.0, np.nan, 9.0, 4.0, 3.0, 3.0, 0.0],
        "colour": ["red", "red", "blue", "green"] * 2,
        "sex": ["f", "m", "m", "m"] * 2,
        "site": ["A"] * 8,
        "name": list("stuvwxyz"),
    }
)


def test_all_is_learned_from_the_training_rows():
    encoder = ColumnEncoder().fit(TRAIN)
    new = pd.DataFrame({"SEX": ["f", None], "size": [np.nan, 1e6], "colour": ["Blue", "pink"]})
    names = ["size", "colour=blue", "colour=green", "colour=red", "sex=m"]
    assert encoder.get_feature_names_out().tolist() == names
    assert encoder.transform(new).tolist() == [[3, 1, 0, 0, 0], [1e6, 0.25, 0.25, 0.5, 0.75]]
    assert [note.split("'")[1] for note in encoder.gaps(new)] == ["size", "colour", "sex"]
    assert [note.split("'")[1] for note in encoder.notes_ if "Dropped" in note] == ["name", "site"]


def test_numbers_are_numbers_whatever_holds_them():
    expected = ColumnEncoder().fit_transform(TRAIN[["size"]])
    for same in (TRAIN[["size"]].astype(object), TRAIN[["size"]].to_numpy()):
        np.testing.assert_array_equal(ColumnEncoder().fit_transform(same), expected)


def test_codes_are_known_beside_a_missing_one():
    encoder = ColumnEncoder().fit(pd.DataFrame({"code": pd.Categorical([1, 2, 1, 2])}))
    assert encoder.transform(pd.DataFrame({"code": [1, 2, None]})).tolist() == [[0], [1], [0.5]]


def test_a_missing_column_is_named():
    with pytest.raises(ValueError, match="lacks the column 'sex'"):
        ColumnEncoder().fit(TRAIN).transform(TRAIN.drop(columns="sex"))


def test_only_the_commonest_categories_get_a_feature():
    frame = pd.DataFrame({"town": [f"t{i}" for i in range(100) for _ in range(3 + (i == 99))]})
    names = ColumnEncoder().fit(frame).get_feature_names_out().tolist()
    assert len(names) == MAX_CATEGORIES
    assert "town=t99" in names


def test_it_serves_in_a_pipeline():
    model = make_pipeline(ColumnEncoder(), SVC(kernel="linear", C=100)).fit(TRAIN, TRAIN["sex"])
    assert model.score(TRAIN, TRAIN["sex"]) == 1
