"""The exact outcome of an HHL circuit, without its state vector.

Every gate between the state preparation and the end commutes with the matrix, so the circuit only
multiplies each eigenvector by a number. That number carries all of the clock's error.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import HHLShortcut


def hhl_outcome(request: HHLShortcut) -> NDArray[Any]:
    """The amplitudes that the gates would leave, to rounding."""
    clock, time = request.clock, request.time
    if request.dilated:
        # The dilation's eigenvalues are the singular values with either sign. The odd part of
        # their factors crosses from one half to the other.
        inward, values, adjoint = np.linalg.svd(request.matrix)
        outward = adjoint.conj().T
        factors = (clock.factors(values * time) - clock.factors(-values * time)) / 2
    else:
        values, inward = np.linalg.eigh(request.matrix)
        outward, factors = inward, clock.factors(values * time)
    amplitudes: NDArray[Any] = outward @ (factors[:, None] * (inward.conj().T @ request.vectors))
    return amplitudes
