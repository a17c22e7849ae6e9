"""Circuits described by their structure, for backends that can work out the outcome from it."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Complexes, Floats
from hybridsdk.backends.requests import GateRequest, Shortcut


@dataclass(frozen=True, eq=False)
class Clock:
    """The clock register of an HHL circuit, and the rotation that it controls."""

    window: Floats
    """The clock's starting state: real, symmetric and of norm 1."""
    sines: Floats
    """For each reading of the clock, the amplitude that the rotation gives the flag's 1."""

    @property
    def qubits(self) -> int:
        return len(self.window).bit_length() - 1

    @functools.cached_property
    def series(self) -> Complexes:
        """The circuit multiplies an eigenvector of phase p by Re sum(series[d] * exp(i d p)).

        That factor is the mean of `sines` over the readings that phase estimation gives for p,
        so its Fourier series is that of `sines` times the window's autocorrelation.
        """
        size = len(self.window)
        overlaps = np.fft.irfft(np.abs(np.fft.rfft(self.window, 2 * size)) ** 2)[:size]
        series: Complexes = 2 * overlaps * np.fft.fft(self.sines, norm="forward")
        series[0] /= 2
        return series

    def factors(self, phases: Floats) -> Floats:
        """What the circuit multiplies eigenvectors of these phases by: `series`, summed."""
        # Each clock qubit's phase is exact, where d times a phase would round. Splitting the
        # qubits in two makes the sum a matrix product.
        bits, half = np.exp(np.outer(2.0 ** np.arange(self.qubits), 1j * phases)), self.qubits // 2
        low, high = _products(bits[:half]), _products(bits[half:])
        factors: Floats = (high * (self.series.reshape(len(high), -1) @ low)).real.sum(0)
        return factors


def _products(bits: Complexes) -> Complexes:
    """Row d is the product of the rows of `bits` that are set in d."""
    products = np.ones((2 ** len(bits), bits.shape[1]), complex)
    for place, row in enumerate(bits):
        np.multiply(products[: 2**place], row, out=products[2**place : 2 ** (place + 1)])
    return products


@dataclass(frozen=True, eq=False)
class HHLShortcut(Shortcut):
    """Asks for the system's amplitudes at the end of an HHL circuit, with clock 0 and flag 1.

    The circuit estimates the phases of exp(i H time), starting from each column of `vectors`.
    H is `matrix`, which is then Hermitian. If `dilated`, H is [[0, matrix], [matrix^H, 0]]: the
    vectors fill its first half, and the answer is the second. The answer is shaped as `vectors`.
    """

    matrix: NDArray[Any]
    dilated: bool
    vectors: NDArray[Any]
    time: float
    clock: Clock

    def check(self, answer: Any) -> NDArray[Any]:
        amplitudes = np.asarray(answer)
        if amplitudes.shape != self.vectors.shape:
            raise ValueError(
                f"expected shape {self.vectors.shape} (unknowns, vectors), got {amplitudes.shape}"
            )
        if not (np.linalg.norm(amplitudes, axis=0) < 1 + 1e-6).all():
            raise ValueError("its amplitudes are not finite vectors of norm at most 1")
        return amplitudes


@dataclass(frozen=True, eq=False)
class ChainShortcut(GateRequest, Shortcut):
    """Asks for each row's exact state as a matrix product, up to its global phase.

    The answer is complex and shaped (rows, qubits, bond, 2, bond), padded with zeros. An amplitude
    is entry (0, 0) of the product, from qubit 0 on, of the matrices that its bits select.
    """

    def check(self, answer: Any) -> Complexes:
        chains = np.ascontiguousarray(answer, dtype=complex)
        bond = chains.shape[-1]
        if chains.shape != (len(self.values), self.circuit.num_qubits, bond, 2, bond):
            raise ValueError(f"expected shape (rows, qubits, bond, 2, bond), got {chains.shape}")
        if not np.isfinite(chains).all():
            raise ValueError("its matrices are not finite")
        return chains
