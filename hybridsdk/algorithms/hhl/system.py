"""A job's system as the circuit sees it: scaled, padded, and dilated if need be."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Floats
from hybridsdk.jobs.hhl import HHLJob


class System:
    """`matrix` has singular values between 1 / `condition` and 1; `vectors` have norm 1.

    The bounds are rounded outwards, so that the circuit learns no eigenvalue through them and
    systems share their fitted angles. Right-hand sides that are zero are left out.
    """

    def __init__(self, job: HHLJob) -> None:
        spectrum = job.spectrum
        # Rounding steps per doubling. With a given time, a coarse bound could wrap the phases.
        rungs = 64 if job.time else 4
        top = math.ceil(rungs * math.log2(spectrum.largest))
        bottom = min(math.floor(rungs * math.log2(spectrum.smallest)), top - 1)
        self.condition: float = 2 ** ((top - bottom) / rungs)
        self.scale: float = (spectrum.sign or 1) * 2 ** (top / rungs)
        self.signed, self.dilated = spectrum.sign == 0, not spectrum.hermitian
        self.matrix: NDArray[Any] = job.A / self.scale

        self._shape = job.b.shape
        columns = job.b.reshape(len(job.A), -1)
        peaks = np.abs(columns).max(0)
        self.kept = peaks > 0
        columns = columns[:, self.kept] / peaks[self.kept]  # scaled, so squares cannot overflow
        norms = np.linalg.norm(columns, axis=0)
        self.vectors: NDArray[Any] = columns / norms
        with np.errstate(over="ignore", under="ignore"):
            self.units: Floats = peaks[self.kept] / self.scale * norms
        """For each vector, what turns a solution of this system into one of the job's."""
        if not ((np.abs(self.units) > 1e-300) & (np.abs(self.units) < 1e300)).all():
            raise ValueError("b is so far from A in scale that x is past the range of floats")

        self.real = not (np.iscomplexobj(job.A) or np.iscomplexobj(job.b))
        self.unknowns = len(job.A)
        self.qubits = max((self.unknowns - 1).bit_length() + self.dilated, 1)
        start = 2**self.qubits // 2 * self.dilated
        self.inputs, self.outputs = slice(self.unknowns), slice(start, start + self.unknowns)
        """Where b starts and x ends up, among the system register's amplitudes."""

    @functools.cached_property
    def hamiltonian(self) -> NDArray[Any]:
        """The Hermitian matrix on `qubits` qubits. Padding lies in the range of the spectrum."""
        padded = np.eye(2 ** (self.qubits - self.dilated), dtype=self.matrix.dtype)
        padded[self.inputs, self.inputs] = self.matrix
        if self.dilated:
            zeros = np.zeros_like(padded)
            return np.block([[zeros, padded], [padded.conj().T, zeros]])
        hermitian: NDArray[Any] = (padded + padded.conj().T) / 2
        return hermitian

    @functools.cached_property
    def states(self) -> NDArray[Any]:
        """`vectors` as states of the system register."""
        return np.pad(self.vectors, ((0, 2**self.qubits - self.unknowns), (0, 0)))

    def shaped_as_b(self, columns: NDArray[Any]) -> NDArray[Any]:
        """One column for each vector, with zeros for the right-hand sides left out."""
        whole = np.zeros((self.unknowns, len(self.kept)), columns.dtype)
        whole[:, self.kept] = columns
        return whole.reshape(self._shape)
