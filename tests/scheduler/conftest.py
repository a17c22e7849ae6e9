import pytest

from hybridsdk.journal import waiting
from tests.scheduler.toys import Service


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setattr(waiting, "FIRST_PAUSE", 0.002)
    monkeypatch.setattr(waiting, "RETRY_SECONDS", 0.5)
    Service.faults.clear()
    return Service(tmp_path / "service")
