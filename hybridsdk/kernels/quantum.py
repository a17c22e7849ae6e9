"""The fidelity kernel of a feature map."""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats
from hybridsdk.jobs.feature_maps import FeatureMap, FeatureMapLike, PauliMap, as_feature_map
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Descriptions, Kernel
from hybridsdk.scheduler.scheduler import Scheduler


class QuantumKernel(Kernel):
    """`|<state(x)|state(y)>|^2`, as a callable that also serves scikit-learn's `SVC`.

    `feature_map` is `"zz"`, `"z"`, a `PauliMap`, a `CircuitMap` or a Qiskit circuit. `reps` and
    `entanglement` override those of a named or Pauli map. `angles` are the trainable angles.
    `shots=None` is exact where the backend can be. With no `seed`, each call measures afresh.
    """

    scales = (0.2, 0.1, 0.4, 0.05, 0.8, 0.025)

    def __init__(
        self,
        feature_map: FeatureMapLike = "zz",
        shots: int | None = None,
        scheduler: Scheduler | None = None,
        *,
        reps: int | None = None,
        entanglement: str | None = None,
        angles: ArrayLike | None = None,
        seed: int | None = None,
    ) -> None:
        self.feature_map = feature_map
        self.shots = shots
        self.scheduler = scheduler
        self.reps = reps
        self.entanglement = entanglement
        self.angles = angles
        self.seed = seed

    def resolved_map(self) -> FeatureMap:
        """The feature map, with `reps` and `entanglement` applied."""
        feature_map = as_feature_map(self.feature_map)
        if self.reps is None and self.entanglement is None:
            return feature_map
        if not isinstance(feature_map, PauliMap):
            raise ValueError("reps and entanglement apply to Pauli maps, not to a circuit")
        reps = feature_map.reps if self.reps is None else self.reps
        entanglement = self.entanglement or feature_map.entanglement
        return dataclasses.replace(feature_map, reps=reps, entanglement=entanglement)

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        # SVC passes the training rows twice, and their matrix should be symmetric.
        right = None if right is None or np.array_equal(left, right) else right
        return (self.scheduler or Scheduler()).run(self._job(left, right)).matrix

    def plan(self, X: Floats, anchors: Floats | None = None) -> Usage:
        return (self.scheduler or Scheduler()).plan(self._job(X, anchors))

    def is_positive(self, features: int) -> bool:
        qubits = self.resolved_map().qubit_count(features)
        backends = (self.scheduler or Scheduler()).backends("gate")
        return self.shots is None and all(
            not one.billing.metered and qubits <= getattr(one.capabilities, "exact_qubits", 0)
            for one in backends
        )

    def running_on(self, scheduler: Scheduler, seed: int) -> Self:
        return self.having(
            feature_map=self.resolved_map(),
            scheduler=self.scheduler or scheduler,
            seed=seed if self.seed is None else self.seed,
        )

    def exact_on(self, simulator: Scheduler) -> Self:
        """The same kernel without shots or noise, as tuning uses it."""
        return self.having(scheduler=simulator, shots=None)

    def _job(self, X: Floats, Y: Floats | None) -> KernelJob:
        return KernelJob(
            self.resolved_map(), X, Y, angles=self.angles, shots=self.shots, seed=self.seed
        )
