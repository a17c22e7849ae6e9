"""Conformance suites for plugins, as pytest classes. Subclass one, and give it a `backend`:

class TestMine(GateSuite):
    @pytest.fixture
    def backend(self):
        return MyBackend()
"""

from hybridsdk.testing.anneal import AnnealSuite
from hybridsdk.testing.classical import SolverSuite
from hybridsdk.testing.gate import GateSuite

__all__ = ["AnnealSuite", "GateSuite", "SolverSuite"]
