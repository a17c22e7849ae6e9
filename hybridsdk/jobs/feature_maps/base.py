"""What all feature maps share."""

import copy
import dataclasses
import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector

from hybridsdk.arrays import Floats
from hybridsdk.jobs.circuits.binding import Binding

MAX_QUBITS = 256
ENTANGLEMENTS = ("full", "linear", "reverse_linear", "pairwise", "circular", "sca")


@dataclasses.dataclass(frozen=True)
class FeatureMap(ABC):
    """A circuit that turns a row of features into a state.

    Its options are parameters in scikit-learn's sense, so a search can reach them by names such
    as `kernel__feature_map__reps`.

    Attributes
    ----------
    centre : float
        The value that an estimator centres scaled features on.

    Examples
    --------
    >>> from hybridsdk import ReuploadingMap
    >>> ReuploadingMap().set_params(reps=3).angle_count(4)
    24
    """

    centre: ClassVar[float] = np.pi

    @property
    def features(self) -> int | None:
        """The number of features that the map takes, or None if it takes any number."""
        return None

    @property
    def all_to_all_layers(self) -> int:
        """How many layers are known, without building the circuit, to join every pair of qubits."""
        return 0

    def qubit_count(self, features: int) -> int:
        """The width of the circuit.

        Parameters
        ----------
        features : int
            The number of features in a row.

        Returns
        -------
        int
            The number of qubits. A `ValueError` says if the map cannot take so many features.
        """
        if (qubits := self._width(features)) > MAX_QUBITS:
            raise ValueError(
                f"{features} features would take {qubits} qubits, and a feature map has at most "
                f"{MAX_QUBITS}; reduce the features first"
            )
        return qubits

    def angle_count(self, features: int) -> int:
        """The number of trainable angles.

        Parameters
        ----------
        features : int
            The number of features in a row.

        Returns
        -------
        int
            The length that a kernel's `angles` must have.
        """
        return self.qubit_count(features)

    def bounds(self, features: int) -> Floats:
        """The map's domain, which an estimator's scaling keeps to.

        Parameters
        ----------
        features : int
            The number of features in a row.

        Returns
        -------
        ndarray of shape (2, features)
            The least and the greatest value of each feature. They are infinite where it is free.
        """
        return np.repeat([[-np.inf], [np.inf]], features, axis=1)

    @abstractmethod
    def build(self, x: Sequence[Parameter], angles: Sequence[Parameter]) -> QuantumCircuit:
        """The circuit, in the given parameters.

        Parameters
        ----------
        x : sequence of Parameter
            One for each feature.
        angles : sequence of Parameter
            One for each trainable angle, or none to leave the trainable gates out.

        Returns
        -------
        QuantumCircuit
            A unitary circuit in normal form.
        """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The map's options.

        Parameters
        ----------
        deep : bool, default=True
            Not used, since no option has parameters of its own.

        Returns
        -------
        dict
            The constructor's arguments by name.
        """
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def replace(self, **options: Any) -> Self:
        """A copy with some options changed.

        Parameters
        ----------
        **options
            The constructor's arguments by name.

        Returns
        -------
        FeatureMap
            A new map of the same class.
        """
        known = self.get_params()
        if unknown := options.keys() - known.keys():
            raise ValueError(
                f"{type(self).__name__} has no option {min(unknown)!r}; it has {', '.join(known)}"
            )
        return type(self)(**(known | options))

    def set_params(self, **options: Any) -> Self:
        """Change some options in place, as scikit-learn's searches do.

        Jobs and fitted models keep copies of their maps, so they do not change with it.

        Parameters
        ----------
        **options
            The constructor's arguments by name.

        Returns
        -------
        FeatureMap
            This map.
        """
        vars(self).update(vars(self.replace(**options)))
        return self

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def _width(self, features: int) -> int:
        return features


@functools.lru_cache(maxsize=64)
def encoding(feature_map: FeatureMap, features: int, angles: bool) -> Binding:
    """The map's circuit. Its inputs are a row's features and then, if asked for, the angles.

    The cache keeps the map, so it must be a copy that `set_params` leaves be, as a job's is.
    """
    x = ParameterVector("feature", features)
    theta = ParameterVector("angle", feature_map.angle_count(features) if angles else 0)
    return Binding(feature_map.build(list(x), list(theta)), [*x, *theta])


def angle_layer(
    qubits: int, angles: Sequence[Parameter], places: Sequence[int] | None = None
) -> QuantumCircuit:
    """The start of a map with no place of its own for trainable angles: one RY a qubit."""
    circuit = QuantumCircuit(qubits)
    for qubit, angle in zip(places or range(qubits), angles, strict=False):
        circuit.ry(angle, qubit)
    return circuit


def coupled_pairs(entanglement: str, qubits: int) -> list[tuple[int, int]]:
    """A pattern's pairs of qubits, ordered so that commuting gates take few layers."""
    if entanglement == "full":
        return list(itertools.combinations(range(qubits), 2))
    pairs = [(qubit, qubit + 1) for first in (0, 1) for qubit in range(first, qubits - 1, 2)]
    closed = entanglement in ("circular", "sca") and qubits > 2
    return [*pairs, (qubits - 1, 0)] if closed else pairs


def require_entanglement(entanglement: object) -> None:
    if not isinstance(entanglement, str) or entanglement not in ENTANGLEMENTS:
        raise ValueError(f"entanglement must be one of {ENTANGLEMENTS}, got {entanglement!r}")
