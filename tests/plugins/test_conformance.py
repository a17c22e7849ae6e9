"""Every plugin that needs no server passes its suite."""

from typing import ClassVar

import pytest

from hybridsdk.backends.discovery import open_backend
from hybridsdk.testing import AnnealSuite, GateSuite, SolverSuite

pytestmark = pytest.mark.quick

EXTRAS = {"ibm": "qiskit_ibm_runtime", "rigetti": "pyquil", "leap": "dwave.cloud"}


def opened(kind, name):
    if module := EXTRAS.get(name.partition(":")[0]):
        pytest.importorskip(module)
    return open_backend(kind, name)


class TestGate(GateSuite):
    skips: ClassVar = {
        "native": ["no queue", "neither a target", "no target", "no ChainShortcut"],
        "aer": [
            "no queue",
            "neither a target",
            "no target",
            "no HHLShortcut",
            "no QaoaShortcut",
            "no shortcut for kernels",
        ],
        "ibm:fake_manila": ["no queue", "exact_qubits=0", "Shortcut", "no shortcut for kernels"],
        "rigetti:local": ["no queue", "no target", "Shortcut", "no shortcut for kernels"],
    }

    @pytest.fixture(params=skips)
    def backend(self, request):
        return opened("gate", request.param)


class TestNoisyAer(GateSuite):
    name = "aer"
    skips: ClassVar = {
        "aer": [
            "no queue",
            "neither a target",
            "no target",
            "exact_qubits=0",
            "Shortcut",
            "no shortcut for kernels",
        ]
    }

    @pytest.fixture
    def backend(self):
        from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

        model = NoiseModel()
        model.add_all_qubit_quantum_error(depolarizing_error(0.003, 2), "cx")
        model.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.02, 0.98]]))
        return open_backend("gate", "aer", {"noise_model": model})


class TestAnneal(AnnealSuite):
    skips: ClassVar = {"native": ["no queue"], "neal": ["no queue"], "leap:mock": ["no queue"]}

    @pytest.fixture(params=skips)
    def backend(self, request):
        return opened("anneal", request.param)


class TestClassical(SolverSuite):
    skips: ClassVar = {
        "scipy": [],
        "libsvm": ["no LinearSystem", "no Minimization", "no QuboJob", "no IntegerProgram"],
    }

    @pytest.fixture(params=skips)
    def backend(self, request):
        return opened("classical", request.param)
