"""Routes a circuit for a line of qubits, once, so that every copy of it has the same gates."""

import itertools
from typing import Any

from qiskit import QuantumCircuit, transpile
from qiskit.transpiler import CouplingMap

_DIAGONAL = ("p", "rz")


def route(circuit: QuantumCircuit) -> tuple[QuantumCircuit, list[int]]:
    """The circuit, run from all zeros, on a line; and the place where each qubit ends up."""
    general = transpile(
        circuit,
        basis_gates=["cx", "rz", "sx", "x"],
        coupling_map=CouplingMap.from_line(circuit.num_qubits),
        optimization_level=2,
        seed_transpiler=0,
    )
    routes = [(general, general.layout.final_index_layout()), _by_swap_network(circuit)]
    return min(filter(None, routes), key=lambda one: one[0].num_nonlocal_gates())


def _by_swap_network(circuit: QuantumCircuit) -> tuple[QuantumCircuit, list[int]] | None:
    """For a circuit that entangles by ZZ rotations alone, which Qiskit's router keeps in order.

    They commute, so a run of them can be applied as the qubits pass each other, each fused with
    its swap. The two runs that meet in the middle of an overlap circuit become one.
    """
    routed, order = QuantumCircuit(circuit.num_qubits), list(range(circuit.num_qubits))
    waiting: dict[frozenset[int], Any] = {}
    gates = iter(
        [(one.operation, [circuit.find_bit(q).index for q in one.qubits]) for one in circuit.data]
    )
    for gate, qubits in gates:
        if len(qubits) == 1:
            if gate.name not in _DIAGONAL:
                _pass_each_other(routed, order, waiting)
            routed.append(gate, [order.index(qubits[0])])
            continue
        if gate.name == "rzz":
            waiting[frozenset(qubits)] = waiting.get(frozenset(qubits), 0.0) + gate.params[0]
            continue
        match gate.name, list(itertools.islice(gates, 2)):
            case "cx", [(turn, [target]), (last, again)] if turn.name in _DIAGONAL and (
                target,
                last.name,
                again,
            ) == (qubits[1], "cx", qubits):
                waiting[frozenset(qubits)] = waiting.get(frozenset(qubits), 0.0) + turn.params[0]
            case _:
                return None
    _pass_each_other(routed, order, waiting)
    return routed, [order.index(qubit) for qubit in range(len(order))]


def _pass_each_other(
    routed: QuantumCircuit, order: list[int], waiting: dict[frozenset[int], Any]
) -> None:
    """Apply all the waiting rotations by odd-even transposition, which updates `order`."""
    layer = 0
    while waiting:
        places = range(layer % 2, len(order) - 1, 2)
        angles = [waiting.pop(frozenset(order[a : a + 2]), None) for a in places]
        # Any starting order serves, so the first layer needs no swaps; nor does the last.
        swapping = layer > 0 and bool(waiting)
        for a, angle in zip(places, angles, strict=True):
            if angle is None and not swapping:
                continue
            routed.cx(a, a + 1)
            if angle is not None:
                routed.rz(angle, a + 1)
            if swapping:
                routed.cx(a + 1, a)
                order[a], order[a + 1] = order[a + 1], order[a]
            routed.cx(a, a + 1)
        layer += 1
