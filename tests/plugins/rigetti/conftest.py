import pytest


@pytest.fixture(autouse=True)
def pyquil():
    pytest.importorskip("pyquil", reason="needs the rigetti extra, and Python 3.11 or 3.12")


@pytest.fixture
def qvm(pyquil, isolated, monkeypatch):
    """The stand-in, with this process and its children pointed at it."""
    from tests.standins.qvm import QvmStandIn

    with QvmStandIn() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
