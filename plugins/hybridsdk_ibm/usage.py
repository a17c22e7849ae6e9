"""IBM's rules for QPU time: what a job will take, what it took, and what an instance has left."""

import math
from typing import Any

from qiskit import QiskitError, QuantumCircuit
from qiskit.transpiler import Target

from hybridsdk.plugin import Unavailable, Unsuitable
from hybridsdk_ibm.options import MAX_JOB_SECONDS

SUB_JOB_SECONDS = 2.0
USUAL_REP_DELAY = 250e-6
# IBM calls 50 to 100 microseconds a typical circuit, and its rule of thumb takes the longer.
SHORT_CIRCUIT, LONG_CIRCUIT = 50e-6, 100e-6
# IBM divides a large job, and does not say at what size. This allowance adds under 2%.
_SUB_JOB_EXECUTIONS = 500_000
_ROUNDING = 1e-9


def rep_delay(device: Any) -> float:
    """The seconds that a device rests between shots. Some retired ones do not say."""
    return float(getattr(device.configuration(), "default_rep_delay", USUAL_REP_DELAY))


def circuit_seconds(circuit: QuantumCircuit, target: Target) -> float:
    """The length of a compiled circuit, with the reset that comes before each shot."""
    reset = target["reset"].get((0,)) if "reset" in target else None
    try:
        seconds = float(circuit.estimate_duration(target))
    except QiskitError:  # the calibration lacks a duration
        seconds = SHORT_CIRCUIT
    return seconds + float(getattr(reset, "duration", None) or 0)


def job_seconds(executions: int, seconds_each: float) -> float:
    """The estimate of IBM's "Workload usage" guide."""
    sub_jobs = math.ceil(executions / _SUB_JOB_EXECUTIONS)
    return SUB_JOB_SECONDS * sub_jobs + executions * seconds_each


def time_cap(estimate: float, chosen: int | None, affordable: float) -> int:
    """The whole seconds after which IBM is to cancel a job.

    IBM charges for a job that it cancels, so the cap is as generous as the budget allows. That is
    at least the estimate rounded up, which the scheduler has set aside.
    """
    longest = chosen or MAX_JOB_SECONDS
    if estimate > longest:
        raise Unsuitable(
            f"a job of about {estimate:,.0f} QPU seconds would be cancelled after {longest:,} and "
            "still be charged; raise the option max_job_seconds, or lower max_executions"
        )
    wanted = chosen or min(math.ceil(3 * estimate) + 30, MAX_JOB_SECONDS)
    return math.floor(min(wanted, affordable + _ROUNDING))


def require_time(usage: dict[str, Any], seconds: float) -> None:
    """Raise `Unavailable` if an instance's limit would keep a job in the queue.

    The client's `usage_remaining_*` is not used, because it takes an allocation for a limit.
    """
    left = {
        unit: limit - (usage.get(f"usage_consumed_{unit}") or 0)
        for unit in ("seconds", "ru")
        if (limit := usage.get(f"usage_limit_{unit}")) is not None
    }
    if usage.get("usage_limit_reached") or min(left.values(), default=1) <= 0:
        raise Unavailable("this instance has reached its usage limit")
    # Resource units have no fixed rate to time, so an estimate can only be held against seconds.
    if left.get("seconds", math.inf) < seconds:
        raise Unavailable(
            f"this instance has {left['seconds']:,.0f} QPU seconds left, and the job needs about "
            f"{seconds:,.0f}"
        )


def charged_seconds(usage: dict[str, Any]) -> float | None:
    """The QPU time in a job's final usage. IBM is removing the field that states it outright."""
    seconds: float | None = usage.get("qpu_charge_time_seconds")
    if seconds is None and len(details := usage.get("details") or []) == 1:
        seconds = details[0]["metric"]["value"]  # a job's one metric is its QPU time
    return seconds
