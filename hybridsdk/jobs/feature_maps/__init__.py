"""Feature maps: the circuits that turn a row of data into a state."""

import copy
import dataclasses
from typing import TypeAlias

from qiskit import QuantumCircuit

from hybridsdk.jobs.feature_maps.base import MAX_QUBITS, FeatureMap, encoding
from hybridsdk.jobs.feature_maps.custom import CircuitMap
from hybridsdk.jobs.feature_maps.library import (
    AmplitudeMap,
    CovariantMap,
    HamiltonianMap,
    ReuploadingMap,
)
from hybridsdk.jobs.feature_maps.pauli import PauliMap

__all__ = [
    "MAX_QUBITS",
    "NAMED_MAPS",
    "AmplitudeMap",
    "CircuitMap",
    "CovariantMap",
    "FeatureMap",
    "FeatureMapLike",
    "HamiltonianMap",
    "PauliMap",
    "ReuploadingMap",
    "as_feature_map",
    "encoding",
]

NAMED_MAPS: dict[str, FeatureMap] = {
    "zz": PauliMap(("Z", "ZZ")),
    "z": PauliMap(("Z",)),
    "amplitude": AmplitudeMap(),
    "reuploading": ReuploadingMap(),
    "covariant": CovariantMap(),
    "hamiltonian": HamiltonianMap(),
}

FeatureMapLike: TypeAlias = "str | FeatureMap | QuantumCircuit"


def as_feature_map(value: FeatureMapLike) -> FeatureMap:
    """The map that a name or a circuit stands for. It is a copy, safe from `set_params`."""
    if isinstance(value, str):
        if value not in NAMED_MAPS:
            raise ValueError(
                f"unknown feature map {value!r}; the named ones are {', '.join(NAMED_MAPS)}"
            )
        return copy.copy(NAMED_MAPS[value])
    if isinstance(value, FeatureMap):
        # Caches and the journal tell maps apart by their fields alone.
        if hidden := vars(value).keys() - {field.name for field in dataclasses.fields(value)}:
            raise TypeError(
                f"{type(value).__name__}'s option {min(hidden)!r} must be a field of a frozen "
                "dataclass; or build the circuit yourself, and use that as the feature map"
            )
        return copy.copy(value)
    if isinstance(value, QuantumCircuit):
        return CircuitMap(value)
    raise TypeError(f"a feature map is a name, a FeatureMap or a Qiskit circuit, got {value!r}")
