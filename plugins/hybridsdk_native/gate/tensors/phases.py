"""Finds the diagonal gates that a circuit spells as Z rotations between pairs of CNOTs."""

from collections.abc import Sequence
from dataclasses import dataclass

from hybridsdk.plugin import Angle
from hybridsdk_native.gate.gates import Cnot, Gate, Turn

_WIDEST = 4  # past this many qubits, the CNOTs are cheaper than the phase's own tensor


@dataclass(eq=False)
class Phase:
    """A Z rotation on the parity of some qubits."""

    qubits: set[int]
    angle: Angle


Operation = Gate | Phase


def with_phases(gates: Sequence[Gate], qubits: int) -> list[Operation]:
    """The same circuit, less each pair of equal CNOTs that has only phases between them."""
    kept: dict[int, Operation] = {}
    # For each qubit: the gates on it that are not phases, each with the phases that follow it.
    stacks: list[list[tuple[int, set[Phase]]]] = [[(-1, set())] for _ in range(qubits)]

    def cancels(control: int, target: int) -> bool:
        (place, on_control), (other_place, on_target) = stacks[control][-1], stacks[target][-1]
        earlier = kept.get(place)
        if place != other_place or not isinstance(earlier, Cnot) or earlier.qubits[0] != control:
            return False
        changed = [phase for phase in on_target if target in phase.qubits]
        if any(len(phase.qubits ^ {control}) > _WIDEST for phase in changed):
            return False
        for phase in changed:
            phase.qubits ^= {control}
        del kept[place], stacks[control][-1], stacks[target][-1]
        stacks[control][-1][1].update(on_control, changed)
        stacks[target][-1][1].update(changed)
        return True

    for place, gate in enumerate(gates):
        if isinstance(gate, Turn) and gate.diagonal:
            kept[place] = phase = Phase(set(gate.qubits), gate.angle)
            stacks[gate.qubits[0]][-1][1].add(phase)
        elif not (isinstance(gate, Cnot) and cancels(*gate.qubits)):
            kept[place] = gate
            for qubit in gate.qubits:
                stacks[qubit].append((place, set()))
    return list(kept.values())


def without_fixed_ending(operations: Sequence[Operation]) -> list[Operation]:
    """Gates that end every row's circuit alike change no overlap."""
    kept: list[Operation] = []
    busy: set[int] = set()
    for operation in reversed(operations):
        varies = isinstance(operation, Turn | Phase) and operation.angle[0] != 0
        if varies or not busy.isdisjoint(operation.qubits):
            kept.append(operation)
            busy.update(operation.qubits)
    return kept[::-1]
