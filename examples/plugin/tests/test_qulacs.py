import pytest
from hybridsdk_qulacs import QulacsBackend

from hybridsdk.testing import GateSuite


class TestQulacs(GateSuite):
    @pytest.fixture
    def backend(self):
        return QulacsBackend()
