"""Whether a backend can run a design's gates, judged before anything is spent."""

import math
import statistics

from qiskit import QuantumCircuit, transpile
from qiskit.transpiler import Target, TranspilerError

from hybridsdk.algorithms.hhl.circuit import build_circuit, gate_counts
from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.errors import Unsuitable

MAX_GATES = 500_000
MAX_COMPILED_CX = 50_000
MAX_UNITARY_QUBITS = 10

_SMALLER = "a looser tolerance, or a smaller or better conditioned system, takes fewer"


def checked_circuit(
    design: Design, capabilities: GateCapabilities, ending: QuantumCircuit | None = None
) -> tuple[QuantumCircuit, float]:
    """The design's circuit, and the relative error to expect from the device's noise."""
    if design.qubits > capabilities.max_qubits:
        raise Unsuitable(
            f"takes at most {capabilities.max_qubits} qubits, and the circuit has {design.qubits}, "
            f"{design.clock_qubits} of them for its clock; {_SMALLER}"
        )
    target, cx = capabilities.target, gate_counts(design)[1]
    noisy = design.sampled and target is not None and not capabilities.ideal
    rates = _two_qubit_errors(target) if noisy else []
    if rates:
        # A deep circuit is slow to compile, and compiling will not remove 90% of its gates.
        _require_quiet(design, 1 - (1 - min(rates)) ** (cx / 10), cx)
    takes_any_gate = target is None and capabilities.basis_gates is None and not capabilities.noisy
    if cx > MAX_COMPILED_CX and not takes_any_gate:
        raise Unsuitable(
            f"the circuit would compile to about {cx:,} two-qubit gates, over the limit of "
            f"{MAX_COMPILED_CX:,}; {_SMALLER}"
        )
    require_buildable(design)
    circuit = build_circuit(design, ending)
    if not rates:
        return circuit, 0.0

    try:
        compiled = transpile(circuit, target=target, optimization_level=2, seed_transpiler=0)
        fidelity, cx = _fidelity(compiled, target), compiled.num_nonlocal_gates()
    except TranspilerError:  # the plugin compiles to gates of its own
        fidelity = (1 - statistics.median(rates)) ** cx
    # A faulty shot tells nothing about x, and one that flips a sign biases the estimate.
    noise = 1 - fidelity**1.25
    _require_quiet(design, noise, cx)
    return circuit, noise


def require_buildable(design: Design) -> None:
    """Refuse a circuit that would take minutes or gigabytes to build."""
    gates = gate_counts(design)[0]
    if gates > MAX_GATES:
        raise Unsuitable(
            f"the circuit would have {gates:,} gates, over the limit of {MAX_GATES:,}; {_SMALLER}"
        )
    if design.system.qubits + 1 > MAX_UNITARY_QUBITS:
        raise Unsuitable(
            f"the circuit would have gates on {design.system.qubits + 1} qubits, over the limit "
            f"of {MAX_UNITARY_QUBITS}"
        )


def _require_quiet(design: Design, noise: float, gates: int) -> None:
    # Noise must leave the shots a quarter of the tolerance. Past 90%, no signal is left to study.
    room = 0.9
    if design.tolerance < math.inf:
        room = min(0.75 * design.tolerance - design.budget.total, room)
    if noise > room:
        raise Unsuitable(
            f"the circuit is too deep for its error rates: with about {gates:,} two-qubit gates, "
            f"noise would put x off by some {noise:.0%} or more, and tolerance "
            f"{design.tolerance:g} leaves room for {max(room, 0):.0%}"
        )


def _two_qubit_errors(target: Target) -> list[float]:
    return [
        properties.error
        for name in target.operation_names
        for qubits, properties in target[name].items()
        if qubits and len(qubits) == 2 and properties and properties.error
    ]


def _fidelity(compiled: QuantumCircuit, target: Target) -> float:
    """The chance that no gate or measurement fails."""
    fidelity = 1.0
    for instruction in compiled.data:
        qubits = tuple(compiled.find_bit(qubit).index for qubit in instruction.qubits)
        properties = target[instruction.name].get(qubits)
        fidelity *= 1 - (getattr(properties, "error", None) or 0)
    return fidelity
