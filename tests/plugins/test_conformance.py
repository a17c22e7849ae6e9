"""Every plugin that needs no server passes its suite."""

import pytest

from hybridsdk.backends.discovery import open_backend
from hybridsdk.testing import AnnealSuite, GateSuite, SolverSuite

EXTRAS = {"ibm": "qiskit_ibm_runtime", "rigetti": "pyquil", "leap": "dwave.cloud"}


def opened(kind, name):
    if module := EXTRAS.get(name.partition(":")[0]):
        pytest.importorskip(module)
    return open_backend(kind, name)


class TestGate(GateSuite):
    @pytest.fixture(params=["native", "aer", "ibm:fake_manila", "rigetti:local"])
    def backend(self, request):
        return opened("gate", request.param)


class TestNoisyAer(GateSuite):
    @pytest.fixture
    def backend(self):
        from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

        model = NoiseModel()
        model.add_all_qubit_quantum_error(depolarizing_error(0.003, 2), "cx")
        model.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.02, 0.98]]))
        return open_backend("gate", "aer", {"noise_model": model})


class TestAnneal(AnnealSuite):
    @pytest.fixture(params=["native", "neal", "leap:mock"])
    def backend(self, request):
        return opened("anneal", request.param)


class TestClassical(SolverSuite):
    @pytest.fixture(params=["scipy", "libsvm"])
    def backend(self, request):
        return opened("classical", request.param)
