"""From rows of a user's values to the parameter values of the circuit that backends run."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector

from hybridsdk.arrays import Floats
from hybridsdk.jobs.circuits.definitions import Amplitudes
from hybridsdk.jobs.circuits.domain import Domain
from hybridsdk.jobs.circuits.expressions import Postfix, evaluated, is_symbolic, postfix
from hybridsdk.jobs.circuits.normal_form import renamed
from hybridsdk.jobs.circuits.preparation import (
    preparation,
    preparation_angles,
    preparation_pullback,
)
from hybridsdk.jobs.template import Template

Pullback = Callable[[Floats], Floats]

_LEAST_AMPLITUDE = 1e-8  # which balances the error of moving a row against that of rounding


class Binding:
    """A normal form whose parameters are `v[0]`, `v[1]` and so on, and how to find their values.

    Most are the `inputs` themselves. An input that no gate uses is left out, and a state's
    amplitudes become the angles that prepare it. No measurement can see the global phase, so it
    is left out too.
    """

    def __init__(self, circuit: QuantumCircuit, inputs: Sequence[Parameter]) -> None:
        places = {parameter: place for place, parameter in enumerate(inputs)}
        self.domain = Domain(circuit, places)
        self._inputs = len(inputs)
        self._states: list[_State] = []
        if "amplitudes" in circuit.count_ops():
            circuit = self._expanded(circuit, places)
        circuit = circuit.copy()
        circuit.global_phase = 0
        known, used = [*inputs, *(a for s in self._states for a in s.angles)], {*circuit.parameters}
        self._width = len(known)
        self._columns = [place for place, parameter in enumerate(known) if parameter in used]
        names = zip(self._columns, ParameterVector("v", len(self._columns)), strict=True)
        self.template = Template(renamed(circuit, {known[place]: new for place, new in names}))

    @property
    def circuit(self) -> QuantumCircuit:
        return self.template.circuit

    def values(self, rows: Floats) -> Floats:
        """The circuit's parameter values for each row of inputs."""
        self.domain.require(rows)
        return self._joined(rows, [state.amplitudes(rows) for state in self._states])

    def linearized(self, rows: Floats) -> tuple[Floats, Pullback]:
        """Values to differentiate at, and what turns a gradient by them into one by the inputs."""
        self.domain.require(rows)
        states = [_differentiable(state.amplitudes(rows)) for state in self._states]

        def pullback(by_values: Floats) -> Floats:
            by_known = np.zeros((len(rows), self._width))
            by_known[:, self._columns] = by_values
            by_inputs, by_angles = np.hsplit(by_known, [self._inputs])
            for state, amplitudes in zip(self._states, states, strict=True):
                own, by_angles = np.hsplit(by_angles, [len(state.angles)])
                by_inputs += state.pullback(rows, preparation_pullback(amplitudes, own))
            return by_inputs

        return self._joined(rows, states), pullback

    def _joined(self, rows: Floats, states: list[Floats]) -> Floats:
        if states:
            rows = np.hstack([rows, *(preparation_angles(one, real=True) for one in states)])
        return rows if len(self._columns) == self._width else rows.take(self._columns, axis=1)

    def _expanded(self, circuit: QuantumCircuit, places: Mapping[Parameter, int]) -> QuantumCircuit:
        expanded = circuit.copy_empty_like()
        for instruction in circuit.data:
            if isinstance(instruction.operation, Amplitudes):
                state = _State(instruction.params, places, len(self._states))
                self._states.append(state)
                gates = preparation(len(instruction.qubits), state.angles, real=True)
                expanded.compose(gates, instruction.qubits, inplace=True)
            else:
                expanded.append(instruction, copy=False)
        return expanded


class _State:
    """A state whose amplitudes are functions of the inputs."""

    def __init__(self, amplitudes: list[Any], places: Mapping[Parameter, int], number: int) -> None:
        self._expressions, self._places = amplitudes, places
        self._steps = [postfix(amplitude, places) for amplitude in amplitudes]
        self.angles = ParameterVector(f"preparation {number}", len(amplitudes) - 1)

    def amplitudes(self, rows: Floats) -> Floats:
        amplitudes, columns = np.empty((len(rows), len(self._steps))), rows.T
        for index, steps in enumerate(self._steps):
            amplitudes[:, index] = evaluated(steps, columns)
        if not (some := amplitudes.any(axis=1)).all():
            raise ValueError(
                f"row {some.argmin()} is all zeros, so it has no state to be the amplitudes of; "
                "add a constant to each row, as AmplitudeMap(bias=1) does"
            )
        return amplitudes

    def pullback(self, rows: Floats, by_amplitudes: Floats) -> Floats:
        by_inputs = np.zeros(rows.shape)
        for index, place, slope in self._slopes:
            by_inputs[:, place] += by_amplitudes[:, index] * evaluated(slope, rows.T)
        return by_inputs

    @functools.cached_property
    def _slopes(self) -> list[tuple[int, int, Postfix]]:
        return [
            (index, self._places[parameter], postfix(amplitude.gradient(parameter), self._places))
            for index, amplitude in enumerate(self._expressions)
            if is_symbolic(amplitude)
            for parameter in amplitude.parameters
        ]


def _differentiable(amplitudes: Floats) -> Floats:
    """The angle between two zero amplitudes has no derivative, so one is moved off zero."""
    least = _LEAST_AMPLITUDE * np.abs(amplitudes).max(axis=1, keepdims=True)
    even, odd = amplitudes[:, ::2], amplitudes[:, 1::2]
    np.copyto(even, least, where=np.hypot(even, odd) < least)
    return amplitudes
