import pytest


@pytest.fixture(autouse=True)
def client():
    pytest.importorskip("qiskit_ibm_runtime", reason="needs the ibm extra")


@pytest.fixture
def ibm(client, isolated, monkeypatch):
    """The stand-in, with this process and its children pointed at it."""
    from tests.standins.ibm import IbmStandIn

    with IbmStandIn() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
