import numpy as np
import pytest
from qiskit import QuantumCircuit

from hybridsdk.plugin import Unsuitable
from hybridsdk_aer import AerBackend
from hybridsdk_ibm import IbmBackend
from tests.plugins.aer.circuits import (
    assert_drawn_from,
    chain,
    exact_states,
    in_forked_child,
    packed,
    random_rows,
    request,
)

# Paths on Fez. The first two touch, so a router could pass from one into the other.
BLOCKS = [(0, 1, 2, 3), (7, 6, 5, 4), (21, 22, 23, 16)]


def all_pairs(width):
    circuit = chain(width, layers=1)
    for first in range(width):
        for second in range(first + 2, width):
            circuit.cx(first, second)
            circuit.ry(0.3 * second, first)
    return circuit


def routed():
    circuit = chain(4)
    circuit.swap(1, 2)
    circuit.cx(0, 1)
    circuit.swap(2, 3)
    circuit.cx(1, 2)
    return circuit


def couplers(circuit):
    return {
        frozenset(circuit.find_bit(qubit).index for qubit in one.qubits)
        for one in circuit.data
        if one.name == "cz"
    }


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize("small", [routed(), all_pairs(4)], ids=["routed", "unrouted"])
def test_blocks_stay_on_their_own_qubits_and_keep_their_meaning(small, level):
    backend = IbmBackend("fake_fez", optimization_level=level)
    circuit = backend.compile(packed(small, 3), sum(BLOCKS, ()))
    assert all(any(pair <= set(block) for block in BLOCKS) for pair in couplers(circuit))
    bits = AerBackend().sample(request(circuit, shots=3000))
    for start in (0, 4, 8):
        chances = abs(exact_states(small, random_rows(small))) ** 2
        assert_drawn_from(bits[:, :, start : start + 4], chances)


def test_a_routed_circuit_is_measured_on_the_qubits_that_were_named():
    circuit = IbmBackend("fake_fez").compile(packed(routed(), 3), sum(BLOCKS, ()))
    read = {
        circuit.find_bit(one.clbits[0]).index: circuit.find_bit(one.qubits[0]).index
        for one in circuit.data
        if one.name == "measure"
    }
    assert tuple(read[clbit] for clbit in range(12)) == sum(BLOCKS, ())
    assert circuit.global_phase == 0


def test_a_gate_may_pass_over_an_idle_qubit_of_its_block():
    circuit = QuantumCircuit(3)
    circuit.x(0)
    circuit.cx(0, 2)
    fitted = IbmBackend("fake_fez").compile(packed(circuit), [4, 5, 6])
    assert set().union(*couplers(fitted)) <= {4, 5, 6}
    assert (AerBackend().sample(request(fitted)) == np.array([1, 0, 1])).all()


@pytest.mark.parametrize(
    ("width", "qubits", "options", "reason"),
    [
        (6, None, {}, "6 qubits, and the device 5"),
        (2, [0, 2], {}, r"\[0, 2\] share gates"),
        (2, [1, 1], {}, "not 2 different qubits"),
        (2, [4, 5], {}, "not 2 different qubits"),
        (3, None, {"max_two_qubit_gates": 3}, "4 two-qubit gates"),
    ],
)
def test_what_does_not_fit_is_refused(width, qubits, options, reason):
    with pytest.raises(Unsuitable, match=reason):
        IbmBackend("fake_manila", **options).compile(packed(chain(width)), qubits)


def test_routing_works_after_a_fork():
    def work():
        return IbmBackend("fake_fez").compile(packed(all_pairs(5)), None).count_ops()

    assert work() == in_forked_child(work)
