"""On a real QVM server, with HYBRIDSDK_LIVE=rigetti."""

import os

import numpy as np
import pytest

from hybridsdk import HHLJob, Scheduler
from hybridsdk_rigetti import RigettiBackend
from tests.plugins.aer.circuits import ZZ_FIDELITY, flips, request, zz_pair

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(
        "rigetti" not in os.environ.get("HYBRIDSDK_LIVE", "").split(","),
        reason="start a QVM server and set HYBRIDSDK_LIVE=rigetti",
    ),
]


def test_clbit_order():
    bits = RigettiBackend().sample(request(flips(), [[0], [np.pi]], shots=1))
    assert bits.tolist() == [[[1, 0, 0]], [[1, 1, 0]]]


def test_a_seeded_kernel_entry_repeats():
    job = zz_pair(shots=10_000, seed=0)
    first, second = (Scheduler(gate="rigetti").run(job).matrix[0, 0] for _ in range(2))
    assert first == second == pytest.approx(ZZ_FIDELITY, abs=0.025)


def test_hhl():
    x = Scheduler(gate="rigetti").run(HHLJob([[2, -0.7], [-0.7, 2]], [1, 0], seed=0)).x
    np.testing.assert_allclose(x, [0.569801, 0.199430], atol=0.03)
