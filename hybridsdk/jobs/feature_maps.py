"""Feature maps: the circuits that turn a row of data into a state."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, Parameter, ParameterVector
from qiskit.circuit.library import pauli_feature_map

from hybridsdk.arrays import whole_number
from hybridsdk.jobs.template import Template

MAX_FEATURES = 256
_ENTANGLEMENTS = ("full", "linear", "reverse_linear", "pairwise", "circular", "sca")
_NAMED = {"z": ("Z",), "zz": ("Z", "ZZ")}


@dataclass(frozen=True)
class PauliMap:
    """Qiskit's `pauli_feature_map`, on one qubit a feature.

    Terms wider than the data are left out, so `"zz"` also serves a single feature.
    """

    paulis: tuple[str, ...] = _NAMED["zz"]
    reps: int = 2
    entanglement: str = "full"

    def __post_init__(self) -> None:
        paulis = (self.paulis,) if isinstance(self.paulis, str) else tuple(self.paulis)
        if not paulis or not all(term.strip("I") and set(term) <= set("IXYZ") for term in paulis):
            raise ValueError(f"paulis must be strings such as 'Z' or 'XY', got {self.paulis!r}")
        if self.entanglement not in _ENTANGLEMENTS:
            raise ValueError(
                f"entanglement must be one of {_ENTANGLEMENTS}, got {self.entanglement!r}"
            )
        whole_number("reps", self.reps)
        object.__setattr__(self, "paulis", paulis)

    def qubit_count(self, features: int) -> int:
        if features > MAX_FEATURES:
            raise ValueError(
                f"{features} features would take {features} qubits, and a feature map has at most "
                f"{MAX_FEATURES}; reduce the features first"
            )
        return features

    def angle_count(self, features: int) -> int:
        return features

    def parts(self, features: int) -> tuple[QuantumCircuit, frozenset[str]]:
        """The circuit, and the names of the parameters in it that are not features."""
        paulis = [term for term in self.paulis if len(term) <= features]
        if not paulis:
            raise ValueError(f"every term of {self.paulis} needs more than {features} features")
        circuit = pauli_feature_map(features, self.reps, self.entanglement, paulis=paulis)
        return circuit, frozenset()


@dataclass(frozen=True, init=False)
class CircuitMap:
    """A user's own unitary circuit. Features bind in the order of `circuit.parameters`.

    Parameters listed in `trainable` take the trainable angles instead of features.
    """

    template: Template
    trainable: frozenset[str]

    def __init__(self, circuit: QuantumCircuit, trainable: Iterable[Parameter | str] = ()) -> None:
        names = frozenset(map(str, trainable))
        if unknown := names and names - {parameter.name for parameter in circuit.parameters}:
            raise ValueError(f"the circuit has no parameters {sorted(unknown)}")
        if circuit.num_parameters == len(names):
            raise ValueError("the circuit has no parameters to take the features")
        object.__setattr__(self, "template", Template(circuit))
        object.__setattr__(self, "trainable", names)

    @property
    def features(self) -> int:
        return int(self.template.circuit.num_parameters) - len(self.trainable)

    def qubit_count(self, features: int) -> int:
        if features != self.features:
            raise ValueError(f"the circuit takes {self.features} features, the data has {features}")
        return int(self.template.circuit.num_qubits)

    def angle_count(self, features: int) -> int:
        return len(self.trainable) or self.qubit_count(features)

    def parts(self, features: int) -> tuple[QuantumCircuit, frozenset[str]]:
        """The circuit, and the names of the parameters in it that are not features."""
        return self.template.circuit, self.trainable


FeatureMap: TypeAlias = PauliMap | CircuitMap
FeatureMapLike: TypeAlias = "str | FeatureMap | QuantumCircuit"


def as_feature_map(value: FeatureMapLike) -> FeatureMap:
    """The feature map that a name or circuit stands for."""
    if isinstance(value, str):
        return _named(value)
    if isinstance(value, PauliMap | CircuitMap):
        return value
    if isinstance(value, QuantumCircuit):
        return CircuitMap(value)
    raise TypeError(f"a feature map is a name, a PauliMap or a Qiskit circuit, got {value!r}")


@functools.cache
def _named(name: str) -> PauliMap:
    if name not in _NAMED:
        raise ValueError(f"unknown feature map {name!r}; the named ones are {sorted(_NAMED)}")
    return PauliMap(_NAMED[name])


@functools.lru_cache(maxsize=64)
def encoding(feature_map: FeatureMap, features: int, angles: bool) -> Template:
    """The map's circuit, whose parameters are a row's features and then any trainable angles.

    A map with no trainable parameters of its own gets one RY a qubit in front of it.
    """
    body, trainable = feature_map.parts(features)
    _require_unitary(body)
    values = ParameterVector("v", features + angles * feature_map.angle_count(features))
    circuit = QuantumCircuit(body.num_qubits)
    if angles and not trainable:
        for qubit, angle in enumerate(values[features:]):
            circuit.ry(angle, qubit)
    order = sorted(body.parameters, key=lambda parameter: parameter.name in trainable)
    bound = body.assign_parameters(dict(zip(order, values, strict=False)))
    circuit.global_phase = bound.global_phase
    for instruction in bound.data:
        if instruction.name != "barrier":
            qubits = [bound.find_bit(qubit).index for qubit in instruction.qubits]
            circuit.append(instruction.operation, qubits, copy=False)
    return Template(circuit)


def _require_unitary(circuit: QuantumCircuit) -> None:
    for instruction in circuit.data:
        if instruction.is_standard_gate():
            continue
        operation = instruction.operation
        if instruction.clbits or instruction.is_control_flow() or operation.name == "reset":
            raise ValueError(f"a feature map must be unitary, but this has a {operation.name!r}")
        if type(operation) is Instruction or operation.name == "initialize":
            _require_unitary(operation.definition)
