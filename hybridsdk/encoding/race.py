"""Scores trials fold by fold, drops those that fall clearly behind, and picks the winner."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.encoding.learner import FoldScore
from hybridsdk.encoding.splits import Split
from hybridsdk.encoding.trial import Trial
from hybridsdk.progress import report

_FEWEST_ROWS = 60  # that are scored before any trial is dropped
_CLEARLY = 2.0  # standard errors

Scorer = Callable[[Sequence[Trial], Sequence[Split]], list[list[FoldScore]]]


@dataclass(eq=False)
class Entry:
    """A trial, and its scores on the first so many folds."""

    trial: Trial
    folds: list[FoldScore] = field(default_factory=list)

    def merits(self) -> Floats:
        """Those of all its folds, in one array."""
        return np.concatenate([fold.merits for fold in self.folds])

    def merit(self) -> float:
        """The mean of the merits that are numbers; minus infinity if none is."""
        merits = self.merits()
        merits = merits[~np.isnan(merits)]
        return float(merits.mean()) if len(merits) else -np.inf

    def leads(self, other: "Entry", errors: float) -> bool:
        """Whether it beats `other` on the same rows by over so many standard errors."""
        differences = self.merits() - other.merits()
        differences = differences[np.isfinite(differences)]
        if len(differences) < 3:
            return False
        return bool(differences.mean() > errors * differences.std() / np.sqrt(len(differences) - 1))

    def scored(self) -> Trial:
        """The trial, with what its folds showed."""
        scores = [fold.score for fold in self.folds if not np.isnan(fold.score)]
        return replace(
            self.trial,
            C=min(fold.C for fold in self.folds),
            score=float(np.mean(scores or np.nan)),
            error=float(np.std(scores) / np.sqrt(len(scores) - 1)) if len(scores) > 1 else 0.0,
            merit=self.merit(),
            folds=len(self.folds),
        )


def race(
    trials: Sequence[Trial], splits: Sequence[Split], score: Scorer, drop: bool
) -> list[Entry]:
    """An entry for each trial. Unless `drop` is set, each is scored on every fold."""
    entries = [Entry(trial) for trial in trials]
    running = entries
    for start, stop in itertools.pairwise([0, *(_pauses(splits) if drop else []), len(splits)]):
        if start:
            running = _survivors(running)
        report(f"Tuning {len(running)} settings on fold {start + 1} of {len(splits)}")
        scores = score([entry.trial for entry in running], splits[start:stop])
        for entry, folds in zip(running, scores, strict=True):
            entry.folds += folds
    return entries


def winner(entries: Sequence[Entry]) -> Entry:
    """The best entry that finished. One that is not plain must win by a standard error.

    Among so many trials some win by luck, and luck costs least with a plain one.
    """
    folds = max(len(entry.folds) for entry in entries)
    finished = sorted((e for e in entries if len(e.folds) == folds), key=Entry.merit, reverse=True)
    plain = next((entry for entry in finished if entry.trial.plain), finished[0])
    if len(plain.merits()) < 3:  # too few to have a standard error
        return finished[0]
    return next(entry for entry in finished if entry is plain or entry.leads(plain, 1.0))


def _pauses(splits: Sequence[Split]) -> list[int]:
    """After how many folds to drop trials. Each pause means evaluating the kernels again."""
    scored = np.cumsum([len(test) for _, test in splits])
    first = int(np.searchsorted(scored, _FEWEST_ROWS)) + 1
    return [folds for folds in (first, first + 1) if folds < len(splits) - 1]


def _survivors(entries: list[Entry]) -> list[Entry]:
    """Those not clearly behind the leader, and the best plain one, which the winner must beat."""
    leader = max(entries, key=Entry.merit)
    plain = max((e for e in entries if e.trial.plain), key=Entry.merit, default=leader)
    return [entry for entry in entries if entry is plain or not leader.leads(entry, _CLEARLY)]
