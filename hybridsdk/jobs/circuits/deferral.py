"""Moves every measurement to the end of a circuit, which is all that a backend has to support.

By the principle of deferred measurement, the outcomes keep their distribution. A qubit that is
used after its measurement is first copied onto a new one, a reset moves on to a new qubit, and a
gate under an `if` is controlled by the qubit that holds the bit.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import (
    Barrier,
    Clbit,
    ControlFlowOp,
    Delay,
    Gate,
    IfElseOp,
    Measure,
    Reset,
)
from qiskit.circuit.library import CXGate

from hybridsdk.jobs.circuits.normal_form import Step, assembled, controlled, steps


def deferred(
    circuit: QuantumCircuit, turned: Iterable[int] = ()
) -> tuple[list[Step], dict[int, int]]:
    """The steps before the measurements, and the qubit that each measured clbit then reads.

    Each of the circuit's qubits ends under its own number, and the added ones come after those.
    The `turned` qubits are to be measured along X or Y instead, which would show the coherence
    that a deferred measurement leaves. So those whose outcome an `if` has read are copied too.
    """
    deferral = _Deferral(circuit.num_qubits)
    parts = list(deferral.run(circuit, range(circuit.num_qubits), range(circuit.num_clbits)))
    parts += deferral.use([qubit for qubit in turned if deferral.wires[qubit] in deferral.tested])
    names = {old: new for new, old in enumerate(deferral.wires)}
    spare = (wire for wire in range(deferral.width) if wire not in names)
    names |= {old: new for new, old in enumerate(list(spare), circuit.num_qubits)}
    parts = [step._replace(qubits=[names[wire] for wire in step.qubits]) for step in parts]
    return parts, {clbit: names[wire] for clbit, wire in deferral.readout.items()}


class _Deferral:
    """Follows which wire of the new circuit holds each qubit and each clbit of the old one."""

    def __init__(self, qubits: int) -> None:
        self.width = qubits
        self.wires = list(range(qubits))
        self.readout: dict[int, int] = {}
        self.tested: set[int] = set()
        """The wires whose outcomes an `if` has read."""
        self._measured: set[int] = set()
        self._used: set[int] = set()

    def run(
        self,
        circuit: QuantumCircuit,
        qubits: Sequence[int],
        clbits: Sequence[int],
        given: Mapping[int, int] | None = None,
    ) -> Iterator[Step]:
        """The circuit's steps. Under an `if`, `given` holds the bits that must be on some wires."""
        numbers = dict(zip(circuit.clbits, clbits, strict=True))
        for operation, on, into in steps(circuit, qubits, clbits):
            if isinstance(operation, Gate):
                yield from self.use(on)
                yield from _under(given, operation, [self.wires[qubit] for qubit in on])
            elif isinstance(operation, IfElseOp):
                yield from self.use(on)
                for body, bits in self._branches(operation, numbers, given or {}):
                    yield from self.run(body, on, into, bits)
            elif isinstance(operation, ControlFlowOp):
                raise ValueError(f"a {operation.name!r} cannot be run; use if_test or a for_loop")
            elif isinstance(operation, Barrier | Delay):
                yield Step(operation, [self.wires[qubit] for qubit in on])
            elif given is not None:
                raise ValueError(f"only gates can stand under an if, not a {operation.name!r}")
            elif isinstance(operation, Measure):
                self.readout[into[0]] = self.wires[on[0]]
                self._measured.add(self.wires[on[0]])
            elif isinstance(operation, Reset) and self.wires[on[0]] in self._used | self._measured:
                self.wires[on[0]] = self._new_wire()

    def use(self, qubits: Sequence[int]) -> Iterator[Step]:
        """Copy any of these qubits that has been measured, before a gate changes it."""
        for wire in (self.wires[qubit] for qubit in qubits):
            self._used.add(wire)
            if wire in self._measured:
                self._measured.remove(wire)
                self.tested.discard(wire)
                copy = self._new_wire()
                self.readout |= {clbit: copy for clbit, one in self.readout.items() if one == wire}
                yield Step(CXGate(), [wire, copy])

    def _branches(
        self, branch: IfElseOp, numbers: Mapping[Clbit, int], given: Mapping[int, int]
    ) -> Iterator[tuple[QuantumCircuit, Mapping[int, int]]]:
        """Each body, with the bits under which it runs. An else runs at the first wrong bit."""
        if not isinstance(branch.condition, tuple):
            raise ValueError("an if must compare a clbit or a register with a number, as (c, 1)")
        tested, value = branch.condition
        clbits = [tested] if isinstance(tested, Clbit) else tested
        read = (self.readout.get(numbers[clbit]) for clbit in clbits)
        self.tested.update(wire for wire in read if wire is not None)
        chosen, *otherwise = branch.blocks
        known, possible = dict(given), int(value) < 2 ** len(clbits)
        for place, clbit in enumerate(clbits if possible else ()):
            wanted, wire = int(value) >> place & 1, self.readout.get(numbers[clbit])
            if wire is not None and wire not in known:
                yield from ((body, known | {wire: 1 - wanted}) for body in otherwise)
                known[wire] = wanted
            elif wanted != (0 if wire is None else known[wire]):
                possible = False
                break
        yield from ((body, known) for body in ([chosen] if possible else otherwise))

    def _new_wire(self) -> int:
        self.width += 1
        return self.width - 1


def _under(given: Mapping[int, int] | None, gate: Gate, wires: list[int]) -> Iterator[Step]:
    """A gate that acts only where some wires hold the given bits."""
    if not given:
        yield Step(gate, wires)
        return
    state = sum(bit << place for place, bit in enumerate(given.values()))
    circuit = assembled([Step(gate, range(len(wires)))], len(wires))
    yield from steps(controlled(circuit, len(given), state), [*given, *wires])
