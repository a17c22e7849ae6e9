"""Fits a circuit to a device. The service accepts, and charges for, circuits that do not fit."""

from collections.abc import Sequence
from typing import Any

import rustworkx
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate
from qiskit.transpiler import Target, TranspilerError

from hybridsdk.plugin import Unsuitable


def fit_circuit(
    circuit: QuantumCircuit, target: Target, qubits: Sequence[int] | None, level: int
) -> QuantumCircuit:
    """The circuit in the target's gates. Given `qubits`, it starts on them and uses no other."""
    if circuit.num_qubits > target.num_qubits:
        raise Unsuitable(
            f"the circuit has {circuit.num_qubits} qubits, and the device {target.num_qubits}"
        )

    def fit(target: Target, **placement: Any) -> QuantumCircuit:
        fitted = transpile(
            circuit, target=target, optimization_level=level, seed_transpiler=0, **placement
        )
        # It cannot be measured, and a sum over every block's angles is slow to copy and upload.
        fitted.global_phase = 0
        return fitted

    if qubits is None:
        return fit(target)
    layout = [int(qubit) for qubit in qubits]
    if len(set(layout) & set(range(target.num_qubits))) != circuit.num_qubits:
        raise Unsuitable(
            f"{layout} are not {circuit.num_qubits} different qubits of the device's "
            f"{target.num_qubits}"
        )
    try:
        # With routing on, Qiskit would drop the swaps of a routed circuit and route it anew.
        return fit(target, initial_layout=layout, routing_method="none")
    except TranspilerError:
        return fit(_confined(target, _regions(circuit, target, layout)), initial_layout=layout)


def require_fit(circuit: QuantumCircuit, target: Target, max_two_qubit_gates: int) -> None:
    """Raise `Unsuitable` unless the device can run the circuit as it stands."""
    index = {qubit: i for i, qubit in enumerate(circuit.qubits)}
    uses = {(one.name, tuple(index[qubit] for qubit in one.qubits)) for one in circuit.data}
    for name, qubits in sorted(uses):
        if name != "barrier" and not target.instruction_supported(name, qubits):
            raise Unsuitable(f"the device has no {name} on qubits {qubits}")
    if (gates := circuit.num_nonlocal_gates()) > max_two_qubit_gates:
        raise Unsuitable(
            f"the circuit needs {gates:,} two-qubit gates, and IBM takes {max_two_qubit_gates:,}"
        )


def _regions(circuit: QuantumCircuit, target: Target, layout: list[int]) -> list[set[int]]:
    """The groups of physical qubits that routing must stay within."""
    place = dict(zip(circuit.qubits, layout, strict=True))
    gates = [[place[q] for q in one.qubits] for one in circuit.data if one.name != "barrier"]
    blocks = _components(layout, [(on[0], other) for on in gates for other in on[1:]])
    couplers = list(target.build_coupling_map().get_edges())
    if all(len(_components(list(block), couplers)) == 1 for block in blocks):
        return blocks
    # A gate may pass over a qubit of its block that no gate entangles.
    regions = _components(layout, couplers)
    for block in blocks:
        if not any(block <= region for region in regions):
            raise Unsuitable(
                f"qubits {sorted(block)} share gates, but the device does not join them"
            )
    return regions


def _components(qubits: list[int], edges: list[tuple[int, int]]) -> list[set[int]]:
    graph: rustworkx.PyGraph[int, None] = rustworkx.PyGraph()
    node = {qubit: graph.add_node(qubit) for qubit in qubits}
    graph.add_edges_from_no_data([(node[a], node[b]) for a, b in edges if a in node and b in node])
    return [{graph[i] for i in group} for group in rustworkx.connected_components(graph)]


def _confined(target: Target, regions: list[set[int]]) -> Target:
    """The target's gates and measurements, without the couplers that leave a region."""
    confined = Target(num_qubits=target.num_qubits, dt=target.dt)
    for name, places in target.items():
        operation = target.operation_from_name(name)
        if name in ("measure", "delay") or isinstance(operation, Gate):
            kept = {
                qubits: properties
                for qubits, properties in places.items()
                if len(qubits) == 1 or any(region.issuperset(qubits) for region in regions)
            }
            confined.add_instruction(operation, kept, name)
    return confined
