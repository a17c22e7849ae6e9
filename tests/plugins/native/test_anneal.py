import itertools

import numpy as np
import pytest

from hybridsdk import QuboJob, Scheduler


def lowest_energy(Q):
    bits = np.array(list(itertools.product((0.0, 1.0), repeat=len(Q))))
    return np.einsum("ri,ri->r", bits @ Q, bits).min()


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("size", [1, 2, 5, 14])
def test_finds_the_enumerated_minimum(size, scale):
    Q = scale * np.random.default_rng(size).normal(size=(size, size))
    result = Scheduler(anneal="native").run(QuboJob(Q, seed=0))
    assert result.energy == pytest.approx(lowest_energy(Q), rel=1e-12, abs=0)
