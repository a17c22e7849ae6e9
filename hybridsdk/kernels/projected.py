"""The projected kernel of a feature map."""

from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, positive_number
from hybridsdk.jobs.feature_maps import FeatureMapLike
from hybridsdk.jobs.kernel import BlocksLike
from hybridsdk.kernels.base import Descriptions
from hybridsdk.kernels.classical import RbfKernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler


class ProjectedKernel(QuantumKernel):
    """`exp(-gamma * sum of ||rho_q(x) - rho_q(y)||^2)`, over each qubit's own state `rho_q`.

    This is the kernel of Huang et al. (2021). It takes three circuits a row at any width. The other
    options are those of `QuantumKernel`.
    """

    reduced = True

    def __init__(
        self,
        feature_map: FeatureMapLike = "zz",
        shots: int | None = None,
        scheduler: Scheduler | None = None,
        *,
        gamma: float = 1.0,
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
