"""Linear systems by HHL: from amplitudes where the backend has them, otherwise from shots."""

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.algorithms.hhl.amplitudes import from_shortcut, from_states
from hybridsdk.algorithms.hhl.circuit import build_circuit
from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.algorithms.hhl.feasibility import checked_circuit, require_buildable
from hybridsdk.algorithms.hhl.interference import Interference
from hybridsdk.algorithms.hhl.resources import describe, estimate
from hybridsdk.algorithms.hhl.result import checked_result
from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.shortcuts import HHLShortcut
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.circuits.preparation import preparation_angles
from hybridsdk.jobs.hhl import HHLJob, HHLResult

__all__ = ["hhl_circuit", "solve_hhl"]


def solve_hhl(job: HHLJob, capabilities: GateCapabilities) -> Algorithm[HHLResult]:
    assert job.seed is not None
    if not job.well_conditioned:
        yield Batch([], note=estimate(job))  # a plan stops here, and a run goes on to be refused
    shortcut = HHLShortcut in capabilities.shortcuts
    sampled = job.shots is not None or not (shortcut or capabilities.exact_qubits)
    design = Design.of(job, sampled)
    if not (sampled or shortcut) and design.qubits > capabilities.exact_qubits:
        design = Design.of(job, sampled=True)
    if not design.system.kept.any():
        return checked_result(design, design.system.vectors)

    if not design.sampled:
        if shortcut:
            amplitudes = yield from from_shortcut(design, describe(design), drawn=0)
            return checked_result(design, amplitudes, proven=job.evolution == "exact")
        circuit, _ = checked_circuit(design, capabilities)
        return checked_result(design, (yield from from_states(design, circuit, describe(design))))

    readout = Interference(design)
    if job.shots and shortcut and capabilities.ideal:
        amplitudes = yield from from_shortcut(design, describe(design), readout.rows * job.shots)
        return checked_result(design, readout.drawn(amplitudes, job.shots, job.seed))
    circuit, noise = checked_circuit(design, capabilities)
    left = max(design.tolerance / 4, design.tolerance - design.budget.total - noise)
    room = min(left, design.aim)
    measured = yield from readout.measured(circuit, job.shots, room, job.seed, describe(design))
    return checked_result(design, measured, noise)


def hhl_circuit(job: HHLJob, column: int = 0) -> QuantumCircuit:
    """Return a job's Qiskit circuit for one right-hand side, as an exact backend runs it.

    Parameters
    ----------
    job : HHLJob
        The system and its options.
    column : int, default=0
        The right-hand side to take, if there are several.

    Returns
    -------
    QuantumCircuit
        A circuit on the registers system, clock and flag. Of its final state, the amplitudes at
        `metadata["indices"]` times `metadata["scale"]` are x.

    Examples
    --------
    >>> from qiskit.quantum_info import Statevector
    >>> from hybridsdk import HHLJob, hhl_circuit
    >>> circuit = hhl_circuit(HHLJob([[1, 2], [2, 1]], [1, 0]))
    >>> amplitudes = Statevector(circuit).data[circuit.metadata["indices"]]
    >>> (amplitudes.real * circuit.metadata["scale"]).round(2)
    array([-0.33,  0.67])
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
