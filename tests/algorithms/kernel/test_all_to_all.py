"""Packing on devices whose qubits are all coupled, and where each circuit has a price."""

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp, Statevector

from hybridsdk import Billing, CircuitJob, KernelJob, Scheduler, TomographyJob
from tests.algorithms.kernel.devices import Sampler, all_to_all_target, rms, rows
from tests.circuits import qiskit_kernel

BY_CIRCUIT = Billing(metered=False, price_per_circuit=0.3, price_per_execution=0.01)
BY_SHOT = Billing(metered=False, price_per_execution=0.01)


def device(billing, qubits=12, **errors):
    target = all_to_all_target(qubits, **errors)
    return Sampler(billing=billing, target=target, max_qubits=qubits, noisy=bool(errors))


def test_every_qubit_is_used_and_no_swap_is_added():
    backend, X = device(BY_SHOT), rows(3, 4)
    result = Scheduler(gate=backend).run(
        KernelJob("zz", X, shots=3000, estimator="overlap", seed=0)
    )
    (request,) = backend.requests
    assert sorted(qubit for block in request.blocks for qubit in block) == list(range(12))
    assert request.circuit.num_nonlocal_gates() <= 3 * 2 * zz_feature_map(4).num_nonlocal_gates()
    assert (result.usage.circuits, result.usage.executions) == (3, 3 * 1000)
    assert rms(result.matrix - qiskit_kernel(zz_feature_map(4), X)) < 0.015


@pytest.mark.parametrize("estimator", ["overlap", "pauli"])
def test_rows_go_side_by_side_only_where_circuits_are_charged(estimator):
    X, exact = rows(11), qiskit_kernel(zz_feature_map(2), rows(11))
    job = KernelJob("zz", X, shots=600, estimator=estimator, seed=0)
    plan = Scheduler(gate=device(BY_CIRCUIT)).plan(job)
    separate, shared = (Scheduler(gate=device(one)).run(job) for one in (BY_CIRCUIT, BY_SHOT))
    assert "6 rows side by side" in plan.notes[0]
    assert "6 copies side by side" in shared.usage.notes[0]
    assert separate.usage.circuits == plan.circuits == -(-shared.usage.circuits // 6)
    assert separate.usage.cost == pytest.approx(0.3 * plan.circuits + 0.01 * plan.executions)
    assert rms(separate.matrix - exact) < 0.03


def test_a_single_row_still_shares_its_shots_among_the_copies():
    job = KernelJob("zz", rows(2), shots=600, estimator="overlap", seed=0)
    plan = Scheduler(gate=device(BY_CIRCUIT)).plan(job)
    assert (plan.circuits, plan.executions) == (1, 100)


@pytest.mark.parametrize("estimator", ["overlap", "pauli"])
def test_each_copy_is_corrected_for_its_own_errors(estimator):
    faults = {(0,): 0.035, (1,): 0.035, (2, 3): 0.015, (4,): 0.0, (5,): 0.0}
    backend, X = device(BY_CIRCUIT, 6, gate=0.005, readout=0.02, faults=faults), rows(12)
    job = KernelJob("zz", X, shots=20_000, estimator=estimator, seed=0)
    result = Scheduler(gate=backend).run(job)
    assert "3 rows side by side" in result.usage.notes[0]
    assert rms(result.matrix - qiskit_kernel(zz_feature_map(2), X)) < 0.008


def test_bloch_vectors_and_circuits_come_back_to_their_own_rows():
    X, circuit = rows(11, spread=1), zz_feature_map(2)
    scheduler = Scheduler(gate=device(BY_CIRCUIT, readout=0.02))
    states = [Statevector(circuit.assign_parameters(row)) for row in X]
    job = TomographyJob("zz", X, reduced=True)
    measured = scheduler.run(job.replace(shots=200, seed=0))
    assert "rows side by side" in measured.usage.notes[0]
    assert rms(measured.expectations - Scheduler().run(job).expectations) < 0.1

    observable = SparsePauliOp(["XZ", "IY"])
    means = scheduler.run(CircuitJob(circuit, X, 200, [observable], seed=0)).expectations
    assert rms(means[:, 0] - [state.expectation_value(observable).real for state in states]) < 0.15

    result = Scheduler(gate=device(BY_CIRCUIT)).run(CircuitJob(circuit, X, 200, seed=0))
    assert result.usage.circuits == 2
    for counts, state in zip(result.counts, states, strict=True):
        assert sum(counts.values()) == 200
        assert counts.get("01", 0) / 200 == pytest.approx(state.probabilities()[1], abs=0.1)


def test_a_backend_without_a_target_is_packed_if_it_charges_for_circuits():
    job = KernelJob("zz", rows(9), shots=400, estimator="overlap", seed=0)
    assert Scheduler(gate=Sampler(billing=BY_SHOT, max_qubits=9)).plan(job).circuits == 36
    result = Scheduler(gate=Sampler(billing=BY_CIRCUIT, max_qubits=9)).run(job)
    assert result.usage.circuits == 9
    assert rms(result.matrix - qiskit_kernel(zz_feature_map(2), rows(9))) < 0.03


def test_a_free_simulator_with_every_coupler_runs_one_copy():
    backend = device(Billing())
    Scheduler(gate=backend).run(KernelJob("zz", rows(3), shots=100))
    assert np.shape(backend.requests[0].blocks) == (1, 2)
