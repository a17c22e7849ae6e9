"""Mitigation on wide, shallow maps, where hardly a shot comes back as all zeros."""

import numpy as np
import pytest

from hybridsdk import KernelJob, PauliMap, ReuploadingMap, Scheduler
from hybridsdk.algorithms.kernel.design import Design
from hybridsdk.algorithms.kernel.flips import Flips
from hybridsdk.algorithms.kernel.forecast import Forecast
from tests.algorithms.kernel.devices import Sampler, grid_target, rms

QUBITS = 100


@pytest.fixture(scope="module")
def device():
    return Sampler(target=grid_target(1, QUBITS, 0.008, 0.04), max_qubits=QUBITS, noisy=True)


def test_the_rate_of_single_and_paired_flips_is_found_with_its_error():
    rng, shots = np.random.default_rng(0), 500
    ones = rng.poisson(3, (2000, shots)) + 2 * rng.poisson(0.5, (2000, shots))
    flips = Flips.of(np.stack([(ones**power).sum(axis=1) for power in (1, 2, 3, 4)], 1), shots)
    assert flips.rate.mean() == pytest.approx(3.5, abs=0.02)
    assert flips.variance.mean() == pytest.approx(flips.rate.var(), rel=0.1)


@pytest.mark.parametrize(
    ("feature_map", "centre"),
    [(PauliMap(reps=1, entanglement="linear"), 2.8), (ReuploadingMap(), 0.5)],
)
def test_a_hundred_qubits_give_the_exact_kernel_within_its_errors(device, feature_map, centre):
    X = np.random.default_rng(0).normal(centre, 0.045, (2, 7, QUBITS))
    job = KernelJob(feature_map, *X, shots=2000, seed=0)
    exact = Scheduler().run(job.replace(shots=None)).matrix
    result = Scheduler(gate=device).run(job)
    forecast = Forecast(Design.of(job, device.capabilities), "overlap")
    assert forecast.survival < 0.01
    assert 0.2 < exact.mean() < 0.9
    assert abs(np.mean(result.matrix - exact)) < 0.04
    assert rms(result.matrix - exact) < 1.4 * rms(result.standard_error)
    counting_zeros = np.sqrt(exact / (forecast.survival * job.shots))
    assert rms(result.standard_error) < rms(counting_zeros) / 2
    assert rms(forecast.errors(exact)) == pytest.approx(rms(result.standard_error), rel=0.35)
