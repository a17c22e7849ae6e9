"""The projected kernel of a feature map."""

from typing import Any

from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, positive_number, real_array
from hybridsdk.jobs.feature_maps import FeatureMapLike
from hybridsdk.jobs.gradient import GradientJob
from hybridsdk.jobs.kernel import BlocksLike
from hybridsdk.kernels.base import Descriptions
from hybridsdk.kernels.classical import RbfKernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler


class _Default(float):
    """A number that the user did not give. Unlike one that they gave, tuning may replace it."""


_DEFAULT_GAMMA = _Default(1.0)


class ProjectedKernel(QuantumKernel):
    """The kernel `exp(-gamma * sum of ||rho_q(x) - rho_q(y)||^2)`, over each qubit's own state.

    This is the projected kernel of Huang et al. (2021). It takes three circuits a row at any width,
    and is positive semidefinite whatever the noise.

    Parameters
    ----------
    feature_map, shots, scheduler
        As for `QuantumKernel`.
    gamma : float, default=1.0
        The larger it is, the sooner the kernel falls with distance. Unless you give it, an
        estimator's tuning fits it to the spread of the rows, which grows with the width.
    reps, entanglement, angles, mitigation, blocks, diagnosis, seed
        As for `QuantumKernel`.

    Examples
    --------
    >>> from hybridsdk import ProjectedKernel
    >>> ProjectedKernel("zz", gamma=0.5)([[0.5, 1.0], [1.5, 0.2]]).diagonal()
    array([1., 1.])
    """

    reduced = True

    def __init__(
        self,
        feature_map: FeatureMapLike = "zz",
        shots: int | None = None,
        scheduler: Scheduler | None = None,
        *,
        gamma: float = _DEFAULT_GAMMA,
        reps: int | None = None,
        entanglement: str | None = None,
        angles: ArrayLike | None = None,
        mitigation: bool | None = None,
        blocks: BlocksLike = None,
        diagnosis: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(
            feature_map,
            shots,
            scheduler,
            reps=reps,
            entanglement=entanglement,
            angles=angles,
            estimator="reduced",
            mitigation=mitigation,
            blocks=blocks,
            diagnosis=diagnosis,
            seed=seed,
        )
        self.gamma = gamma

    @property
    def fits_gamma(self) -> bool:
        """Whether tuning is to choose `gamma`, because none was given."""
        return isinstance(self.gamma, _Default)

    def _matrix(self, X: Floats, Y: Floats | None) -> Floats:
        job = self._kernel_job(X, Y, "overlap")  # which checks the two sides against each other
        if self.diagnosis:
            self.diagnose(job.rows)
        described = self.describe(job.rows)
        return self.between(described[: len(X)], None if Y is None else described[len(X) :])

    def describe(self, X: Floats) -> Descriptions:
        positive_number("gamma", self.gamma)
        return super().describe(X)

    def between(self, left: Descriptions, right: Descriptions | None = None) -> Floats:
        # Two Bloch vectors' squared distance is twice that of their density matrices.
        return RbfKernel(self.gamma / 2).between(left, right)

    def _gradient_job(self, X: ArrayLike, weights: ArrayLike, by_features: bool) -> GradientJob:
        X, weights = real_array("X", X, 2), real_array("weights", weights, 2)
        if weights.shape != (len(X), len(X)):
            raise ValueError(f"weights must have shape {len(X), len(X)}, got {weights.shape}")
        vectors = self.describe(X)
        pulls = (weights + weights.T) * self.between(vectors)
        by_vectors = self.gamma * (pulls @ vectors - pulls.sum(axis=1)[:, None] * vectors)
        own: dict[str, Any] = {"by_features": by_features, "reduced": True}
        return GradientJob(self.resolved_map(), X, by_vectors, **own, **self._options())
