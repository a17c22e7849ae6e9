"""Every choice that goes into a job's circuit, made from the tolerance and the bounds."""

import math
from dataclasses import dataclass

from hybridsdk.algorithms.hhl.clock import Inversion, choose_inversion
from hybridsdk.algorithms.hhl.evolution import ExactEvolution, PauliEvolution
from hybridsdk.algorithms.hhl.system import System
from hybridsdk.jobs.hhl import ROUNDING, ErrorBudget, HHLJob

EXACT_TOLERANCE = 1e-3
SAMPLED_TOLERANCE = 0.05


@dataclass(frozen=True)
class Design:
    """If `sampled`, the circuit has a reference qubit, and ends in measurements."""

    system: System
    inversion: Inversion
    evolution: ExactEvolution | PauliEvolution
    sampled: bool
    tolerance: float
    aim: float
    """The error that the choices aim at: the tolerance, unless that accepts anything."""

    @classmethod
    def of(cls, job: HHLJob, sampled: bool) -> "Design":
        default = SAMPLED_TOLERANCE if sampled else EXACT_TOLERANCE
        tolerance = job.tolerance or default
        aim = default if tolerance == math.inf else min(tolerance, 0.5)
        system = System(job)
        # Shots are the dearest way to accuracy, so they get most of the tolerance.
        room = aim / 4 if sampled else max(aim - ROUNDING * system.condition, aim / 2)
        share = room if job.evolution == "exact" else room / 2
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
        evolution: ExactEvolution | PauliEvolution = ExactEvolution(system, inversion.time)
        if job.evolution == "pauli":
            left = (1 + room) / (1 + min(inversion.error, share)) - 1
            evolution = PauliEvolution(system, inversion.time, job.order, job.steps, left)
        return cls(system, inversion, evolution, sampled, tolerance, aim)

    @property
    def clock_qubits(self) -> int:
        return self.inversion.clock.qubits

    @property
    def qubits(self) -> int:
        return self.system.qubits + self.sampled + self.clock_qubits + 1

    @property
    def budget(self) -> ErrorBudget:
        """The errors that the circuit has by design."""
        return ErrorBudget(self.evolution.error, self.inversion.error)
