"""A device drifts, so a calibration serves only the rows that it was measured with."""

import pickle

import numpy as np
import pytest

import hybridsdk
from hybridsdk import HybridSVC, ProjectedKernel, QuantumKernel, Scheduler
from tests.algorithms.kernel.devices import Sampler, rms, rows

FLIPS = {"chance": 0.0}  # outside the backend, as a device's state is outside a pickle


class Drifting(Sampler):
    """Reads a 0 as 1 with a chance that changes."""

    def __init__(self):
        super().__init__("drifting", noisy=True)

    def sample(self, request):
        bits = super().sample(request)
        flips = [np.random.default_rng([one, 1]).random(bits.shape[1:]) for one in request.seeds]
        return bits | (np.array(flips) < FLIPS["chance"])


@pytest.fixture(autouse=True)
def _calibrated(monkeypatch):
    monkeypatch.setitem(FLIPS, "chance", 0.01)


@pytest.mark.parametrize(
    "kernel",
    [QuantumKernel(estimator="pauli"), QuantumKernel(estimator="overlap"), ProjectedKernel()],
    ids=["pauli", "overlap", "projected"],
)
def test_predictions_after_a_drift_are_calibrated_anew(kernel, tmp_path):
    X, new = rows(16), rows(12, seed=1)
    scheduler = Scheduler(gate=Drifting())
    options = {"method": "classical", "tune": False, "random_state": 0, "C": 1.0}
    model = HybridSVC(kernel.having(shots=30_000), scheduler=scheduler, **options)
    model.fit(X, X[:, 0] > np.pi)
    hybridsdk.save(model, tmp_path / "model.hsdk")
    copies = [model, pickle.loads(pickle.dumps(model))]
    copies.append(hybridsdk.load(tmp_path / "model.hsdk", scheduler))
    before = model.decision_function(new)

    FLIPS["chance"] = 0.09
    for number, copy in enumerate(copies, 1):
        # Rows that differ a little are measured anew, and should give the same decisions.
        assert rms(copy.decision_function(new + 1e-5 * number) - before) < 0.03
    assert model.decision_function(new) == pytest.approx(before, abs=0.03)


def test_a_cached_row_keeps_the_calibration_that_it_was_measured_with():
    device, X = Drifting(), rows(6)
    kernel = ProjectedKernel("z", shots=8000, scheduler=Scheduler(gate=device), seed=0)
    first = kernel.describe(X[:3])
    FLIPS["chance"], spent = 0.2, device.executions
    assert np.array_equal(kernel.describe(X[:3]), first)
    assert device.executions == spent
    both = kernel.describe(X)
    assert np.array_equal(both[:3], first)
    assert both == pytest.approx(ProjectedKernel("z").describe(X), abs=0.06)
