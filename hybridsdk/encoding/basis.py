"""The training rows' kernel in a form fit to train on: positive semidefinite, and small enough."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from hybridsdk.arrays import Floats, Indices, whole_number
from hybridsdk.jobs.gram import DenseGram, FactoredGram, Gram
from hybridsdk.jobs.usage import Usage
from hybridsdk.kernels.base import Descriptions, Kernel
from hybridsdk.progress import report
from hybridsdk.threads import spans

MAX_DENSE_ROWS = 4000
_AUTOMATIC_LANDMARKS = 1000
_PAID_LANDMARKS = 40
_PAID_LANDMARKS_A_CLASS = 4
_FACTOR_CELLS = 2**27  # A longer factor keeps only its leading columns, to stay within 1 GiB.
_FEWEST_COLUMNS = 64
_TILE_CELLS = 2**23
_LEAST_EIGENVALUE = 1e-8  # of the greatest: below this, a direction is mostly rounding
_ABOVE_NOISE = 1.5  # under 2, so a few directions of noise get through, and weak signals with them


@dataclass(frozen=True, eq=False)
class Basis:
    """A matrix to train on, and the rows that a model's coefficients will refer to."""

    gram: Gram
    rows: Indices
    anchors: Descriptions
    """The kernel's description of each of `rows`."""
    lift: Floats | None = None
    """With a factored matrix: kernel values against `rows`, times this, give a row's factor."""
    negative_eigenvalue: float = 0.0
    """The lowest eigenvalue that was removed to make the matrix positive, if any was."""


def count_landmarks(
    kernel: Kernel, X: Floats, strata: Indices, landmarks: int | str | None
) -> int | None:
    """What `landmarks="auto"` comes to: a few where pairs are paid for, many if memory is short."""
    if landmarks != "auto":
        return None if landmarks is None else whole_number("landmarks", landmarks)
    if kernel.pays_for_pairs(X):
        count = max(_PAID_LANDMARKS, _PAID_LANDMARKS_A_CLASS * len(np.unique(strata)))
        return count if len(X) > 2 * count else None  # with fewer rows they would save little
    return _AUTOMATIC_LANDMARKS if len(X) > MAX_DENSE_ROWS else None


def choose_landmarks(strata: Indices, count: int | None, seed: int) -> Indices | None:
    """The rows that a low-rank fit compares all others with; None for the whole matrix."""
    if count is None or count >= len(strata):
        return None
    return stratified_sample(strata, count, seed)


def stratified_sample(strata: Indices, count: int, seed: int) -> Indices:
    """`count` rows at random, in which a rare stratum has more than its share, and never none."""
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    sizes = np.bincount(strata)
    ranks = np.arange(len(strata)) - np.repeat(sizes.cumsum() - sizes, sizes)
    shares = np.maximum(sizes, len(strata) / (2 * len(sizes)))
    return np.sort(order[np.argsort(ranks / shares[strata[order]], kind="stable")[:count]])


def rows_that_fit(rank: int) -> int:
    """The most rows whose factor of this rank is held without a cut."""
    return _FACTOR_CELLS // rank


def plan_basis(kernel: Kernel, X: Floats, landmarks: Indices | None) -> Usage:
    """The most that `build_basis` can use."""
    if landmarks is None:
        return kernel.plan(X)
    others = np.delete(X, landmarks, axis=0)
    return kernel.plan(X[landmarks]) + plan_tiles(kernel, others, X[landmarks])


def build_basis(kernel: Kernel, X: Floats, landmarks: Indices | None) -> Basis:
    """Nystrom's method if there are landmarks; a repair is the same with every row a landmark.

    Either way, training and prediction see the same projection of the kernel.
    """
    rows = np.arange(len(X)) if landmarks is None else landmarks
    anchors = kernel.describe(X[rows])
    positive = kernel.is_positive(X.shape[1])
    # Given both sides, a sampled kernel repairs nothing, just as it will not in a prediction.
    matrix = kernel.between(anchors) if positive else _symmetrised(kernel.between(anchors, anchors))
    if landmarks is None and (positive or _is_positive(matrix)):
        return Basis(DenseGram(matrix), rows, anchors)

    values, vectors = np.linalg.eigh(matrix)
    if values[-1] <= 0:
        raise ValueError("the kernel matrix has no positive eigenvalue, so it is not a kernel")
    negative = values[0] if values[0] < -_LEAST_EIGENVALUE * values[-1] else 0.0
    # Noise spreads eigenvalues over twice this size, and a lift along those would amplify it.
    noise = np.sqrt(len(rows)) * kernel.noise(X[rows], matrix)
    kept = values > np.clip(_ABOVE_NOISE * noise, _LEAST_EIGENVALUE * values[-1], values[-1] / 2)
    kept[: -max(_FACTOR_CELLS // len(X), _FEWEST_COLUMNS)] = False
    lift = vectors[:, kept] / np.sqrt(values[kept])
    factor = np.empty((len(X), lift.shape[1]))
    factor[rows] = matrix @ lift
    others = np.delete(np.arange(len(X)), rows)
    for tile in tiles(len(others), len(rows)):
        if tile.start:  # Tuning builds many bases of a single tile.
            report(f"Evaluating the kernel: {len(rows) + tile.start:,} of {len(X):,} rows")
        factor[others[tile]] = kernel.between(kernel.describe(X[others[tile]]), anchors) @ lift
    return Basis(FactoredGram(factor), rows, anchors, lift, float(negative))


def tiles(rows: int, anchors: int) -> list[slice]:
    """Spans of rows whose kernel against the anchors takes little memory."""
    return spans(rows, max(_TILE_CELLS // max(anchors, 1), 1))


def plan_tiles(kernel: Kernel, X: Floats, anchors: Floats) -> Usage:
    """The most that comparing the rows of `X` with the anchors can use, a tile at a time."""
    return sum((kernel.plan(X[tile], anchors) for tile in tiles(len(X), len(anchors))), Usage())


def _symmetrised(matrix: Floats) -> Floats:
    skew = np.abs(matrix - matrix.T).max()
    if skew > 0.25 * np.abs(matrix).max():
        raise ValueError(
            f"a training kernel must be symmetric, but mirrored entries differ by {skew:.3g}"
        )
    return (matrix + matrix.T) / 2 if skew else matrix


def _is_positive(matrix: Floats) -> bool:
    slack = 1e-9 * abs(matrix.trace()) + 1e-300
    try:
        linalg.cholesky(matrix + slack * np.eye(len(matrix)), overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        return False
    return True
