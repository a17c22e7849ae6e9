"""The gradient job and its result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, flag, frozen, real_array
from hybridsdk.jobs.base import Result
from hybridsdk.jobs.feature_maps import FeatureMapLike
from hybridsdk.jobs.kernel import BlocksLike, EncodingJob, KernelJob


@dataclass(frozen=True, eq=False)
class GradientResult(Result):
    """The gradient that a `GradientJob` asked for.

    Attributes
    ----------
    by_angles : ndarray of shape (angles,)
        The gradient by the trainable angles.
    by_features : ndarray of shape (rows, features) or None
        The gradient by the rows, if the job asked for it.
    shots : int or None
        The shots of each circuit, or None if the gradient is exact.
    """

    by_angles: Floats
    by_features: Floats | None = None
    shots: int | None = None


class GradientJob(EncodingJob[GradientResult]):
    """The gradient of a weighted sum of the entries of the fidelity kernel of `X`.

    A simulator that can do so takes one adjoint pass, however many angles there are. Any other
    backend, and any job with `shots`, follows the parameter-shift rule: each row is run twice more
    for every gate that the gradient passes through.

    Parameters
    ----------
    feature_map : str, FeatureMap or QuantumCircuit
        The circuit that turns a row into a state.
    X : array-like of shape (rows, features)
        The rows, used as given.
    weights : array-like of shape (rows, rows)
        The weight of each entry of the kernel.
    reduced : bool, default=False
        Differentiate the expectations of a reduced `TomographyJob` instead. `weights` then has
        their shape, (rows, 3 * qubits).
    by_features : bool, default=False
        Also find the gradient by the rows. A map that then has no `angles` is left without them.
    angles : array-like, optional
        The trainable angles at which to differentiate; by default, zeros.
    shots, estimator, mitigation, blocks, seed
        As for `KernelJob`.

    Examples
    --------
    >>> from hybridsdk import GradientJob, Scheduler
    >>> job = GradientJob("zz", [[0.5, 1.0], [1.5, 0.2]], [[0, 1], [0, 0]], angles=[0.1, 0.2])
    >>> Scheduler().run(job).by_angles.shape
    (2,)
    >>> Scheduler().plan(job.replace(shots=100, estimator="overlap")).executions
    1600
    """

    task = "gradient"

    weights: Floats
    reduced: bool
    by_features: bool
    estimator: str

    def __init__(
        self,
        feature_map: FeatureMapLike,
        X: ArrayLike,
        weights: ArrayLike,
        *,
        reduced: bool = False,
        by_features: bool = False,
        angles: ArrayLike | None = None,
        shots: int | None = None,
        estimator: str = "auto",
        mitigation: bool | None = None,
        blocks: BlocksLike = None,
        seed: int | None = None,
    ) -> None:
        own = {"reduced": flag("reduced", reduced), "by_features": flag("by_features", by_features)}
        super().__init__(feature_map, X, angles, shots, mitigation, blocks, seed, **own)
        weights = real_array("weights", weights, 2)
        shape = len(self.X), 3 * self.qubits if reduced else len(self.X)
        if weights.shape != shape:
            raise ValueError(f"weights must have shape {shape}, got {weights.shape}")
        if estimator != "auto":
            KernelJob(self.feature_map, self.X[:0], estimator=estimator)  # which checks it
        vars(self).update(weights=weights, estimator=estimator)
        if self.angles is None and (angles is not None or not by_features):
            # Other jobs leave out rotations by zero, but those have a slope.
            count = self.feature_map.angle_count(self.X.shape[1])
            vars(self).update(angles=frozen(np.zeros(count)) if count else None)
