"""The kernel job and its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, flag, frozen, real_array, whole_number
from hybridsdk.errors import HybridError
from hybridsdk.jobs.base import AnyResult, Job, Result
from hybridsdk.jobs.circuits.binding import Binding
from hybridsdk.jobs.feature_maps import (
    CircuitMap,
    FeatureMap,
    FeatureMapLike,
    as_feature_map,
    encoding,
)
from hybridsdk.jobs.template import Template

ESTIMATORS = ("auto", "overlap", "pauli")
MAX_PAULI_QUBITS = 6

BlocksLike: TypeAlias = int | Sequence[Sequence[int]] | None


class ConcentratedKernel(HybridError, UserWarning):
    """The planned shots cannot tell the rows apart: an error on hardware, elsewhere a warning."""


@dataclass(frozen=True, eq=False)
class KernelResult(Result):
    """The kernel matrix that a `KernelJob` asked for.

    Attributes
    ----------
    matrix : ndarray of shape (rows of X, rows of Y)
        Entry (i, j) is the fidelity of the states of `X[i]` and `Y[j]`. From shots, a symmetric
        matrix is repaired to be positive semidefinite, which can leave an entry just below 0.
    shots : int or None
        The shots that were asked for, or None if the matrix is exact.
    standard_error : ndarray or None
        Of each entry, from the shots; None if the matrix is exact. It leaves out a device's bias.
    estimator : {"exact", "overlap", "pauli"}
        How the matrix was found.
    """

    matrix: Floats
    shots: int | None = None
    standard_error: Floats | None = field(default=None, repr=False)
    estimator: str = "exact"


class EncodingJob(Job[AnyResult]):
    """What the jobs share that run a feature map on the rows of `X`."""

    kind = "gate"
    task = "kernel"

    feature_map: FeatureMap
    X: Floats
    qubits: int
    angles: Floats | None
    shots: int | None
    mitigation: bool | None
    blocks: BlocksLike

    def __init__(
        self,
        feature_map: FeatureMapLike,
        X: ArrayLike,
        angles: ArrayLike | None,
        shots: int | None,
        mitigation: bool | None,
        blocks: BlocksLike,
        seed: int | None,
        **attributes: Any,
    ) -> None:
        feature_map = as_feature_map(feature_map)
        X = real_array("X", X, 2)
        features = X.shape[1]
        if features == 0:
            raise ValueError("X has no features")
        qubits = feature_map.qubit_count(features)
        super().__init__(
            seed,
            feature_map=feature_map,
            X=X,
            qubits=qubits,
            angles=_checked_angles(angles, feature_map, features),
            shots=shots if shots is None else whole_number("shots", shots),
            mitigation=mitigation if mitigation is None else flag("mitigation", mitigation),
            blocks=blocks if blocks is None else checked_blocks(blocks, qubits),
            **attributes,
        )

    @property
    def template(self) -> Template:
        """The circuit that prepares a row's state from `values(rows)`."""
        return self._binding.template

    def values(self, rows: Floats) -> Floats:
        """The template's parameter values, which need not be the features themselves.

        Parameters
        ----------
        rows : ndarray of shape (rows, features)
            Rows within the map's domain.

        Returns
        -------
        ndarray of shape (rows, parameters)
            The values, in the order of the template's parameters.
        """
        return self._binding.values(self._inputs(rows))

    def linearized(self, rows: Floats) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        """The values to differentiate at, and a function of a gradient by those values.

        Parameters
        ----------
        rows : ndarray of shape (rows, features)
            Rows within the map's domain.

        Returns
        -------
        values : ndarray of shape (rows, parameters)
            As from `values`, but moved just off any point at which they have no derivative.
        pullback : callable
            Takes a gradient by `values`. It returns the gradient by each row's features, and the
            one by the trainable angles.
        """
        values, by_inputs = self._binding.linearized(self._inputs(rows))

        def pullback(by_values: Floats) -> tuple[Floats, Floats]:
            by_features, by_angles = np.hsplit(by_inputs(by_values), [rows.shape[1]])
            return by_features, by_angles.sum(axis=0)

        return values, pullback

    @property
    def _binding(self) -> Binding:
        return encoding(self.feature_map, self.X.shape[1], self.angles is not None)

    def _inputs(self, rows: Floats) -> Floats:
        if self.angles is None:
            return rows
        return np.hstack([rows, np.tile(self.angles, (len(rows), 1))])

    def _require_narrow(self) -> None:
        if self.qubits > MAX_PAULI_QUBITS:
            raise ValueError(
                f"Pauli tomography takes at most {MAX_PAULI_QUBITS} qubits, and the map has "
                f"{self.qubits}; use overlap circuits or the projected kernel"
            )


class KernelJob(EncodingJob[KernelResult]):
    """The fidelity kernel between two sets of rows.

    Parameters
    ----------
    feature_map : str, FeatureMap or QuantumCircuit
        A map, or one of the names `"zz"`, `"z"`, `"reuploading"`, `"covariant"`, `"hamiltonian"`
        and `"amplitude"`.
    X : array-like of shape (rows, features)
        The rows, which are used as given.
    Y : array-like of shape (other rows, features), optional
        The rows to compare them with. By default, `X` itself.
    angles : array-like, optional
        The map's trainable angles. By default they are all zero.
    shots : int, optional
        The shots of an overlap circuit. By default the kernel is exact where the backend can be,
        and otherwise takes the backend's default. The remaining options apply to shots only.
    estimator : {"auto", "overlap", "pauli"}, default="auto"
        `"overlap"` runs a circuit for each pair of rows. `"pauli"` measures each row's state, on
        up to 6 qubits. `"auto"` takes the cheaper. On a noiseless simulator such as `native`, the
        counts of overlap circuits are drawn from the exact kernel, with the same distribution.
    mitigation : bool, optional
        By default, noise is calibrated and corrected if the backend has any, and a symmetric
        matrix is made positive semidefinite. True always calibrates. False gives the raw
        estimate, for which a noisy backend also measures each row against itself.
    blocks : int or list of lists of int, optional
        On a chip, the most copies of a circuit to run side by side, or each copy's line of qubits.
    diagnosis : bool, default=True
        False runs the job even if its shots cannot tell the rows apart.
    seed : int, optional
        Fixes the shots on a simulator. With a seed and a given estimator, an entry between `X`
        and `Y` does not depend on the other rows, and a scheduler executes nothing twice. Equal
        rows are measured once, and rows within about 1e-7 of each other may count as equal.

    Examples
    --------
    >>> from hybridsdk import KernelJob, Scheduler
    >>> Scheduler().run(KernelJob("zz", [[0.5, 1.0]], [[1.5, 0.2]])).matrix.round(6)
    array([[0.459156]])
    """

    Y: Floats | None
    estimator: str
    diagnosis: bool

    def __init__(
        self,
        feature_map: FeatureMapLike,
        X: ArrayLike,
        Y: ArrayLike | None = None,
        *,
        angles: ArrayLike | None = None,
        shots: int | None = None,
        estimator: str = "auto",
        mitigation: bool | None = None,
        blocks: BlocksLike = None,
        diagnosis: bool = True,
        seed: int | None = None,
    ) -> None:
        if estimator not in ESTIMATORS:
            raise ValueError(f"estimator must be one of {ESTIMATORS}, got {estimator!r}")
        Y = None if Y is None else real_array("Y", Y, 2)
        own = {"Y": Y, "estimator": estimator, "diagnosis": flag("diagnosis", diagnosis)}
        super().__init__(feature_map, X, angles, shots, mitigation, blocks, seed, **own)
        if Y is not None and Y.shape[1] != self.X.shape[1]:
            raise ValueError(f"X has {self.X.shape[1]} features but Y has {Y.shape[1]}")
        if estimator == "pauli":
            self._require_narrow()

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the kernel matrix."""
        return len(self.X), len(self.X if self.Y is None else self.Y)

    @property
    def rows(self) -> Floats:
        """Those of `X`, then those of `Y`."""
        return self.X if self.Y is None else np.vstack([self.X, self.Y])


def checked_blocks(blocks: Any, qubits: int) -> BlocksLike:
    if not np.iterable(blocks):
        return whole_number("blocks", blocks)
    lines = [list(line) if np.iterable(line) else [] for line in blocks]
    checked = tuple(tuple(whole_number("a qubit", one, 0) for one in line) for line in lines)
    if {len(line) for line in checked} != {qubits} or len(set().union(*checked)) != np.size(lines):
        raise ValueError(f"blocks must be disjoint lists of {qubits} qubits each, got {blocks!r}")
    return checked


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
