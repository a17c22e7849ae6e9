"""Circuits described by their structure, for backends that can work out the outcome from it."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Bits, Complexes, Floats
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.requests import GateRequest, Shortcut


@dataclass(frozen=True, eq=False)
class Clock:
    """The clock register of an HHL circuit, and the rotation that it controls.

    Attributes
    ----------
    window : ndarray
        The clock's starting state, which is real, symmetric and of norm 1.
    sines : ndarray
        For each reading of the clock, the amplitude that the rotation gives the flag's 1.
    qubits : int
        The size of the clock.
    """

    window: Floats
    sines: Floats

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
        """Sum `series` at some phases.

        Parameters
        ----------
        phases : ndarray
            Eigenvalues times the evolution's time.

        Returns
        -------
        ndarray
            What the circuit multiplies an eigenvector of each phase by.
        """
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

    The answer is shaped as `vectors`.

    Attributes
    ----------
    matrix : ndarray
        The Hermitian matrix H, unless `dilated` is set.
    dilated : bool
        Whether H is [[0, matrix], [matrix^H, 0]]. The vectors then fill its first half, and the
        answer is the second.
    vectors : ndarray
        The starting states, as columns.
    time : float
        The circuit estimates the phases of exp(i H time).
    clock : Clock
        The clock register and its rotation.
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

    Parameters
    ----------
    template : Template
        A unitary circuit.
    values : ndarray of shape (rows, parameters)
        The parameter values of each state.
    """

    def check(self, answer: Any) -> Complexes:
        products = np.ascontiguousarray(answer, dtype=complex)
        bond = products.shape[-1]
        if products.shape != (len(self.values), self.circuit.num_qubits, bond, 2, bond):
            raise ValueError(f"expected shape (rows, qubits, bond, 2, bond), got {products.shape}")
        if not np.isfinite(products).all():
            raise ValueError("its matrices are not finite")
        return products


@dataclass(frozen=True, eq=False)
class KernelShortcut(GateRequest, Shortcut):
    """Asks for the exact fidelities between the states of rows.

    A backend that declares this and `BlochShortcut` is taken to be exact up to its `max_qubits`.

    Parameters
    ----------
    template : Template
        A unitary circuit.
    values : ndarray of shape (rows, parameters)
        The parameter values of each state.
    split : int, optional
        The answer is the matrix between the rows before this one and the rest. By default it is
        the symmetric matrix of them all.
    """

    split: int | None = None

    @property
    def sides(self) -> tuple[Floats, Floats | None]:
        """The values of the matrix's rows, and those of its columns if they are others."""
        if self.split is None:
            return self.values, None
        return self.values[: self.split], self.values[self.split :]

    @property
    def pairs(self) -> int:
        """How many fidelities have to be computed."""
        rows = len(self.values)
        return rows * (rows - 1) // 2 if self.split is None else self.split * (rows - self.split)

    def check(self, answer: Any) -> Floats:
        left, right = self.sides
        matrix = _shaped(answer, (len(left), len(left if right is None else right)))
        # A bad state spoils a whole row or column, and reading every entry would cost too much.
        if not np.abs(np.concatenate([matrix[0], matrix[:, 0]]) - 0.5).max() < 0.5 + 1e-6:
            raise ValueError("its fidelities are not all between 0 and 1")
        return matrix


@dataclass(frozen=True, eq=False)
class BlochShortcut(GateRequest, Shortcut):
    """Asks for the exact X, Y and Z of each qubit in turn, shaped (rows, 3 * qubits).

    Parameters
    ----------
    template : Template
        A unitary circuit.
    values : ndarray of shape (rows, parameters)
        The parameter values of each state.
    """

    def check(self, answer: Any) -> Floats:
        return _expectations(answer, (len(self.values), 3 * self.circuit.num_qubits))


@dataclass(frozen=True, eq=False)
class PauliShortcut(GateRequest, Shortcut):
    """Asks for the exact expectations of Pauli strings, shaped (rows, strings).

    Parameters
    ----------
    template : Template
        A unitary circuit.
    values : ndarray of shape (rows, parameters)
        The parameter values of each state.
    strings : ndarray of shape (strings, qubits)
        The letter on each qubit, with I, X, Y and Z as 0, 1, 2 and 3.
    """

    strings: Bits

    def check(self, answer: Any) -> Floats:
        return _expectations(answer, (len(self.values), len(self.strings)))


@dataclass(frozen=True, eq=False)
class GradientShortcut(GateRequest, Shortcut):
    """Asks for the exact gradient, by `values` and shaped as they are, of a weighted sum.

    Parameters
    ----------
    template : Template
        A unitary circuit.
    values : ndarray of shape (rows, parameters)
        The parameter values of each state.
    weights : ndarray
        A weight for each entry of the answer to a symmetric `KernelShortcut`.
    reduced : bool, default=False
        Whether the weights are for the answer to a `BlochShortcut` instead.
    """

    weights: Floats
    reduced: bool = False

    def check(self, answer: Any) -> Floats:
        # It need not be finite: an angle such as arcsin(x) has no slope at the end of its domain.
        return _shaped(answer, self.values.shape)


@dataclass(frozen=True)
class Simulation:
    """How a simulator would answer a request.

    Attributes
    ----------
    method : str
        The method's name, which the plan shows.
    seconds : float
        Roughly how long it would take on one core.
    """

    method: str
    seconds: float


def widest_exact(capabilities: GateCapabilities) -> int:
    """The widest feature map whose kernels a backend gives without shots."""
    whole = KernelShortcut in capabilities.shortcuts and BlochShortcut in capabilities.shortcuts
    return capabilities.max_qubits if whole else capabilities.exact_qubits


def _expectations(answer: Any, shape: tuple[int, int]) -> Floats:
    means = _shaped(answer, shape)
    if not (np.abs(means) < 1 + 1e-6).all():
        raise ValueError("its expectations are not all between -1 and 1")
    return means


def _shaped(answer: Any, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(answer, dtype=float)
    if array.shape != shape:
        raise ValueError(f"expected shape {shape}, got {array.shape}")
    return array
