"""One fit, from validated data to coefficients. The same object prices it and runs it."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.encoding.basis import (
    Basis,
    build_basis,
    choose_landmarks,
    count_landmarks,
    plan_basis,
    plan_tiles,
)
from hybridsdk.encoding.scaling import Scaling
from hybridsdk.encoding.settings import Trial
from hybridsdk.estimators.tasks import Task
from hybridsdk.estimators.training import Machine, Trainer, stand_in_gram
from hybridsdk.estimators.tuning import Search, Tuner
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal.runs import Run
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.cost import metering
from hybridsdk.seeds import derive_seed

logger = logging.getLogger("hybridsdk.progress")


@dataclass(frozen=True)
class Outcome:
    """All that a fit found."""

    chosen: Trial
    history: list[Trial]
    scaling: Scaling
    kernel: Kernel
    task: Task
    basis: Basis
    machine: Machine
    usage: Usage


class Fitting:
    """Tune if there is a `search`, evaluate the kernel, then train."""

    def __init__(
        self,
        X: Floats,
        task: Task,
        kernel: Kernel,
        trainer: Trainer,
        search: Search | None,
        C: float | None,
        landmarks: int | str | None,
    ) -> None:
        self._X, self._task, self._kernel, self.trainer = X, task, kernel, trainer
        self._search = search
        encoded = X if search is None else X[:, : search.encoder.width]
        count = count_landmarks(kernel, encoded, task.strata, landmarks)
        self._tuner = None if search is None else Tuner(search, trainer, count)
        self._trials = [Trial(None, C or 1.0)] if self._tuner is None else self._tuner.grid()[0]
        self._landmarks = choose_landmarks(task.strata, count, derive_seed(trainer.seed, "marks"))
        self._rows = np.arange(len(X))

    def plan(self, predicted: Floats | None = None) -> Usage:
        """The most that the fit can use, with predictions for the rows of `predicted` if given."""
        scaling, kernel = self._encoding(
            self._trials[0] if self._tuner is None else self._tuner.dearest
        )
        X, landmarks = self._planned(scaling(self._X)), self._landmarks
        usage = Usage() if self._tuner is None else self._tuner.plan()
        remark = self._diagnose(kernel, X) if self._tuner is None else ""
        usage += self._noted(plan_basis(kernel, X, landmarks).as_task("kernel"), remark)
        gram = stand_in_gram(len(X), None if landmarks is None else len(landmarks))
        served = self.trainer.method.largest_penalty(len(X) * self._task.weights.max())
        C = min(max(trial.C for trial in self._trials), served)
        usage += self.trainer.plan(self._task, gram, C, [self._rows]).as_task("training")
        if predicted is not None:
            anchors = X if landmarks is None else X[landmarks]
            rows = self._planned(scaling(predicted))
            usage += plan_tiles(kernel, rows, anchors).as_task("prediction")
        return usage

    def run(self, run: Run) -> Outcome:
        run.reserve(self.plan)
        (chosen, history), tuning = _metered("tuning", lambda: self._tune(run))
        scaling, kernel = self._encoding(chosen)
        task = self._task.balanced() if chosen.balanced else self._task

        logger.info("Evaluating the kernel")
        X = scaling(self._X)
        remark = self._diagnose(kernel, X)
        basis, evaluation = _metered("kernel", lambda: build_basis(kernel, X, self._landmarks))
        logger.info("Training")
        (machine,), training = _metered(
            "training", lambda: self.trainer.train(task, basis.gram, chosen.C, [self._rows])
        )
        usage = tuning + self._noted(evaluation, remark) + training
        return Outcome(chosen, history, scaling, kernel, task, basis, machine, usage)

    def _tune(self, run: Run) -> tuple[Trial, list[Trial]]:
        tuner = self._tuner
        if tuner is None:
            return self._trials[0], []

        def as_data() -> list[dict[str, Any]]:
            chosen, history = tuner.tune()
            return [asdict(trial) for trial in (chosen, *history)]

        chosen, *history = map(Trial.from_data, run.remember("tuned", as_data))
        return chosen, history

    def _planned(self, X: Floats) -> Floats:
        """Tuning has yet to scale the rows, so none may count as equal or as measured before."""
        if self._tuner is None:
            return X
        return X + np.random.default_rng(len(X)).normal(0, 1e-3, X.shape)

    def _diagnose(self, kernel: Kernel, X: Floats) -> str:
        wanted = isinstance(self._kernel, QuantumKernel) and self._kernel.diagnosis
        return kernel.diagnose(X) if wanted and isinstance(kernel, QuantumKernel) else ""

    def _noted(self, usage: Usage, remark: str) -> Usage:
        """The kernel's usage, saying that the fit is of low rank if it is, and the diagnosis."""
        lead = ""
        if self._landmarks is not None:
            lead = f"{len(self._landmarks):,} landmarks for {len(self._X):,} rows"
        notes = (", ".join(filter(None, [lead, stage.note])) + remark for stage in usage.stages)
        return Usage(tuple(replace(s, note=n) for s, n in zip(usage.stages, notes, strict=True)))

    def _encoding(self, trial: Trial) -> tuple[Scaling, Kernel]:
        if self._search is None:
            return Scaling(), self._kernel.fitted_to(self._X)
        return self._search.encoder.scaling(trial), self._search.encoder.kernel_for(trial)


def _metered(task: str, work: Callable[[], Any]) -> tuple[Any, Usage]:
    with metering() as meter:
        return work(), meter.usage.as_task(task)
