"""The arithmetic of a Gaussian process: its most likely noise, and its posterior.

The targets' covariance is `amplitude * (K + ratio * I)`, so the noise is `amplitude * ratio`.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize
from scipy.linalg import lapack

from hybridsdk.arrays import Floats
from hybridsdk.encoding.splits import Split
from hybridsdk.jobs.gram import DenseGram, Gram
from hybridsdk.threads import serial_blas

_SMALL_SYSTEM = 1000
_LOG_RATIOS = np.arange(-18.0, 11.0)  # natural logarithms, for a matrix with a unit diagonal
_LEAST_AMPLITUDE = 1e-30  # That of constant targets would be zero.


@dataclass(frozen=True, eq=False)
class Posterior:
    """A Gaussian process given its targets.

    `weights` give the mean from a row of the matrix or, if that is factored, of the factor.
    `lower` is the Cholesky factor of the system that they solve.
    """

    amplitude: float
    ratio: float
    log_likelihood: float
    weights: Floats
    lower: Floats

    @classmethod
    def of(
        cls, gram: Gram, targets: Floats, amplitude: float | None, noise: float | None
    ) -> "Posterior":
        """The posterior. An `amplitude` or `noise` of None takes its most likely value."""
        system, right = normal_equations(gram, targets)
        with _threads_for(system):
            evidence = _Evidence(system, right, targets, gram, amplitude, noise)
            ratio = evidence.best_ratio()
            try:
                lower = shifted_cholesky(system, ratio)
            except linalg.LinAlgError:
                raise ValueError(
                    "the kernel matrix is too near singular for so little noise; raise `noise`, or "
                    "leave it unset to have it fitted"
                ) from None
        weights = linalg.cho_solve((lower, True), right, check_finite=False)
        log_likelihood, amplitude = evidence.at(ratio)
        return cls(amplitude, ratio, log_likelihood, weights, lower)

    def whitening(self) -> Floats:
        """The inverse of `lower`."""
        with _threads_for(self.lower):
            inverse: Floats = lapack.dtrtri(self.lower, lower=1)[0]
        return inverse


def normal_equations(gram: Gram, targets: Floats) -> tuple[Floats, Floats]:
    """Both sides of a ridge regression without its ridge: by row or, for a factor, by column."""
    if isinstance(gram, DenseGram):
        return gram.matrix, targets
    return gram.factor.T @ gram.factor, gram.factor.T @ targets


def held_out_design(gram: Gram, split: Split) -> Floats:
    """What the solution of the training rows' normal equations multiplies, for the other rows."""
    train, test = split
    return gram.matrix[test][:, train] if isinstance(gram, DenseGram) else gram.factor[test]


def shifted_cholesky(matrix: Floats, shift: float) -> Floats:
    """The lower Cholesky factor of a symmetric matrix with `shift` added to its diagonal."""
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += shift
    lower: Floats = linalg.cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)
    return lower


def _threads_for(system: Floats) -> AbstractContextManager[None]:
    """SciPy's BLAS threads fight NumPy's for the cores, which only a large system repays."""
    return serial_blas if len(system) <= _SMALL_SYSTEM else nullcontext()


class _Evidence:
    """The log marginal likelihood at any ratio, each in time linear in the size of the system.

    The system is made tridiagonal once, at a third of the cost of finding its eigenvectors.
    Bordering it with the right-hand side makes LAPACK turn that onto the last axis.
    """

    def __init__(
        self,
        system: Floats,
        right: Floats,
        targets: Floats,
        gram: Gram,
        amplitude: float | None,
        noise: float | None,
    ) -> None:
        self._amplitude, self._noise, self._rows = amplitude, noise, len(targets)
        self._total = None if isinstance(gram, DenseGram) else float(targets @ targets)
        self._unit = float(system.trace()) / len(targets) or 1.0
        bordered = np.zeros((len(system) + 1,) * 2, order="F")
        bordered[:-1, :-1], bordered[:-1, -1] = system.T, right
        work = int(lapack.dsytrd_lwork(len(bordered))[0])
        _, diagonal, beside, _, _ = lapack.dsytrd(bordered, lwork=work, overwrite_a=1)
        self._diagonal, self._square = diagonal[:-1], float(beside[-1] ** 2)
        self._beside = beside[: max(len(system) - 1, 1)]  # SciPy wants one even for a single row.

    def at(self, ratio: float) -> tuple[float, float]:
        """The log marginal likelihood, and the amplitude that goes with the ratio."""
        pivots, _, indefinite = lapack.dpttrf(self._diagonal + ratio, self._beside)
        if indefinite:
            return -np.inf, np.nan
        misfit, log_determinant = self._square / pivots[-1], np.log(pivots).sum()
        if self._total is not None:  # by Woodbury's identity
            misfit = max(self._total - misfit, 1e-14 * self._total) / ratio
            log_determinant += (self._rows - len(pivots)) * np.log(ratio)
        amplitude = self._amplitude or max(misfit / self._rows, _LEAST_AMPLITUDE)
        if self._noise is not None:
            amplitude = self._noise / ratio
        volume = log_determinant + self._rows * np.log(2 * np.pi * amplitude)
        return float(-(misfit / amplitude + volume) / 2), float(amplitude)

    def best_ratio(self) -> float:
        """The most likely ratio. A grid comes first, since there may be several peaks."""
        if self._amplitude is not None and self._noise is not None:
            return self._noise / self._amplitude

        def loss(log_ratio: float) -> float:
            return -self.at(self._unit * np.exp(log_ratio))[0]

        coarse = min(_LOG_RATIOS, key=loss)
        bounds = np.clip([coarse - 1, coarse + 1], _LOG_RATIOS[0], _LOG_RATIOS[-1])
        fine = optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-6}).x
        return float(self._unit * np.exp(min(fine, coarse, key=loss)))
