import pytest


@pytest.fixture(autouse=True)
def ocean():
    pytest.importorskip("dwave.cloud", reason="needs the dwave extra")


@pytest.fixture
def leap(ocean, isolated, monkeypatch):
    """The stand-in, with this process and its children pointed at it."""
    from tests.standins.dwave import DWaveStandIn

    with DWaveStandIn() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
