from tests.scheduler.conftest import service  # noqa: F401
