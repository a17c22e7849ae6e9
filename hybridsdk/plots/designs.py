"""What accuracy costs: the planner's designs."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from hybridsdk.plots import common

_PRICES = {"cost": "cost", "qpu_seconds": "QPU seconds", "executions": "executions"}


def frontier(designs: Any, *, ax: Axes | None = None) -> Axes:
    """Plot each design's forecast score against its price, and circle the one that is chosen.

    The price is in money if the backend has one, else in QPU time, and else in executions.

    Parameters
    ----------
    designs : DataFrame or list of dict
        What `model.frontier` returns, or a fitted model's `designs_`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, Tuning, datasets, plots
    >>> model = HybridSVC(tune=Tuning(max_qubits=2))
    >>> ax = plots.frontier(model.frontier(*datasets.iris()))
    """
    table = pd.DataFrame(designs)
    if table.empty:
        raise common.NothingToDraw("the planner chose no design for this model")
    price, ax = next(name for name in _PRICES if table[name].any()), common.axes(ax)
    table = table.sort_values(price)
    ax.step(table[price], table["score"].cummax(), where="post", color=common.GREY, lw=0.8)
    circuits = table.groupby(["qubits", "estimator"], sort=False)
    for number, ((qubits, estimator), own) in enumerate(circuits):
        colour = common.PALETTE[number % len(common.PALETTE)]
        marker = "osD^"[number // len(common.PALETTE) % 4]
        label = f"{qubits}-qubit {estimator}"
        ax.plot(own[price], own["score"], marker, color=colour, ms=5, label=label)
    for row in table[table["chosen"]].to_dict("records"):
        label = f"chosen: {row['shots']:,} shots"
        ax.plot(row[price], row["score"], "ko", mfc="none", ms=12, label=label)
    ax.set(xscale="log", xlabel=_PRICES[price], ylabel="forecast score")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.tick_params("x", which="minor", labelbottom=False)
    ax.legend(fontsize="small", loc="lower right")
    return ax
