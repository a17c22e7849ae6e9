"""Makes a sampled kernel matrix a possible one: positive semidefinite, with a unit diagonal."""

from contextlib import nullcontext

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.threads import serial_blas

_SMALL = 500  # rows: below this, BLAS threads wait for each other longer than they work


def repaired(matrix: Floats) -> Floats:
    """The nearest positive matrix of the same trace, scaled to a unit diagonal.

    Dropping the negative eigenvalues alone would swell the diagonal, and that scaling would then
    shrink every entry. So the others are lowered to make up (Smolin, Gambetta and Smith, 2012).
    """
    with serial_blas if len(matrix) < _SMALL else nullcontext():
        return _repaired(matrix)


def _repaired(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    if values[0] >= 0:
        return matrix
    shift = np.max((values[::-1].cumsum() - len(values)) / np.arange(1, len(values) + 1))
    kept = values > shift
    factor = vectors[:, kept] * np.sqrt(values[kept] - shift)
    factor /= np.linalg.norm(factor, axis=1, keepdims=True).clip(1e-150)
    result: Floats = factor @ factor.T
    np.fill_diagonal(result, 1.0)
    return result
