"""The suites spend nothing that a budget does not allow."""

import contextlib

import pytest

from hybridsdk import HybridError, plugin
from hybridsdk.testing import GateSuite
from hybridsdk.testing.bench import Bench
from tests.testing.plugins import JOBS, Remote, declaring, shots_paid


def run_suite(backend, settings):
    """Each check on a new backend and scheduler, as under pytest. Returns those that failed."""
    JOBS.clear()
    failures = {}
    for name in filter(lambda name: name.startswith("test_"), dir(GateSuite)):
        check = getattr(GateSuite(), name)
        arguments = [mark.args[1][0] for mark in getattr(check, "pytestmark", ())]
        try:
            with contextlib.suppress(pytest.skip.Exception):
                check(Bench(backend(), settings), *arguments)
        except (HybridError, pytest.fail.Exception) as error:
            failures[name] = str(error)
    return failures


@pytest.mark.parametrize("limit", [0, 1.5])
def test_all_checks_share_one_budget(limit):
    failures = run_suite(Remote, {"max_cost": limit})
    assert limit / 2 <= shots_paid() * 0.001 <= limit
    assert {"test_gates", "test_sampled_hhl_job"} <= failures.keys()
    assert all("max_cost allows" in message for message in failures.values())


@pytest.mark.parametrize(
    ("billing", "simulated", "fault"),
    [
        (plugin.Billing(metered=True), False, "no budget can limit it"),
        (plugin.Billing(), False, "physical device"),
        (plugin.Billing(metered=False, price_per_execution=0.001), False, "physical device"),
        (plugin.Billing(metered=False, price_per_execution=0.001), True, "no rehearsal"),
        (plugin.Billing(metered=True, price_per_execution=-1, price_per_submission=1), False, "-1"),
        (plugin.Billing(metered=True, price_per_execution=float("nan")), False, "nan"),
        ({"price_per_execution": 0.001}, False, "must be a Billing"),
    ],
)
def test_nothing_is_sent_to_a_backend_whose_billing_is_wrong(billing, simulated, fault):
    declared = {"billing": billing, "capabilities": declaring(Remote, simulated=simulated)}
    assert fault in run_suite(type("Wrong", (Remote,), declared), {})["test_sampled_kernel_job"]
    assert not JOBS
