"""Gives the scaling and the kernel that a trial stands for."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.projection import principal_axes, trained_bandwidths, trained_projection
from hybridsdk.encoding.repeats import row_clusters
from hybridsdk.encoding.scaling import Scaling, evening, near_the_training_range, standardising
from hybridsdk.encoding.trial import BANDWIDTHS, PRINCIPAL, Trial
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.quantum import QuantumKernel

# Pauli maps repeat every pi. Within this distance of the centre, the far ends stay far apart.
_REACH = 1.2


class Encoder:
    """Learns from all of `X` what needs no labels, and the rest from the rows of its `sample`.

    `targets` belong to the sample, and `X` afterwards holds the sample alone.
    """

    def __init__(
        self,
        kernels: Mapping[str, Kernel],
        X: Floats,
        sample: Indices,
        targets: Floats | None,
        seed: int,
    ) -> None:
        self.kernels, self.X, self.targets, self._seed = kernels, X[sample], targets, seed
        self._count, self._range = len(X), near_the_training_range(X)
        self._standard = standardising(X)

    def reduced(self, trial: Trial, rows: Indices) -> Scaling:
        """The steps before the trial's scale. They see the labels of these sample rows only."""
        if trial.scale is None:
            return Scaling()
        scaling = self._evened if trial.evened else self._standard
        features = self.X.shape[1]
        width = trial.width or features
        if trial.reduction is None:
            if width == features:
                return scaling
            components = principal_axes(scaling.project(self.X), width)
        else:
            assert self.targets is not None
            rows = self.distinct(rows)
            standard, targets = scaling.project(self.X[rows]), self.targets[rows]
            if trial.reduction == BANDWIDTHS:
                components = trained_bandwidths(standard, targets, width, self._seed)
            else:
                components = trained_projection(standard, targets, width)
        # A few rows may span fewer directions, and the circuit must not change with them.
        components = np.pad(components, [(0, 0), (0, width - components.shape[1])])
        return replace(scaling, components=components, reduction=trial.reduction or PRINCIPAL)

    def scaled(self, reduced: Scaling, trial: Trial) -> Scaling:
        """The whole scaling, which keeps to the domain of the trial's feature map."""
        kernel = self.kernels[trial.kernel]
        scaling = replace(reduced, factor=trial.scale or 1.0)
        if not isinstance(kernel, QuantumKernel):
            return scaling
        feature_map, bounds = kernel.resolved_map(), self._range
        least, most = domain = feature_map.bounds(trial.width or self.X.shape[1])
        limits = domain if np.isfinite(domain).any() else None
        if reduced.bounds is None:
            return replace(scaling, bounds=bounds, limits=limits)
        reach = np.minimum(_REACH, (most - least) / 2)
        return replace(
            scaling,
            bounds=bounds.clip(*reduced.bounds),
            reach=reach if trial.squashed else None,
            centre=np.clip(feature_map.centre, least + reach, most - reach),
            limits=limits,
        )

    def kernel(self, scaling: Scaling, trial: Trial) -> Kernel:
        """The trial's kernel, with its angles, and any default that depends on the data."""
        # Fitted before the scale is applied, or an RBF's automatic width would undo it.
        kernel, rows = self.kernels[trial.kernel], scaling.project(self.X)
        if isinstance(kernel, QuantumKernel):  # Its estimator depends on how many rows there are.
            rows = np.broadcast_to(rows[0], (self._count, rows.shape[1]))
        kernel = kernel.fitted_to(rows)
        return kernel if trial.angles is None else kernel.having(angles=np.array(trial.angles))

    def distinct(self, rows: Indices) -> Indices:
        """One of each set of copies. A likelihood would take their agreement for a signal."""
        if self._clusters is None:
            return rows
        return rows[np.sort(np.unique(self._clusters[rows], return_index=True)[1])]

    def pooled(self, rows: Indices, merits: Floats) -> Floats:
        """Merits with the same mean, but one for each set of copies, which are no new evidence."""
        if self._clusters is None or len(merits) != len(rows):
            return merits
        sums = np.bincount(np.unique(self._clusters[rows], return_inverse=True)[1], merits)
        return np.asarray(sums * len(sums) / len(rows), dtype=float)

    @cached_property
    def _clusters(self) -> Indices | None:
        return row_clusters(self.X)

    @cached_property
    def _evened(self) -> Scaling:
        return evening(self._standard, self.X)
