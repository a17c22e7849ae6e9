"""The HHL paper's Iris study: accuracy, time, their ratio and memory, by dimension.

HHL is simulated, so its time and memory are the simulator's, and say nothing of a quantum computer.
"""

import argparse
import itertools
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hybridsdk import HybridSVC, datasets

KERNELS = "linear", "rbf"
MODELS = {
    "HHL": lambda kernel: HybridSVC(kernel, "hhl", tune=False),
    "least squares": lambda kernel: HybridSVC(kernel, "least-squares", tune=False),
    "SVC": lambda kernel: SVC(kernel=kernel),
}
MEASURES = "accuracy (%)", "time (ms)", "accuracy / time", "memory (KiB)"


def measure(model, X, y, splits):
    """The mean accuracy, the median time to fit and predict, and the peak of Python's memory."""

    def run(train, test):
        began = time.perf_counter()
        accuracy = model.fit(X[train], y[train]).score(X[test], y[test])
        return 100 * accuracy, 1000 * (time.perf_counter() - began)

    accuracies, times = zip(*(run(*split) for split in splits), strict=True)
    tracemalloc.start()  # apart from the timing, which it would slow
    run(*splits[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    accuracy, milliseconds = np.mean(accuracies), np.median(times)
    return accuracy, milliseconds, accuracy / milliseconds, peak / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, default="figures", help="the folder to draw in")
    parser.add_argument("--quick", action="store_true", help="5 splits, not 50")
    options = parser.parse_args()
    options.figures.mkdir(parents=True, exist_ok=True)

    X, y = datasets.iris()
    # Iris has four features, and the paper does not name its other two. Ours are the two areas.
    X = np.column_stack([X, X[:, 2] * X[:, 3], X[:, 0] * X[:, 1]])
    folds = RepeatedStratifiedKFold(n_repeats=1 if options.quick else 10, random_state=0)
    splits = list(folds.split(X, y))
    rows = {
        (kernel, dimension, name): measure(
            make_pipeline(StandardScaler(), MODELS[name](kernel)), X[:, :dimension], y, splits
        )
        for kernel, dimension, name in itertools.product(KERNELS, range(3, 7), MODELS)
    }
    table = pd.DataFrame(rows, MEASURES).T.rename_axis(["kernel", "dimension", "model"])
    print(table.to_string(float_format="{:.1f}".format))
    print(__doc__.split("\n\n")[1], end="")

    figure = Figure((14, 6.5), layout="constrained")
    panels = figure.subplots(len(KERNELS), len(MEASURES)).flat
    for ax, (kernel, name) in zip(panels, itertools.product(KERNELS, MEASURES), strict=True):
        table.loc[kernel, name].unstack().plot.bar(ax=ax, rot=0, legend=False)
        ax.set(title=f"{kernel} kernel", ylabel=name)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(options.figures / "iris.png")


if __name__ == "__main__":
    main()
