"""Data that the ZZ kernel separates by construction (Havlicek et al., 2019)."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard
from scipy.stats import unitary_group

from hybridsdk.arrays import Floats, whole_number

MAX_FEATURES = 8
MAX_SAMPLES = 10**7
_BATCH = 2**13
_RAREST = 1e-4  # a class with a smaller share of the cube is not searched for


def adhoc(
    n_samples: int, n_features: int = 2, gap: float = 0.6, problem: int = 0, seed: int | None = None
) -> tuple[Floats, NDArray[np.int64]]:
    """Generate points that the ZZ kernel separates, half labelled +1 and half -1.

    A point's label is the sign of the parity of its ZZ state after a random unitary.

    Parameters
    ----------
    n_samples : int
        The number of points, at most ten million.
    n_features : int, default=2
        The number of features, at most 8. Each lies between 0 and 2 pi.
    gap : float, default=0.6
        Points whose parity is within this of zero are left out.
    problem : int, default=0
        Picks the unitary, and so the labelling.
    seed : int, optional
        Picks the points.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The points, in random order.
    y : ndarray of shape (n_samples,)
        Their labels.

    Examples
    --------
    >>> from hybridsdk.datasets import adhoc
    >>> X, y = adhoc(10, seed=0)
    >>> X.shape, int(y.sum())
    ((10, 2), 0)
    """
    if whole_number("n_samples", n_samples) > MAX_SAMPLES:
        raise ValueError(f"n_samples must be at most {MAX_SAMPLES:,}, got {n_samples:,}")
    if whole_number("n_features", n_features) > MAX_FEATURES:
        raise ValueError(f"n_features must be at most {MAX_FEATURES}, got {n_features}")
    if not 0 <= gap < 1:
        raise ValueError(f"gap must be at least 0 and under 1, as a parity is; got {gap}")
    unitary = unitary_group.rvs(2**n_features, random_state=whole_number("problem", problem, 0))
    rng = np.random.default_rng(seed)

    wanted = np.array([n_samples // 2, n_samples - n_samples // 2])
    found: tuple[list[Floats], list[Floats]] = [], []
    counts, tried = np.zeros(2, dtype=int), 0
    while (counts < wanted).any():
        if (counts[counts < wanted] + 10 < _RAREST * tried).any():
            raise ValueError(
                f"hardly any points of {n_features} features have a parity beyond gap={gap} in "
                "this problem; lower the gap"
            )
        points = 2 * np.pi * (1 - rng.random((_BATCH, n_features)))
        parities, tried = _parities(points, unitary), tried + _BATCH
        for label, chosen in enumerate([parities < -gap, parities > gap]):
            found[label].append(points[chosen][: wanted[label] - counts[label]])
            counts[label] += len(found[label][-1])
    order = rng.permutation(n_samples)
    return np.vstack([*found[0], *found[1]])[order], np.repeat([-1, 1], wanted)[order]


def _parities(points: Floats, unitary: NDArray[np.complex128]) -> Floats:
    """Straight from the map's formula, so that these labels also check the simulators."""
    size, count = len(unitary), points.shape[1]
    spins = 1.0 - 2 * (np.arange(size)[:, None] >> np.arange(count) & 1)
    shifted = np.pi - points
    couplings = ((shifted @ spins.T) ** 2 - (shifted**2).sum(axis=1, keepdims=True)) / 2
    phases = np.exp(-1j * (points @ spins.T + couplings))
    states = (phases * (phases @ hadamard(size)) / size) @ unitary.T
    parities: Floats = np.abs(states) ** 2 @ spins.prod(axis=1)
    return parities
