import numpy as np
import pytest

from hybridsdk import ConcentratedKernel, HybridSVC, KernelJob, PauliMap, ProjectedKernel, Scheduler
from tests.algorithms.kernel.devices import Sampler, grid_target, rows

pytestmark = pytest.mark.filterwarnings("error::hybridsdk.ConcentratedKernel")


@pytest.mark.parametrize(
    ("X", "target", "advice"),
    [
        (rows(10, 10, 2.0), None, "scale the features down"),
        (rows(10, 20, 2.0), None, "scale the features down"),
        (rows(30, 2, 0.003), None, "scale the features up"),
        (rows(10, 6, 0.2), grid_target(1, 6, 0.05), "pass this device without an error"),
    ],
)
def test_hardware_is_refused_before_anything_is_spent(X, target, advice):
    backend = Sampler(simulated=False, target=target)
    with pytest.raises(ConcentratedKernel, match=f"cannot tell the rows apart.*{advice}"):
        Scheduler(gate=backend).run(KernelJob("zz", X, shots=200))
    assert not backend.requests
    assert Scheduler(gate=backend).plan(KernelJob("zz", X, shots=200, diagnosis=False)).executions


@pytest.mark.parametrize("varied", [slice(0, 4), slice(20, 24)])
def test_a_wide_map_is_judged_on_all_of_its_features(varied):
    X = np.full((10, 24), np.pi)
    X[:, varied] = rows(10, 4)
    job = KernelJob(PauliMap(reps=1, entanglement="linear"), X, shots=200)
    assert Scheduler(gate=Sampler(simulated=False)).plan(job).executions


def test_a_simulator_warns_and_its_plan_says_so():
    job = KernelJob("zz", rows(10, 10, 2.0), shots=100)
    with pytest.warns(ConcentratedKernel):
        assert "concentrated" in Scheduler(gate=Sampler()).plan(job).notes[0]
    with pytest.warns(ConcentratedKernel, match="projected kernel"):
        assert Scheduler().run(job).matrix.shape == (10, 10)


@pytest.mark.parametrize(
    ("X", "shots"), [(rows(10, 10, 0.1), 200), (rows(10, 8, 2.0), 10**5), (rows(30, 2, 2.0), 50)]
)
def test_a_better_scale_or_more_shots_pass(X, shots):
    assert Scheduler(gate=Sampler(simulated=False)).plan(KernelJob("zz", X, shots=shots)).executions


@pytest.mark.parametrize("kernel", ["zz", ProjectedKernel(shots=20)])
def test_a_fit_is_judged_on_the_scaling_that_it_will_use(kernel):
    backend, X, y = Sampler(simulated=False), rows(12, 2, 0.002), [0, 1] * 6
    model = HybridSVC(kernel, "classical", tune=False, scheduler=Scheduler(gate=backend))
    with pytest.raises(ConcentratedKernel):
        model.fit(X, y)
    assert not backend.requests
    assert model.set_params(tune=True, random_state=0).plan(X, y).executions
