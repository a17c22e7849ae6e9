import numpy as np
import pytest
from scipy import stats

from hybridsdk.testing import tolerance


@pytest.mark.parametrize("shots", [1, 128, 2000])
@pytest.mark.parametrize("chance", [0, 1e-4, 0.3, 1])
@pytest.mark.parametrize(("noise", "junk"), [(0, 0), (0.2, 0), (0.2, 1)])
def test_false_alarms_are_as_rare_as_stated(shots, chance, noise, junk):
    counts, true = np.arange(shots + 1), (1 - noise) * chance + noise * junk
    refused = [
        tolerance.strays(one, shots, np.array([chance]), noise)[0] for one in counts[:, None]
    ]
    assert stats.binom.pmf(counts, shots, true)[refused].sum() <= tolerance.FALSE_ALARM


def test_more_shots_find_smaller_faults():
    def found(shots):
        return tolerance.strays(np.array([int(0.52 * shots)]), shots, np.array([0.5]), 0)[0]

    assert (found(2000), found(50_000)) == (False, True)
