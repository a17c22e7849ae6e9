"""The suites spend nothing that a budget does not allow."""

import contextlib

import pytest

from hybridsdk import BudgetExceeded, plugin
from hybridsdk.testing import GateSuite
from hybridsdk.testing.bench import Bench
from tests.testing.plugins import JOBS, Remote, shots_paid


def run_suite(backend, settings):
    """Each check on a new backend and scheduler, as under pytest. Returns those that failed."""
    JOBS.clear()
    failures = {}
    for name in filter(lambda name: name.startswith("test_"), dir(GateSuite)):
        try:
            with contextlib.suppress(pytest.skip.Exception):
                getattr(GateSuite(), name)(Bench(backend(), settings))
        except (BudgetExceeded, pytest.fail.Exception) as error:
            failures[name] = str(error)
    return failures


@pytest.mark.parametrize("limit", [0, 1.5])
def test_all_checks_share_one_budget(limit):
    failures = run_suite(Remote, {"max_cost": limit})
    assert limit / 2 <= shots_paid() * 0.001 <= limit
    assert {"test_gates", "test_sampled_hhl_job"} <= failures.keys()
    assert all("max_cost allows" in message for message in failures.values())


def test_nothing_is_sent_to_a_metered_backend_that_names_no_price():
    class Unpriced(Remote):
        billing = plugin.Billing(metered=True)

    assert "no budget can limit it" in run_suite(Unpriced, {})["test_sampled_kernel_job"]
    assert not JOBS
