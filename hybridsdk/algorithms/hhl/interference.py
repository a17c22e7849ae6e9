"""Reads the amplitudes of x from shots alone, with their signs and norm.

A reference qubit chooses between a known uniform state and the HHL run, and a Hadamard gate then
mixes the two. For each entry, the excess of its shots with reference 0 over those with reference 1
is proportional to the real part of its amplitude. A second row of parameters gives the imaginary.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit

from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.algorithms.hhl.shots import RISK, SuccessTally, in_two_rounds, plan_rounds
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Floats, Indices
from hybridsdk.jobs.circuits.preparation import preparation_angles


@dataclass(frozen=True)
class Estimate:
    """Amplitudes, a column for each vector, with their standard errors."""

    amplitudes: NDArray[Any]
    standard_errors: Floats
    shots: int
    error: float
    """The relative error that every column is within, at 99% confidence."""


class Interference:
    """The statistics of one design's readout. Counts are shaped (rows, 2, unknowns)."""

    def __init__(self, design: Design) -> None:
        self._design, system = design, design.system
        self._phases = np.array([1] if system.real else [1, -1j])
        self.rows = system.vectors.shape[1] * len(self._phases)
        self._least, self._most = design.amplitude_norms()
        # Shots are fewest when the reference's odds equal the norm of the amplitudes.
        odds = np.sqrt(self._least * self._most)
        self._known, self._run = odds / (1 + odds), 1 / (1 + odds)
        """For each vector, the chances of the reference and of the HHL run."""

    def measured(
        self, circuit: QuantumCircuit, shots: int | None, error: float, seed: int, note: str
    ) -> Generator[Batch, list[Any], Estimate]:
        """Take `shots`, or else enough for `error`, in at most two rounds."""

        def needed(counts: Indices, taken: int) -> int:
            return self._shots_for(self._norms_at_least(counts, taken), error)

        rounds = (shots, shots) if shots else self._rounds(error)
        tally = SuccessTally.of(self._design)
        counts, total = yield from in_two_rounds(
            circuit, self._values(), tally, rounds, needed, seed, note
        )
        return self._estimate(counts, total)

    def drawn(self, amplitudes: NDArray[Any], shots: int, seed: int) -> Estimate:
        """What the circuits give on an ideal backend: a multinomial draw for each row."""
        known = np.sqrt(self._known / len(amplitudes))[:, None, None, None]
        run = np.einsum("v,p,s,uv->vpsu", np.sqrt(self._run), self._phases, [1, -1], amplitudes)
        chances = (np.abs(known + run) ** 2 / 2).reshape(self.rows, -1)
        # NumPy gives the last outcome, a failed run, whatever chance is left.
        chances = np.pad(chances * (1 - 1e-12), ((0, 0), (0, 1)))
        counts = np.random.default_rng(seed).multinomial(shots, chances)
        return self._estimate(counts[:, :-1].reshape(self.rows, 2, -1), shots)

    def _values(self) -> Floats:
        system = self._design.system
        states = np.zeros((len(self._run), len(self._phases), 2, 2**system.qubits), complex)
        states[:, :, 0, system.outputs] = np.sqrt(self._known / system.unknowns)[:, None, None]
        states[:, :, 1] = np.einsum("v,p,uv->vpu", np.sqrt(self._run), self._phases, system.states)
        return preparation_angles(states.reshape(self.rows, -1), system.real)

    def _rounds(self, error: float) -> tuple[int, int]:
        """The shots of the first round, and the most of both."""
        fewest, most = self._shots_for(self._most, error), self._shots_for(self._least, error)
        return plan_rounds(self._design, fewest, most, self.rows)

    def _shots_for(self, norms: Floats, error: float) -> int:
        return math.ceil(float((self._radii(norms) / (error * norms)).max()) ** 2)

    def _radii(self, norms: Floats) -> Floats:
        """A high-probability bound on one shot's error, for amplitudes with these norms.

        The variances' sum follows from the norm. The worst case has them as uneven as can be.
        """
        from scipy.special import chdtri

        unknowns, known, run = self._design.system.unknowns, self._known, self._run
        total = len(self._phases) * unknowns * (known + run * norms**2) / (4 * known * run)
        largest = (known + unknowns * run * norms**2) / (4 * known * run)
        # Half of the risk is for this bound, and half for the one on the norms.
        radii: Floats = np.sqrt(largest * chdtri(total / largest, RISK / 2 / len(run)))
        return radii

    def _norms_at_least(self, counts: Indices, shots: int) -> Floats:
        norms: Floats = np.linalg.norm(self._read(counts, shots)[0], axis=0)
        norms -= self._radii(norms) / math.sqrt(shots)
        return norms.clip(self._least, self._most)

    def _read(self, counts: Indices, shots: int) -> tuple[NDArray[Any], Floats]:
        """The amplitudes and their standard errors."""
        plus, minus = counts.reshape(len(self._run), len(self._phases), 2, -1).T.swapaxes(0, 1)
        slope = 2 * np.sqrt(self._known * self._run / len(plus))
        excess = (plus - minus) / shots
        variances = (np.maximum(plus + minus, 1) / shots - excess**2).sum(1) / shots
        return self._phases.conj() @ excess / slope, np.sqrt(variances) / slope

    def _estimate(self, counts: Indices, shots: int) -> Estimate:
        norms = self._norms_at_least(counts, shots)
        error = float((self._radii(norms) / norms).max()) / math.sqrt(shots)
        return Estimate(*self._read(counts, shots), shots, error)
