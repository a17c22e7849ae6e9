"""Whether a backend can run a design's gates, judged before anything is spent."""

import math

from qiskit import QuantumCircuit, transpile
from qiskit.transpiler import Target

from hybridsdk.algorithms.hhl.circuit import build_circuit, gate_counts
from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.errors import Unsuitable

MAX_GATES = 200_000
MAX_UNITARY_QUBITS = 10

_SMALLER = "a looser tolerance, or a smaller or better conditioned system, takes fewer"


def checked_circuit(design: Design, capabilities: GateCapabilities) -> tuple[QuantumCircuit, float]:
    """The design's circuit, and the relative error to expect from the device's noise."""
    if design.qubits > capabilities.max_qubits:
        raise Unsuitable(
            f"takes at most {capabilities.max_qubits} qubits, and the circuit has {design.qubits}, "
            f"{design.clock_qubits} of them for its clock; {_SMALLER}"
        )
    target = capabilities.target
    synthesised = target is not None or capabilities.basis_gates is not None or capabilities.noisy
    rates = [] if target is None else _two_qubit_errors(target)
    cx = gate_counts(design)[1]
    if any(rates):
        # Compiling a deep circuit takes long, and it cannot save nine gates in ten.
        _require_quiet(design, -math.expm1(-min(rates) * cx / 10), f"about {cx:,}")
    require_buildable(design, synthesised)
    circuit = build_circuit(design)
    if not any(rates):
        return circuit, 0.0

    compiled = transpile(circuit, target=target, optimization_level=2, seed_transpiler=0)
    noise = 1 - _fidelity(compiled, target)
    _require_quiet(design, noise, f"{compiled.num_nonlocal_gates():,}")
    return circuit, noise


def require_buildable(design: Design, synthesised: bool) -> None:
    """Refuse a circuit that would take minutes to build or, if `synthesised`, to compile."""
    gates, cx = gate_counts(design)
    gates = max(gates, 4 * cx) if synthesised else gates
    if gates > MAX_GATES:
        raise Unsuitable(
            f"the circuit would have about {gates:,} gates, and at most {MAX_GATES:,} are built; "
            f"{_SMALLER}"
        )
    if design.system.qubits >= MAX_UNITARY_QUBITS:
        raise Unsuitable(
            f"the circuit's evolution would act on {design.system.qubits + 1} qubits, and at most "
            f"{MAX_UNITARY_QUBITS} are built as gates"
        )


def _require_quiet(design: Design, noise: float, gates: str) -> None:
    # Noise must leave the shots a quarter of the tolerance. Past 90%, no signal is left to study.
    room = min(0.75 * design.tolerance - design.inversion.error - design.evolution.error, 0.9)
    if noise > room:
        raise Unsuitable(
            f"the circuit is too deep for its error rates: with {gates} two-qubit gates, noise "
            f"would spoil {noise:.0%} or more of the shots, and tolerance {design.tolerance:g} "
            f"leaves room for {max(room, 0):.0%}"
        )


def _two_qubit_errors(target: Target) -> list[float]:
    return [
        properties.error
        for name in target.operation_names
        for qubits, properties in target[name].items()
        if qubits and len(qubits) == 2 and properties and properties.error
    ]


def _fidelity(compiled: QuantumCircuit, target: Target) -> float:
    """The chance that no gate or measurement fails. A shot with a fault is lost to x."""
    fidelity = 1.0
    for instruction in compiled.data:
        qubits = tuple(compiled.find_bit(qubit).index for qubit in instruction.qubits)
        properties = target.get(instruction.name, {}).get(qubits)
        fidelity *= 1 - (getattr(properties, "error", None) or 0)
    return fidelity
