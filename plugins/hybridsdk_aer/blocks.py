"""Splits a circuit into the groups of qubits that no gate crosses, each with its own noise."""

import functools
from dataclasses import dataclass
from typing import Any

import rustworkx
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, Measure

from hybridsdk.plugin import Floats, Template, split_measurements
from hybridsdk_aer.noise import Noise, Qubits


@dataclass(frozen=True)
class Step:
    """An instruction, then its `QuantumError`, on a block's own qubits. Either may be None."""

    operation: Instruction | None
    error: Any
    qubits: Qubits


@dataclass(frozen=True, eq=False)
class Block:
    """One independent part of a circuit, on qubits numbered from 0."""

    width: int
    steps: list[Step]
    confusions: list[Floats | None]
    """The readout error of each measured qubit. These qubits come first."""
    readout: dict[int, int]
    """The qubit that each clbit reads, for those of the whole circuit's that this block writes."""

    @property
    def measured(self) -> int:
        return len(self.confusions)

    @functools.cached_property
    def mixed(self) -> bool:
        """Whether its state needs a density matrix."""
        return any(
            s.operation is None or s.error or s.operation.name == "reset" for s in self.steps
        )

    @functools.cached_property
    def circuit(self) -> QuantumCircuit:
        """The steps as a circuit for Aer, without measurements."""
        circuit = QuantumCircuit(self.width)
        for step in self.steps:
            for part in (step.operation, step.error):
                if part is not None:
                    circuit.append(part, step.qubits, copy=False)
        return circuit

    @functools.cached_property
    def identity(self) -> object:
        """Equal for blocks whose outcomes have the same distribution before they are read."""
        return self if self.mixed else (Template(self.circuit), self.measured)


def split_blocks(circuit: QuantumCircuit, noise: Noise) -> list[Block]:
    """The blocks that hold a measured qubit, in the order of their first clbits."""
    body, readout = split_measurements(circuit)
    index = {qubit: i for i, qubit in enumerate(body.qubits)}
    gates = [(one.operation, tuple(index[q] for q in one.qubits)) for one in body.data]
    graph: Any = rustworkx.PyGraph(multigraph=False)
    graph.add_nodes_from(range(body.num_qubits))
    graph.add_edges_from_no_data([(on[0], other) for _, on in gates for other in on[1:]])

    blocks = []
    for group in rustworkx.connected_components(graph):
        reads = {clbit: readout[clbit] for clbit in sorted(readout) if readout[clbit] in group}
        if reads:
            own = [(operation, on) for operation, on in gates if on and on[0] in group]
            blocks.append(_block(own, reads, noise))
    return sorted(blocks, key=lambda block: min(block.readout))


def _block(gates: list[tuple[Instruction, Qubits]], reads: dict[int, int], noise: Noise) -> Block:
    measured = list(dict.fromkeys(reads.values()))
    # Numbered by use, copies of one circuit come out the same wherever they lie on the chip.
    used = dict.fromkeys([*measured, *(qubit for _, on in gates for qubit in on)])
    local = {qubit: i for i, qubit in enumerate(used)}
    steps = [
        Step(operation, noise.error(operation, on), tuple(local[qubit] for qubit in on))
        for operation, on in gates
    ]
    for qubit in measured:
        if error := noise.error(Measure(), (qubit,)):
            steps.append(Step(None, error, (local[qubit],)))
    return Block(
        width=len(local),
        steps=steps,
        confusions=[noise.confusion(qubit) for qubit in measured],
        readout={clbit: local[qubit] for clbit, qubit in reads.items()},
    )
