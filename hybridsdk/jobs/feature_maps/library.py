"""The amplitude, re-uploading, covariant and Hamiltonian feature maps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from hybridsdk.arrays import flag, positive_number, real_array, whole_number
from hybridsdk.jobs.circuits.definitions import Amplitudes, alone
from hybridsdk.jobs.feature_maps.base import (
    FeatureMap,
    angle_layer,
    coupled_pairs,
    require_entanglement,
)

MAX_AMPLITUDES = 4096


@dataclass(frozen=True)
class AmplitudeMap(FeatureMap):
    """A row as the amplitudes of a state, padded with zeros to a power of two and normalised.

    The fidelity of two rows is the squared cosine of the angle between them. The circuit has a
    rotation and a CX for nearly every amplitude, and no trainable angles. It takes at most 4,096
    amplitudes.

    Parameters
    ----------
    bias : float, default=0.0
        If it is not zero, it is appended to each row. The state then also shows the row's length
        and sign, and a row of zeros has a state.

    Examples
    --------
    >>> from hybridsdk import QuantumKernel
    >>> QuantumKernel("amplitude")([[3.0, 4.0, 0.0]], [[1.0, 0.0, 0.0]]).round(4)
    array([[0.36]])
    """

    bias: float = 0.0

    def __post_init__(self) -> None:
        vars(self).update(bias=float(real_array("bias", self.bias, 0)))

    def angle_count(self, features: int) -> int:
        return 0

    def build(self, x: Sequence[Parameter], angles: Sequence[Parameter]) -> QuantumCircuit:
        size = 2 ** self.qubit_count(len(x))
        return alone(Amplitudes(*[*x, self.bias, *[0.0] * size][:size]))

    def _width(self, features: int) -> int:
        amplitudes = features + 1 if self.bias else features
        if amplitudes > MAX_AMPLITUDES:
            raise ValueError(
                f"the amplitude map takes at most {MAX_AMPLITUDES:,} amplitudes, and these rows "
                f"have {amplitudes:,}; reduce the features first"
            )
        return max((amplitudes - 1).bit_length(), 1)


@dataclass(frozen=True)
class ReuploadingMap(FeatureMap):
    """Data re-uploading (Pérez-Salinas et al., 2020): the row enters once in every layer.

    A layer turns each qubit by a trainable RY, a trainable RZ, and then an RY by its feature.
    CZ gates stand between the layers. There are two trainable angles a qubit a layer.

    Parameters
    ----------
    reps : int, default=2
        The number of layers. One layer does not entangle.
    entanglement : str, default="linear"
        Which qubits the CZ gates join, by the names that `PauliMap` takes.
    qubits : int, optional
        The most qubits to use; by default one a feature. Features that share a qubit turn it
        about Y, Z and X in turn.

    Examples
    --------
    >>> from hybridsdk import QuantumKernel, ReuploadingMap
    >>> QuantumKernel(ReuploadingMap(reps=1))([[0.5]], [[1.5]]).round(4)
    array([[0.7702]])
    """

    centre = 0.0

    reps: int = 2
    entanglement: str = "linear"
    qubits: int | None = None

    def __post_init__(self) -> None:
        require_entanglement(self.entanglement)
        qubits = None if self.qubits is None else whole_number("qubits", self.qubits)
        vars(self).update(reps=whole_number("reps", self.reps), qubits=qubits)

    @property
    def all_to_all_layers(self) -> int:
        return self.reps - 1 if self.entanglement == "full" else 0

    def angle_count(self, features: int) -> int:
        return 2 * self.reps * self.qubit_count(features)

    def build(self, x: Sequence[Parameter], angles: Sequence[Parameter]) -> QuantumCircuit:
        qubits = self.qubit_count(len(x))
        circuit, left = QuantumCircuit(qubits), iter(angles)
        rotations = circuit.ry, circuit.rz, circuit.rx
        for layer in range(self.reps):
            for pair in coupled_pairs(self.entanglement, qubits) if layer else ():
                circuit.cz(*pair)
            for qubit in range(qubits) if angles else ():
                circuit.ry(next(left), qubit)
                circuit.rz(next(left), qubit)
            for place, feature in enumerate(x):
                rotations[place // qubits % 3](feature, place % qubits)
        return circuit

    def _width(self, features: int) -> int:
        return min(self.qubits or features, features)


@dataclass(frozen=True)
class CovariantMap(FeatureMap):
    """The covariant map of Glick et al. (arXiv:2105.03406), on one qubit for two features.

    An RY on each qubit and a CZ on each edge of a graph make the fiducial state. Qubit k is then
    turned by RZ(x[2k + 1]) and RX(x[2k]). The RY is by pi / 2 plus a trainable angle, so angles
    of zero give the graph state.

    Parameters
    ----------
    entanglement : str or sequence of pairs of int, default="linear"
        The graph: one of the names that `PauliMap` takes, or its edges.
    shared_angle : bool, default=False
        Whether all qubits share one trainable angle, as in the paper's experiment.

    Examples
    --------
    >>> from hybridsdk import CovariantMap
    >>> CovariantMap(entanglement=[(0, 1), (0, 2)]).qubit_count(6)
    3
    """

    centre = 0.0

    entanglement: str | tuple[tuple[int, ...], ...] = "linear"
    shared_angle: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.entanglement, str):
            require_entanglement(self.entanglement)
        else:
            vars(self).update(entanglement=_checked_edges(self.entanglement))
        vars(self).update(shared_angle=flag("shared_angle", self.shared_angle))

    @property
    def all_to_all_layers(self) -> int:
        return 1 if self.entanglement == "full" else 0

    def angle_count(self, features: int) -> int:
        return 1 if self.shared_angle else self.qubit_count(features)

    def build(self, x: Sequence[Parameter], angles: Sequence[Parameter]) -> QuantumCircuit:
        qubits, graph = self.qubit_count(len(x)), self.entanglement
        circuit = QuantumCircuit(qubits)
        for qubit in range(qubits):
            circuit.ry(np.pi / 2 + (angles[qubit % len(angles)] if angles else 0), qubit)
        for edge in coupled_pairs(graph, qubits) if isinstance(graph, str) else graph:
            circuit.cz(*edge)
        for qubit, feature in enumerate(x[1::2]):
            circuit.rz(feature, qubit)
        for qubit, feature in enumerate(x[::2]):
            circuit.rx(feature, qubit)
        return circuit

    def _width(self, features: int) -> int:
        qubits = math.ceil(features / 2)
        edges = () if isinstance(self.entanglement, str) else self.entanglement
        if (highest := max(map(max, edges), default=0)) >= qubits:
            raise ValueError(f"the graph has a qubit {highest}, but the features fill {qubits}")
        return qubits


@dataclass(frozen=True)
class HamiltonianMap(FeatureMap):
    """Evolution under a Heisenberg chain whose couplings are the features (Huang et al., 2021).

    The n + 1 qubits of n features start in a fixed random product state. Each Trotter step then
    applies exp(-i x[j] (XX + YY + ZZ) time / reps) to qubits j and j + 1, for each j in turn, by
    three CX gates. The paper has `reps=20` and `time=n / 3`. The trainable angles are one RY on
    each qubit, in front of the map.

    Parameters
    ----------
    reps : int, default=2
        The number of Trotter steps.
    time : float, default=1.0
        The time of the whole evolution.
    seed : int, default=0
        Chooses the starting state.

    Examples
    --------
    >>> from hybridsdk import HamiltonianMap
    >>> HamiltonianMap(reps=20, time=2.0).qubit_count(6)
    7
    """

    centre = 0.0

    reps: int = 2
    time: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        vars(self).update(
            reps=whole_number("reps", self.reps),
            time=positive_number("time", self.time),
            seed=whole_number("seed", self.seed, 0),
        )

    def build(self, x: Sequence[Parameter], angles: Sequence[Parameter]) -> QuantumCircuit:
        circuit = angle_layer(len(x) + 1, angles)
        # NumPy keeps a bit generator's own stream the same for ever, as a saved model needs.
        uniform = np.random.PCG64(self.seed).random_raw((len(x) + 1, 2)) / 2**64
        for qubit, (height, turn) in enumerate(uniform.tolist()):
            circuit.u(math.acos(1 - 2 * height), math.tau * turn, 0, qubit)
        for _ in range(self.reps):
            for qubit, feature in enumerate(x):
                _exchange(circuit, 2 * self.time / self.reps * feature, qubit, qubit + 1)
        return circuit

    def _width(self, features: int) -> int:
        return features + 1


def _exchange(circuit: QuantumCircuit, angle: Any, first: int, second: int) -> None:
    """Append RXX, RYY and RZZ by one angle, in three CX gates instead of their six."""
    circuit.cx(first, second)
    circuit.rx(angle, first)
    circuit.rz(angle, second)
    circuit.h(first)
    circuit.cx(first, second)
    circuit.s(first)
    circuit.rz(-angle, second)
    circuit.h(first)
    circuit.cx(first, second)
    circuit.sxdg(first)
    circuit.sx(second)


def _checked_edges(edges: Any) -> tuple[tuple[int, ...], ...]:
    pairs = [list(edge) if np.iterable(edge) else [] for edge in edges]
    if not all(len(pair) == len(set(pair)) == 2 for pair in pairs):
        raise ValueError(f"entanglement must be a name, or pairs of two qubits, got {edges!r}")
    return tuple(tuple(whole_number("a qubit", one, 0) for one in pair) for pair in pairs)
