import numpy as np
import pytest

from hybridsdk.algorithms.hhl.clock import choose_inversion


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("error", [1e-2, 1e-6, 1e-10])
@pytest.mark.parametrize("condition", [1.2, 1.7, 4, 19, 300])
def test_the_stated_error_holds_between_the_points_that_were_fitted(condition, error, signed):
    inversion = choose_inversion(condition, signed, error)
    window, sines = inversion.clock.window, inversion.clock.sines
    inward = np.geomspace(1e-6, 1, 150) * (1 - 1 / condition)
    values = np.r_[1 / condition + inward, 1 - inward] * (-1) ** (signed * np.arange(300))
    # Phase estimation from its definition: the window, the evolution, then the Fourier transform.
    clocks = window * np.exp(1j * inversion.time * np.outer(values, np.arange(len(window))))
    factors = np.abs(np.fft.fft(clocks, norm="ortho")) ** 2 @ sines
    assert np.abs(factors * values / inversion.gain - 1).max() <= inversion.error <= error
    assert np.abs(sines).max() <= 1
    assert inversion.gain * condition > 0.45
