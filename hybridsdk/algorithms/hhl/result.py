"""Turns the circuit's amplitudes into x, and holds x to the tolerance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.algorithms.hhl.circuit import gate_counts
from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.algorithms.hhl.interference import Estimate
from hybridsdk.algorithms.hhl.system import System
from hybridsdk.arrays import Floats
from hybridsdk.jobs.base import Result
from hybridsdk.jobs.hhl import ErrorBudget, HHLResult, ToleranceMissed


def checked_result(
    design: Design, outcome: NDArray[Any] | Estimate, noise: float = 0.0, proven: bool = False
) -> HHLResult:
    """The result, if it is within the tolerance. If `proven`, the design's budget bounds it."""
    system, gain = design.system, design.inversion.gain
    estimate = outcome if isinstance(outcome, Estimate) else None
    amplitudes = outcome.amplitudes if isinstance(outcome, Estimate) else outcome
    solutions = (amplitudes.real if system.real else amplitudes) / gain
    residuals = system.matrix @ solutions - system.vectors
    scales = np.abs(system.units) / gain
    gates, two_qubit_gates = gate_counts(design)
    result = HHLResult(
        x=system.shaped_as_b(solutions * system.units),
        residual=float(_norms(residuals).max(initial=0)),
        tolerance=design.tolerance,
        budget=ErrorBudget(
            design.evolution.error, design.inversion.error, estimate.error if estimate else 0, noise
        ),
        success_probability=float((_norms(amplitudes) ** 2).min(initial=1)),
        standard_error=system.shaped_as_b(estimate.standard_errors * scales) if estimate else None,
        shots=estimate.shots if estimate else None,
        qubits=design.qubits,
        clock_qubits=design.clock_qubits,
        time=design.inversion.time / abs(system.scale),
        steps=design.evolution.steps,
        gates=gates,
        two_qubit_gates=two_qubit_gates,
    )
    if proven and max(result.budget.total, result.residual) <= design.tolerance:
        return result
    error = _error(system, solutions, residuals, design.tolerance)
    if error <= design.tolerance:
        return result
    raise tolerance_missed("x", error, design.tolerance, _cause(result), result)


def tolerance_missed(
    name: str, error: float, tolerance: float, cause: str, result: Result
) -> ToleranceMissed:
    """The error that refuses a result, and keeps it."""
    missed = ToleranceMissed(
        f"{name} is off by {error:.3g}, over the tolerance of {tolerance:g}: {cause}. "
        "This error's `result` holds the answer, and tolerance=math.inf accepts any"
    )
    missed.result = result
    return missed


def _error(
    system: System, solutions: NDArray[Any], residuals: NDArray[Any], enough: float
) -> float:
    """A bound of the relative error if that is within `enough`, or else the error itself."""
    distances, norms = _norms(residuals) * system.condition, _norms(solutions)
    bound = float((distances / np.maximum(norms - distances, 1)).max(initial=0))
    if bound <= enough:
        return bound
    # The residual can overstate the error by the condition number, and shots enough to make up
    # for that would cost its square. So the error is measured. This can reject x, never change it.
    errors = np.linalg.solve(system.matrix, residuals)
    return float((_norms(errors) / _norms(solutions - errors)).max())


def _cause(result: HHLResult) -> str:
    budget = result.budget
    if budget.total <= result.tolerance:
        if result.shots is None:
            return "the backend's amplitudes are not those of the circuit"
        return "the backend is noisier than it declares, or the shots were a 1 in 100 draw"
    causes = {
        f"{result.steps} steps are too few": budget.evolution,
        f"{result.clock_qubits} clock qubits are too few at this time": budget.phase_estimation,
        f"{result.shots} shots are too few": budget.shots,
        "the device is too noisy": budget.noise,
    }
    return max(causes, key=causes.__getitem__)


def _norms(columns: NDArray[Any]) -> Floats:
    norms: Floats = np.linalg.norm(columns, axis=0)
    return norms
