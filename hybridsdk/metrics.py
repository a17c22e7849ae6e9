"""The standard diagnostics of a kernel matrix and of a feature map."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, real_array, whole_number
from hybridsdk.jobs.feature_maps import FeatureMapLike
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.scheduler.scheduler import Scheduler

__all__ = [
    "alignment",
    "concentration",
    "effective_dimension",
    "expressivity",
    "geometric_difference",
]


def alignment(
    K: ArrayLike, y: ArrayLike, *, centered: bool = False, regression: bool | None = None
) -> float:
    """Return the kernel-target alignment: the cosine between a kernel matrix and the ideal one.

    The ideal matrix is yy' for labels of +1 and -1 (Cristianini, Shawe-Taylor, Elisseeff and
    Kandola, 2001). With c classes, it is 1 within a class and -1 / (c - 1) between classes. For a
    continuous target, it is yy' for the target less its mean.

    Parameters
    ----------
    K : array-like of shape (n, n)
        The kernel matrix.
    y : array-like of shape (n,)
        Class labels of any type, or a continuous target.
    centered : bool, default=False
        Centre both matrices first (Cortes, Mohri and Rostamizadeh, 2012), so that neither a
        constant in the kernel nor unequal classes affect the figure.
    regression : bool, optional
        Whether `y` is a continuous target. By default it is one if it has fractions.

    Returns
    -------
    float
        A number from -1 to 1. Higher means that the kernel suits the target better.

    Examples
    --------
    >>> from hybridsdk.metrics import alignment
    >>> round(alignment([[1, 0], [0, 1]], ["yes", "no"]), 4)
    0.7071
    """
    matrix = _kernel_matrix("K", K)
    ideal = _ideal_matrix(np.asarray(y), len(matrix), regression)
    if centered:
        matrix, ideal = _centered(matrix), _centered(ideal)
    norms = np.linalg.norm(matrix) * np.linalg.norm(ideal)
    return float(np.vdot(matrix, ideal) / norms) if norms else 0.0


def geometric_difference(
    K_classical: ArrayLike, K_quantum: ArrayLike, *, regularization: float = 0.0
) -> float:
    """Return the geometric difference between a classical and a quantum kernel on the same rows.

    This is g = sqrt(||sqrt(Q) C^-1 sqrt(Q)||), with both matrices scaled to a trace of n (Huang et
    al., "Power of data in quantum machine learning", 2021). Where g is well under the root of n,
    the classical kernel learns about as well whatever the labels are. A large g shows only that
    some labels would favour the quantum kernel, not that yours do.

    Parameters
    ----------
    K_classical, K_quantum : array-like of shape (n, n)
        The matrices C and Q. Negative eigenvalues, as shots leave them, count as zero.
    regularization : float, default=0.0
        The ridge r of the classical model. C^-1 becomes C (C + r)^-2, as in the paper's appendix.
        Set it for a smooth kernel on many rows, whose matrix is singular to rounding.

    Returns
    -------
    float
        The difference. Without a ridge it is at least 1, and it is infinite if Q reaches a
        direction that C does not.

    Examples
    --------
    >>> from hybridsdk.metrics import geometric_difference
    >>> round(geometric_difference([[1, 0.75], [0.75, 1]], [[1, 0], [0, 1]]), 4)
    2.0
    """
    if not 0 <= regularization < math.inf:
        raise ValueError(f"regularization must be finite and at least 0, got {regularization}")
    classical, basis = np.linalg.eigh(_unit_diagonal_mean("K_classical", K_classical))
    quantum, vectors = np.linalg.eigh(_unit_diagonal_mean("K_quantum", K_quantum))
    if len(classical) != len(quantum):
        raise ValueError(
            f"the matrices must be of the same rows, got {len(classical)} and {len(quantum)}"
        )
    rounding = len(classical) * np.finfo(float).eps
    root = basis.T @ (vectors * np.sqrt(quantum.clip(0)))  # A root of Q, in the eigenbasis of C.
    reached = classical > rounding * classical[-1]
    if not regularization and np.sum(root[~reached] ** 2) > 10 * rounding * len(quantum):
        return math.inf
    factors = np.sqrt(classical[reached]) / (classical[reached] + regularization)
    return float(np.linalg.norm(factors[:, None] * root[reached], 2))


def concentration(K: ArrayLike) -> float:
    """Return the variance of a kernel matrix's entries between different rows.

    A kernel has concentrated when this variance vanishes as qubits are added (Thanasilp, Wang,
    Cerezo and Holmes, 2024). Telling its entries apart then takes about 1 / variance shots.

    Parameters
    ----------
    K : array-like of shape (n, n)
        The kernel matrix of at least two rows.

    Returns
    -------
    float
        The variance of the entries off the diagonal. Lower means more concentrated.

    Examples
    --------
    >>> from hybridsdk.metrics import concentration
    >>> round(concentration([[1, 0.2, 0.5], [0.2, 1, 0.8], [0.5, 0.8, 1]]), 4)
    0.06
    """
    matrix = _kernel_matrix("K", K)
    if len(matrix) < 2:
        raise ValueError("K needs at least two rows to have entries off its diagonal")
    return float(np.var(_between_rows(matrix)))


def effective_dimension(K: ArrayLike) -> float:
    """Return about how many dimensions of the feature space the rows fill.

    This is the approximate dimension of Huang et al. (2021). The matrix is scaled to a trace of n,
    and its eigenvalues are put in falling order. For each k, the mean of the eigenvalues from the
    k-th on is taken, and these means are added up. The paper prints the divisor of each mean as
    n - k, which is zero for the last; here it is the number of terms, n - k + 1.

    Parameters
    ----------
    K : array-like of shape (n, n)
        The kernel matrix. Negative eigenvalues, as shots leave them, count as zero.

    Returns
    -------
    float
        A number from 1, if all rows have one state, to n, if they are all orthogonal. A kernel
        near n has little to generalise from.

    Examples
    --------
    >>> import numpy as np
    >>> from hybridsdk.metrics import effective_dimension
    >>> round(effective_dimension(np.eye(5)), 4), round(effective_dimension(np.ones((5, 5))), 4)
    (5.0, 1.0)
    """
    rising = np.linalg.eigvalsh(_unit_diagonal_mean("K", K)).clip(0)
    return float(np.sum(np.cumsum(rising / rising.mean()) / np.arange(1, len(rising) + 1)))


def expressivity(
    feature_map: FeatureMapLike,
    features: int,
    *,
    rows: int = 500,
    bins: int = 75,
    seed: int = 0,
) -> float:
    """Return how far a feature map's states are from being uniformly random.

    This is the expressibility of Sim, Johnson and Aspuru-Guzik (2019): the Kullback-Leibler
    divergence of the fidelities between random rows from those between Haar-random states. Features
    are drawn uniformly from 0 to 2 pi, and the states are simulated offline. Past about ten qubits,
    nearly all fidelities of an entangling map fall into the first bin, and the figure says little.

    Parameters
    ----------
    feature_map : str, feature map or QuantumCircuit
        The map, in any form that `KernelJob` takes.
    features : int
        The number of features in a row.
    rows : int, default=500
        The number of random rows. Every pair of them gives a fidelity.
    bins : int, default=75
        The number of equal bins of the fidelities' histogram.
    seed : int, default=0
        Fixes the random rows.

    Returns
    -------
    float
        The divergence, in nats. Lower means more expressive, and 0 is as random as can be.

    Examples
    --------
    >>> from hybridsdk.metrics import expressivity
    >>> expressivity("zz", 3) < expressivity("z", 3)
    True
    """
    shape = whole_number("rows", rows, 2), whole_number("features", features)
    job = KernelJob(feature_map, np.random.default_rng(seed).uniform(0, math.tau, shape))
    matrix = Scheduler.offline().run(job).matrix
    counts, edges = np.histogram(
        _between_rows(matrix).clip(0, 1), whole_number("bins", bins), (0, 1)
    )
    # A Haar-random fidelity is over F with chance (1 - F) ** (2 ** qubits - 1), which underflows.
    with np.errstate(divide="ignore"):
        log_over = (2.0**job.qubits - 1) * np.log1p(-edges)
    log_haar = log_over[:-1] + np.log(-np.expm1(np.diff(log_over)))
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ (np.log(shares) - log_haar[counts > 0]))


def _kernel_matrix(name: str, value: ArrayLike) -> Floats:
    matrix = real_array(name, value, 2)
    if matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"{name} must be a square matrix, got shape {matrix.shape}")
    return (matrix + matrix.T) / 2  # Shots can leave the two halves unequal.


def _unit_diagonal_mean(name: str, value: ArrayLike) -> Floats:
    """The matrix, scaled so that its trace is its number of rows."""
    matrix = _kernel_matrix(name, value)
    mean = float(matrix.diagonal().mean())
    if mean <= 0:
        raise ValueError(f"{name} is no kernel matrix: the mean of its diagonal is {mean:g}")
    return matrix / mean


def _ideal_matrix(y: Any, rows: int, regression: bool | None) -> Floats:
    if y.shape != (rows,):
        raise ValueError(f"y must have shape ({rows},), one value a row of K, got {y.shape}")
    if pd.isna(y).any():
        raise ValueError("y has missing values")
    if regression is None:
        regression = y.dtype.kind == "f" and bool((y % 1).any())
    if regression:
        y = real_array("y", y, 1)
        return np.outer(y - y.mean(), y - y.mean())
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("y must hold at least two different values")
    return np.where(codes[:, None] == codes, 1.0, -1 / (len(classes) - 1))


def _centered(matrix: Floats) -> Floats:
    means = matrix.mean(axis=0)
    centered: Floats = matrix - means - means[:, None] + means.mean()
    return centered


def _between_rows(matrix: Floats) -> Floats:
    entries: Floats = matrix[np.tri(len(matrix), k=-1, dtype=bool)]
    return entries
