"""The SVM as tuning and fitting see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.learner import FoldScore, Learner
from hybridsdk.encoding.splits import Split
from hybridsdk.encoding.trial import Trial
from hybridsdk.estimators.tasks import Task
from hybridsdk.estimators.training import Machine, Trainer, stand_in_gram
from hybridsdk.estimators.validation import make_scorer
from hybridsdk.jobs.gram import Gram
from hybridsdk.jobs.usage import Usage

# How far skewed classes are weighted towards equal totals. The default score is best served by a
# half where one class dominates, and by less elsewhere. With none, rare classes go unpredicted.
_BALANCES, _BALANCES_FOR_ANY_SCORE = (0.25, 0.5), (0.0, 0.5, 1.0)


@dataclass(frozen=True, eq=False)
class SvmLearner(Learner):
    """A task and its trainer. `C` is the user's, if they gave one; otherwise `Cs` are tried."""

    task: Task
    trainer: Trainer
    C: float | None
    Cs: tuple[float, ...] = ()
    scoring: Any = None
    may_balance: bool = False
    any_size: bool = False
    """Whether the kernel is a user's own, whose entries may be far from 1."""
    X: Floats | None = None
    """In tuning, the features, which a user's scorer is shown."""
    boost: float = 1.0
    """In tuning, how much larger a C the sample needs than all the rows do."""
    offline: bool = False

    @property
    def strata(self) -> Indices:
        return self.task.strata

    @property
    def scoring_name(self) -> str:
        if self.scoring is None:
            return self.task.scoring_name
        return self.scoring if isinstance(self.scoring, str) else "your own score"

    @property
    def perfect_score(self) -> float:
        return 1.0 if self.scoring is None else np.inf

    def targets(self) -> Floats:
        return self.task.targets()

    def settings(self) -> list[Trial]:
        unit = 1.0 if self.trainer.method.squared_loss else self.task.unit
        unit /= self.boost * float(self.task.weights.mean())
        Cs = [C * unit for C in self.Cs] if self.C is None else [self.C]
        balances: tuple[float, ...] = (0.0,)
        if self.may_balance and self.task.skewed:
            balances = _BALANCES if self.scoring is None else _BALANCES_FOR_ANY_SCORE
        return [Trial(C=C, balance=balance) for C in Cs for balance in balances]

    def for_tuning(self, rows: Indices, X: Floats, offline: bool) -> Self:
        # The best C falls about as the root of the number of rows.
        boost = float(np.sqrt(len(self.strata) / len(rows)))
        weights = self.task.weights[rows] * shares_restored(self.strata, rows)
        task = replace(self.task.subset(rows), weights=weights)
        return replace(self, task=task, X=X, boost=boost, offline=offline)

    def scores(self, gram: Gram, split: Split, trials: Sequence[Trial]) -> list[FoldScore]:
        scores: dict[int, FoldScore] = {}
        for balance in {trial.balance for trial in trials}:
            task = self.task.balanced(balance)
            solve, serve = self._solver(task, gram, split), self._served(task, gram)
            own = [place for place, trial in enumerate(trials) if trial.balance == balance]
            # Each solve starts from the one before, which is quickest if C rises.
            for place in sorted(own, key=lambda place: trials[place].C):
                C = serve(trials[place])
                scores[place] = self._judged(split[1], solve(C * self.boost), C)
        return [scores[place] for place in range(len(trials))]

    def point(self, best: float) -> float:
        # A user's score, such as a squared error, may be in any unit.
        return super().point(best) * (1.0 if self.scoring is None else abs(best))

    def held_out(self, gram: Gram, split: Split, trial: Trial) -> Floats:
        return self._solver(self.task.balanced(trial.balance), gram, split)(trial.C * self.boost)

    def train(self, gram: Gram, trial: Trial) -> Machine:
        task = self.task.balanced(trial.balance)
        return self.trainer.train(task, gram, trial.C, [np.arange(len(gram))])[0]

    def plan_scores(self, splits: Sequence[Split]) -> Usage:
        if self.offline:
            return Usage()
        gram = stand_in_gram(len(self.strata), None)
        return self.trainer.plan(self.task, gram, 1e-3, [train for train, _ in splits])

    def plan_training(self, rank: int | None) -> Usage:
        rows = len(self.strata)
        served = self.trainer.method.largest_penalty(rows * self.task.weights.max())
        C = min(max(trial.C for trial in self.settings()), served)
        return self.trainer.plan(self.task, stand_in_gram(rows, rank), C, [np.arange(rows)])

    def _solver(self, task: Task, gram: Gram, split: Split) -> Callable[[float], Floats]:
        """A function from C to the outputs on the split's held-out rows."""
        trainer = self.trainer.surrogate() if self.offline else self.trainer
        method = trainer.method
        if self.offline and method.path is not None:
            duals = task.packed_duals(split[0])
            path = method.path(gram.dense(), duals, task.weights, task.epsilon, task.unit)
            return lambda C: path.outputs(C, split[1])
        return lambda C: trainer.held_out(task, gram, C, [split])[0]

    def _served(self, task: Task, gram: Gram) -> Callable[[Trial], float]:
        """Gives a trial's C sized to the kernel, and no more than the final method serves."""
        size, limit, method = 1.0, np.inf, self.trainer.method
        if self.C is None and self.any_size:
            size = float(gram.dense().diagonal().mean()) or 1.0
        if self.C is None and np.isfinite(method.max_condition):
            root = np.sqrt(task.weights)
            norm = float((np.abs(gram.dense()) @ root * root).max()) * self.boost**2
            limit = method.largest_penalty(norm)
        return lambda trial: min(trial.C / size, limit)

    def _judged(self, rows: Indices, outputs: Floats, C: float) -> FoldScore:
        merits = self.task.merits(rows, outputs)
        if self.scoring is None:
            return FoldScore(self.task.score(rows, outputs), merits, C)
        assert self.X is not None
        score = make_scorer(self.task, self.X, self.scoring)(rows, outputs)
        tie_break = 1e-3 * abs(score) * np.tanh(merits.mean())
        return FoldScore(score, np.array([score + tie_break]), C)


def shares_restored(strata: Indices, rows: Indices) -> Floats:
    """A sample has extra rows of a rare class. These weights give each class its true share."""
    own = strata[rows]
    stands_for: Floats = np.bincount(strata)[own] / np.bincount(own)[own]
    return stands_for / float(stands_for.mean())
