from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest

from hybridsdk import HybridError, datasets


@pytest.mark.parametrize(
    ("name", "shape", "classes"),
    [("iris", (150, 4), 3), ("breast-cancer", (569, 30), 2), ("adhoc", (400, 2), 2)],
)
def test_sets_that_need_no_download(name, shape, classes):
    (X, y), (frame, series) = datasets.load_named(name), datasets.load_named(name, as_frame=True)
    assert (X.shape, len(set(y))) == (shape, classes)
    np.testing.assert_array_equal(frame, X)
    np.testing.assert_array_equal(series, y)


def test_banknote_takes_the_originals_column_names_and_classes(monkeypatch):
    reply = SimpleNamespace(
        data=pd.DataFrame(np.eye(2, 4), columns=["V1", "V2", "V3", "V4"]),
        target=pd.Series(["1", "2"], dtype="category"),
    )
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda **options: reply)
    X, y = datasets.banknote(as_frame=True)
    assert (X.columns[0], list(y)) == ("variance", [0, 1])


def test_banknote_offline_says_so(monkeypatch):
    def offline(**options):
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)
    with pytest.raises(HybridError, match=r"downloaded from openml.*no route"):
        datasets.banknote()
