"""From a long file to the numbers that a model trains on, beside pandas and scikit-learn."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder

from hybridsdk.datasets import ColumnEncoder, as_dataset, read_table
from tests.benchmarks.harness import Row, median_time


def rows(quick=False):
    count, rng = 50_000 if quick else 1_000_000, np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(count, 8)).round(5)).add_prefix("x")
    frame = frame.assign(city=rng.choice(["Lyon", "Nice", "Paris"], count), y=frame["x0"] > 0)
    with tempfile.TemporaryDirectory() as folder:
        text, typed = Path(folder, "rows.csv"), Path(folder, "rows.parquet")
        frame.to_csv(text, index=False)
        frame.to_parquet(typed)
        for name, path, read in [("CSV", text, pd.read_csv), ("Parquet", typed, pd.read_parquet)]:
            ours, X = median_time(lambda path=path: encoded(path))
            theirs, expected = median_time(lambda path=path, read=read: one_hot(read(path)))
            np.testing.assert_allclose(X, expected)
            work = f"Read and encode {count:,} rows by 10 from {name}"
            note = "ours also looks for titles, totals, units, ids and dates"
            yield Row(work, "pandas and `OneHotEncoder`", ours, theirs, note=note)


def encoded(path):
    return ColumnEncoder().fit_transform(as_dataset(read_table(path)).X)


def one_hot(frame):
    steps = ("passthrough", list(frame.columns[:8])), (OneHotEncoder(), ["city"])
    return make_column_transformer(*steps).fit_transform(frame)
