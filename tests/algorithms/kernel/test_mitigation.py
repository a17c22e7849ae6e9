import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map

from hybridsdk import KernelJob, Scheduler, TomographyJob
from tests.algorithms.kernel.devices import Sampler, grid_target, noisy_aer, rms, rows
from tests.circuits import qiskit_kernel

ESTIMATORS = ["overlap", "pauli"]
# Readouts differ from qubit to qubit, so that a correction on the wrong one would show.
UNEVEN = {(0,): 0.08, (1,): 0.04, (4,): 0.08, (5,): 0.04}
NOISY = {
    "readout": lambda: noisy_aer(flips=(0.02, 0.1)),
    "gates": lambda: noisy_aer(gate=0.01),
    "chip": lambda: Scheduler(
        gate=Sampler(target=grid_target(1, 7, 0.005, 0.01, UNEVEN), noisy=True)
    ),
}


def error(scheduler, shots, **options):
    X, Y = np.split(rows(12, 3, 0.25), 2)
    matrix = scheduler.run(KernelJob("zz", X, Y, shots=shots, seed=0, **options)).matrix
    return rms(matrix - qiskit_kernel(zz_feature_map(3), X, Y))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("noise", NOISY)
def test_mitigation_is_on_by_default_and_cuts_the_error_threefold(noise, estimator):
    scheduler = NOISY[noise]()
    raw = error(scheduler, 20_000, estimator=estimator, mitigation=False)
    assert error(scheduler, 20_000, estimator=estimator) < raw / 3


@pytest.mark.parametrize("noise", NOISY)
def test_bloch_vectors_are_mitigated(noise):
    scheduler, X = NOISY[noise](), rows(8, 3, 0.25)
    exact = Scheduler().run(TomographyJob("zz", X, reduced=True)).expectations
    raw, mitigated = (
        scheduler.run(TomographyJob("zz", X, reduced=True, shots=100_000, mitigation=one, seed=0))
        for one in (False, None)
    )
    assert rms(mitigated.expectations - exact) < rms(raw.expectations - exact) / 3


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_mitigation_does_no_harm_without_noise(estimator):
    scheduler = Scheduler(gate=Sampler())
    raw = error(scheduler, 1024, estimator=estimator, mitigation=False)
    assert error(scheduler, 1024, estimator=estimator, mitigation=True) <= raw + 1e-12


def test_standard_errors_grow_with_the_correction():
    X, Y = np.split(rows(24, 3, 0.25), 2)
    job = KernelJob("zz", X, Y, shots=500, estimator="overlap", seed=0)
    result, clean = noisy_aer(0.02, (0.02, 0.05)).run(job), Scheduler().run(job)
    errors = result.matrix - qiskit_kernel(zz_feature_map(3), X, Y)
    assert rms(result.standard_error) > 1.5 * rms(clean.standard_error)
    assert 0.7 < rms(errors) / rms(result.standard_error) < 1.4


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_calibrations_are_planned_and_take_one_more_submission(estimator):
    scheduler, job = NOISY["chip"](), KernelJob("zz", rows(5), shots=100, estimator=estimator)
    plan = scheduler.plan(job)
    assert plan == scheduler.run(job).usage
    assert plan.submissions == 2
    assert plan.notes[0].endswith("mitigated")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_device_of_pure_noise_still_gives_numbers(estimator):
    job = KernelJob("zz", rows(4), shots=3, estimator=estimator, seed=0)
    result = noisy_aer(1.0, (0.5, 0.5)).run(job)
    assert np.isfinite([result.matrix, result.standard_error]).all()


def test_a_raw_matrix_is_measured_for_equal_rows_too():
    X, scheduler = [[0.5, 1.0, 2.0], [0.5001, 1.0, 2.0]], noisy_aer(gate=0.05)
    raw = {"shots": 20_000, "estimator": "overlap", "mitigation": False, "seed": 0}
    result = scheduler.run(KernelJob("zz", X, **raw))
    assert result.matrix == pytest.approx(np.full((2, 2), 0.43), abs=0.05)
    assert np.ptp(result.matrix) < 0.02
    assert result.standard_error.min() > 0.002
    assert scheduler.run(KernelJob("zz", X[:1], **raw)).matrix == result.matrix[0, 0]
    assert scheduler.run(KernelJob("zz", X[1:], X, **raw)).matrix == pytest.approx(
        result.matrix[1:]
    )
