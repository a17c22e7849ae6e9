"""The kernel job and its result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, frozen, real_array, whole_number
from hybridsdk.jobs.base import Job, Result
from hybridsdk.jobs.feature_maps import (
    CircuitMap,
    FeatureMap,
    FeatureMapLike,
    as_feature_map,
    encoding,
)
from hybridsdk.jobs.template import Template


@dataclass(frozen=True, eq=False)
class KernelResult(Result):
    """`matrix[i, j]` is the fidelity of the states of `X[i]` and `Y[j]`."""

    matrix: Floats
    shots: int | None = None
    """Shots a circuit, or None if the matrix is exact."""


class KernelJob(Job[KernelResult]):
    """The fidelity kernel between the rows of `X` and of `Y` (by default `X`), used as given.

    `shots=None` is exact where the backend can be, and otherwise takes its default shots.
    """

    kind = "gate"
    task = "kernel"

    feature_map: FeatureMap
    X: Floats
    Y: Floats | None
    qubits: int
    angles: Floats | None
    shots: int | None

    def __init__(
        self,
        feature_map: FeatureMapLike,
        X: ArrayLike,
        Y: ArrayLike | None = None,
        *,
        angles: ArrayLike | None = None,
        shots: int | None = None,
        seed: int | None = None,
    ) -> None:
        feature_map = as_feature_map(feature_map)
        X = real_array("X", X, 2)
        Y = None if Y is None else real_array("Y", Y, 2)
        features = X.shape[1]
        if features == 0:
            raise ValueError("X has no features")
        if Y is not None and Y.shape[1] != features:
            raise ValueError(f"X has {features} features but Y has {Y.shape[1]}")
        super().__init__(
            seed,
            feature_map=feature_map,
            X=X,
            Y=Y,
            qubits=feature_map.qubit_count(features),
            angles=_checked_angles(angles, feature_map, features),
            shots=shots if shots is None else whole_number("shots", shots),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.X), len(self.X if self.Y is None else self.Y)

    @property
    def template(self) -> Template:
        """The circuit that prepares a row's state from `values(rows)`."""
        return encoding(self.feature_map, self.X.shape[1], self.angles is not None)

    def values(self, rows: Floats) -> Floats:
        """The template's parameter values for each of `rows`."""
        if self.angles is None:
            return rows
        return np.hstack([rows, np.tile(self.angles, (len(rows), 1))])


def _checked_angles(
    angles: ArrayLike | None, feature_map: FeatureMap, features: int
) -> Floats | None:
    own = isinstance(feature_map, CircuitMap) and bool(feature_map.trainable)
    if angles is None and not own:
        return None
    count = feature_map.angle_count(features)
    checked = frozen(np.zeros(count)) if angles is None else real_array("angles", angles, 1)
    if len(checked) != count:
        raise ValueError(f"the feature map has {count} trainable angles, got {len(checked)}")
    # A layer of zero rotations changes nothing, so it is not worth its gates.
    return checked if own or checked.any() else None
