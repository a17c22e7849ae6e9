"""Scores default fits beside a cross-validated RBF SVM, and prints Markdown tables.

    python -m tests.benchmarks.accuracy [--splits N]

The exit code is 1 if a mean is under the classical one, or if a table is over 3 points under it.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd

from tests.benchmarks.public_tables import (
    REGRESSIONS,
    data_folder,
    default_model,
    split,
    tables,
    tuned_rbf,
)


def scores(X, y, regression, seed):
    """Ours and the RBF SVM's, on one split."""
    X_train, X_test, y_train, y_test = split(X, y, regression, seed)
    models = default_model(regression, seed), tuned_rbf(X.shape[1], regression, seed)
    return [model.fit(X_train, y_train).score(X_test, y_test) for model in models]


def on_tables(splits):
    print("| Table | Default fit | Tuned RBF SVM | Difference |\n|---|--:|--:|--:|")
    means = []
    for name, X, y in tables():
        each = [scores(X, y, name in REGRESSIONS, seed) for seed in range(splits)]
        means.append(np.mean(each, axis=0))
        print_row(name, *means[-1])
    print_row("Mean", *np.mean(means, axis=0))
    differences = -np.diff(means)
    return differences.mean() >= 0 and differences.min() >= -0.03


def on_qml_benchmarks():
    """The data of Bowles, Ahmed and Schuld (arXiv:2403.07059), beside their published `SVC`."""
    folder = data_folder() / "qml-benchmarks"
    published = pd.read_csv(folder / "published.csv", index_col="name")["SVC"]
    ours = []
    for name in published.index:
        train, test = (
            np.loadtxt(folder / f"{name}_{part}.csv", delimiter=",") for part in ("train", "test")
        )
        model = default_model(regression=False, seed=0).fit(train[:, :-1], train[:, -1])
        ours.append(model.score(test[:, :-1], test[:, -1]))
    print("\n| Suite | Default fit | Published SVC | Difference |\n|---|--:|--:|--:|")
    print_row(f"qml-benchmarks, mean of {len(ours)}", np.mean(ours), published.mean())
    return np.mean(ours) > published.mean()


def print_row(name, ours, theirs):
    print(f"| {name} | {ours:.3f} | {theirs:.3f} | {ours - theirs:+.3f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=3, help="of each table")
    splits = parser.parse_args().splits
    warnings.filterwarnings("ignore", "The least populated class")
    return not all([on_tables(splits), on_qml_benchmarks()])


if __name__ == "__main__":
    sys.exit(main())
