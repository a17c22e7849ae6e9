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
from hybridsdk.algorithms.hhl.preparation import preparation_angles
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.requests import SampleRequest
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.template import Template
from hybridsdk.seeds import derive_seed, row_seeds

MAX_EXECUTIONS = 10**8
"""The most that a job takes unless its `shots` ask for more."""

_RISK = 0.01
_ONE_ROUND = 20_000  # executions too few to be worth another submission to save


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
        # Since |b|^2 = <A^H b, x>, one product bounds the norm of the amplitudes from below.
        gain = design.inversion.gain
        self._least = gain / np.linalg.norm(system.matrix.conj().T @ system.vectors, axis=0)
        self._most = min(gain * system.condition, 1.0)
        # Shots are fewest when the reference's odds equal the norm of the amplitudes.
        odds = np.sqrt(self._least * self._most)
        self._known, self._run = odds / (1 + odds), 1 / (1 + odds)
        """For each vector, the chances of the reference and of the HHL run."""

    def measured(
        self, circuit: QuantumCircuit, shots: int | None, error: float, seed: int, note: str
    ) -> Generator[Batch, list[Any], Estimate]:
        """Take `shots`, or else enough for `error`, in at most two rounds."""
        template, values = Template(circuit), self._values()
        system = self._design.system
        tally = _Tally(system.qubits, system.outputs.start, system.outputs.stop)

        def request(count: int, round_: int) -> SampleRequest:
            seeds = row_seeds(derive_seed(seed, round_), values)
            return SampleRequest(template, values, count, seeds, tally=tally)

        first, most = (shots, shots) if shots else self._rounds(error)
        later = [request(most - first, 1)] if most > first else []
        note += f", {'up to ' * bool(later)}{most:,} shots a circuit"
        (counts,) = yield Batch([request(first, 0)], later, note=note)
        total = min(self._shots_for(self._norms_at_least(counts, first), error), most)
        if total <= first:
            return self._estimate(counts, first)
        (more,) = yield Batch([request(total - first, 1)])
        return self._estimate(counts + more, total)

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
        fewest = self._shots_for(np.full_like(self._least, self._most), error)
        most = self._shots_for(self._least, error)
        if most * self.rows > MAX_EXECUTIONS:
            raise Unsuitable(
                f"only samples, and tolerance {self._design.aim:g} could take "
                f"{most * self.rows:.2g} executions, over the {MAX_EXECUTIONS:.0e} taken unasked; "
                "raise the tolerance, or set shots"
            )
        worth_two = most > 1.5 * fewest and (most - fewest) * self.rows > _ONE_ROUND
        return (max(fewest, most // 32) if worth_two else most), most

    def _shots_for(self, norms: Floats, error: float) -> int:
        return math.ceil(float((self._radii(norms) / (error * norms)).max()) ** 2)

    def _radii(self, norms: Floats) -> Floats:
        """How far one shot's estimate of amplitudes with these norms strays, but for the risk.

        The variances' sum follows from the norm. The worst case has them as uneven as can be.
        """
        from scipy.special import chdtri

        unknowns, known, run = self._design.system.unknowns, self._known, self._run
        total = len(self._phases) * unknowns * (known + run * norms**2) / (4 * known * run)
        largest = (known + unknowns * run * norms**2) / (4 * known * run)
        # Half of the risk is for this bound, and half for the one on the norms.
        radii: Floats = np.sqrt(largest * chdtri(total / largest, _RISK / 2 / len(run)))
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


@dataclass(frozen=True)
class _Tally:
    """Counts the successful shots by reference bit, for the entries from `start` to `stop`."""

    qubits: int
    start: int
    stop: int

    def __call__(self, bits: Bits) -> Indices:
        width = self.qubits + 1
        succeeded = (bits[:, :, -1] == 1) & ~bits[:, :, width:-1].any(axis=2)
        rows, shots = np.nonzero(succeeded)
        cells = (rows << width) + bits[rows, shots, :width] @ (1 << np.arange(width))
        counts = np.bincount(cells, minlength=len(bits) << width)
        return counts.reshape(len(bits), 2, 2**self.qubits)[:, :, self.start : self.stop]
