import itertools
import json

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map

from hybridsdk import HybridError, KernelJob, Scheduler
from hybridsdk.algorithms.kernel import estimate_kernel
from tests.algorithms.kernel.devices import Sampler, grid_target, rows
from tests.circuits import qiskit_kernel


def settled(job, backend):
    return next(estimate_kernel(job.replace(seed=0), backend.capabilities)).settled or {}


def blocks_on(target, features, **options):
    job = KernelJob("zz", rows(2, features), shots=1024, **options)
    return settled(job, Sampler(target=target)).get("blocks")


@pytest.mark.parametrize("features", [1, 2, 3, 6])
def test_copies_lie_on_lines_with_idle_qubits_between(features):
    target = grid_target(6, 6, 0.005, 0.01)
    edges = {frozenset(edge) for edge in target.build_coupling_map()}
    blocks = blocks_on(target, features)
    assert len(blocks) >= 3
    assert all(frozenset(pair) in edges for line in blocks for pair in itertools.pairwise(line))
    for one, other in itertools.combinations(blocks, 2):
        assert not any(a == b or {a, b} in edges for a in one for b in other)


def test_broken_and_poor_parts_are_avoided():
    faults = {(0, 1): 1.0, (3,): 0.3, (6, 7): 0.2}
    blocks = blocks_on(grid_target(1, 11, 0.005, 0.01, faults), 2)
    assert sorted(map(sorted, blocks)) == [[1, 2], [4, 5], [7, 8]]


def test_the_best_lines_come_first_and_their_number_can_be_limited():
    target = grid_target(1, 11, 0.005, 0.01, {(8, 9): 0.001})
    assert blocks_on(target, 2, blocks=1) == ((8, 9),)


@pytest.mark.parametrize("estimator", ["overlap", "pauli"])
def test_packing_divides_the_executions_and_keeps_the_answer(estimator):
    backend, X = Sampler(target=grid_target(1, 15)), rows(5, 3)
    job = KernelJob("zz", X, shots=4000, estimator=estimator, seed=0)
    plan, result = Scheduler(gate=backend).plan(job), Scheduler(gate=backend).run(job)
    circuits = {"overlap": 10, "pauli": 5 * 27}[estimator]
    assert plan.executions == result.usage.executions == backend.executions == circuits * 1000
    assert "4 copies side by side" in plan.notes[0]
    np.testing.assert_allclose(result.matrix, qiskit_kernel(zz_feature_map(3), X), atol=0.03)


def test_a_wide_simulator_without_a_coupling_map_gets_one_copy():
    backend = Sampler()
    Scheduler(gate=backend).run(KernelJob("zz", rows(3)))
    assert [(one.circuit.num_qubits, one.blocks) for one in backend.requests] == [(2, None)]


def test_named_qubits_are_used_or_refused():
    backend = Sampler(target=grid_target(1, 8))
    job = KernelJob("zz", [[0.5, 1.0]], [[1.5, 0.2]], shots=200_000, blocks=[[5, 6]], seed=0)
    assert Scheduler(gate=backend).run(job).matrix[0, 0] == pytest.approx(0.459156, abs=0.005)
    assert backend.requests[0].blocks == ((5, 6),)
    with pytest.raises(HybridError, match=r"no line of working, coupled qubits \[2, 4\]"):
        Scheduler(gate=backend).run(KernelJob("zz", rows(2), blocks=[[2, 4]]))


def test_a_chip_without_a_long_enough_line_is_left_to_the_backends_compiler():
    cross = grid_target(3, 3, faults={(corner,): 1.0 for corner in (0, 2, 6, 8)})
    assert blocks_on(cross, 3)
    assert blocks_on(cross, 4) is None


def test_settled_blocks_outlast_a_recalibration():
    job = KernelJob("zz", rows(3), shots=100, seed=0)
    before = Sampler(target=grid_target(1, 8, 0.005, 0.01))
    after = Sampler(target=grid_target(1, 8, 0.005, 0.01, {(0, 1): 1.0}))
    choice = settled(job, before)
    assert choice != settled(job, after)
    Scheduler(gate=after).run(job.replace(**json.loads(json.dumps(choice))))
    assert after.requests[0].blocks == choice["blocks"]
