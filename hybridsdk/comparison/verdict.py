"""A comparison's table, and what may be concluded from it."""

import html
import statistics
import textwrap
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hybridsdk.comparison.diagnostics import Diagnostics
from hybridsdk.comparison.intervals import CONFIDENCE, gain_intervals
from hybridsdk.comparison.models import GUESS
from hybridsdk.comparison.study import FoldResult, Study
from hybridsdk.encoding.summary import Summary
from hybridsdk.estimators.tasks import Classification
from hybridsdk.jobs.usage import Usage

BETTER, NO_BETTER, INCONCLUSIVE = "better", "no better than classical", "inconclusive"
_MARGIN = 0.02


@dataclass(frozen=True)
class Verdict:
    """The `gain` in `metric` of the best hybrid model over the best classical one, with bounds."""

    metric: str
    best_hybrid: str
    best_classical: str
    gain: float
    low: float
    high: float
    margin: float
    """The least gain that would matter."""

    @property
    def outcome(self) -> str:
        """`"better"`, `"no better than classical"` or `"inconclusive"`."""
        if self.low > 0:
            return BETTER
        return NO_BETTER if self.high < self.margin else INCONCLUSIVE

    def __str__(self) -> str:
        meaning = {
            BETTER: "It beats these baselines on this data. That is no evidence of quantum "
            "advantage: another classical model, or a simulation of the circuit, may do as well.",
            NO_BETTER: f"A gain of {self.margin:.2g} or more is ruled out.",
            INCONCLUSIVE: f"No gain is shown, nor is one of {self.margin:.2g} ruled out; more "
            "rows would narrow the interval.",
        }
        return (
            f"Verdict: {self.outcome}. The best hybrid model ({self.best_hybrid}) differs from the "
            f"best classical one ({self.best_classical}) by {self.gain:+.3g} in {self.metric}; the "
            f"{CONFIDENCE:.0%} interval is {self.low:+.3g} to {self.high:+.3g}. "
            f"{meaning[self.outcome]}"
        )


class Comparison(pd.DataFrame):
    """What `compare` returns: a DataFrame with a row for each model, best first.

    Its columns are each model's `kind`, the `features` that it saw, its `score`, a hybrid model's
    `gain` with its bounds `low` and `high`, and the `trials`, `seconds`, `qpu_seconds` and `cost`.

    Parameters
    ----------
    data, index, columns, dtype, copy
        As for a DataFrame.

    Attributes
    ----------
    verdict : Verdict
        Its `outcome` is "better", "no better than classical" or "inconclusive". It also has the
        `metric`, `best_hybrid`, `best_classical`, `gain`, `low`, `high` and `margin`.
    fold_scores : dict
        Each model's score on each fold.
    summaries : dict
        For each kernel and method, the `Summary` of what tuning chose in each fold.
    diagnostics : dict
        For each quantum kernel and method, figures on the first fold's held-out rows: `alignment`,
        `classical_alignment`, `geometric_difference`, `effective_dimension` and `concentration`.
    usage : Usage
        What the whole study used.
    notes : list of str
        What a reader of the table should know.
    seed : int
        The `random_state` that repeats the study.
    """

    _metadata: ClassVar[list[str]] = [
        "verdict",
        "fold_scores",
        "summaries",
        "diagnostics",
        "usage",
        "notes",
        "seed",
    ]
    verdict: Verdict
    fold_scores: dict[str, list[float]]
    summaries: dict[str, list[Summary]]
    diagnostics: dict[str, Diagnostics]
    usage: Usage
    notes: list[str]
    seed: int

    def __repr__(self) -> str:
        remarks = (textwrap.fill(remark, 96) for remark in self._remarks())
        return "\n".join([self.to_string(**self._style()), *remarks])

    def _repr_html_(self) -> str:
        remarks = "".join(f"<p>{html.escape(remark)}</p>" for remark in self._remarks())
        return str(self.to_html(**self._style())) + remarks

    def _style(self) -> dict[str, Any]:
        """How the table prints. QPU time and cost are left out where there are none."""
        free = [name for name in ("qpu_seconds", "cost") if name in self and not self[name].any()]
        shown = [name for name in self.columns if name not in free]
        return {"columns": shown, "float_format": "{:.3f}".format, "na_rep": ""}

    def _remarks(self) -> list[str]:
        return [*(f"Note: {note}" for note in self.notes), str(self.verdict)]


def conclude(
    study: Study, results: dict[str, list[FoldResult]], margin: float | None, notes: list[str]
) -> Comparison:
    """The table of a study's results, with its intervals, notes and verdict."""
    metric = _metric_name(study)
    folds = [
        np.array([one.blocks for one in fold]).T for fold in zip(*results.values(), strict=True)
    ]
    scored = [fold for fold in folds if np.isfinite(fold).all()]
    if len(scored) < 2:
        raise ValueError(f"{metric} gave a number on fewer than 2 folds; use fewer folds")
    if len(scored) < len(folds):
        notes = [
            *notes,
            f"Left out {len(folds) - len(scored)} folds on which {metric} is undefined",
        ]
    fold_scores = np.array([fold.mean(axis=0) for fold in scored])

    hybrids = {one.name for one in study.models.tested if one.hybrid}
    rows = [_row(name in hybrids, own) for name, own in results.items()]
    table = pd.DataFrame(rows, pd.Index(results, name="model"))
    hybrid = (table["kind"] == "hybrid").to_numpy()
    table["score"] = scores = pd.Series(fold_scores.mean(axis=0), table.index)
    best, best_classical = str(scores[hybrid].idxmax()), str(scores[~hybrid].idxmax())
    gains = scores[hybrid] - scores[best_classical]
    gains[gains.abs() < 1e-12 * abs(scores[best_classical])] = 0.0  # Rounding must not break a tie.
    table["gain"] = gains
    clusters = len(study.task.y if study.clusters is None else np.unique(study.clusters))
    resolution = 1 / clusters if isinstance(study.task, Classification) else 0.0
    low, high = gain_intervals(scored, hybrid, resolution)
    table.loc[hybrid, "low"], table.loc[hybrid, "high"] = low, high
    if gain_intervals(scored, table.index != GUESS, resolution)[0].max() <= 0:
        notes = [*notes, f"No model is shown to beat a {GUESS}"]

    if margin is None:  # An error has the target's units, so its margin is relative.
        margin = _MARGIN * (abs(scores[best_classical]) if metric.startswith("neg_") else 1)
    figures = gains[best], low.max(), high.max(), margin
    # In a tie, the classical model comes first.
    result = Comparison(table.sort_values(["score", "kind"], ascending=[False, True]))
    result.verdict = Verdict(metric, best, best_classical, *map(float, figures))
    result.fold_scores = dict(zip(results, fold_scores.T.tolist(), strict=True))
    result.usage = sum((one.usage for own in results.values() for one in own), Usage())
    result.summaries = {
        name: [Summary(**one.summary) for one in own if one.summary]
        for name, own in results.items()
        if own[0].summary
    }
    result.diagnostics = {
        name: Diagnostics(**own[0].diagnostics)
        for name, own in results.items()
        if own[0].diagnostics
    }
    result.notes, result.seed = [*notes, *_choices(best, result.summaries[best])], study.seed
    return result


def _choices(name: str, summaries: list[Summary]) -> list[str]:
    """What tuning chose for a model, and how much of it was learned without a circuit."""
    kernels = [one.kernel for one in summaries]
    usual, notes = statistics.mode(kernels), []
    qubits = max(one.qubits for one in summaries if one.kernel == usual)
    if qubits:
        notes.append(
            f"In {kernels.count(usual)} of {len(kernels)} folds, {name} used {usual}, on up to "
            f"{qubits} qubits"
        )
    if weights := [one.classical_parameters for one in summaries if one.classical_parameters]:
        notes.append(
            f"In {len(weights)} of {len(kernels)} folds, it trained up to {max(weights):,} weights "
            "classically before its kernel. The reduced baselines were given the same ones"
        )
    return notes


def _row(hybrid: bool, results: list[FoldResult]) -> dict[str, Any]:
    usage = sum((one.usage for one in results), Usage())
    features = {one.features for one in results}
    return {
        "kind": "hybrid" if hybrid else "classical",
        "features": features.pop() if len(features) == 1 else "varies by fold",
        **dict.fromkeys(["score", "gain", "low", "high"], np.nan),
        "trials": max(one.trials for one in results),
        "seconds": sum(one.seconds for one in results),
        "qpu_seconds": usage.qpu_seconds,
        "cost": usage.cost,
    }


def _metric_name(study: Study) -> str:
    if study.scoring is not None:
        return study.scoring if isinstance(study.scoring, str) else "score"
    return "accuracy" if isinstance(study.task, Classification) else "r2"
