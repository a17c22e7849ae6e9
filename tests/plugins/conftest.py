"""Pins why each of our plugins may skip a check of its suite, so that a lost capability fails."""

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A suite's `skips` maps each backend's name to the words of the reasons that it may give."""
    try:
        return (yield)
    except pytest.skip.Exception as skip:
        if hasattr(item.instance, "skips"):
            name = getattr(item.instance, "name", None) or item.callspec.params["backend"]
            if not any(reason in str(skip) for reason in item.instance.skips[name]):
                pytest.fail(f"{name} has lost a capability: {skip}", pytrace=False)
        raise
