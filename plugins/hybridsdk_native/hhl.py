"""The exact outcome of an HHL circuit, without its state vector.

Every gate between the state preparation and the end commutes with the matrix, so the circuit only
multiplies each eigenvector by a number. That number carries all of the clock's error.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import Complexes, Floats, HHLShortcut


def hhl_outcome(request: HHLShortcut) -> NDArray[Any]:
    """The amplitudes that the gates would leave, to rounding."""
    if request.dilated:
        # The dilation's eigenvalues are the singular values with either sign.
        inward, values, adjoint = np.linalg.svd(request.matrix)
        outward = adjoint.conj().T
        series = 1j * request.clock.series.imag  # the odd part, which crosses between the halves
    else:
        values, inward = np.linalg.eigh(request.matrix)
        outward, series = inward, request.clock.series
    factors = _summed(series, values * request.time)
    amplitudes: NDArray[Any] = outward @ (factors[:, None] * (inward.conj().T @ request.vectors))
    return amplitudes


def _summed(series: Complexes, phases: Floats) -> Floats:
    """Re sum(series[d] * exp(i d phase)) for each phase.

    Writing d with two digits turns the sum into a matrix product, with few exponentials.
    """
    table = series.reshape(1 << (len(series).bit_length() - 1) // 2, -1)
    rows, columns = table.shape
    low = np.exp(np.outer(-1j * phases, np.arange(columns)))
    high = np.exp(np.outer(1j * phases, columns * np.arange(rows)))
    sums: Floats = np.vecdot(low, high @ table).real
    return sums
