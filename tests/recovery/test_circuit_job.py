"""A user's circuit is priced, budgeted and resumed, and a replay brings its own calibration."""

import numpy as np
import pytest
from qiskit.circuit import Parameter, QuantumCircuit

from hybridsdk import BudgetExceeded, CircuitJob, Scheduler
from tests.standins import ibm


def job(**options):
    """Built anew each time, as a rerun would, so that its parameter is another object."""
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("angle"), 0)
    circuit.cx(0, 1)
    return CircuitJob(circuit, [0.3, 2.0], shots=2000, **options)


@pytest.mark.parametrize("observables", [None, ["ZZ", "IZ", "XX"]], ids=["counts", "observables"])
def test_a_crashed_program_pays_for_its_circuit_once(serve, observables):
    server = serve(ibm.IbmStandIn(devices=("ibm_manila",)))
    with pytest.raises(BudgetExceeded):
        Scheduler(gate="ibm", max_qpu_seconds=0.01).run(job(observables=observables))
    assert not server.jobs

    results = []

    def program(crashes):
        with Scheduler(gate="ibm") as scheduler, scheduler.resumable(lambda: "circuit"):
            results.append(scheduler.run(job(observables=observables)))
            if crashes:
                raise OSError("the disk is full")

    plan = Scheduler(gate="ibm").plan(job(observables=observables))
    with pytest.raises(OSError, match="disk is full"):
        program(crashes=True)
    assert server.executions == plan.executions
    program(crashes=False)
    assert server.executions == plan.executions
    first, again = results
    assert (first.source, again.source) == ("measured", "replayed")
    assert first.counts == again.counts
    if observables:
        assert np.array_equal(first.expectations, again.expectations)
        exact = np.array([[1, np.cos(angle), np.sin(angle)] for angle in (0.3, 2.0)])
        assert first.expectations == pytest.approx(exact, abs=0.12)
