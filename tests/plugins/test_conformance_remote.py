"""The remote plugins pass their suites on the stand-ins, each within the default budget."""

from typing import ClassVar

import pytest

from hybridsdk.backends.discovery import open_backend
from hybridsdk.journal import waiting
from hybridsdk.testing import AnnealSuite, GateSuite


class OnStandIn:
    name: str
    skips: ClassVar = {
        "ibm": [
            "seeded=False",
            "declared metered",
            "exact_qubits=0",
            "Shortcut",
            "no shortcut for kernels",
        ],
        "rigetti": [
            "no queue",
            "no target",
            "exact_qubits=0",
            "Shortcut",
            "no shortcut for kernels",
        ],
        "leap": ["seeded=False", "declared metered"],
        "leap:hybrid": ["seeded=False", "declared metered"],
    }

    @pytest.fixture(scope="class")
    @classmethod
    def settings(cls, tmp_path_factory):
        # One journal for the class, as a user has, so that its tests share one budget.
        return {"journal": tmp_path_factory.mktemp("journal") / "journal.sqlite"}

    @pytest.fixture
    def backend(self, server, isolated, monkeypatch):
        monkeypatch.setattr(waiting, "FIRST_PAUSE", 0.01)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        return open_backend(self.interface.kind, self.name)


@pytest.fixture(scope="module")
def ibm():
    pytest.importorskip("qiskit_ibm_runtime", reason="needs the ibm extra")
    from tests.standins.ibm import IbmStandIn

    with IbmStandIn() as server:
        yield server


@pytest.fixture(scope="module")
def qvm():
    pytest.importorskip("pyquil", reason="needs the rigetti extra")
    from tests.standins.qvm import QvmStandIn

    with QvmStandIn() as server:
        yield server


@pytest.fixture(scope="module")
def leap():
    pytest.importorskip("dwave.cloud", reason="needs the dwave extra")
    from tests.standins.dwave import DWaveStandIn

    with DWaveStandIn() as server:
        yield server


class TestIbm(OnStandIn, GateSuite):
    name = "ibm"

    @pytest.fixture
    def server(self, ibm):
        return ibm


class TestRigetti(OnStandIn, GateSuite):
    name = "rigetti"

    @pytest.fixture
    def server(self, qvm):
        return qvm


class TestLeap(OnStandIn, AnnealSuite):
    name = "leap"

    @pytest.fixture
    def server(self, leap):
        return leap


@pytest.mark.filterwarnings("ignore:All bqm biases are zero")
class TestLeapHybrid(TestLeap):
    name = "leap:hybrid"
