"""Tuning: a grid over scaling and C, then the paper's COBYLA loop on the trainable angles."""

import itertools
import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.basis import build_basis, choose_landmarks, plan_basis, stratified_sample
from hybridsdk.encoding.settings import Encoder, Trial, Tuning
from hybridsdk.encoding.splits import Split, restrict
from hybridsdk.estimators.tasks import Task
from hybridsdk.estimators.training import Trainer, stand_in_gram
from hybridsdk.estimators.validation import make_scorer
from hybridsdk.jobs.classical import Minimization
from hybridsdk.jobs.gram import Gram
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.seeds import derive_seed

_MAX_SIMULATED_QUBITS = 20

logger = logging.getLogger("hybridsdk.progress")


@dataclass(frozen=True)
class Search:
    """What a tuner is to look at. `C` is the user's, if they gave one."""

    tuning: Tuning
    encoder: Encoder
    X: Floats
    task: Task
    splits: list[Split]
    scoring: Any
    C: float | None
    may_balance: bool


def _best(trials: list[Trial]) -> Trial:
    """Features as given must win by a standard error: where they win by luck, they are useless."""
    ranked = sorted(trials, key=lambda trial: -np.nan_to_num(trial.merit, nan=-np.inf))
    first, scaled = ranked[0], next((one for one in ranked if one.scale is not None), ranked[0])
    return scaled if first.score - scaled.score <= np.hypot(first.error, scaled.error) else first


def _in_proportion(task: Task, rows: Indices) -> Task:
    """A sample has extra rows of a rare class. Weights give each class its true share again."""
    strata = task.strata[rows]
    stands_for = np.bincount(task.strata)[strata] / np.bincount(strata)[strata]
    return replace(task.subset(rows), weights=task.weights[rows] * stands_for / stands_for.mean())


class Tuner:
    """Scores settings on folds of the training rows. `final` is the trainer of the final fit."""

    def __init__(self, search: Search, final: Trainer, landmarks: int | None = None) -> None:
        tuning, kernel = search.tuning, search.encoder.kernel
        self._search, self._final = search, final
        rows = stratified_sample(
            search.task.strata, tuning.max_rows, derive_seed(final.seed, "rows")
        )
        self._X, self._task = search.X[rows], _in_proportion(search.task, rows)
        self._splits = restrict(search.splits, rows)
        marks_seed = derive_seed(final.seed, "marks")
        self._landmarks = choose_landmarks(self._task.strata, landmarks, marks_seed)
        # The best C falls about as the root of the number of rows, so a sample needs a larger one.
        self._boost = float(np.sqrt(len(search.X) / len(rows)))
        self._scorer = make_scorer(self._task, self._X, search.scoring)

        qubits = self._angle_count = 0
        if isinstance(kernel, QuantumKernel):
            feature_map = kernel.resolved_map()
            qubits = feature_map.qubit_count(search.encoder.width)
            if tuning.max_iter and self._splits:
                self._angle_count = feature_map.angle_count(search.encoder.width)
        self._simulated = tuning.on == "simulator" and qubits <= _MAX_SIMULATED_QUBITS
        self._trainer = final
        if self._simulated:
            self._trainer = Trainer(final.method.surrogate(), final.scheduler.simulator, final.seed)

    def grid(self) -> list[list[Trial]]:
        """The first stage's trials, grouped by kernel matrix. The very first is the default."""
        search, tuning = self._search, self._search.tuning
        scales = search.encoder.default_scales() if tuning.scales is None else tuning.scales
        unit = 1.0 if self._final.method.squared_loss else search.task.unit
        unit /= self._boost * float(search.task.weights.mean())
        Cs = [C * unit for C in tuning.Cs] if search.C is None else [search.C]
        balances = [True, False] if search.may_balance and search.task.skewed else [False]
        angles = None
        if tuning.start == "random" and self._angle_count:
            rng = np.random.default_rng(derive_seed(self._final.seed, "angles"))
            angles = tuple(rng.uniform(-2 * np.pi, 2 * np.pi, self._angle_count).tolist())
        return [
            [Trial(scale, C, balanced, angles) for C, balanced in itertools.product(Cs, balances)]
            for scale in scales
        ]

    @property
    def dearest(self) -> Trial:
        """For plans: a trial whose circuit is as long as any that tuning may choose."""
        return replace(self.grid()[0][0], angles=(1.0,) * self._angle_count or None)

    def tune(self) -> tuple[Trial, list[Trial]]:
        """The best trial, and all of them in order."""
        grid = self.grid()
        if not self._splits or (len(grid) * len(grid[0]) == 1 and not self._angle_count):
            return grid[0][0], []
        logger.info("Tuning scaling and C")
        each = self._final.scheduler.map if self._simulated else map
        history = list(itertools.chain(*each(self._score, grid)))
        best = _best(history)
        if np.isnan(best.score):
            raise ValueError(f"scoring={self._search.scoring!r} gave no number on any fold")
        if not self._angle_count:
            return best, history
        logger.info("Tuning the trainable angles")
        loop = self._tune_angles(best)
        return max(loop, key=lambda trial: trial.merit), history + [
            t for t in loop if t is not best
        ]

    def plan(self) -> Usage:
        grid, tuning = self.grid(), self._search.tuning
        if not self._splits:
            return Usage()
        trial = self.dearest
        rounds = tuning.max_iter if self._angle_count else 0
        kernel = plan_basis(self._kernel(trial), self._scaled(trial), self._landmarks)
        trains = [train for train, _ in self._splits]
        fit = self._trainer.plan(self._task, stand_in_gram(len(self._X), None), 1e-3, trains)
        usage = sum(
            [kernel] * (len(grid) + rounds) + [fit] * (len(grid) * len(grid[0]) + rounds), Usage()
        )
        if rounds:
            usage += self._trainer.scheduler.simulator.plan(Minimization(np.sum, [0.0]))
        note = "tuning is simulated, offline" if self._simulated else "tuning runs on the backends"
        first, *rest = usage.as_task("tuning").stages
        return Usage((replace(first, note=note), *rest))

    def _tune_angles(self, start: Trial) -> list[Trial]:
        tuning, kernel = self._search.tuning, self._search.encoder.kernel
        given = kernel.angles if start.angles is None else start.angles
        origin = np.zeros(self._angle_count) if given is None else np.array(given, dtype=float)
        aligning = tuning.objective == "alignment"
        target = tuning.target
        if target is None:
            target = 1.0 if self._search.scoring is None else np.inf
        trials = [self._align(start) if aligning else start]

        def objective(angles: Floats) -> float:
            if not np.array_equal(angles, origin):
                trial = replace(start, angles=tuple(angles.tolist()))
                trials.append(self._align(trial) if aligning else self._score([trial])[0])
            # The solver sees the target as reached exactly when the score does.
            return -np.inf if trials[-1].score >= target else -trials[-1].merit

        step = 1.0 if tuning.start == "random" else 0.5
        problem = Minimization(objective, origin, step=step, max_evaluations=tuning.max_iter)
        self._trainer.scheduler.simulator.run(problem)
        return trials

    def _score(self, trials: list[Trial]) -> list[Trial]:
        """Score trials that share a kernel matrix."""
        gram, scored = self._gram(trials[0]), []
        for trial in dict.fromkeys(self._served(trial, gram) for trial in trials):
            task = self._task.balanced() if trial.balanced else self._task
            outputs = self._trainer.held_out(task, gram, trial.C * self._boost, self._splits)
            folds = [(test, out) for (_, test), out in zip(self._splits, outputs, strict=True)]
            scores = [one for fold in folds if not np.isnan(one := self._scorer(*fold))]
            loss = float(np.mean([task.loss(*fold) for fold in folds]))
            error = float(np.std(scores) / np.sqrt(len(scores) - 1)) if len(scores) > 1 else 0.0
            score = float(np.mean(scores or np.nan))
            scored.append(replace(trial, score=score, loss=loss, error=error))
        return scored

    def _served(self, trial: Trial, gram: Gram) -> Trial:
        """The trial, with its C sized to the kernel, and no more than the final method serves."""
        if self._search.C is not None:
            return trial
        if not self._search.encoder.kernel.scales:  # a user's own, whose entries may be of any size
            trial = replace(trial, C=trial.C / (float(gram.dense().diagonal().mean()) or 1.0))
        if np.isinf(self._final.method.max_condition):
            return trial
        task = self._task.balanced() if trial.balanced else self._task
        root = np.sqrt(task.weights)
        norm = float((np.abs(gram.dense()) @ root * root).max()) * self._boost**2
        return replace(trial, C=min(trial.C, self._final.method.largest_penalty(norm)))

    def _align(self, trial: Trial) -> Trial:
        """Centred kernel-target alignment (Cortes, Mohri and Rostamizadeh, 2012)."""
        matrix, ideal = self._gram(trial).dense(), self._task.ideal_factor()
        matrix = matrix - matrix.mean(axis=0) - matrix.mean(axis=1)[:, None] + matrix.mean()
        ideal = ideal - ideal.mean(axis=0)
        norms = np.linalg.norm(matrix) * np.linalg.norm(ideal.T @ ideal)
        return replace(
            trial, score=float((ideal * (matrix @ ideal)).sum() / (norms or 1)), loss=0.0, error=0.0
        )

    def _gram(self, trial: Trial) -> Gram:
        return build_basis(self._kernel(trial), self._scaled(trial), self._landmarks).gram

    def _scaled(self, trial: Trial) -> Floats:
        return self._search.encoder.scaling(trial)(self._X)

    def _kernel(self, trial: Trial) -> Kernel:
        kernel = self._search.encoder.kernel_for(trial)
        return kernel.simulated_on(self._trainer.scheduler) if self._simulated else kernel
