"""Bounds of a matrix's singular values, which decide the size of its HHL circuit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import positive_number

ROUNDING = 1e-13
"""Times the condition number, the error that double precision may add."""

SLACK = 1e-9
"""How far rounding may put an eigenvalue past a true bound, as a share of the largest."""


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


def find_spectrum(A: NDArray[Any], bounds: Any) -> Spectrum:
    """The caller's bounds if they hold, or else the tightest."""
    scale = float(np.abs(A).max())
    if scale == 0:
        raise ValueError("A is singular: all its entries are zero")
    if not 1e-300 < scale < 1e300:
        raise ValueError(f"A's largest entry must lie between 1e-300 and 1e300, got {scale:g}")
    unit = A / scale  # so that no square overflows or vanishes
    hermitian = is_hermitian(unit)
    if bounds is not None:
        low, high = _checked_bounds(bounds)
        slack = SLACK * high
        provable = hermitian and low > slack
        if provable and _lies_between(unit, (low - slack) / scale, (high + slack) / scale):
            return Spectrum(low, high, hermitian, 1)

    values = np.linalg.eigvalsh(unit) if hermitian else np.linalg.svdvals(unit)
    smallest, largest = scale * float(np.abs(values).min()), scale * float(np.abs(values).max())
    if smallest <= largest * len(A) * np.finfo(float).eps:
        raise ValueError("A is singular, so Ax = b has no single solution")
    sign = int(np.sign(values[0])) if hermitian and values[0] * values[-1] > 0 else 0
    if bounds is None:
        return Spectrum(smallest, largest, hermitian, sign)
    if smallest < low - slack or largest > high + slack:
        raise ValueError(
            f"bounds ({low:g}, {high:g}) do not hold: A's singular values run from {smallest:g} "
            f"to {largest:g}"
        )
    return Spectrum(low, high, hermitian, sign)


def is_hermitian(matrix: NDArray[Any]) -> bool:
    """Whether a matrix equals its adjoint, to rounding."""
    return bool(np.linalg.norm(matrix - matrix.conj().T) <= ROUNDING / 20 * np.linalg.norm(matrix))


def _checked_bounds(bounds: Any) -> tuple[float, float]:
    if np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be a pair (smallest, largest), got {bounds!r}")
    low, high = (positive_number("each of bounds", bound) for bound in bounds)
    if low > high:
        raise ValueError(f"bounds must be (smallest, largest), got {bounds!r}")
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
