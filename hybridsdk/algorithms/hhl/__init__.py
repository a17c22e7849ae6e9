"""Linear systems by HHL: from amplitudes where the backend has them, otherwise from shots."""

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.algorithms.hhl.amplitudes import from_shortcut, from_states
from hybridsdk.algorithms.hhl.circuit import build_circuit, gate_counts
from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.algorithms.hhl.fitness import checked_circuit, require_buildable
from hybridsdk.algorithms.hhl.interference import Interference
from hybridsdk.algorithms.hhl.preparation import preparation_angles
from hybridsdk.algorithms.hhl.result import checked_result
from hybridsdk.algorithms.protocol import Algorithm
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.shortcuts import HHLShortcut
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.hhl import HHLJob, HHLResult

__all__ = ["hhl_circuit", "solve_hhl"]


def solve_hhl(job: HHLJob, capabilities: GateCapabilities) -> Algorithm[HHLResult]:
    assert job.seed is not None
    shortcut = HHLShortcut in capabilities.shortcuts
    sampled = job.shots is not None or not (shortcut or capabilities.exact_qubits)
    design = Design.of(job, sampled)
    if not (sampled or shortcut) and design.qubits > capabilities.exact_qubits:
        design = Design.of(job, sampled=True)
    if not design.system.kept.any():
        return checked_result(design, design.system.vectors)

    if not design.sampled:
        if shortcut:
            amplitudes = yield from from_shortcut(design, _note(design), drawn=0)
            return checked_result(design, amplitudes, proven=job.evolution == "exact")
        circuit, _ = checked_circuit(design, capabilities)
        return checked_result(design, (yield from from_states(design, circuit, _note(design))))

    readout = Interference(design)
    if job.shots and shortcut and capabilities.ideal:
        amplitudes = yield from from_shortcut(design, _note(design), readout.rows * job.shots)
        return checked_result(design, readout.drawn(amplitudes, job.shots, job.seed))
    circuit, noise = checked_circuit(design, capabilities)
    left = max(design.tolerance / 4, design.tolerance - design.budget.total - noise)
    room = min(left, design.aim)
    estimate = yield from readout.measured(circuit, job.shots, room, job.seed, _note(design))
    return checked_result(design, estimate, noise)


def hhl_circuit(job: HHLJob, column: int = 0) -> QuantumCircuit:
    """The job's circuit for one right-hand side, as an exact backend runs it.

    Its registers are system, clock and flag. Of its final state, the amplitudes at
    `metadata["indices"]` times `metadata["scale"]` are x.
    """
    b = job.b.reshape(len(job.A), -1)[:, column]
    if not b.any():
        raise ValueError("b is zero, which no state encodes")
    design = Design.of(job.replace(b=b), sampled=False)
    try:
        require_buildable(design)
    except Unsuitable as error:
        raise ValueError(str(error)) from None
    system = design.system
    angles = preparation_angles(system.states.T, system.real)[0]
    circuit = build_circuit(design).assign_parameters(angles)
    indices = 2 ** (design.qubits - 1) + np.arange(system.outputs.start, system.outputs.stop)
    scale = float(system.units[0]) / design.inversion.gain
    circuit.metadata = {"indices": indices.tolist(), "scale": scale}
    return circuit


def _note(design: Design) -> str:
    gates, cx = gate_counts(design)
    return (
        f"HHL circuit: {design.qubits} qubits ({design.clock_qubits} for the clock), "
        f"{gates:,} gates (up to {cx:,} CX compiled)"
    )
