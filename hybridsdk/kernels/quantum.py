"""The fidelity kernel of a feature map."""

from dataclasses import replace
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from hybridsdk.algorithms.kernel import paulis
from hybridsdk.algorithms.kernel.design import Design
from hybridsdk.algorithms.kernel.diagnosis import diagnose
from hybridsdk.algorithms.kernel.forecast import Forecast
from hybridsdk.algorithms.kernel.limits import require_qubits
from hybridsdk.algorithms.kernel.sampled import cheapest_estimator
from hybridsdk.arrays import Floats, real_array
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.interfaces import GateBackend
from hybridsdk.backends.shortcuts import BlochShortcut, KernelShortcut, widest_exact
from hybridsdk.errors import HybridError, Unsuitable
from hybridsdk.jobs.feature_maps import FeatureMap, FeatureMapLike, as_feature_map
from hybridsdk.jobs.gradient import GradientJob
from hybridsdk.jobs.kernel import BlocksLike, KernelJob
from hybridsdk.jobs.tomography import TomographyJob
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal.budget import provider_of
from hybridsdk.kernels.base import Descriptions, Kernel
from hybridsdk.kernels.forecast import ForecastKernel
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.scheduler.search import Searchable


class QuantumKernel(Searchable, Kernel):
    """The fidelity kernel `|<state(x)|state(y)>|^2`, as a callable `k(X, Y=None)`.

    It serves hybridsdk's estimators and scikit-learn's kernel methods, a whole matrix at a time.
    It can be added to and multiplied by scikit-learn's Gaussian-process kernels.

    Parameters
    ----------
    feature_map : str, FeatureMap or QuantumCircuit, default="zz"
        The circuit that turns a row into a state. Rows are used as given.
    shots : int, optional
        The shots of each circuit. By default the kernel is exact where the backend can be.
    scheduler : Scheduler, optional
        Where to run; by default, `Scheduler.default()`, or the estimator's scheduler.
    reps : int, optional
        Overrides the map's number of layers.
    entanglement : str, optional
        Overrides which qubits the map entangles.
    angles : array-like, optional
        The map's trainable angles; by default, zeros.
    estimator, mitigation, blocks, diagnosis
        How shots are spent, as for `KernelJob`.
    seed : int, optional
        Fixes the shots on a simulator. Without one, each call measures afresh.

    Examples
    --------
    >>> from hybridsdk import QuantumKernel
    >>> QuantumKernel("zz")([[0.5, 1.0]], [[1.5, 0.2]]).round(4)
    array([[0.4592]])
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

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which may be a map's own, such as `feature_map__reps`.

        Parameters
        ----------
        **params
            The parameters by name. A named map becomes its class once one of its options is set.

        Returns
        -------
        QuantumKernel
            This kernel.
        """
        if any(name.startswith("feature_map__") for name in params):
            params["feature_map"] = as_feature_map(params.get("feature_map", self.feature_map))
        super().set_params(**params)
        return self

    def diag(self, X: ArrayLike) -> Floats:
        return np.ones(len(real_array("X", X, 2)))

    def gradient(self, X: ArrayLike, weights: ArrayLike) -> Floats:
        """Differentiate `(weights * k(X)).sum()` by the kernel's `angles`.

        On `native` this is one adjoint pass, which costs a few kernels however many angles there
        are. With shots, or on another backend, it follows the parameter-shift rule; see
        `GradientJob`.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows.
        weights : array-like of shape (rows, rows)
            The weight of each entry. For any loss, these are its derivatives by the entries.

        Returns
        -------
        ndarray of shape (angles,)
            The gradient.

        Examples
        --------
        >>> from hybridsdk import QuantumKernel
        >>> kernel = QuantumKernel("zz", angles=[0.1, -0.4])
        >>> kernel.gradient([[0.5, 1.0], [1.5, 0.2]], [[0, 1], [0, 0]]).shape
        (2,)
        """
        return self._scheduler.run(self._gradient_job(X, weights, by_features=False)).by_angles

    def gradients(self, X: ArrayLike, weights: ArrayLike) -> tuple[Floats, Floats]:
        """Differentiate `(weights * k(X)).sum()` by the rows and by the angles, in one pass.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows.
        weights : array-like of shape (rows, rows)
            The weight of each entry.

        Returns
        -------
        by_features : ndarray of shape (rows, features)
            The gradient by `X`.
        by_angles : ndarray of shape (angles,)
            The gradient by `angles`. It is empty if they are None and the map needs none.
        """
        result = self._scheduler.run(self._gradient_job(X, weights, by_features=True))
        assert result.by_features is not None
        return result.by_features, result.by_angles

    def simulation_seconds(self, features: int, rows: int) -> float:
        """Estimate what the exact matrix costs offline, from the circuit's structure alone.

        Parameters
        ----------
        features : int
            The width of the rows.
        rows : int
            How many rows there are.

        Returns
        -------
        float
            Rough seconds on one core, or infinity if the simulator would refuse the job.
        """
        job = KernelJob(self.resolved_map(), np.empty((0, features)), angles=self.angles)
        simulator = cast("GateBackend", Scheduler.offline().backends("gate")[0])
        try:
            require_qubits(job, simulator.capabilities, self.reduced)
            values = np.broadcast_to(0.0, (rows, job.template.circuit.num_parameters))
            kind = BlochShortcut if self.reduced else KernelShortcut
            simulation = simulator.simulation(kind(job.template, values))
        except Unsuitable:
            return np.inf
        return np.inf if simulation is None else simulation.seconds

    def resolved_map(self) -> FeatureMap:
        """Apply `reps` and `entanglement` to the feature map.

        Returns
        -------
        FeatureMap
            The map that the kernel runs.
        """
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
        """Foretell the noise of a matrix. Nothing is spent.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            The matrix's rows.

        Returns
        -------
        Forecast or None
            The noise in store, or None if the matrix will be exact.
        """
        if self._is_exact(X.shape[1]):
            return None
        # The plan of a job without rows shows which of the listed backends would take it.
        job = TomographyJob(self.resolved_map(), X[:0], reduced=True, **self._options())
        name, listed = self._scheduler.plan(job).backend, self._scheduler.backends("gate")
        # A resumed run may be on another of the provider's devices than the one listed.
        backend = max(
            listed, key=lambda one: (one.name == name, provider_of(one.name) == provider_of(name))
        )
        capabilities = cast("GateCapabilities", backend.capabilities)
        design = Design.of(job, replace(capabilities, billing=backend.billing))
        if design is None:
            return None
        if self.estimator != "auto":
            return Forecast(design, self.estimator)
        return Forecast(design, cheapest_estimator(design, len(X), len(X) * (len(X) - 1) // 2))

    def diagnose(self, X: Floats) -> str:
        """Warn, or on hardware raise, if the shots cannot tell some rows apart. Nothing is spent.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            The rows.

        Returns
        -------
        str
            A remark for the plan, which is empty if all is well.
        """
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
        return 0.0 if forecast is None else forecast.typical_error(matrix)

    def fitted_to(self, X: Floats) -> Self:
        # A fit fixes its estimator, so that no prediction depends on the size of its batch. It
        # also makes its own diagnosis, once, for the scaling that it chose.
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
        """Make the same kernel without shots or noise.

        Parameters
        ----------
        simulator : Scheduler
            An offline scheduler.

        Returns
        -------
        QuantumKernel
            The exact kernel.
        """
        return self.having(scheduler=simulator, shots=None)

    def simulated_on(self, simulator: Scheduler) -> Kernel:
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
                and not widest_exact(one.capabilities) < qubits <= one.capabilities.max_qubits
                for one in listed
            )
        except HybridError:  # one cannot be reached, which is for the scheduler to deal with
            return False

    def _called(self, X: Floats, Y: Floats | None) -> Floats:
        if (search := self._search(fitting=Y is None)) is None:
            return self._matrix(X, Y)
        with self._scheduler.resumable(lambda: (self, X, Y), search):
            return self._matrix(X, Y)

    def _matrix(self, X: Floats, Y: Floats | None) -> Floats:
        return self._scheduler.run(self._kernel_job(X, Y, self.estimator)).matrix

    def _kernel_job(self, X: Floats, Y: Floats | None, estimator: str) -> KernelJob:
        own: dict[str, Any] = {"estimator": estimator, "diagnosis": self.diagnosis}
        return KernelJob(self.resolved_map(), X, Y, **own, **self._options())

    def _gradient_job(self, X: ArrayLike, weights: ArrayLike, by_features: bool) -> GradientJob:
        own: dict[str, Any] = {"by_features": by_features, "estimator": self.estimator}
        return GradientJob(self.resolved_map(), X, weights, **own, **self._options())

    def _tomography_job(self, X: Floats) -> TomographyJob:
        return TomographyJob(self.resolved_map(), X, reduced=self.reduced, **self._options())

    def _options(self) -> dict[str, Any]:
        names = "angles", "shots", "mitigation", "blocks", "seed"
        return {name: getattr(self, name) for name in names}
