"""Every choice that goes into a job's circuit, made from the tolerance and the bounds."""

import math
from dataclasses import dataclass

import numpy as np

from hybridsdk.algorithms.hhl.clock import Inversion, choose_inversion
from hybridsdk.algorithms.hhl.evolution import ExactEvolution, PauliEvolution
from hybridsdk.algorithms.hhl.system import System
from hybridsdk.arrays import Floats
from hybridsdk.jobs.hhl import MAX_CONDITION, ErrorBudget, HHLJob
from hybridsdk.jobs.spectrum import ROUNDING

EXACT_TOLERANCE = 1e-3
SAMPLED_TOLERANCE = 0.05

Evolution = ExactEvolution | PauliEvolution


@dataclass(frozen=True)
class Design:
    """One job's circuit. If `sampled`, it ends in measurements."""

    system: System
    inversion: Inversion
    evolution: Evolution
    sampled: bool
    reference: bool
    """Whether it has the reference qubit, which reading all of x from shots takes."""
    tolerance: float
    aim: float
    """The error that the choices aim at: the tolerance, unless that accepts anything."""

    @classmethod
    def of(cls, job: HHLJob, sampled: bool) -> "Design":
        if not job.well_conditioned:
            raise ValueError(
                f"A is too ill-conditioned: its condition number, or the ratio of its bounds, is "
                f"{job.spectrum.condition:.3g}, and the most that runs is {MAX_CONDITION:,}; "
                "`plan` estimates the circuit that it would need"
            )
        tolerance, aim = tolerance_and_aim(job, sampled)
        system = System(job)
        # Sampling error is the most expensive to reduce, so it gets most of the tolerance.
        room = aim / 4 if sampled else max(aim - ROUNDING * system.condition, aim / 2)
        share = clock_share(job, room)
        error = 2 ** (math.floor(4 * math.log2(share)) / 4)  # so that near tolerances share a fit
        if job.clock_qubits and not sampled:
            error = ROUNDING  # with the size fixed and no shots to save, accuracy is free
        inversion = choose_inversion(
            system.condition,
            system.signed,
            error,
            job.textbook,
            job.clock_qubits,
            job.time and job.time * abs(system.scale),
        )
        left = (1 + room) / (1 + min(inversion.error, share)) - 1
        evolution = choose_evolution(job, system, inversion.time, left)
        return cls(system, inversion, evolution, sampled, sampled, tolerance, aim)

    @property
    def clock_qubits(self) -> int:
        return self.inversion.clock.qubits

    @property
    def qubits(self) -> int:
        return self.system.qubits + self.reference + self.clock_qubits + 1

    def amplitude_norms(self) -> tuple[Floats, Floats]:
        """For each vector, the least and the most that the norm of x's amplitudes can be."""
        system, gain = self.system, self.inversion.gain
        # Since |b|^2 = <A^H b, x>, one product bounds the norm from below.
        least = gain / np.linalg.norm(system.matrix.conj().T @ system.vectors, axis=0)
        return least, np.full_like(least, min(gain * system.condition, 1.0))

    @property
    def budget(self) -> ErrorBudget:
        """The errors that the circuit has by design."""
        return ErrorBudget(self.evolution.error, self.inversion.error)


def tolerance_and_aim(job: HHLJob, sampled: bool) -> tuple[float, float]:
    """The error that an answer may have, and the one that its circuit is sized for."""
    default = SAMPLED_TOLERANCE if sampled else EXACT_TOLERANCE
    tolerance = job.tolerance or default
    return tolerance, default if tolerance == math.inf else min(tolerance, 0.5)


def clock_share(job: HHLJob, error: float) -> float:
    """The part of a circuit's error that its clock may have."""
    return error if job.evolution == "exact" else error / 2


def choose_evolution(job: HHLJob, system: System, time: float, error: float) -> Evolution:
    if job.evolution == "pauli":
        return PauliEvolution(system, time, job.order, job.steps, error)
    return ExactEvolution(system, time)
