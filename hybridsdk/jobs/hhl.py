"""The HHL job and its result."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hybridsdk.arrays import Floats, frozen, positive_number, whole_number
from hybridsdk.errors import HybridError
from hybridsdk.jobs.base import Job, Result

MAX_CONDITION = 100_000
"""The largest condition number that a job takes."""
MAX_UNKNOWNS = 16_384
MAX_CLOCK_QUBITS = 22

ROUNDING = 1e-13
"""Times the condition number, the error that double precision may add."""

_SLACK = 1e-9  # how far rounding may put an eigenvalue past a true bound, beside the largest


@dataclass(frozen=True)
class Spectrum:
    """Bounds of a matrix's singular values, and what kind of matrix it is."""

    smallest: float
    largest: float
    hermitian: bool
    sign: int
    """1 if the matrix is positive definite, -1 if negative definite, otherwise 0."""

    @property
    def condition(self) -> float:
        return self.largest / self.smallest


@dataclass(frozen=True)
class ErrorBudget:
    """Bounds of the relative error of x, by cause. The one for `shots` holds at 99% confidence."""

    evolution: float
    phase_estimation: float
    shots: float = 0.0
    noise: float = 0.0
    """An estimate from the device's error rates, where it declares them."""

    @property
    def total(self) -> float:
        return self.evolution + self.phase_estimation + self.shots + self.noise


@dataclass(frozen=True, eq=False, kw_only=True)
class HHLResult(Result):
    """The solution, shaped as b. With several right-hand sides, each figure is the worst one's."""

    x: NDArray[Any]
    residual: float
    """|Ax - b| / |b|."""
    tolerance: float
    budget: ErrorBudget
    success_probability: float
    """The chance that a run of the circuit ends with flag 1 and clock 0."""
    standard_error: Floats | None
    """Of each entry of x, or None if x was read from amplitudes."""
    shots: int | None
    """Shots a circuit, over all rounds."""
    qubits: int
    clock_qubits: int
    time: float
    """The t of the evolution exp(iAt) whose powers the clock controls."""
    steps: int | None
    """Steps of the product formula in one such evolution, or None if it is exact."""
    gates: int
    two_qubit_gates: int
    """The most CX gates that the circuit compiles to, before routing."""


class ToleranceMissed(HybridError):
    """The circuit ran, and its answer is not within the tolerance. `result` holds that answer."""

    result: HHLResult


class HHLJob(Job[HHLResult]):
    """Solves Ax = b to a relative error of at most `tolerance`, or raises an error.

    `b` is a vector, or has a column for each right-hand side. `tolerance` defaults to 1e-3 where x
    is read from amplitudes and to 0.05 where it is sampled; `math.inf` accepts any answer.
    `shots=None` is exact where the backend can be, and otherwise takes what the tolerance needs.
    `bounds=(smallest, largest)` of A's singular values saves finding them. They are checked.

    `evolution="pauli"` takes a product formula of the given `order` over A's Pauli terms.
    `textbook=True` takes a uniform clock and plain reciprocals. `clock_qubits`, `time` and `steps`
    follow from the tolerance unless they are set.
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
        A, b = _numbers("A", A), _numbers("b", b)
        if A.ndim != 2 or A.shape[0] != A.shape[1] or not A.size:
            raise ValueError(
                f"A must be a square matrix with at least one row, got shape {A.shape}"
            )
        if b.ndim not in (1, 2) or len(b) != len(A) or not b.size:
            raise ValueError(f"b must have shape ({len(A)},) or ({len(A)}, k), got {b.shape}")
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
            spectrum=_spectrum(A, bounds),
        )
        self._require_possible()

    def _require_possible(self) -> None:
        spectrum = self.spectrum
        least = ROUNDING * max(spectrum.condition, 10)
        if self.tolerance is not None and self.tolerance < least:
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


def _numbers(name: str, value: Any) -> NDArray[Any]:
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


def _spectrum(A: NDArray[Any], bounds: Any) -> Spectrum:
    """The caller's bounds if they hold, or else the tightest."""
    scale = float(np.abs(A).max())
    if scale == 0:
        raise ValueError("A is singular: all its entries are zero")
    if not 1e-300 < scale < 1e300:
        raise ValueError(f"A's largest entry must lie between 1e-300 and 1e300, got {scale:g}")
    unit = A / scale  # so that no square overflows or vanishes
    hermitian = bool(np.linalg.norm(unit - unit.conj().T) <= ROUNDING / 20 * np.linalg.norm(unit))
    if bounds is not None:
        low, high = _checked_bounds(bounds)
        slack = _SLACK * high
        if hermitian and _lies_between(unit, (low - slack) / scale, (high + slack) / scale):
            return Spectrum(low, high, hermitian, 1)

    values = np.linalg.eigvalsh(unit) if hermitian else np.linalg.svdvals(unit)
    smallest, largest = scale * float(np.abs(values).min()), scale * float(np.abs(values).max())
    if smallest <= largest * len(A) * np.finfo(float).eps:
        raise ValueError("A is singular, so Ax = b has no single solution")
    if largest > MAX_CONDITION * (1 + _SLACK) * smallest:
        raise ValueError(
            f"A is too ill-conditioned: its condition number is {largest / smallest:.3g}, "
            f"and the most that is served is {MAX_CONDITION:,}"
        )
    sign = int(np.sign(values[0])) if hermitian and values[0] * values[-1] > 0 else 0
    if bounds is None:
        return Spectrum(smallest, largest, hermitian, sign)
    if smallest < low - slack or largest > high + slack:
        raise ValueError(
            f"bounds ({low:g}, {high:g}) do not hold: A's singular values run from {smallest:g} "
            f"to {largest:g}"
        )
    return Spectrum(low, high, hermitian, sign)


def _checked_bounds(bounds: Any) -> tuple[float, float]:
    if np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be a pair (smallest, largest), got {bounds!r}")
    low, high = (positive_number("each of bounds", bound) for bound in bounds)
    if low > high:
        raise ValueError(f"bounds must be (smallest, largest), got {bounds!r}")
    if high > MAX_CONDITION * (1 + _SLACK) * low:
        raise ValueError(
            f"A is too ill-conditioned by its bounds: they allow a condition number of "
            f"{high / low:.3g}, and the most that is served is {MAX_CONDITION:,}"
        )
    return low, high


def _lies_between(matrix: NDArray[Any], low: float, high: float) -> bool:
    """Whether a Hermitian matrix's eigenvalues do, at a tenth of the cost of finding them."""
    identity = np.eye(len(matrix))
    try:
        np.linalg.cholesky(matrix - low * identity)
        if min(np.linalg.norm(matrix, 1), np.linalg.norm(matrix)) > high:
            np.linalg.cholesky(high * identity - matrix)
    except np.linalg.LinAlgError:
        return False
    return True
