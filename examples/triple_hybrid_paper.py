"""Tables 1 to 3 and Figures 2 to 4 of "A Triple-Hybrid Quantum Support Vector Machine".

Each experiment runs twice, on simulators. The paper's protocol TUNES ON THE TEST SET, so its
accuracies are optimistic. Ours tunes on folds of the training rows, and never sees the test rows.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from hybridsdk import Anneal, HybridError, HybridSVC, QuantumKernel, Tuning, datasets, plots

SIZES, SEEDS, ITERATIONS = (50, 100, 200, 300, 500), (300, 600, 1000), 10
METHODS = ("Classical", "QSVM", "HQSVM")
TABLES = {"banknote": "Table 1", "breast cancer": "Table 2", "ad hoc": "Table 3"}

# The paper's accuracies, in the order of METHODS, by training rows and (Table 3) by seed.
PUBLISHED = {
    "banknote": {
        50: (90, 61.9, 50),
        100: (50, 58.33, 90),
        200: (50, 57.5, 50),
        300: (56.67, 33.48, 68.34),
        500: (57, 50, 65),
    },
    "breast cancer": {
        50: (90, 100, 83.34),
        100: (90, 81.87, 76.33),
        200: (90, 88, 83.34),
        300: (91.67, 80.5, 83.34),
        500: (92.63, 91.19, 75),
    },
    "ad hoc": {
        **dict.fromkeys(itertools.product((50, 100, 200), SEEDS), (100, 100, 100)),
        (50, 600): (94, 100, 100),
        (100, 600): (97.5, 100, 100),
        (300, 300): (100, 93.33, 99.17),
        (300, 600): (100, 93.33, 99.17),
        (300, 1000): (100, 96.67, 99.17),
    },
}


def draw(source, size, seed):
    """X_train, X_test, y_train, y_test. Breast cancer has rows for only 474 + 95."""
    X, y = source or datasets.adhoc(size + size // 5, gap=0.6, problem=seed, seed=[seed, size])
    train = min(size, len(y) * 5 // 6)
    sizes = {"train_size": train, "test_size": round(train / 5)}
    return train_test_split(X[:, :2], y, **sizes, stratify=y, random_state=seed)


def papers_way(method, split, seed, quantum_data):
    """Unscaled features, random angles, and COBYLA on the test accuracy."""
    X, X_test, y, y_test = split
    if method == "Classical":
        if quantum_data:
            return None, *logistic_regression(split, seed)
        return None, SVC().fit(X, y).score(X_test, y_test), 1

    trainer = Anneal(formulation="published") if method == "HQSVM" else "classical"
    loop = Tuning(scales=[None], start="random", on="backends", max_iter=ITERATIONS, target=1.0)
    train, test = np.split(np.arange(len(y) + len(y_test)), [len(y)])
    search = HybridSVC("zz", trainer, 1.0, loop, "accuracy", [(train, test)], random_state=seed)
    search.fit(np.vstack([X, X_test]), np.concatenate([y, y_test]))
    # The search ends by training on all that it was given, so train again without the test rows.
    kernel = QuantumKernel("zz", angles=search.best_trial_.angles)
    model = HybridSVC(kernel, trainer, 1.0, tune=False, random_state=seed).fit(X, y)
    return model, model.score(X_test, y_test), first_best([one.score for one in search.history_])


def logistic_regression(split, seed):
    """Table 3's classical column: it is fitted to the simulated quantum kernel."""
    X, X_test, y, y_test = split
    scores = []

    def error(angles):
        kernel = QuantumKernel("zz", angles=angles)
        scores.append(LogisticRegression().fit(kernel(X), y).score(kernel(X_test, X), y_test))
        return 1 - scores[-1]

    start = np.random.default_rng(seed).uniform(-2 * np.pi, 2 * np.pi, 2)
    minimize(error, start, method="COBYLA", options={"maxiter": ITERATIONS, "f_target": 0})
    return max(scores), first_best(scores)


def our_way(method, split, seed, quantum_data):
    """Scaling, C and then the angles, by the paper's loop, are tuned on the training rows."""
    X, X_test, y, y_test = split
    kernel = "rbf" if method == "Classical" else "zz"
    trainer = "anneal" if method == "HQSVM" else "classical"
    model = HybridSVC(kernel, trainer, tune=Tuning(objective="score"), random_state=seed)
    model.fit(X, y)
    # COBYLA starts from the best of the grid, which counts as its first iteration.
    start = max(one.score for one in model.history_ if one.angles is None)
    scores = [start, *(one.score for one in model.history_ if one.angles is not None)]
    return model, model.score(X_test, y_test), first_best(scores)


def first_best(scores):
    return int(np.argmax(scores)) + 1


PROTOCOLS = {"paper's protocol": papers_way, "our protocol": our_way}


def experiments(name, source, sizes, seeds):
    """A row for each protocol, method, size and seed."""
    rows = []
    for size, seed in itertools.product(sizes, seeds):
        split = draw(source, size, seed)
        for (protocol, way), method in itertools.product(PROTOCOLS.items(), METHODS):
            model, accuracy, iterations = way(method, split, seed, name == "ad hoc")
            rows.append((protocol, method, size, seed, model, split, 100 * accuracy, iterations))
    columns = "protocol", "method", "size", "seed", "model", "split", "accuracy", "iterations"
    return pd.DataFrame(rows, columns=columns)


def print_table(name, runs):
    """Accuracy in percent and, in brackets, the iteration that first reached the best score."""
    keys = ["size", "seed"] if name == "ad hoc" else "size"
    columns = list(itertools.product(PROTOCOLS, METHODS))
    accuracy, iterations = (
        runs.pivot_table(one, keys, ["protocol", "method"])[columns]
        for one in ("accuracy", "iterations")
    )
    published = pd.DataFrame([PUBLISHED[name].get(key, [np.nan] * 3) for key in accuracy.index])
    published = published.set_axis(accuracy.index).set_axis(METHODS, axis=1)
    cells = accuracy.map("{:.1f}".format) + iterations.map(" ({:.2g})".format)
    table = pd.concat([pd.concat({"published": published}, axis=1), cells], axis=1)
    print(f"\n{TABLES[name]}: {name}, accuracy in percent (iterations)")
    print(table.to_string(float_format="{:.1f}".format, na_rep="-"))
    means = {"published": published.mean(), **{one: accuracy[one].mean() for one in PROTOCOLS}}
    for label, mean in means.items():
        print(f"mean, {label}:", ", ".join(f"{method} {mean[method]:.2f}" for method in METHODS))


def figure_2(runs):
    """Iterations by training rows, with the accuracy on each bar."""
    figure = Figure((13, 4.5), layout="constrained")
    for ax, protocol in zip(figure.subplots(1, 2, sharey=True), PROTOCOLS, strict=True):
        means = runs[runs.protocol == protocol].pivot_table(
            ["iterations", "accuracy"], "size", "method"
        )
        means["iterations"][list(METHODS)].plot.bar(ax=ax, rot=0, width=0.85)
        for bars, method in zip(ax.containers, METHODS, strict=True):
            ax.bar_label(bars, means["accuracy", method].map("{:.0f}%".format), fontsize=7)
        ax.set(title=protocol, xlabel="training rows", ylabel="iterations, mean of the seeds")
    return figure


def figure_3(runs):
    """Classification maps for seed 600. Circles are training rows, and triangles test rows."""
    runs = runs[(runs.seed == 600) & (runs.method != "Classical")]
    runs = runs.sort_values(["protocol", "method"], ascending=False, kind="stable")
    columns = runs["size"].nunique()
    figure = Figure((3.2 * columns, 12.5), layout="constrained")
    for ax, run in zip(figure.subplots(4, columns).flat, runs.itertuples(), strict=True):
        X, X_test, y, y_test = run.split
        plots.classification_map(run.model, X, y, X_test, y_test, legend=False, ax=ax)
        ax.set_title(f"{run.method}, {run.size} rows, {run.protocol}", fontsize=9)
    return figure


def figure_4(runs):
    """The accuracy of the models of 50 rows on all the rows of each larger experiment."""
    figure = Figure((13, 4.5), layout="constrained")
    panels = dict(zip(PROTOCOLS, figure.subplots(1, 2, sharey=True), strict=True))
    print("\nFigure 4: models of 50 rows, accuracy in percent on the rows of each experiment")
    for (protocol, method, seed), own in runs.groupby(["protocol", "method", "seed"]):
        if method != "Classical":
            smallest = own.model.iloc[0]
            scores = [
                100 * smallest.score(np.vstack(split[:2]), np.concatenate(split[2:]))
                for split in own.split
            ]
            style = ("C0-" if method == "QSVM" else "C1:") + "os^"[SEEDS.index(seed)]
            panels[protocol].plot(own["size"], scores, style, label=f"{method}, seed {seed}")
            print(f"{protocol}, {method}, seed {seed}:", *(f"{one:.1f}" for one in scores))
    for protocol, ax in panels.items():
        ax.set(title=protocol, xlabel="size of the experiment", ylabel="accuracy (%)")
        ax.legend(fontsize="small")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--banknote", type=Path, help="a copy of the CSV file; else it is fetched")
    parser.add_argument("--figures", type=Path, default="figures", help="the folder to draw in")
    parser.add_argument("--quick", action="store_true", help="two sizes and one seed")
    options = parser.parse_args()
    try:
        if options.banknote:
            data = datasets.as_dataset(datasets.read_table(options.banknote))
            banknote = data.X.to_numpy(), data.y
        else:
            banknote = datasets.banknote()
        options.figures.mkdir(parents=True, exist_ok=True)
    except (HybridError, OSError, ValueError) as error:
        parser.error(str(error))

    print(__doc__.split("\n\n")[1], end="")
    sizes, seeds = (SIZES[:2], (600,)) if options.quick else (SIZES, SEEDS)
    for name, source in zip(TABLES, [banknote, datasets.breast_cancer(), None], strict=True):
        runs = experiments(name, source, sizes, seeds)
        print_table(name, runs)
    for number, figure in enumerate([figure_2, figure_3, figure_4], start=2):
        figure(runs).savefig(options.figures / f"figure-{number}.png")
    print(f"\nFigures 2 to 4 are in {options.figures}")


if __name__ == "__main__":
    main()
