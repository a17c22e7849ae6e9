"""Measures x'Mx by running the HHL circuit into the eigenbasis of M.

A shot that succeeds gives an eigenvalue of M, and one that fails counts as zero. The mean is then
x'Mx times the square of the circuit's known gain, so neither x nor its norm is needed.
"""

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate

from hybridsdk.algorithms.hhl.amplitudes import from_shortcut, from_states
from hybridsdk.algorithms.hhl.design import Design, tolerance_and_aim
from hybridsdk.algorithms.hhl.feasibility import checked_circuit
from hybridsdk.algorithms.hhl.resources import describe, estimate
from hybridsdk.algorithms.hhl.result import tolerance_missed
from hybridsdk.algorithms.hhl.shots import RISK, SuccessTally, in_two_rounds, plan_rounds
from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.arrays import Floats, Indices
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.shortcuts import HHLShortcut
from hybridsdk.jobs.circuits.preparation import preparation_angles
from hybridsdk.jobs.hhl_observable import HHLObservableJob, HHLObservableResult
from hybridsdk.jobs.spectrum import ROUNDING


def measure_observable(
    job: HHLObservableJob, capabilities: GateCapabilities
) -> Algorithm[HHLObservableResult]:
    assert job.seed is not None
    if not job.system.well_conditioned:
        yield Batch([], note=estimate(job.system))
    design = _design(job, capabilities)
    eigenvalues, basis = _eigenbasis(job.observable)
    shots, shortcut = job.system.shots, HHLShortcut in capabilities.shortcuts

    if design.sampled and not (shots and shortcut and capabilities.ideal):
        counts, shots = yield from _measured(design, basis, shots, job.seed, capabilities)
        return _checked_result(job, design, eigenvalues, counts / shots, shots)
    if shortcut:
        amplitudes = yield from from_shortcut(design, describe(design), drawn=shots or 0)
    else:
        circuit, _ = checked_circuit(design, capabilities)
        amplitudes = yield from from_states(design, circuit, describe(design))
    chances = np.abs(amplitudes[:, 0] if basis is None else basis @ amplitudes[:, 0]) ** 2
    if shots:
        # NumPy gives the last outcome, a failed run, whatever chance is left.
        outcomes = np.append(chances * (1 - 1e-12), 0)
        chances = np.random.default_rng(job.seed).multinomial(shots, outcomes)[:-1] / shots
    return _checked_result(job, design, eigenvalues, chances, shots)


def _design(job: HHLObservableJob, capabilities: GateCapabilities) -> Design:
    system, shortcut = job.system, HHLShortcut in capabilities.shortcuts
    if system.shots is None and (shortcut or capabilities.exact_qubits):
        # An error of e in x is at most 2e + e² in x'Mx.
        tolerance, aim = tolerance_and_aim(system, sampled=False)
        least = ROUNDING * max(system.spectrum.condition, 10)
        design = Design.of(system.replace(tolerance=max(aim / 3, least)), sampled=False)
        if shortcut or design.qubits <= capabilities.exact_qubits:
            return replace(design, tolerance=tolerance)
    return replace(Design.of(system, sampled=True), reference=False)


def _eigenbasis(observable: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None]:
    """The eigenvalues, and the unitary that takes a state to their basis, unless it is there."""
    if np.count_nonzero(observable) == np.count_nonzero(observable.diagonal()):
        return observable.diagonal().real, None
    eigenvalues, vectors = np.linalg.eigh(observable)
    return eigenvalues, vectors.conj().T


def _measured(
    design: Design,
    basis: NDArray[Any] | None,
    shots: int | None,
    seed: int,
    capabilities: GateCapabilities,
) -> Generator[Batch, list[Any], tuple[Indices, int]]:
    """How often each eigenvalue was read, and the shots that were taken."""
    system, ending = design.system, QuantumCircuit(design.system.qubits)
    if basis is not None:
        unitary = np.eye(2**system.qubits, dtype=complex)
        unitary[system.outputs, system.outputs] = basis
        ending.append(UnitaryGate(unitary, check_input=False), ending.qubits)
    circuit, noise = checked_circuit(design, capabilities, ending)
    bias = (1 + design.budget.total) ** 2 - 1 + noise
    error = min(max(design.tolerance / 4, design.tolerance - bias), design.aim)
    lowest, highest = (float(norm) ** 2 for norm in np.ravel(design.amplitude_norms()))

    def shots_for(success: float) -> int:
        # By Bernstein's inequality: in units of the norm of M, a shot's variance is at most the
        # chance of success. Half of the risk is for this bound, and half for that chance's.
        return math.ceil(2 * math.log(4 / RISK) * (1 + 2 * error / 3) / (success * error**2))

    def needed(counts: Indices, taken: int) -> int:
        successes = int(counts.sum())
        at_least = successes - math.sqrt(2 * math.log(2 / RISK) * successes)
        return shots_for(min(max(at_least / taken, lowest), highest))

    rounds = (shots, shots) if shots else plan_rounds(design, shots_for(highest), shots_for(lowest))
    values = preparation_angles(system.states.T, system.real)
    counts, total = yield from in_two_rounds(
        circuit, values, SuccessTally.of(design), rounds, needed, seed, describe(design)
    )
    return counts[0, 0], total


def _checked_result(
    job: HHLObservableJob, design: Design, eigenvalues: Floats, chances: Floats, shots: int | None
) -> HHLObservableResult:
    """The result from the chance of reading each eigenvalue, if it is within the tolerance."""
    unit = float(abs(design.system.units[0]) / design.inversion.gain)
    mean, success = float(chances @ eigenvalues), float(chances.sum())
    largest = float(np.abs(eigenvalues).max())
    standard_error = None
    if shots:
        # With no success at all, one would still have been likely.
        square = max(float(chances @ eigenvalues**2), largest**2 / shots)
        standard_error = unit**2 * math.sqrt(max(square - mean**2, 0) / shots)
    result = HHLObservableResult(
        expectation=unit**2 * mean,
        standard_error=standard_error,
        norm=unit * math.sqrt(success),
        shots=shots,
        qubits=design.qubits,
        clock_qubits=design.clock_qubits,
        success_probability=success,
    )
    if design.tolerance == math.inf:
        return result
    # As for x itself, a classical solve can reject the answer, and never changes it.
    x = design.inversion.gain * np.linalg.solve(design.system.matrix, design.system.vectors[:, 0])
    error = abs(mean - np.vdot(x, job.observable @ x).real) / (largest * np.vdot(x, x).real)
    if error <= design.tolerance:
        return result
    cause = (
        "the shots are too few, or the device too noisy" if shots else "the circuit is too small"
    )
    raise tolerance_missed("x'Mx", error, design.tolerance, cause, result)
