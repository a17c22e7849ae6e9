"""A circuit's normal form: a flat list of Qiskit's standard gates and fixed matrices.

Qiskit's tools disagree about many other gates. `Statevector` takes an evolution gate's exact
matrix and the compiler its product formula, and the compiler knows a gate by its name alone.
Standard gates keep their names and labels, since noise attaches to those.
"""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from qiskit import QiskitError, QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    Barrier,
    BoxOp,
    CircuitInstruction,
    ControlFlowOp,
    ControlModifier,
    Delay,
    ForLoopOp,
    Gate,
    InverseModifier,
    Measure,
    Operation,
    Parameter,
    ParameterVector,
    Reset,
)
from qiskit.circuit.library import GlobalPhaseGate, UnitaryGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Operator

from hybridsdk.jobs.circuits.definitions import Amplitudes, alone, definition_of, matrix_circuit

STANDARD_GATES: dict[str, Any] = {
    name: gate.base_class
    for name, gate in get_standard_gate_name_mapping().items()
    if isinstance(gate, Gate)
}
MAX_GATES = 2_000_000
_MAX_POWER_QUBITS = 10
_KEPT = Amplitudes, Measure, Reset, Barrier, Delay, ControlFlowOp


class Step(NamedTuple):
    """An operation on numbered qubits and clbits."""

    operation: Operation
    qubits: Sequence[Any] = ()
    clbits: Sequence[int] = ()


def normal_form(circuit: QuantumCircuit) -> QuantumCircuit:
    """The same circuit, with nothing in it that Qiskit's tools could read in two ways.

    A `PauliEvolutionGate` becomes its product formula, a custom gate its definition, and a reset
    of a qubit that is still 0 goes. Measurements, other resets, barriers and delays stay.

    Parameters
    ----------
    circuit : QuantumCircuit
        Any circuit whose only control flow is `for_loop` and `box`, which are unrolled.

    Returns
    -------
    QuantumCircuit
        Standard gates and `UnitaryGate`s, with the same global phase. It may be `circuit` itself.
        A parameter that has no effect may be gone.

    Examples
    --------
    >>> from qiskit import QuantumCircuit
    >>> from hybridsdk.plugin import normal_form
    >>> inner = QuantumCircuit(2, name="rzz")
    >>> _ = inner.swap(0, 1)
    >>> circuit = QuantumCircuit(2)
    >>> _ = circuit.append(inner.to_gate(), [0, 1])
    >>> dict(normal_form(circuit).count_ops())
    {'swap': 1}
    """
    if all(map(_is_normal, circuit.data)):
        return circuit
    return assembled(without_first_resets(steps(circuit)), circuit.num_qubits, circuit.num_clbits)


def unitary_form(circuit: QuantumCircuit, what: str = "a gate") -> QuantumCircuit:
    """The normal form of a circuit that must be unitary, without its barriers and delays."""
    if is_plain(circuit):
        return QuantumCircuit(circuit.num_qubits).compose(circuit)  # which is many times quicker
    gates = _gates(without_first_resets(steps(circuit)), what)
    return assembled(gates, circuit.num_qubits)


def is_plain(circuit: QuantumCircuit) -> bool:
    """Whether a circuit has only standard gates on qubits, and so is a unitary normal form."""
    names = circuit.count_ops().keys()
    if circuit.num_clbits or "global_phase" in names or not names <= STANDARD_GATES.keys():
        return False
    return all(map(CircuitInstruction.is_standard_gate, circuit.data))


def inverse(circuit: QuantumCircuit) -> QuantumCircuit:
    """The inverse of a unitary normal form, in normal form and with the same labels."""
    undone = QuantumCircuit(circuit.qubits, global_phase=-circuit.global_phase)
    for instruction in reversed(circuit.data):
        gate = instruction.operation.inverse()
        if instruction.label is not None:
            gate = gate.to_mutable()
            gate.label = instruction.label
        undone.append(gate, instruction.qubits, copy=False)
    return normal_form(undone)


def controlled(circuit: QuantumCircuit, controls: int, state: int) -> QuantumCircuit:
    """A unitary normal form that acts only where some new first qubits hold `state`."""
    if not circuit.num_qubits:
        return _phase_on(circuit.global_phase, controls, state)
    single = len(circuit.data) == 1 and circuit.global_phase == 0
    if single and circuit.data[0].qubits == tuple(circuit.qubits):
        gate = circuit.data[0].operation  # so that X becomes CX, and no longer circuit
    else:
        gate = circuit.to_gate()
    return unitary_form(alone(gate.control(controls, ctrl_state=state, annotated=False)))


def powered(circuit: QuantumCircuit, power: float) -> QuantumCircuit:
    """A unitary normal form to a whole power or, if it is fixed, to any."""
    if power == int(power):
        base = inverse(circuit) if power < 0 else circuit
        once = list(steps(base))
        repeats = range(abs(int(power)) if once else 0)
        return assembled((step for _ in repeats for step in once), circuit.num_qubits)
    if circuit.num_parameters or circuit.num_qubits > _MAX_POWER_QUBITS:
        raise ValueError(
            f"a gate to the power {power} must have no unbound parameters, and at most "
            f"{_MAX_POWER_QUBITS} qubits; multiply its angle instead"
        )
    return matrix_circuit(Operator(circuit).power(power, assume_unitary=True).data)


def renamed(circuit: QuantumCircuit, new: Mapping[Parameter, Any]) -> QuantumCircuit:
    """A copy with its parameters replaced, each by another or by a number."""
    if {str(one) for one in new}.isdisjoint(map(str, new.values())):
        return circuit.assign_parameters(new)
    # Qiskit replaces them one by one, and refuses to have two of one name on the way.
    passing = ParameterVector(uuid.uuid4().hex, len(new))
    circuit = circuit.assign_parameters(dict(zip(new, passing, strict=True)))
    return circuit.assign_parameters(dict(zip(passing, new.values(), strict=True)), strict=False)


def keeping(circuit: QuantumCircuit, parameters: Iterable[Parameter]) -> QuantumCircuit:
    """Add the parameters that a circuit lacks to its global phase, which no measurement sees."""
    used = set(circuit.parameters)
    circuit.global_phase += sum(one for one in parameters if one not in used)
    return circuit


def steps(
    circuit: QuantumCircuit,
    qubits: Sequence[Any] | None = None,
    clbits: Sequence[int] | None = None,
) -> Iterator[Step]:
    """The normal operations and the branches of a circuit that stands on these wires."""
    wires = dict(zip(circuit.qubits, qubits or range(circuit.num_qubits), strict=True))
    wires |= dict(zip(circuit.clbits, clbits or range(circuit.num_clbits), strict=True))
    if circuit.global_phase != 0:
        yield Step(GlobalPhaseGate(circuit.global_phase))
    for instruction in circuit.data:
        operation = instruction.operation
        on = [wires[one] for one in instruction.qubits], [wires[one] for one in instruction.clbits]
        if isinstance(operation, BoxOp | ForLoopOp):
            for body in _unrolled(operation):
                yield from steps(body, *on)
        elif _is_standard(instruction) or _is_matrix(instruction) or isinstance(operation, _KEPT):
            yield Step(operation, *on)
        elif isinstance(operation, AnnotatedOperation):
            yield from steps(_modified(operation), *on)
        else:
            yield from steps(_defined(operation), *on)


def assembled(parts: Iterable[Step], qubits: int, clbits: int = 0) -> QuantumCircuit:
    """The circuit of these steps."""
    circuit, phase = QuantumCircuit(qubits, clbits), 0.0
    for count, (operation, on, into) in enumerate(parts):
        if count == MAX_GATES:
            raise ValueError(f"the circuit has over {MAX_GATES:,} gates")
        if isinstance(operation, GlobalPhaseGate):
            phase += operation.params[0]
        else:
            circuit.append(operation, on, into, copy=False)
    circuit.global_phase = phase
    return circuit


def without_first_resets(parts: Iterable[Step]) -> Iterator[Step]:
    """The steps, less the resets of qubits that nothing has acted on."""
    used: set[int] = set()
    for step in parts:
        if isinstance(step.operation, Reset) and used.isdisjoint(step.qubits):
            continue
        if not isinstance(step.operation, Barrier | Delay):
            used.update(step.qubits)
        yield step


def _phase_on(phase: Any, qubits: int, state: int) -> QuantumCircuit:
    """A phase on one basis state."""
    flips = QuantumCircuit(qubits)
    for qubit in range(qubits):
        if not state >> qubit & 1:
            flips.x(qubit)
    circuit = flips.copy()
    if qubits == 1:
        circuit.p(phase, 0)
    else:
        circuit.mcp(phase, list(range(1, qubits)), 0)
    return unitary_form(circuit.compose(flips))


def _gates(parts: Iterable[Step], what: str) -> Iterator[Step]:
    for step in parts:
        if isinstance(step.operation, Gate):
            yield step
        elif not isinstance(step.operation, Barrier | Delay):
            raise ValueError(f"{what} must be unitary, but this has a {step.operation.name!r}")


def _is_standard(instruction: CircuitInstruction) -> bool:
    return bool(instruction.is_standard_gate()) and instruction.name in STANDARD_GATES


def _is_matrix(instruction: CircuitInstruction) -> bool:
    return isinstance(instruction.operation, UnitaryGate) and instruction.name == "unitary"


def _is_normal(instruction: CircuitInstruction) -> bool:
    if _is_standard(instruction):
        return bool(instruction.name != "global_phase")
    return _is_matrix(instruction) or isinstance(instruction.operation, Measure | Barrier | Delay)


def _unrolled(operation: BoxOp | ForLoopOp) -> Iterator[QuantumCircuit]:
    if isinstance(operation, BoxOp):
        yield operation.body
        return
    values, parameter, body = operation.params
    for value in values:
        yield body if parameter is None else body.assign_parameters({parameter: value})


def _defined(operation: Operation) -> QuantumCircuit:
    try:
        return definition_of(operation)
    except (QiskitError, TypeError) as error:
        raise ValueError(f"Qiskit cannot define the gate {operation.name!r}: {error}") from error


def _modified(operation: AnnotatedOperation) -> QuantumCircuit:
    base = alone(operation.base_op)
    circuit = assembled(_gates(steps(base), "a modified gate"), base.num_qubits)
    for modifier in operation.modifiers:
        if isinstance(modifier, InverseModifier):
            circuit = inverse(circuit)
        elif isinstance(modifier, ControlModifier):
            circuit = controlled(circuit, modifier.num_ctrl_qubits, modifier.ctrl_state)
        else:
            circuit = powered(circuit, modifier.power)
    return circuit
