"""Tuning: a race among encodings and penalties, and then the trainable angles."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding import angles
from hybridsdk.encoding.basis import choose_landmarks, plan_basis, stratified_sample
from hybridsdk.encoding.candidates import Candidates
from hybridsdk.encoding.encoder import Encoder
from hybridsdk.encoding.learner import Learner
from hybridsdk.encoding.likelihood import alignment
from hybridsdk.encoding.race import Entry, race, winner
from hybridsdk.encoding.scaling import Scaling
from hybridsdk.encoding.scoring import FoldScorer, evaluations
from hybridsdk.encoding.settings import Tuning
from hybridsdk.encoding.splits import Split, restrict
from hybridsdk.encoding.trial import Trial
from hybridsdk.jobs.classical import Minimization
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.progress import report
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.seeds import derive_seed

_ANGLE_SCALES = 0.4, None  # where a map's own angles are tried, besides the best untrained scale


@dataclass(frozen=True, eq=False)
class Choice:
    """All that tuning decided. A journal keeps it, so that a resumed fit runs the same circuits."""

    trial: Trial
    history: list[Trial]
    scaling: Scaling
    gamma: float | None = None

    def to_data(self) -> dict[str, Any]:
        """The choice as plain data."""
        trials = [vars(trial) for trial in (self.trial, *self.history)]
        return {"trials": trials, "scaling": self.scaling.to_data(), "gamma": self.gamma}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Choice":
        """The choice that `to_data` made this of."""
        trial, *history = map(Trial.from_data, data["trials"])
        return cls(trial, history, Scaling.from_data(data["scaling"]), data["gamma"])


class Tuner:
    """Chooses among `candidates` for a `learner` on the `splits` of the rows of `X`."""

    def __init__(
        self,
        tuning: Tuning,
        candidates: Candidates,
        X: Floats,
        learner: Learner,
        splits: list[Split],
        scheduler: Scheduler,
        landmarks: int | None,
        seed: int,
    ) -> None:
        if candidates.adds_angles:  # Naming an objective asks for the layer.
            tuning = clone(tuning).set_params(objective=angles.objective_of(tuning, offline=True))
        self._tuning, self._offline, self._learner = tuning, candidates.offline, learner
        self._rows = stratified_sample(learner.strata, tuning.max_rows, derive_seed(seed, "rows"))
        self._splits, self._everyone = restrict(splits, self._rows), np.arange(len(self._rows))
        learner = learner.for_tuning(self._rows, X[self._rows], self._offline)
        targets, training_seed = learner.targets(), derive_seed(seed, "training")
        self._encoder = Encoder(candidates.kernels, X, self._rows, targets, training_seed)
        marks = choose_landmarks(learner.strata, landmarks, derive_seed(seed, "marks"))
        self._scorer = FoldScorer(
            self._encoder, learner, tuning, scheduler, self._offline, marks, training_seed
        )
        self._objective = angles.objective_of(tuning, self._offline)
        self._turns = bool(self._splits) and (targets is not None or self._objective == "score")
        self._settings = learner.settings()
        encodings = [self._started(one, derive_seed(seed, "angles")) for one in candidates.trials]
        self.trials = self._with_settings(encodings)
        """Those of the race, with the default first."""

    def tune(self) -> Choice:
        """Run the search, and train the winner's encoding on the whole sample."""
        best, history = self._search()
        reduced = self._encoder.reduced(best, self._everyone)
        scaling, chosen = self._scorer.settled(best, reduced, self._everyone)
        gamma = None if chosen.narrowness is None else self._scorer.kernel(scaling, chosen).gamma
        return Choice(chosen, [chosen if one is best else one for one in history], scaling, gamma)

    def kernel(self, choice: Choice) -> Kernel:
        """The kernel of the final fit."""
        kernel = self._encoder.kernel(choice.scaling, choice.trial)
        return kernel if choice.gamma is None else kernel.having(gamma=choice.gamma)

    def dearest(self) -> Choice:
        """For plans: a choice whose circuit is as long as any that is paid for."""
        first = self.trials[0]
        trial = replace(first, reduction=None, angles=(1.0,) * self._angle_count(first) or None)
        reduced = self._encoder.reduced(trial, self._everyone)
        return Choice(trial, [], self._encoder.scaled(reduced, trial))

    def saw_labels(self, trial: Trial) -> bool:
        """Whether the trial's final matrix has seen the labels of the rows that folds score."""
        return bool(self._splits) and (trial.trained or self._is_aligned(trial))

    def held_out(self, trial: Trial) -> tuple[Indices, Floats]:
        """Rows of `X`, and the trial's outputs on them when each fold trains its own encoding.

        They are simulated, wherever tuning ran, so that they cost nothing.
        """
        learner = self._learner.for_tuning(self._rows, self._encoder.X, offline=True)
        scorer, outputs = replace(self._scorer, learner=learner, offline=True), []
        if trial.trains_angles or self._is_aligned(trial):
            trial = replace(trial, angles=self.trials[0].angles)
        for split in self._splits:
            own = trial
            if self._is_aligned(trial):
                own = max(self._align(trial, split[0]), key=lambda step: step.merit)
            outputs.append(learner.held_out(scorer.gram(own, split[0]), split, own))
        rows = np.concatenate([test for _, test in self._splits])
        return self._rows[rows], np.vstack(outputs)

    def plan(self) -> Usage:
        """The most that tuning can use of the backends. Simulated work is counted roughly."""
        if not self._splits:
            return Usage()
        choice, scorer = self.dearest(), self._scorer
        X = choice.scaling(self._encoder.X)
        matrix = plan_basis(scorer.stand_in(self.kernel(choice)), X, scorer.landmarks)
        count, rounds = self._angle_count(choice.trial), 0
        if count:
            rounds = angles.evaluation_limit(self._tuning, count, self._by_gradient)
        matrices = sum(len(self._splits) if one.trained else 1 for one in evaluations(self.trials))
        matrices += rounds + (choice.trial.narrowness is not None)
        scores = scorer.learner.plan_scores(self._splits)
        usage = sum([matrix] * matrices + [scores] * (len(self.trials) + rounds), Usage())
        if rounds:
            usage += scorer.scheduler.simulator.plan(Minimization(np.sum, [0.0]))
        note = "tuning is simulated, offline" if self._offline else "tuning runs on the backends"
        stages = usage.as_task("tuning").stages
        return Usage((*(replace(first, note=note) for first in stages[:1]), *stages[1:]))

    @property
    def _by_gradient(self) -> bool:
        return self._offline and self._objective != "score"

    def _search(self) -> tuple[Trial, list[Trial]]:
        """The best trial, and all of them in order."""
        if not self._splits or (len(self.trials) == 1 and not self._angle_count(self.trials[0])):
            return self.trials[0], []
        entries = self._race(self.trials)
        best = winner(entries)
        if np.isnan(best.scored().score):
            raise ValueError(f"{self._scorer.learner.scoring_name} gave no number on any fold")
        turning = self._angle_count(best.trial) > 0
        if turning and self._objective == "likelihood":
            entries += self._race([best.trial, *self._with_trained_angles(best.trial)])[1:]
            best, turning = winner(entries), False
        history = [entry.scored() for entry in entries]
        chosen = history[entries.index(best)]
        if turning:
            report("Tuning the trainable angles")
            by_gradient, rows = self._by_gradient, self._everyone
            loop = self._align(chosen, rows) if by_gradient else self._papers_loop(chosen)
            history += [trial for trial in loop if trial is not chosen]
            chosen = max(loop, key=lambda trial: trial.merit)
        # Two penalties can come to the same, once the learner has lowered them to what it serves.
        return chosen, list(dict.fromkeys(history))

    def _race(self, trials: list[Trial]) -> list[Entry]:
        drop = self._offline and self._tuning.scales is None
        return race(trials, self._splits, self._scorer, drop)

    def _with_trained_angles(self, best: Trial) -> list[Trial]:
        """The untrained scores say little where the angles matter, so other scales get a turn."""
        starts, kernel = [best], self._encoder.kernels[best.kernel]
        if isinstance(kernel, QuantumKernel) and angles.has_own_angles(kernel):
            starts += [
                trial
                for trial in evaluations(self.trials)
                if trial.scale in _ANGLE_SCALES and not (trial.trained or trial.evened)
            ]
        turned = (replace(trial, trains_angles=True) for trial in starts)
        return list(dict.fromkeys(self._with_settings(list(turned))))

    def _is_aligned(self, trial: Trial) -> bool:
        return self._objective == "alignment" and self._angle_count(trial) > 0

    def _align(self, start: Trial, rows: Indices) -> list[Trial]:
        scaling = self._encoder.scaled(self._encoder.reduced(start, rows), start)
        steps = angles.alignment_steps(*self._scorer.angle_problem(scaling, start, rows))
        return [_aligned(replace(start, angles=tuple(x.tolist())), value) for x, value in steps]

    def _papers_loop(self, start: Trial) -> list[Trial]:
        origin, target = self._scorer.start_of(start), self._tuning.target
        if target is None:
            target = self._scorer.learner.perfect_score
        trials = [start if self._objective == "score" else self._judged(start)]

        def merit(point: Floats) -> float:
            if not np.array_equal(point, origin):
                within = angles.within_domain(self._encoder.kernels[start.kernel], point)
                trials.append(self._judged(replace(start, angles=tuple(within.tolist()))))
            # The solver sees the target as reached exactly when the score does.
            return np.inf if trials[-1].score >= target else trials[-1].merit

        simulator = self._scorer.scheduler.simulator
        angles.climb_without_gradient(merit, origin, self._tuning, simulator)
        return trials

    def _judged(self, trial: Trial) -> Trial:
        if self._objective == "score":
            return Entry(trial, self._scorer([trial], self._splits)[0]).scored()
        assert self._encoder.targets is not None
        matrix = self._scorer.gram(trial, self._everyone).dense()
        return _aligned(trial, alignment(matrix, self._encoder.targets)[0])

    def _angle_count(self, trial: Trial) -> int:
        return self._scorer.angle_count(trial) if self._turns else 0

    def _started(self, trial: Trial, seed: int) -> Trial:
        count = self._angle_count(trial)
        if self._tuning.start != "random" or not count:
            return trial
        drawn = np.random.default_rng(seed).uniform(-2 * np.pi, 2 * np.pi, count)
        drawn = angles.within_domain(self._encoder.kernels[trial.kernel], drawn)
        return replace(trial, angles=tuple(drawn.tolist()))

    def _with_settings(self, trials: list[Trial]) -> list[Trial]:
        return [replace(t, C=s.C, balance=s.balance) for t in trials for s in self._settings]


def _aligned(trial: Trial, value: float) -> Trial:
    return replace(trial, score=value, merit=value, error=0.0, folds=0)
