"""The fidelity kernel of a feature map."""

from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from hybridsdk.algorithms.kernel import paulis
from hybridsdk.algorithms.kernel.design import Design
from hybridsdk.algorithms.kernel.diagnosis import diagnose
from hybridsdk.algorithms.kernel.forecast import Forecast
from hybridsdk.algorithms.kernel.sampled import cheapest_estimator
from hybridsdk.arrays import Floats, real_array
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.interfaces import GateBackend
from hybridsdk.errors import HybridError
from hybridsdk.jobs.feature_maps import FeatureMap, FeatureMapLike, as_feature_map
from hybridsdk.jobs.kernel import BlocksLike, KernelJob
from hybridsdk.jobs.tomography import TomographyJob
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Descriptions, Kernel
from hybridsdk.scheduler.budget import provider_of
from hybridsdk.scheduler.scheduler import Scheduler


class QuantumKernel(Kernel):
    """`|<state(x)|state(y)>|^2`, as a callable that also serves scikit-learn's `SVC`.

    `feature_map` is `"zz"`, `"z"`, a `PauliMap`, a `CircuitMap` or a Qiskit circuit. `reps` and
    `entanglement` override those of a named or Pauli map. `angles` are the trainable angles.
    `shots=None` is exact where the backend can be. With no `seed`, each call measures afresh.
    `estimator`, `mitigation`, `blocks` and `diagnosis` are as in `KernelJob`.
    """

    reduced: ClassVar[bool] = False
    """Whether it looks at each qubit alone."""

    def __init__(
        self,
        feature_map: FeatureMapLike = "zz",
        shots: int | None = None,
        scheduler: Scheduler | None = None,
        *,
        reps: int | None = None,
        entanglement: str | None = None,
        angles: ArrayLike | None = None,
        estimator: str = "auto",
        mitigation: bool | None = None,
        blocks: BlocksLike = None,
        diagnosis: bool = True,
        seed: int | None = None,
    ) -> None:
        self.feature_map = feature_map
        self.shots = shots
        self.scheduler = scheduler
        self.reps = reps
        self.entanglement = entanglement
        self.angles = angles
        self.estimator = estimator
        self.mitigation = mitigation
        self.blocks = blocks
        self.diagnosis = diagnosis
        self.seed = seed

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> Floats:
        X, Y = real_array("X", X, 2), None if Y is None else real_array("Y", Y, 2)
        # SVC passes the training rows twice, and their matrix should be symmetric and positive.
        return self._matrix(X, None if Y is None or np.array_equal(X, Y) else Y)

    def resolved_map(self) -> FeatureMap:
        """The feature map, with `reps` and `entanglement` applied."""
        feature_map = as_feature_map(self.feature_map)
        given = {"reps": self.reps, "entanglement": self.entanglement}
        options = {name: value for name, value in given.items() if value is not None}
        return feature_map.replace(**options) if options else feature_map

    @property
    def scales(self) -> tuple[float, ...]:
        if self._is_exact_on(1):
            return 0.2, 0.1, 0.4, 0.05, 0.8, 0.025
        # Noise drowns the small scales, and leaves a narrow range that takes finer steps.
        return 0.2, 0.14, 0.28, 0.1, 0.4, 0.07, 0.8

    @property
    def by_rows(self) -> bool:
        """Whether describing a row measures it, so that comparing rows runs nothing."""
        return self.reduced or self.estimator == "pauli"

    def describe(self, X: Floats) -> Descriptions:
        return self._scheduler.run(self._tomography_job(X)).expectations if self.by_rows else X

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        return paulis.overlaps(left, right) if self.by_rows else self._matrix(left, right)

    def plan(self, X: Floats, anchors: Floats | None = None) -> Usage:
        if self.by_rows:
            return self._scheduler.plan(self._tomography_job(X))
        return self._scheduler.plan(self._kernel_job(X, anchors, self.estimator))

    def forecast(self, X: Floats) -> Forecast | None:
        """The noise in store for the matrix of `X`; None if that will be exact."""
        if self._is_exact(X.shape[1]):
            return None
        # The plan of a job without rows shows which of the listed backends would take it.
        job = TomographyJob(self.resolved_map(), X[:0], reduced=True, **self._options())
        name, listed = self._scheduler.plan(job).backend, self._scheduler.backends("gate")
        # A resumed run may be on another of the provider's devices than the one listed.
        backend = max(
            listed, key=lambda one: (one.name == name, provider_of(one.name) == provider_of(name))
        )
        design = Design.of(job, cast("GateCapabilities", backend.capabilities))
        if design is None:
            return None
        if self.estimator != "auto":
            return Forecast(design, self.estimator)
        return Forecast(design, cheapest_estimator(design, len(X), len(X) * (len(X) - 1) // 2))

    def diagnose(self, X: Floats) -> str:
        """Warn, or on hardware raise, if the shots cannot tell these rows apart. Spends nothing."""
        forecast = self.forecast(X)
        return "" if forecast is None else diagnose(forecast, X)

    def is_positive(self, features: int) -> bool:
        return self.by_rows or self._is_exact(features)

    def pays_for_pairs(self, X: Floats) -> bool:
        forecast = self.forecast(X)
        return (
            forecast is not None and forecast.estimator == "overlap" and not forecast.design.draws
        )

    def noise(self, X: Floats, matrix: Floats) -> float:
        forecast = None if self.by_rows else self.forecast(X)
        return 0.0 if forecast is None else float(np.sqrt(np.mean(forecast.errors(matrix) ** 2)))

    def fitted_to(self, X: Floats) -> Self:
        """A fit fixes its estimator, so that no prediction depends on the size of its batch.

        It also makes its own diagnosis, once, for the scaling that it chose.
        """
        forecast = self.forecast(X)
        chosen = "overlap" if forecast is None else forecast.estimator
        estimator = chosen if self.estimator == "auto" else self.estimator
        return self.having(estimator=estimator, diagnosis=False)

    def running_on(self, scheduler: Scheduler, seed: int) -> Self:
        return self.having(
            feature_map=self.resolved_map(),
            scheduler=self.scheduler or scheduler,
            seed=seed if self.seed is None else self.seed,
        )

    def exact_on(self, simulator: Scheduler) -> Self:
        """The same kernel without shots or noise."""
        return self.having(scheduler=simulator, shots=None)

    def simulated_on(self, simulator: Scheduler) -> Kernel:
        from hybridsdk.kernels.forecast import ForecastKernel  # which imports this module

        return ForecastKernel(self, self.exact_on(simulator))

    @property
    def _scheduler(self) -> Scheduler:
        return self.scheduler or Scheduler.default()

    def _is_exact(self, features: int) -> bool:
        return self._is_exact_on(self.resolved_map().qubit_count(features))

    def _is_exact_on(self, qubits: int) -> bool:
        """Whether it is on every listed backend that takes it. This connects to no metered one."""
        listed = cast("tuple[GateBackend, ...]", self._scheduler.backends("gate"))
        try:
            return self.shots is None and all(
                not one.billing.metered
                and not one.capabilities.exact_qubits < qubits <= one.capabilities.max_qubits
                for one in listed
            )
        except HybridError:  # one cannot be reached, which is for the scheduler to deal with
            return False

    def _matrix(self, X: Floats, Y: Floats | None) -> Floats:
        return self._scheduler.run(self._kernel_job(X, Y, self.estimator)).matrix

    def _kernel_job(self, X: Floats, Y: Floats | None, estimator: str) -> KernelJob:
        own: dict[str, Any] = {"estimator": estimator, "diagnosis": self.diagnosis}
        return KernelJob(self.resolved_map(), X, Y, **own, **self._options())

    def _tomography_job(self, X: Floats) -> TomographyJob:
        return TomographyJob(self.resolved_map(), X, reduced=self.reduced, **self._options())

    def _options(self) -> dict[str, Any]:
        names = "angles", "shots", "mitigation", "blocks", "seed"
        return {name: getattr(self, name) for name in names}
