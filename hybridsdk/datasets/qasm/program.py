"""Turns a parsed OpenQASM 3 program into a circuit.

Qiskit's importer is not used. It binds a gate's arguments in alphabetical order, drops gates on
some slices, and takes no functions or powers.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from openqasm3 import ast
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitError, Reset
from qiskit.circuit.library import GlobalPhaseGate

from hybridsdk.datasets.qasm.expressions import (
    CONSTANTS,
    Scope,
    angle,
    integer,
    integers,
    listed,
    members,
)
from hybridsdk.jobs.circuits.normal_form import (
    STANDARD_GATES,
    Step,
    assembled,
    controlled,
    inverse,
    powered,
    steps,
)
from hybridsdk.jobs.feature_maps import MAX_QUBITS

MAX_OPERATIONS = 250_000
_LIBRARY = "p x y z h s sdg t tdg sx rx ry rz cx cy cz cp crx cry crz ch swap ccx cswap cu id"
_GATES = {name: name for name in (*_LIBRARY.split(), "u1", "u2", "u3")}
_GATES |= {"U": "u", "CX": "cx", "phase": "p", "cphase": "cp"}
_ARITIES = {"u": 3, "u2": 2, "u3": 3, "cu": 4}
_ARITIES |= dict.fromkeys(("p", "rx", "ry", "rz", "cp", "crx", "cry", "crz", "u1"), 1)
_DISPUTED = "U", "u2", "u3"  # the language and Qiskit give these different global phases


class QasmError(ValueError):
    """A fault in a program, with its line."""


def circuit_of(program: ast.Program, inputs: Scope) -> QuantumCircuit:
    """The program's circuit, without its final measurements. `inputs` are its inputs' values."""
    interpreter = _Interpreter(inputs)
    parts = interpreter.block(program.statements, interpreter.scope)
    # Of a device's qubits, such as $17, only those in use are kept.
    physical = sorted(interpreter.physical, key=lambda name: int(name[1:]))
    index = {name: place for place, name in enumerate([*interpreter.declared, *physical])}
    numbered = (step._replace(qubits=[index[name] for name in step.qubits]) for step in parts)
    return assembled(numbered, len(index))


class _Interpreter:
    """Runs statements. Until the end, the steps that it gives know each qubit by its name."""

    def __init__(self, inputs: Scope) -> None:
        self.scope: ChainMap[str, Any] = ChainMap({}, dict(inputs), CONSTANTS)
        self.declared: list[str] = []
        self.physical: set[str] = set()
        self._gates: dict[str, ast.QuantumGateDefinition] = {}
        self._measured: set[str] = set()
        self._operations = self._disputed = 0

    def block(self, statements: Iterable[Any], scope: ChainMap[str, Any]) -> list[Step]:
        parts = []
        for statement in statements:
            try:
                self._spend(1)
                parts += self._statement(statement, scope)
            except QasmError:
                raise
            except (ValueError, TypeError, ArithmeticError, CircuitError) as error:
                raise QasmError(f"line {statement.span.start_line}: {error}") from None
        return parts

    def _statement(self, statement: Any, scope: ChainMap[str, Any]) -> list[Step]:
        match statement:
            case ast.QuantumGate() | ast.QuantumPhase():
                return self._call(statement, scope)
            case ast.QuantumReset(qubits=target):
                return [Step(Reset(), [one]) for one in listed(self._qubits(target, scope))]
            case ast.ForInLoop(identifier=name, set_declaration=values, block=body):
                self._spend(len(numbers := integers(values, scope)))
                turns = (self.block(body, scope.new_child({name.name: one})) for one in numbers)
                return [step for turn in turns for step in turn]
            case ast.Box(body=body) | ast.CompoundStatement(statements=body):
                return self.block(body, scope.new_child())
            case (
                ast.QuantumMeasurementStatement(measure=ast.QuantumMeasurement(qubit=target))
                | ast.ClassicalDeclaration(init_expression=ast.QuantumMeasurement(qubit=target))
            ):
                self._measured.update(listed(self._qubits(target, scope)))
            case _:
                self._declare(statement, scope)
        return []

    def _declare(self, statement: Any, scope: ChainMap[str, Any]) -> None:
        match statement:
            case ast.QubitDeclaration(qubit=name, size=size):
                count = 1 if size is None else integer(size, scope)
                self._require_room(count)
                qubits = [f"{len(self.declared) + one}" for one in range(count)]
                self.declared += qubits
                _define(scope.maps[0], name.name, qubits[0] if size is None else qubits)
            case ast.QuantumGateDefinition(name=name):
                _define(self._gates, name.name, statement)
            case ast.AliasStatement(target=name, value=value):
                _define(scope.maps[0], name.name, self._qubits(value, scope))
            case ast.ClassicalDeclaration(type=ast.BitType()):
                pass
            case (
                ast.ConstantDeclaration()
                | ast.ClassicalDeclaration(init_expression=ast.Expression())
            ):
                whole = isinstance(statement.type, ast.IntType | ast.UintType)
                number = (integer if whole else angle)(statement.init_expression, scope)
                _define(scope.maps[0], statement.identifier.name, number)
            case ast.Include(filename=filename):
                if filename != "stdgates.inc":
                    raise ValueError(f"only stdgates.inc can be included, not {filename!r}")
            case ast.IODeclaration() | ast.QuantumBarrier() | ast.DelayInstruction() | ast.Pragma():
                pass
            case _:
                raise ValueError(
                    f"a feature map is a fixed, unitary circuit, so it cannot have a "
                    f"{type(statement).__name__}"
                )

    def _call(self, call: ast.QuantumGate | ast.QuantumPhase, scope: Scope) -> list[Step]:
        """A gate on whole registers stands for one on each of their places."""
        operands = [self._qubits(one, scope) for one in call.qubits]
        sizes = {len(one) for one in operands if isinstance(one, list)} or {1}
        if len(sizes) > 1:
            raise ValueError("the registers of one gate must be of one size")
        parts = []
        for place in range(sizes.pop()):
            qubits = [one[place] if isinstance(one, list) else one for one in operands]
            if len(set(qubits)) < len(qubits):
                raise ValueError("a gate cannot take one qubit twice")
            if not self._measured.isdisjoint(qubits):
                raise ValueError("a feature map must be unitary, but a gate follows a 'measure'")
            self._spend(1)
            parts += self._modified(call, call.modifiers, qubits, scope)
        return parts

    def _modified(
        self, call: Any, modifiers: Sequence[Any], qubits: list[Any], scope: Scope
    ) -> list[Step]:
        if not modifiers:
            return self._plain(call, qubits, scope)
        kind, argument = modifiers[0].modifier.name, modifiers[0].argument
        controls, power = 0, 1.0
        change: Callable[[QuantumCircuit], QuantumCircuit] = inverse
        if kind == "pow":
            if not isinstance(power := angle(argument, scope), float):
                raise ValueError("a power cannot depend on an input; multiply the angle instead")
            change = lambda circuit: powered(circuit, power)  # noqa: E731
        elif kind != "inv":
            controls = 1 if argument is None else integer(argument, scope)
            if not 0 < controls <= len(qubits):
                raise ValueError(f"the gate cannot have {controls} controls")
            state = 2**controls - 1 if kind == "ctrl" else 0
            change = lambda circuit: controlled(circuit, controls, state)  # noqa: E731
        disputed, targets = self._disputed, list(range(len(qubits) - controls))
        inner = self._modified(call, modifiers[1:], qubits[controls:], scope)
        if self._disputed > disputed and (controls or power != int(power)):
            raise ValueError(
                f"{kind} @ shows the global phase of U, u2 and u3, on which OpenQASM and Qiskit "
                "disagree; write those gates as rz and ry, or use cu"
            )
        self._spend(len(inner) * (int(abs(power)) + 10 * controls**2))
        index = dict(zip(qubits[controls:], targets, strict=True))
        local = (step._replace(qubits=[index[one] for one in step.qubits]) for step in inner)
        return list(steps(change(assembled(local, len(targets))), qubits))

    def _plain(self, call: Any, qubits: list[Any], scope: Scope) -> list[Step]:
        if isinstance(call, ast.QuantumPhase):
            return [Step(GlobalPhaseGate(angle(call.argument, scope)))]
        name, angles = call.name.name, [angle(one, scope) for one in call.arguments]
        if name in self._gates:
            definition = self._gates[name]
            _require_count(name, "angles", len(definition.arguments), angles)
            _require_count(name, "qubits", len(definition.qubits), qubits)
            names = [one.name for one in (*definition.arguments, *definition.qubits)]
            own = dict(zip(names, [*angles, *qubits], strict=True))
            return self.block(definition.body, self.scope.new_child(own))
        if name not in _GATES:
            raise ValueError(f"the gate {name!r} is not defined")
        _require_count(name, "angles", _ARITIES.get(_GATES[name], 0), angles)
        gate = STANDARD_GATES[_GATES[name]](*angles)
        _require_count(name, "qubits", gate.num_qubits, qubits)
        self._disputed += name in _DISPUTED
        return [Step(gate, qubits)]

    def _qubits(self, node: Any, scope: Scope) -> Any:
        if isinstance(node, ast.Identifier) and node.name.startswith("$"):
            self.physical.add(name := f"${int(node.name[1:])}")
            self._require_room(0)
            return name
        qubits = members(node, scope)
        if not all(isinstance(one, str) for one in listed(qubits)):
            raise ValueError("expected qubits, not a number")
        return qubits

    def _require_room(self, more: int) -> None:
        if len(self.declared) + len(self.physical) + more > MAX_QUBITS:
            raise ValueError(f"it has more than {MAX_QUBITS} qubits")

    def _spend(self, operations: int) -> None:
        self._operations += operations
        if self._operations > MAX_OPERATIONS:
            raise ValueError(f"it unrolls to more than {MAX_OPERATIONS:,} operations")


def _define(names: Any, name: str, value: Any) -> None:
    if name in names:
        raise ValueError(f"{name!r} is defined twice")
    names[name] = value


def _require_count(gate: str, what: str, count: int, given: list[Any]) -> None:
    if len(given) != count:
        raise ValueError(f"the number of {what} of {gate!r} must be {count}, got {len(given)}")
