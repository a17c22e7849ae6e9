"""A user's own circuit as a feature map."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector

from hybridsdk.arrays import Floats, whole_number
from hybridsdk.jobs.circuits.normal_form import (
    assembled,
    is_plain,
    keeping,
    renamed,
    steps,
    unitary_form,
)
from hybridsdk.jobs.feature_maps.base import FeatureMap, angle_layer, encoding
from hybridsdk.jobs.template import Template


@dataclass(frozen=True, init=False)
class CircuitMap(FeatureMap):
    """A feature map made of a Qiskit circuit.

    Parameters
    ----------
    circuit : QuantumCircuit
        A unitary circuit, which may start by initialising its qubits. Features bind in the order
        of `circuit.parameters`. A transpiled circuit loses the qubits that it leaves idle.
    trainable : iterable of Parameter, ParameterVector or str, default=()
        The parameters that take trainable angles instead of features. The angles also bind in the
        order of `circuit.parameters`, whatever the order here. With none, the trainable angles
        are one RY on each qubit, in front of the circuit.
    domain : (low, high), optional
        The range that an estimator scales the features into. Each end is a number, or a number a
        feature. By default it is the range in which every angle is real, such as -1 to 1 for
        `arcsin(x)`.
    angle_qubits : sequence of int, optional
        The qubits that take those RY gates, if nothing is `trainable`. By default they all do or,
        in a transpiled circuit, those on which the original's qubits start.

    Attributes
    ----------
    circuit : QuantumCircuit
        The circuit as every backend runs it.

    Examples
    --------
    >>> from qiskit.circuit import Parameter, QuantumCircuit
    >>> from hybridsdk import CircuitMap
    >>> circuit = QuantumCircuit(1)
    >>> _ = circuit.ry(Parameter("x").arcsin(), 0)
    >>> CircuitMap(circuit).bounds(1).ravel()
    array([-1.,  1.])
    """

    template: Template
    trainable: frozenset[str]
    domain: tuple[tuple[float, ...], ...] | None
    angle_qubits: tuple[int, ...] | None

    def __init__(
        self,
        circuit: QuantumCircuit,
        trainable: Iterable[Parameter | ParameterVector | str] = (),
        domain: tuple[ArrayLike, ArrayLike] | None = None,
        angle_qubits: Sequence[int] | None = None,
    ) -> None:
        if not isinstance(circuit, QuantumCircuit):
            raise TypeError(f"circuit must be a Qiskit QuantumCircuit, got {circuit!r}")
        names = frozenset(_names(trainable))
        if unknown := names and names - {parameter.name for parameter in circuit.parameters}:
            raise ValueError(f"the circuit has no parameters {sorted(unknown)}")
        if not (features := circuit.num_parameters - len(names)):
            raise ValueError("the circuit has no parameters to take the features")
        body, starts = feature_circuit(circuit)
        vars(self).update(
            template=Template(body),
            trainable=names,
            domain=None if domain is None else _checked_domain(domain, features),
            angle_qubits=starts if angle_qubits is None else _checked_qubits(angle_qubits, body),
        )

    @property
    def circuit(self) -> QuantumCircuit:
        return self.template.circuit.copy()

    @property
    def features(self) -> int:
        return int(self.template.circuit.num_parameters) - len(self.trainable)

    def qubit_count(self, features: int) -> int:
        if features != self.features:
            raise ValueError(f"the circuit takes {self.features} features, the data has {features}")
        return int(self.template.circuit.num_qubits)

    def angle_count(self, features: int) -> int:
        return len(self.trainable or self.angle_qubits or range(self.qubit_count(features)))

    def bounds(self, features: int) -> Floats:
        self.qubit_count(features)
        if self.domain is not None:
            return np.array(self.domain)
        binding = encoding(copy.copy(self), features, bool(self.trainable))
        return binding.domain.bounds[:, :features].copy()

    def build(self, x: Sequence[Parameter], angles: Sequence[Parameter]) -> QuantumCircuit:
        body = self.template.circuit
        own = (angles or [0.0] * len(self.trainable)) if self.trainable else ()
        order = sorted(body.parameters, key=lambda parameter: parameter.name in self.trainable)
        bound = renamed(body, dict(zip(order, [*x, *own], strict=True)))
        front = angle_layer(body.num_qubits, () if self.trainable else angles, self.angle_qubits)
        return front.compose(bound)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {
            "circuit": self.circuit,
            "trainable": sorted(self.trainable),
            "domain": self.domain,
            "angle_qubits": self.angle_qubits,
        }


def feature_circuit(circuit: QuantumCircuit) -> tuple[QuantumCircuit, tuple[int, ...] | None]:
    """The normal form with all its parameters, and where a transpiled original's qubits start."""
    if type(circuit) is QuantumCircuit and circuit.layout is None and is_plain(circuit):
        return circuit, None
    if "measure" in circuit.count_ops():
        raise ValueError(
            "a feature map must be unitary, but this has a 'measure'; "
            "circuit.remove_final_measurements() takes out those at the end"
        )
    normal, starts = unitary_form(circuit, "a feature map"), None
    if (layout := circuit.layout) is not None:
        normal, index = _without_idle_qubits(normal, layout.final_index_layout())
        firsts = layout.initial_index_layout(filter_ancillas=True)
        starts = tuple(index[qubit] for qubit in firsts if qubit in index) or None
    return keeping(normal, circuit.parameters), starts


def _without_idle_qubits(
    circuit: QuantumCircuit, places: list[int]
) -> tuple[QuantumCircuit, dict[int, int]]:
    """The qubits of the circuit that was transpiled come first, then any that routing used."""
    parts = list(steps(circuit))
    busy = {qubit for step in parts for qubit in step.qubits}
    # A circuit that was as wide as the device before it was transpiled has idle qubits of its own.
    kept = [*(one for one in places if one in busy), *sorted(busy.difference(places))] or [0]
    index = {qubit: place for place, qubit in enumerate(kept)}
    moved = (step._replace(qubits=[index[qubit] for qubit in step.qubits]) for step in parts)
    return assembled(moved, len(kept)), index


def _checked_qubits(qubits: Sequence[int], circuit: QuantumCircuit) -> tuple[int, ...]:
    checked = tuple(whole_number("a qubit", qubit, 0) for qubit in qubits)
    if not checked or max(checked) >= circuit.num_qubits:
        raise ValueError(
            f"angle_qubits must be some of the map's {circuit.num_qubits} qubits, got {qubits!r}"
        )
    return checked


def _names(parameters: Any) -> Iterator[str]:
    if isinstance(parameters, str) or not np.iterable(parameters):
        yield str(parameters)
    else:
        for one in parameters:
            yield from _names(one)


def _checked_domain(domain: Any, features: int) -> tuple[tuple[float, ...], ...]:
    try:
        low, high = (np.broadcast_to(np.asarray(end, dtype=float), features) for end in domain)
    except (TypeError, ValueError):
        raise ValueError(
            f"domain must be (low, high), each a number or {features} numbers, got {domain!r}"
        ) from None
    if not (low < high).all():
        raise ValueError(f"the domain's low end must be below its high end, got {domain!r}")
    return tuple(low.tolist()), tuple(high.tolist())
