import numpy as np
import pytest
from qiskit.quantum_info import Statevector

from hybridsdk import KernelJob, PauliMap
from hybridsdk.algorithms.kernel.circuits import overlap_circuit, pauli_circuit
from tests.circuits import random_feature_circuit

MAPS = [
    *[("zz", width) for width in range(1, 8)],
    ("z", 3),
    (PauliMap(entanglement="circular", reps=3), 5),
    (PauliMap(entanglement="linear"), 4),
    (PauliMap(("X", "YZ", "ZZ")), 4),
    (PauliMap(("Z", "ZZZ")), 4),
    *[(random_feature_circuit(4, seed), 3) for seed in range(3)],
]


def chances(copy, values):
    circuit = copy.template.circuit
    bound = circuit.assign_parameters({p: values[p.index] for p in circuit.parameters})
    return Statevector(bound).probabilities(list(copy.places))


@pytest.mark.parametrize("build", [overlap_circuit, pauli_circuit])
@pytest.mark.parametrize(("feature_map", "features"), MAPS)
def test_a_routed_circuit_keeps_to_the_line_and_its_outcomes(build, feature_map, features):
    template = KernelJob(feature_map, np.ones((1, features))).template
    routed, values = build(template, True), np.random.default_rng(features).uniform(-3, 3, 30)
    circuit = routed.template.circuit
    assert all(np.ptp([circuit.find_bit(q).index for q in one.qubits]) <= 1 for one in circuit.data)
    np.testing.assert_allclose(
        chances(routed, values), chances(build(template, False), values), atol=1e-7
    )


def test_a_line_costs_the_zz_overlap_circuit_no_more_gates_than_full_coupling_would():
    template = KernelJob("zz", np.ones((1, 6))).template
    routed, free = overlap_circuit(template, True), overlap_circuit(template, False)
    assert routed.two_qubit_gates <= free.two_qubit_gates
