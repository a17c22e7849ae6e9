"""Turns jobs into backend requests, and their answers into results."""

import pkgutil
from typing import Any

from hybridsdk.backends.capabilities import Capabilities
from hybridsdk.jobs.base import Job


def settled(job: Job[Any], capabilities: Capabilities) -> dict[str, Any]:
    """Attributes of `job`, as JSON data, that fix the choices a recalibration would change."""
    if "EncodingJob" not in [base.__name__ for base in type(job).__mro__]:
        return {}
    return dict(pkgutil.resolve_name(f"{__name__}.kernel:settle_blocks")(job, capabilities))
