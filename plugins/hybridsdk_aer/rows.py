"""A request's parameter rows, turned into the angles of its gates."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterExpression

from hybridsdk.plugin import AngleTable, Floats

Binds = dict[Parameter, list[float]]


def varies(value: object) -> bool:
    """Ask this of each of a gate's values: a controlled gate's `is_parameterized` is false."""
    return isinstance(value, ParameterExpression) and bool(value.parameters)


class Rows:
    """Evaluates each expression once, however many gates and blocks use it."""

    def __init__(self, circuit: QuantumCircuit, values: Floats) -> None:
        self.count = len(values)
        # By name, as templates are equal: a cached block may hold an equal circuit's parameters.
        names = [parameter.name for parameter in circuit.parameters]
        self._columns = dict(zip(names, values.T, strict=True))
        self._known: dict[ParameterExpression, Floats] = {}

    def evaluate(self, angle: ParameterExpression | float) -> Floats:
        """The angle on every row."""
        if not (isinstance(angle, ParameterExpression) and angle.parameters):
            return np.full(self.count, float(angle))
        if angle not in self._known:
            used = list(angle.parameters)
            table = AngleTable(used)
            row, factor = table.add(angle)
            values = np.column_stack([self._columns[parameter.name] for parameter in used])
            self._known[angle] = factor * table.evaluate(values)[row].real
        return self._known[angle]

    def bindable(self, circuit: QuantumCircuit) -> tuple[QuantumCircuit, Binds]:
        """A copy without its global phase, which Aer binds correctly, and the values to bind.

        Aer silently leaves a controlled gate's parameters at 0, but not those of a bare `Gate` of
        the same name. It is also slow to evaluate expressions, so each becomes one parameter.
        """
        copy = circuit.copy_empty_like()
        copy.global_phase = 0
        slots: dict[ParameterExpression, Parameter] = {}

        def slot(angle: ParameterExpression) -> Parameter:
            return slots.setdefault(angle, Parameter(f"angle{len(slots)}"))

        for instruction in circuit.data:
            if any(map(varies, instruction.params)):
                angles = [slot(value) if varies(value) else value for value in instruction.params]
                gate = Gate(instruction.name, len(instruction.qubits), angles)
                instruction = instruction.replace(operation=gate, params=angles)
            copy.append(instruction, copy=False)
        return copy, {name: self.evaluate(angle).tolist() for angle, name in slots.items()}
