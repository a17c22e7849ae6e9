"""Draws the manual's map and speed chart into docs/images: `python -m tests.pictures`."""

import re
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.model_selection import train_test_split

from hybridsdk import HybridSVC, datasets, plots

DOCS = Path(__file__).parent.parent / "docs"


def classification_map():
    """The tutorial's model."""
    X, y = datasets.adhoc(160, seed=0)
    X, X_test, y, y_test = train_test_split(X, y, train_size=60, random_state=0)
    model = HybridSVC(random_state=0).fit(X, y)
    return plots.classification_map(model, X, y, X_test, y_test).figure


def speed():
    """The first table of the performance page."""
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    table = re.search(r"^\|[-:|]+\n((?:\|.*\n)+)", page, re.MULTILINE)[1]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    figure = Figure(figsize=(8.5, 0.45 * len(rows) + 1), layout="constrained")
    ax = figure.subplots()
    labels = [f"{work}\nagainst {peer}".replace("`", "") for work, peer, *_ in rows]
    ratios = [float(row[-1].replace(",", "")) for row in rows]
    bars = ax.barh(labels, [ratio - 1 for ratio in ratios], left=1, height=0.6)
    ax.bar_label(bars, [row[-1] for row in rows], padding=3)
    ax.set(xscale="log", xlim=(1, 3 * max(ratios)), xlabel="Times faster, on two cores")
    ax.tick_params(axis="y", labelsize=9, length=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    return figure


if __name__ == "__main__":
    classification_map().savefig(DOCS / "images" / "map.png", dpi=90)
    speed().savefig(DOCS / "images" / "speed.png", dpi=90)
