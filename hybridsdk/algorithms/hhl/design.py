"""Every choice that goes into a job's circuit, made from the tolerance and the bounds."""

import math
from dataclasses import dataclass

from hybridsdk.algorithms.hhl.clock import Inversion, choose_inversion
from hybridsdk.algorithms.hhl.evolution import ExactEvolution, PauliEvolution
from hybridsdk.algorithms.hhl.system import System
from hybridsdk.jobs.hhl import MAX_CLOCK_QUBITS, ROUNDING, ErrorBudget, HHLJob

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
        # Shots are the dearest way to accuracy, so they get most of the room.
        share = aim / 4 if sampled else max(aim - ROUNDING * system.condition, aim / 2)
        if job.evolution == "pauli":
            share *= 0.45  # each, since the two errors also multiply
        # Rounded down, so that nearby tolerances share their fitted angles.
        share = 2 ** (math.floor(4 * math.log2(share)) / 4)

        time = job.time and job.time * abs(system.scale)
        inversion = choose_inversion(
            system.condition, system.signed, share, job.textbook, job.clock_qubits, time
        )
        if inversion.error > share and not (job.clock_qubits or tolerance == math.inf):
            advice = "leave time unset" if job.time else "raise the tolerance"
            raise ValueError(
                f"no {'textbook ' * job.textbook}clock of up to {MAX_CLOCK_QUBITS} qubits reaches "
                f"tolerance {tolerance:g} at condition number {system.condition:.3g}; {advice}"
            )
        evolution = (
            ExactEvolution(system, inversion.time)
            if job.evolution == "exact"
            else PauliEvolution(system, inversion.time, job.order, job.steps, share)
        )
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
