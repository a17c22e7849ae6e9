"""Evaluates the kernel matrices of trials, and scores a learner on folds of them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding import angles
from hybridsdk.encoding.basis import build_basis, stratified_sample
from hybridsdk.encoding.encoder import Encoder
from hybridsdk.encoding.learner import FoldScore, Learner
from hybridsdk.encoding.scaling import Scaling
from hybridsdk.encoding.settings import Tuning
from hybridsdk.encoding.splits import Split
from hybridsdk.encoding.trial import Trial
from hybridsdk.jobs.gram import Gram
from hybridsdk.kernels.base import Descriptions, Kernel
from hybridsdk.kernels.classical import RbfKernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler

_ANGLE_ROWS = 256  # that a gradient by the angles is taken on


@dataclass(frozen=True, eq=False)
class FoldScorer:
    """Works on tuning's sample of the rows. Whatever it trains sees one fold's training side.

    If it is `offline`, kernels run on the scheduler's simulator, with the noise in store for them.
    """

    encoder: Encoder
    learner: Learner
    tuning: Tuning
    scheduler: Scheduler
    offline: bool
    landmarks: Indices | None
    seed: int

    def __call__(self, trials: Sequence[Trial], splits: Sequence[Split]) -> list[list[FoldScore]]:
        """Each trial's score on each split. Trials share whatever they have in common."""
        tasks = []
        for places in _grouped(trials, _form):
            own = [trials[place] for place in places]
            shares = [[split] for split in splits] if own[0].trained else [splits]
            tasks += [(places, (own, share)) for share in shares]
        each = self.scheduler.map if self.offline else map
        scores: list[list[FoldScore]] = [[] for _ in trials]
        done = each(self._score_form, [task for _, task in tasks])
        for (places, _), results in zip(tasks, done, strict=True):
            for place, folds in zip(places, results, strict=True):
                scores[place] += folds
        return scores

    def gram(self, trial: Trial, rows: Indices) -> Gram:
        """The trial's matrix for the whole sample, trained on the labels of `rows`."""
        return next(self._grams([trial], rows))[1]

    def settled(self, trial: Trial, reduced: Scaling, rows: Indices) -> tuple[Scaling, Trial]:
        """The trial's scaling, and the trial with any angles trained on the labels of `rows`."""
        scaling = self.encoder.scaled(reduced, trial)
        if not trial.trains_angles:
            return scaling, trial
        rows = self.encoder.distinct(rows)
        rows = rows[stratified_sample(self.learner.strata[rows], _ANGLE_ROWS, self.seed)]
        found = angles.most_likely_angles(*self.angle_problem(scaling, trial, rows))
        return scaling, replace(trial, angles=tuple(found.tolist()))

    def angle_problem(
        self, scaling: Scaling, trial: Trial, rows: Indices
    ) -> tuple[QuantumKernel, Floats, Floats, Floats, int, Scheduler]:
        """The arguments of a gradient method, which climbs on the exact kernel."""
        kernel, simulator = self.kernel(scaling, trial), self.scheduler.simulator
        assert isinstance(kernel, QuantumKernel)
        assert self.encoder.targets is not None
        start = angles.nudged(self.start_of(trial), self.seed)
        limit = angles.evaluation_limit(self.tuning, len(start), by_gradient=True)
        X, targets = scaling(self.encoder.X[rows]), self.encoder.targets[rows]
        return kernel.exact_on(simulator), X, targets, start, limit, simulator

    def start_of(self, trial: Trial) -> Floats:
        """The angles that the trial has before they are trained."""
        kernel = self.encoder.kernels[trial.kernel]
        given = kernel.angles if trial.angles is None else trial.angles
        return np.zeros(self.angle_count(trial)) if given is None else np.array(given, dtype=float)

    def angle_count(self, trial: Trial) -> int:
        """How many angles of the trial's kernel are to be trained."""
        width = trial.width or self.encoder.X.shape[1]
        return angles.angle_count(self.encoder.kernels[trial.kernel], width, self.tuning)

    def kernel(self, scaling: Scaling, trial: Trial) -> Kernel:
        """The kernel for a final fit, with `gamma` fitted to the sample if the trial says so."""
        kernel = self.encoder.kernel(scaling, trial)
        if trial.narrowness is None:
            return kernel
        vectors = self.stand_in(kernel).describe(scaling(self.encoder.X))
        return kernel.having(gamma=2 * trial.narrowness / spread_of(vectors))

    def stand_in(self, kernel: Kernel) -> Kernel:
        """What tuning evaluates in place of the kernel."""
        return kernel.simulated_on(self.scheduler.simulator) if self.offline else kernel

    def _score_form(self, task: tuple[list[Trial], Sequence[Split]]) -> list[list[FoldScore]]:
        trials, splits = task
        scores: list[list[FoldScore]] = [[] for _ in trials]
        for places, gram in self._grams(trials, splits[0][0]):
            for split in splits:
                folds = self.learner.scores(gram, split, [trials[place] for place in places])
                for place, fold in zip(places, folds, strict=True):
                    merits = self.encoder.pooled(split[1], fold.merits)
                    scores[place].append(replace(fold, merits=merits))
        return scores

    def _grams(self, trials: list[Trial], rows: Indices) -> Iterator[tuple[list[int], Gram]]:
        """Each matrix of some trials of one form, with the places of the trials that use it."""
        reduced = self.encoder.reduced(trials[0], rows)
        for places in _grouped(trials, _circuit):
            scaling, trial = self.settled(trials[places[0]], reduced, rows)
            kernel, X = self.stand_in(self.encoder.kernel(scaling, trial)), scaling(self.encoder.X)
            if trial.narrowness is None:
                yield places, build_basis(kernel, X, self.landmarks).gram
                continue
            # The projected kernel is a Gaussian of the Bloch vectors, so one run serves any gamma.
            vectors = kernel.describe(X)
            for narrowness in dict.fromkeys(trials[place].narrowness or 0.0 for place in places):
                gaussian = RbfKernel(narrowness / spread_of(vectors))
                own = [place for place in places if trials[place].narrowness == narrowness]
                yield own, build_basis(gaussian, vectors, self.landmarks).gram


def evaluations(trials: Sequence[Trial]) -> list[Trial]:
    """One trial for each run of a circuit over the rows that scoring `trials` on a fold takes."""
    return [trials[places[0]] for places in _grouped(trials, lambda t: (_form(t), _circuit(t)))]


def _form(trial: Trial) -> Hashable:
    """Trials of one form share their reduction, and the folds that each matrix serves."""
    return trial.scale is None, trial.width, trial.reduction, trial.evened, trial.trains_angles


def _circuit(trial: Trial) -> Hashable:
    """Trials of one form that agree in this run the same circuits."""
    own_gamma = trial.narrowness if trial.trains_angles else None
    return trial.kernel, trial.scale, trial.squashed, trial.angles, own_gamma


def _grouped(trials: Sequence[Trial], key: Callable[[Trial], Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for place, trial in enumerate(trials):
        groups[key(trial)].append(place)
    return list(groups.values())


def spread_of(vectors: Descriptions) -> float:
    """Half the mean squared distance between rows. It grows with the width as distances do."""
    spread = float(vectors.var(axis=0).sum())
    return spread if spread > 1e-20 else 1.0
