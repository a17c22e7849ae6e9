"""The checks on billing. They come before anything is sent, since every budget rests on it."""

import dataclasses

import pytest

from hybridsdk.backends.capabilities import Billing
from hybridsdk.backends.checks import checked_amount
from hybridsdk.backends.interfaces import Backend
from hybridsdk.jobs.usage import Stage


def require_sound_billing(backend: Backend) -> None:
    """Fail the test if the backend could spend what no budget would count."""
    billing = backend.billing
    if not isinstance(billing, Billing):
        _refuse(f"`billing` must be a Billing, and it is a {type(billing).__name__}")
    figures = [
        checked_amount(backend, name, figure)
        for name, figure in dataclasses.asdict(billing).items()
        if name.startswith(("price_", "seconds_"))
    ]
    if billing.metered:
        return
    if not backend.capabilities.simulated:
        _refuse("it is a physical device, but no budget limits it: set Billing(metered=True)")
    if any(figures) and backend.queue is not None:
        _refuse(
            "it has prices and a remote queue, so it is no rehearsal: set Billing(metered=True)"
        )


def require_priced(stage: Stage) -> None:
    """Fail the test if metered work would count for nothing against a budget."""
    if stage.metered and stage.submissions and not (stage.qpu_seconds > 0 or stage.cost > 0):
        _refuse(
            "it is metered, but its work takes no time and costs nothing, so no budget can limit "
            "it: give its Billing the seconds or the price of a submission or shot"
        )


def _refuse(fault: str) -> None:
    pytest.fail(f"{fault}. Nothing was sent", pytrace=False)
