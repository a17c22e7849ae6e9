"""The size of a job's circuit in words, for its plan."""

import numpy as np

from hybridsdk.algorithms.hhl.circuit import count_gates, gate_counts
from hybridsdk.algorithms.hhl.clock import estimate_clock
from hybridsdk.algorithms.hhl.design import Design, choose_evolution, clock_share, tolerance_and_aim
from hybridsdk.algorithms.hhl.system import System
from hybridsdk.jobs.hhl import HHLJob


def describe(design: Design) -> str:
    """The size of a circuit that can run."""
    return f"HHL circuit: {_size(design.qubits, design.clock_qubits, *gate_counts(design))}"


def estimate(job: HHLJob) -> str:
    """The size of the circuit for a system that is too ill-conditioned to run."""
    system, aim = System(job), tolerance_and_aim(job, sampled=False)[1]
    share = clock_share(job, aim)
    clock_qubits, time, gain = estimate_clock(system.condition, system.signed, share, job.textbook)
    evolution = choose_evolution(job, system, time, aim - share)
    counts = count_gates(system, evolution, clock_qubits, tapered=not job.textbook, reference=False)
    norms = np.linalg.norm(np.linalg.solve(system.matrix, system.vectors), axis=0)
    success = min(gain * norms.min(initial=system.condition), 1) ** 2
    return (
        f"this system is too ill-conditioned to run (condition number "
        f"{job.spectrum.condition:.3g}). For an error of {aim:g}, its HHL circuit would take "
        f"{'at least' if job.textbook else 'about'} "
        f"{_size(system.qubits + clock_qubits + 1, clock_qubits, *counts)}, "
        f"and a run would succeed with probability {success:.2g}"
    )


def _size(qubits: int, clock_qubits: int, gates: int, cx: int) -> str:
    return (
        f"{qubits} qubits ({clock_qubits} for the clock), "
        f"{gates:,} gates (up to {cx:,} CX compiled)"
    )
