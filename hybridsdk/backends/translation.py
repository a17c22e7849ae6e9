"""Translation into a simulator's gates that keeps the labels which its noise attaches to."""

from collections.abc import Collection

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Barrier, Gate
from qiskit.circuit.library import UnitaryGate
from qiskit.transpiler import Target

from hybridsdk.jobs.circuits.normal_form import normal_form


def translate(
    circuit: QuantumCircuit,
    basis: Collection[str],
    labels: Collection[str] = (),
    supported: Collection[str] = (),
) -> QuantumCircuit:
    """A circuit in a set of gates, on the same qubits and with nothing optimised away.

    Parameters
    ----------
    circuit : QuantumCircuit
        Any circuit without control flow.
    basis : collection of str
        Names of Qiskit's standard gates, or `"unitary"`.
    labels : collection of str, default=()
        Labels that must survive, since a noise model names them.
    supported : collection of str, default=()
        The gates that stay whole if they bear such a label. Any other gate that does is
        translated, and then followed by an identity matrix with its label.

    Returns
    -------
    QuantumCircuit
        The translated circuit.

    Examples
    --------
    >>> from qiskit import QuantumCircuit
    >>> from hybridsdk.plugin import translate
    >>> circuit = QuantumCircuit(2)
    >>> _ = circuit.swap(0, 1)
    >>> dict(translate(circuit, ["u", "cx"]).count_ops())
    {'cx': 3}
    """
    target = Target.from_configuration(
        sorted({*basis, "measure"}), custom_name_mapping={"unitary": UnitaryGate}
    )
    circuit = normal_form(circuit)
    if not (labels and any(one.label in labels for one in circuit.data)):
        return transpile(circuit, target=target, optimization_level=0)

    # A barrier keeps each labelled gate's place while the compiler translates the rest.
    masked = circuit.copy_empty_like()
    kept: dict[str, Gate] = {}
    for instruction in circuit.data:
        if instruction.label not in labels or instruction.name not in supported:
            masked.append(instruction, copy=False)
        if instruction.label in labels:
            gate, mask = instruction.operation, f"labelled gate {len(kept)}"
            identity = UnitaryGate(np.eye(2**gate.num_qubits), gate.label)
            kept[mask] = gate if instruction.name in supported else identity
            masked.append(Barrier(gate.num_qubits, mask), instruction.qubits)
    translated = transpile(masked, target=target, optimization_level=0)
    restored = translated.copy_empty_like()
    for one in translated.data:
        restored.append(kept.get(one.label, one.operation), one.qubits, one.clbits, copy=False)
    return restored
