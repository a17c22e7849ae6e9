"""How well a kernel matrix suits the labels, in forms that have a gradient."""

import numpy as np
from scipy.linalg import lapack

from hybridsdk.arrays import Floats

START = 0.0, -1.2
"""Logarithms of the amplitude and the noise to start from, for targets of variance 1."""
_LEAST_NOISE = 1e-3


def likelihood(matrix: Floats, targets: Floats, logs: Floats) -> tuple[float, Floats, Floats]:
    """The log marginal likelihood of a Gaussian process, a column of `targets` on average.

    `logs` are the logarithms of its amplitude and its noise. Returns the value up to a constant,
    its gradient by the entries of `matrix`, and its gradient by `logs`.
    """
    amplitude, noise = np.exp(logs)
    covariance = amplitude * matrix
    covariance.flat[:: len(matrix) + 1] += noise + _LEAST_NOISE * amplitude
    lower, _ = lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)
    half_log_determinant = np.log(lower.diagonal()).sum()
    half, _ = lapack.dpotri(lower, lower=1, overwrite_c=1)
    inverse = half + half.T
    inverse.flat[:: len(matrix) + 1] /= 2

    solved, columns = inverse @ targets, targets.shape[1]
    value = -np.vdot(targets, solved) / (2 * columns) - half_log_determinant
    by_covariance = (solved @ (solved.T / columns) - inverse) / 2
    by_diagonal = by_covariance.trace()
    by_amplitude = np.vdot(by_covariance, matrix) + _LEAST_NOISE * by_diagonal
    by_logs = np.array([amplitude * by_amplitude, noise * by_diagonal])
    return float(value), amplitude * by_covariance, by_logs


def alignment(matrix: Floats, targets: Floats) -> tuple[float, Floats]:
    """Centred kernel-target alignment (Cortes, Mohri and Rostamizadeh, 2012), and its gradient."""
    centred = matrix - matrix.mean(axis=0) - matrix.mean(axis=1)[:, None] + matrix.mean()
    targets = targets - targets.mean(axis=0)
    ideal = targets @ targets.T
    size, ideal_size = np.linalg.norm(centred) or 1.0, np.linalg.norm(ideal) or 1.0
    value = float(np.vdot(centred, ideal) / (size * ideal_size))
    return value, (ideal / ideal_size - value * centred / size) / size


def standard_targets(targets: Floats) -> Floats:
    """The columns, centred and scaled together to a variance of 1 on average."""
    centred: Floats = targets - targets.mean(axis=0)
    return centred / (np.sqrt(np.mean(centred**2)) or 1.0)
