"""One fit, from validated data to a trained model. The same object prices it and runs it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.basis import Basis, build_basis, plan_basis, plan_tiles, rows_that_fit
from hybridsdk.encoding.learner import Learner
from hybridsdk.encoding.scaling import Scaling
from hybridsdk.encoding.trial import Trial
from hybridsdk.encoding.tuner import Choice, Tuner
from hybridsdk.estimators.learner import SvmLearner
from hybridsdk.estimators.screening import Sample, Screening
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal.runs import Run
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.progress import report
from hybridsdk.scheduler.cost import metering

Value = TypeVar("Value")


@dataclass(frozen=True)
class Outcome:
    """All that a fit found. `model` is whatever the learner's `train` returned."""

    chosen: Trial
    history: list[Trial]
    scaling: Scaling
    kernel: Kernel
    learner: Learner
    basis: Basis
    model: Any
    usage: Usage
    held_out: Callable[[], tuple[Indices, Floats]] | None
    """Set if the kernel matrix has seen the labels, so that folds of it would flatter the model.

    It gives some rows, and their outputs from folds that trained an encoding of their own.
    """
    sample: Sample | None = None
    """Set if the basis's matrix is that of some rows only."""
    designs: list[dict[str, Any]] = field(default_factory=list)
    """Those that the planner chose among, if it did."""


@dataclass(frozen=True, eq=False)
class Fitting:
    """Tune if there is a `tuner`, evaluate the kernel, and then train."""

    X: Floats
    learner: Learner
    kernel: Kernel
    tuner: Tuner | None
    landmarks: Indices | None
    design: str = ""
    """The name of the planner's design, if the fit has one."""

    def plan(self, predicted: Floats | None = None) -> Usage:
        """The most that the fit can use, with predictions for the rows of `predicted` if given."""
        choice = self._untuned() if self.tuner is None else self.tuner.dearest()
        kernel, landmarks = self._kernel_of(choice), self.landmarks
        X = self._planned(choice.scaling, self.X)
        usage = Usage() if self.tuner is None else self.tuner.plan()
        remark = self._diagnose(kernel, X) if self.tuner is None else ""
        if (screening := self._screening()) is not None:
            pilot = screening.pilot()
            screen = self._plan_basis(kernel, X)  # bounds the pilot's basis, and then its outputs
            training = pilot.learner(screening.learner).plan_training(len(screening.landmarks))
            usage += (screen + screen + training).as_task("screening")
        usage += self._noted(self._plan_basis(kernel, X).as_task("kernel"), remark)
        rank = None if landmarks is None else len(landmarks)
        usage += self.learner.plan_training(rank).as_task("training")
        if predicted is not None:
            anchors = X if landmarks is None else X[landmarks]
            rows = self._planned(choice.scaling, predicted)
            usage += plan_tiles(kernel, rows, anchors).as_task("prediction")
        return usage

    def run(self, run: Run) -> Outcome:
        """Do the work, within a run that can resume it."""
        run.reserve(self.plan)
        choice, tuning = _metered("tuning", lambda: self._tune(run))
        trial, kernel = choice.trial, self._kernel_of(choice)

        report("Evaluating the kernel")
        X = choice.scaling(self.X)
        remark = self._diagnose(kernel, X)
        learner, sample, usage = self.learner, None, tuning
        build = functools.partial(self._build_basis, kernel, X)
        if (screening := self._screening()) is not None:
            sample, screen = _metered("screening", lambda: screening.sample(kernel, X, trial))
            learner, usage = sample.learner(screening.learner), usage + screen
            build = functools.partial(screening.basis, kernel, X, sample)
        basis, evaluation = _metered("kernel", build)
        report("Training")
        model, training = _metered("training", lambda: learner.train(basis.gram, trial))
        usage += self._noted(evaluation, remark) + training
        held_out = None
        if self.tuner is not None and self.tuner.saw_labels(trial):
            held_out = functools.partial(self.tuner.held_out, trial)
        found = trial, choice.history, choice.scaling, kernel
        return Outcome(*found, self.learner, basis, model, usage, held_out, sample)

    def _screening(self) -> Screening | None:
        if self.landmarks is None or len(self.X) <= rows_that_fit(len(self.landmarks)):
            return None
        learner = self.learner
        return Screening(learner, self.landmarks) if isinstance(learner, SvmLearner) else None

    def _plan_basis(self, kernel: Kernel, X: Floats) -> Usage:
        if self.landmarks is not None and self.learner.landmarks_suffice:
            return plan_basis(kernel, X[self.landmarks], None)
        return plan_basis(kernel, X, self.landmarks)

    def _build_basis(self, kernel: Kernel, X: Floats) -> Basis:
        if self.landmarks is not None and self.learner.landmarks_suffice:
            return replace(build_basis(kernel, X[self.landmarks], None), rows=self.landmarks)
        return build_basis(kernel, X, self.landmarks)

    def _tune(self, run: Run) -> Choice:
        if (tuner := self.tuner) is None:
            return self._untuned()
        return Choice.from_data(run.remember("choice", lambda: tuner.tune().to_data()))

    def _untuned(self) -> Choice:
        return Choice(self.learner.settings()[0], [], Scaling())

    def _kernel_of(self, choice: Choice) -> Kernel:
        return self.kernel.fitted_to(self.X) if self.tuner is None else self.tuner.kernel(choice)

    def _planned(self, scaling: Scaling, X: Floats) -> Floats:
        """Tuning has yet to scale the rows, so none may count as equal or as measured before."""
        rows = scaling(X)
        if self.tuner is None:
            return rows
        rows += np.random.default_rng(len(X)).normal(0, 1e-3, rows.shape)
        return rows if scaling.limits is None else rows.clip(*scaling.limits)

    def _diagnose(self, kernel: Kernel, X: Floats) -> str:
        wanted = isinstance(self.kernel, QuantumKernel) and self.kernel.diagnosis
        return kernel.diagnose(X) if wanted and isinstance(kernel, QuantumKernel) else ""

    def _noted(self, usage: Usage, remark: str) -> Usage:
        """The kernel's usage, with the design and the landmarks if any, and the diagnosis."""
        leads = [f"design {self.design}"] if self.design else []
        if self.landmarks is not None:
            leads.append(f"{len(self.landmarks):,} landmarks for {len(self.X):,} rows")
        notes = (", ".join(filter(None, [*leads, stage.note])) + remark for stage in usage.stages)
        return Usage(tuple(replace(s, note=n) for s, n in zip(usage.stages, notes, strict=True)))


def _metered(task: str, work: Callable[[], Value]) -> tuple[Value, Usage]:
    with metering() as meter:
        return work(), meter.usage.as_task(task)
