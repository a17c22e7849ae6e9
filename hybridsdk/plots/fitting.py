"""How a fit went: what tuning tried, and what each backend did."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hybridsdk.jobs.usage import Usage
from hybridsdk.plots import common


def tuning_history(model: Any, *, ax: Axes | None = None) -> Axes:
    """The score of each trial, in order: scalings and C first, then the trainable angles."""
    history = common.fitted(model).history_
    if not history:
        raise common.NothingToDraw("this model was not tuned")
    numbers, scores = np.arange(len(history)) + 1, np.array([one.score for one in history])
    turned = np.array([one.angles != history[0].angles for one in history])
    aligning = getattr(model.tune, "objective", None) == "alignment"
    ax = common.axes(ax)
    for chosen, colour, label in [
        (~turned, common.BLUE, "scaling and C"),
        (turned, common.RED, "angles, by alignment" if aligning else "angles"),
    ]:
        if chosen.any():
            ax.plot(numbers[chosen], scores[chosen], "o", color=colour, ms=4, label=label)
    best = [trial == model.best_trial_ for trial in history]
    ax.plot(numbers[best], scores[best], "ko", mfc="none", ms=11, label="chosen")
    ax.set(xlabel="trial", ylabel="score on the tuning folds")
    ax.locator_params("x", integer=True)
    ax.legend(fontsize="small")
    return ax


def backend_usage(usage: Usage, *, ax: Axes | None = None) -> Axes:
    """The submissions to each backend in a `usage_` or a plan, and any QPU time."""
    if not usage.stages:
        raise common.NothingToDraw("no backend was used")
    stages, ax = usage.stages, common.axes(ax)
    colours = [common.RED if one.metered else common.BLUE for one in stages]
    bars = ax.barh(range(len(stages)), [one.submissions for one in stages], color=colours)
    labels = [
        f"{one.submissions:,}" + f" ({one.qpu_seconds:,.2f} QPU s)" * bool(one.qpu_seconds)
        for one in stages
    ]
    ax.bar_label(bars, labels, padding=3, fontsize="small")
    ax.set_yticks(range(len(stages)), [common.literal(f"{s.task}, {s.backend}") for s in stages])
    ax.set(xlabel="submissions", xmargin=0.5, yinverted=True)
    ax.locator_params("x", integer=True)
    return ax
