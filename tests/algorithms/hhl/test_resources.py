import re

import numpy as np
import pytest

from hybridsdk import HHLJob, HHLObservableJob, Scheduler, hhl_circuit
from hybridsdk.algorithms.hhl.resources import estimate
from hybridsdk.jobs.hhl import MAX_CONDITION
from tests.algorithms.hhl.systems import random_system

B = [1, 1]


def figures(note):
    found = re.search(
        r"(\d+) qubits \((\d+) for the clock\), ([\d,]+) gates.*probability (.+)", note
    )
    return [float(figure.replace(",", "")) for figure in found.groups()]


@pytest.mark.parametrize(
    ("job", "condition"),
    [
        (HHLJob(np.diag([1, 1.01 * MAX_CONDITION]), B), r"1\.01e\+05"),
        (HHLJob(np.diag([1, 2]), B, bounds=(1e-6, 3)), r"3e\+06"),
        (HHLObservableJob(np.diag([1, 1e9]), B, np.eye(2)), r"1e\+09"),
    ],
)
def test_an_ill_conditioned_system_has_a_plan_and_does_not_run(job, condition):
    plan = Scheduler().plan(job)
    assert plan.executions == plan.submissions == 0
    assert re.search(f"too ill-conditioned to run.*{condition}", plan.notes[0])
    with pytest.raises(ValueError, match=f"ill-conditioned.*{condition}.*100,000"):
        Scheduler().run(job)


def test_an_ill_conditioned_system_has_no_circuit():
    with pytest.raises(ValueError, match="ill-conditioned"):
        hhl_circuit(HHLJob(np.diag([1, 1e6]), B))


@pytest.mark.parametrize(("condition", "kind"), [(300, "positive"), (7000, "general")])
def test_the_estimate_matches_a_circuit_that_runs(condition, kind):
    job = HHLJob(*random_system(5, condition, kind))
    result = Scheduler().run(job)
    qubits, clock_qubits, gates, success = figures(estimate(job))
    assert (qubits, clock_qubits, gates) == (result.qubits, result.clock_qubits, result.gates)
    assert success == pytest.approx(result.success_probability, rel=0.5)


def test_the_clock_grows_as_the_logarithm_of_the_condition_number():
    for power in (20, 30, 45, 200):
        job = HHLJob(np.eye(2), B, bounds=(2.0**-power, 1))
        assert power < figures(Scheduler().plan(job).notes[0])[1] <= power + 5
