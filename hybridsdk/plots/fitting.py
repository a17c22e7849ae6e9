"""How a fit went: what tuning tried, and what each backend did."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hybridsdk.encoding.trial import Trial
from hybridsdk.jobs.usage import Usage
from hybridsdk.plots import common


def tuning_history(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the score of each trial, in order, by what was trained for it.

    A faint trial fell behind early, so its score is from fewer folds than the others'.

    Parameters
    ----------
    model : estimator
        Any of hybridsdk's, fitted.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets, plots
    >>> X, y = datasets.iris()
    >>> model = HybridSVC("rbf", "classical").fit(X, y)
    >>> ax = plots.tuning_history(model)
    """
    history = common.fitted(model).history_
    if not history:
        raise common.NothingToDraw("this model was not tuned")
    numbers, scores = np.arange(len(history)) + 1, np.array([one.score for one in history])
    kinds = np.array([_kind(one, model.tune) for one in history])
    folds = np.array([one.folds for one in history])
    ax = common.axes(ax)
    for kind, colour in zip(dict.fromkeys(kinds), common.PALETTE, strict=False):
        own = kinds == kind
        opacity: Any = np.where(folds[own] < model.best_trial_.folds, 0.3, 1.0)
        ax.scatter(numbers[own], scores[own], 16, colour, alpha=opacity, lw=0)
        ax.scatter([], [], 16, colour, lw=0, label=kind)  # The legend's own mark is never faint.
    best = [trial == model.best_trial_ for trial in history]
    ax.plot(numbers[best], scores[best], "ko", mfc="none", ms=11, label="chosen")
    ax.set(xlabel="trial", ylabel="score on the tuning folds")
    ax.locator_params("x", integer=True)
    ax.legend(fontsize="small")
    return ax


def _kind(trial: Trial, tuning: Any) -> str:
    if trial.angles is not None and getattr(tuning, "objective", None) == "alignment":
        return "angles, by alignment"
    if trial.trains_angles or trial.angles is not None:
        return "trained angles"
    return "nothing trained" if trial.reduction is None else f"trained {trial.reduction}"


def backend_usage(usage: Usage, *, ax: Axes | None = None) -> Axes:
    """Draw the submissions to each backend, with any QPU time. Metered backends are red.

    Parameters
    ----------
    usage : Usage
        A model's `usage_`, or a plan.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets, plots
    >>> X, y = datasets.iris()
    >>> model = HybridSVC("rbf", "classical", tune=False).fit(X, y)
    >>> ax = plots.backend_usage(model.usage_)
    """
    if not usage.stages:
        raise common.NothingToDraw("no backend was used")
    stages, ax = usage.stages, common.axes(ax)
    colours = [common.RED if one.metered else common.BLUE for one in stages]
    bars = ax.barh(range(len(stages)), [one.submissions for one in stages], color=colours)
    labels = [
        f"{one.submissions:,}" + (f" ({one.qpu_seconds:,.2f} QPU s)" if one.qpu_seconds else "")
        for one in stages
    ]
    ax.bar_label(bars, labels, padding=3, fontsize="small")
    ax.set_yticks(range(len(stages)), [common.literal(f"{s.task}, {s.backend}") for s in stages])
    ax.set(xlabel="submissions", xmargin=0.5, yinverted=True)
    ax.locator_params("x", integer=True)
    return ax
