"""The HHL job and its result."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hybridsdk.arrays import Floats, frozen, positive_number, whole_number
from hybridsdk.errors import HybridError
from hybridsdk.jobs.base import Job, Result
from hybridsdk.jobs.spectrum import ROUNDING, SLACK, Spectrum, find_spectrum

MAX_CONDITION = 100_000
"""The largest condition number at which a job runs. `plan` takes any."""
MAX_UNKNOWNS = 16_384
MAX_CLOCK_QUBITS = 22


@dataclass(frozen=True)
class ErrorBudget:
    """Bounds of the relative error of an HHL answer, by cause.

    Attributes
    ----------
    evolution, phase_estimation : float
        The errors of the product formula and of the clock.
    shots : float
        The error of sampling, at 99% confidence.
    noise : float
        An estimate from the device's error rates, where it declares them.
    total : float
        The sum of the four.
    """

    evolution: float
    phase_estimation: float
    shots: float = 0.0
    noise: float = 0.0

    @property
    def total(self) -> float:
        return self.evolution + self.phase_estimation + self.shots + self.noise


@dataclass(frozen=True, eq=False, kw_only=True)
class HHLResult(Result):
    """The solution of an `HHLJob`. With several right-hand sides, each figure is the worst one's.

    Attributes
    ----------
    x : ndarray
        The solution, shaped as `b`. It is real if `A` and `b` are.
    residual : float
        The norm of `A @ x - b`, divided by that of `b`.
    tolerance : float
        The relative error that `x` was held to.
    budget : ErrorBudget
        Bounds of that error by cause: `evolution`, `phase_estimation`, `shots` (at 99% confidence),
        an estimate for `noise`, and their `total`.
    success_probability : float
        The chance that a run of the circuit ends with flag 1 and clock 0.
    standard_error : ndarray or None
        The standard error of each entry of `x`, or None if `x` was read from amplitudes.
    shots : int or None
        The shots of each circuit, over all rounds.
    qubits, clock_qubits : int
        The width of the circuit, and the part of it that is the clock.
    time : float
        The t of the evolution exp(iAt) whose powers the clock controls.
    steps : int or None
        The steps of the product formula in one such evolution, or None if it is exact.
    gates, two_qubit_gates : int
        The gates as built, and the most CX gates that they compile to before routing.
    """

    x: NDArray[Any]
    residual: float
    tolerance: float
    budget: ErrorBudget = field(repr=False)
    success_probability: float
    standard_error: Floats | None
    shots: int | None
    qubits: int
    clock_qubits: int
    time: float = field(repr=False)
    steps: int | None
    gates: int
    two_qubit_gates: int


class ToleranceMissed(HybridError):
    """An HHL circuit ran, and its answer is not within the tolerance.

    Attributes
    ----------
    result : HHLResult or HHLObservableResult
        The answer that was refused.
    """

    result: Any


class HHLJob(Job[HHLResult]):
    """Solve Ax = b by the HHL circuit, to a relative error of at most `tolerance`.

    Running the job gives an `HHLResult`, or raises `ToleranceMissed`. A system whose condition
    number is over 100,000 does not run, but its plan estimates the circuit that it would need.

    Parameters
    ----------
    A : array-like of shape (n, n)
        Any invertible matrix: real or complex, indefinite, or not Hermitian.
    b : array-like of shape (n,) or (n, k)
        The right-hand side, or a column for each of several.
    tolerance : float, optional
        The largest relative error of x. The default is 1e-3 where x is read from amplitudes and
        0.05 where it is sampled. `math.inf` accepts any answer from the default circuit.
    shots : int, optional
        The shots of each circuit, taken in one round. By default the job is exact where the
        backend can be, and otherwise takes what the tolerance needs.
    seed : int, optional
        Fixes a simulator's shots.
    bounds : (float, float), optional
        The smallest and largest of A's singular values. They are checked, which for a positive
        definite matrix is cheaper than finding them.
    evolution : {"exact", "pauli"}, default="exact"
        Whether each controlled power of exp(iAt) is one unitary gate, or a product formula over
        A's Pauli terms.
    order : {1, 2, 4}, default=2
        The order of the product formula, whose error falls as `steps ** -order`.
    textbook : bool, default=False
        Take a uniform clock and plain reciprocals, in place of a tapered clock and fitted angles.
    clock_qubits : int, optional
        The size of the clock. By default it follows from the tolerance, as the next two do.
    time : float, optional
        The t of exp(iAt).
    steps : int, optional
        The steps of the product formula in one such evolution.

    Examples
    --------
    >>> from hybridsdk import HHLJob, Scheduler
    >>> Scheduler().run(HHLJob([[1, 2], [2, 1]], [1, 0], tolerance=1e-6)).x.round(4)
    array([-0.3333,  0.6667])
    """

    kind = "gate"
    task = "hhl"

    A: NDArray[Any]
    b: NDArray[Any]
    spectrum: Spectrum
    tolerance: float | None
    shots: int | None
    evolution: Literal["exact", "pauli"]
    order: int
    textbook: bool
    clock_qubits: int | None
    time: float | None
    steps: int | None

    def __init__(
        self,
        A: ArrayLike,
        b: ArrayLike,
        tolerance: float | None = None,
        shots: int | None = None,
        *,
        seed: int | None = None,
        bounds: tuple[float, float] | None = None,
        evolution: Literal["exact", "pauli"] = "exact",
        order: int = 2,
        textbook: bool = False,
        clock_qubits: int | None = None,
        time: float | None = None,
        steps: int | None = None,
    ) -> None:
        if tolerance is not None and tolerance != math.inf:
            tolerance = positive_number("tolerance", tolerance)
        if evolution not in ("exact", "pauli"):
            raise ValueError(f"evolution must be 'exact' or 'pauli', got {evolution!r}")
        if order not in (1, 2, 4):
            raise ValueError(f"order must be 1, 2 or 4, got {order!r}")
        if evolution == "exact" and (steps is not None or order != 2):
            raise ValueError("steps and order belong to the product formula: set evolution='pauli'")
        if clock_qubits is not None:
            clock_qubits = whole_number("clock_qubits", clock_qubits)
            if clock_qubits > MAX_CLOCK_QUBITS:
                raise ValueError(
                    f"clock_qubits must be at most {MAX_CLOCK_QUBITS}, got {clock_qubits}"
                )
        A, b = _system(A, b)
        super().__init__(
            seed,
            A=A,
            b=b,
            tolerance=tolerance,
            shots=shots if shots is None else whole_number("shots", shots),
            evolution=evolution,
            order=int(order),
            textbook=bool(textbook),
            clock_qubits=clock_qubits,
            time=time if time is None else positive_number("time", time),
            steps=steps if steps is None else whole_number("steps", steps),
            spectrum=find_spectrum(A, bounds),
        )
        self._require_possible()

    @property
    def well_conditioned(self) -> bool:
        """Whether the condition number is low enough for the job to run."""
        return self.spectrum.condition <= MAX_CONDITION * (1 + SLACK)

    def replace(self, **attributes: Any) -> Self:
        """Return a copy with some attributes replaced. A new `A` gets a spectrum of its own.

        Parameters
        ----------
        **attributes
            New values, by the names of the constructor's parameters.

        Returns
        -------
        HHLJob
            The copy.
        """
        if "A" in attributes:
            A, b = _system(attributes["A"], attributes.get("b", self.b))
            attributes |= {"A": A, "b": b, "spectrum": find_spectrum(A, None)}
        elif "b" in attributes:
            attributes["b"] = _right_hand_side(attributes["b"], len(self.A))
        job = super().replace(**attributes)
        job._require_possible()
        return job

    def _require_possible(self) -> None:
        spectrum = self.spectrum
        least = ROUNDING * max(spectrum.condition, 10)
        if self.well_conditioned and self.tolerance is not None and self.tolerance < least:
            raise ValueError(
                f"tolerance {self.tolerance:g} is beyond double precision at condition number "
                f"{spectrum.condition:.3g}; the least is {least:.2g}"
            )
        longest = (math.tau if spectrum.sign else math.pi) / spectrum.largest
        if self.time is not None and self.time >= longest:
            raise ValueError(
                f"time must be under {longest:.6g}, or the phases of A's eigenvalues wrap round; "
                f"got {self.time:g}"
            )


def _system(A: Any, b: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    matrix = dense_numbers("A", A)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(
            f"A must be a square matrix with at least one row, got shape {matrix.shape}"
        )
    return matrix, _right_hand_side(b, len(matrix))


def _right_hand_side(b: Any, unknowns: int) -> NDArray[Any]:
    columns = dense_numbers("b", b)
    if columns.ndim not in (1, 2) or len(columns) != unknowns or not columns.size:
        raise ValueError(f"b must have shape ({unknowns},) or ({unknowns}, k), got {columns.shape}")
    return columns


def dense_numbers(name: str, value: Any) -> NDArray[Any]:
    """A read-only, dense and finite copy, which is complex only if some entry is."""
    try:
        array: Any = value if sparse.issparse(value) else np.asarray(value)
        if max(array.shape, default=0) > MAX_UNKNOWNS:
            raise ValueError(
                f"its shape {array.shape} is past the limit of {MAX_UNKNOWNS:,} a side"
            )
        array = array.toarray() if sparse.issparse(array) else array
        array = np.array(array, np.float64 if array.dtype.kind in "biuf" else complex, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} cannot be read as an array of numbers: {error}") from None
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries")
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ValueError(f"{name} contains NaN or infinity, first at {where}")
    real = array.dtype.kind == "f" or not array.imag.any()
    return frozen(np.asarray(array.real if real else array, order="C"))
