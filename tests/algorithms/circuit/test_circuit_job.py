"""CircuitJob against Qiskit's Statevector, and against Aer where the circuit measures midway."""

import pickle

import numpy as np
import pandas as pd
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector, random_pauli_list
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, pauli_error

from hybridsdk import CircuitJob, HybridError, Scheduler
from tests.algorithms.kernel.devices import Sampler, grid_target, noisy_aer
from tests.circuits import random_feature_circuit


def bell():
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("angle"), 0)
    circuit.cx(0, 1)
    return circuit


def random_observables(qubits, seed):
    rng = np.random.default_rng(seed)
    paulis = [random_pauli_list(qubits, size, seed=rng, phase=False) for size in (1, 4, 9)]
    return [SparsePauliOp(one, rng.normal(size=len(one))) for one in paulis]


def expectations(circuit, values, observables):
    states = [Statevector(circuit.assign_parameters(row)) for row in values]
    return np.array([[s.expectation_value(one).real for one in observables] for s in states])


def distance(counts, other):
    """The total variation distance between two tables of counts or chances."""
    shares = [{key: n / sum(one.values()) for key, n in one.items()} for one in (counts, other)]
    return sum(abs(shares[0].get(key, 0) - shares[1].get(key, 0)) for key in counts | other) / 2


def gate_backend(name):
    if name == "rigetti:local":
        pytest.importorskip("pyquil")
    chip = {"target": grid_target(3, 5), "max_qubits": 15}
    made = {"adapted": StatevectorSampler, "plain": Sampler, "chip": lambda: Sampler(**chip)}
    return made[name]() if name in made else name


@pytest.mark.parametrize("seed", range(8))
def test_exact_expectations(seed):
    qubits = 1 + seed % 5
    circuit, observables = random_feature_circuit(qubits, seed), random_observables(qubits, seed)
    values = np.random.default_rng(seed).normal(size=(4, 3))
    job = CircuitJob(circuit, values, observables=observables)
    result = Scheduler(gate="aer" if seed % 3 == 2 else "native").run(job)
    assert result.expectations == pytest.approx(
        expectations(circuit, values, observables), abs=1e-9
    )
    assert (result.shots, result.counts, result.standard_error.max()) == (None, None, 0)


@pytest.mark.parametrize("name", ["native", "aer", "rigetti:local", "adapted", "plain", "chip"])
def test_counts_and_expectations_on_every_backend(name):
    circuit, observables = random_feature_circuit(3, 1), random_observables(3, 1)
    values, scheduler = [[0.3, -1.0, 2.0], [1.0, 0.2, 0.5]], Scheduler(gate=gate_backend(name))
    counts = scheduler.run(CircuitJob(circuit, values, 4001, seed=0)).counts
    for row, counted in zip(values, counts, strict=True):
        assert sum(counted.values()) == 4001
        chances = Statevector(circuit.assign_parameters(row)).probabilities_dict()
        assert distance(counted, chances) < 0.04
    result = scheduler.run(CircuitJob(circuit, values, 1000, observables, seed=0))
    errors = result.expectations - expectations(circuit, values, observables)
    assert (np.abs(errors) <= 5 * result.standard_error + 1e-12).all()
    assert result.standard_error.max() < 0.2


def test_counts_have_qiskits_keys():
    first, second = ClassicalRegister(3, "first"), ClassicalRegister(2, "second")
    circuit = QuantumCircuit(QuantumRegister(4), first, second)
    circuit.x([0, 3])
    circuit.barrier()
    circuit.delay(16, 2)
    circuit.measure([3, 1, 0, 0], [first[0], first[1], second[1], second[0]])
    result = Scheduler().run(CircuitJob(circuit, shots=5))
    assert result.counts == [AerSimulator().run(circuit, shots=5).result().get_counts()]
    assert result.counts == [{"11 001": 5}]
    assert result.bits.tolist() == [[[1, 0, 0, 1, 1]] * 5]


def dynamic_circuit(seed):
    rng, pair = np.random.default_rng(seed), ClassicalRegister(2)
    circuit = QuantumCircuit(QuantumRegister(3), pair, ClassicalRegister(1))

    def gates():
        first, second, _ = rng.permutation(3).tolist()
        circuit.u(*rng.uniform(0, 3, 3), first)
        circuit.cx(first, second)

    circuit.h([0, 1, 2])
    for kind in [0, 0, *rng.permutation(5)]:
        qubit, clbit, value = (int(rng.integers(size)) for size in (3, 3, 4))
        if kind == 0:
            circuit.measure(qubit, clbit)
        elif kind == 1:
            circuit.reset(qubit)
        elif kind == 2:
            with circuit.if_test((pair, value)) as otherwise:
                gates()
            with otherwise:
                gates()
        elif kind == 3:
            with circuit.if_test((clbit, value % 2)):
                gates()
                with circuit.if_test((0, 1)):
                    gates()
        else:
            with circuit.for_loop(range(3)) as turn:
                circuit.rx(turn / 2, qubit)
        gates()
    circuit.measure([0, 1], [2, 1])
    return circuit


@pytest.mark.parametrize("seed", range(6))
def test_measurements_resets_and_branches_midway(seed):
    circuit = dynamic_circuit(seed)
    direct = AerSimulator().run(circuit, shots=6000, seed_simulator=0).result().get_counts()
    (counts,) = Scheduler().run(CircuitJob(circuit, shots=50_000, seed=0)).counts
    assert distance(counts, direct) < 0.03


def test_an_observable_follows_a_qubit_through_its_reset():
    circuit = bell()
    circuit.reset(0)
    circuit.x(0)
    result = Scheduler().run(
        CircuitJob(circuit, [1.0], observables=["IZ", Pauli("ZI"), "XI", "II"])
    )
    assert result.expectations == pytest.approx(np.array([[-1, np.cos(1), 0, 1]]))


@pytest.mark.parametrize("shots", [None, 4000])
def test_a_measurement_that_an_if_reads_is_not_left_out_as_final(shots):
    circuit = QuantumCircuit(3, 2)
    circuit.h([0, 2])
    circuit.measure([0, 2], [0, 1])
    with circuit.if_test((0, 1)):
        circuit.x(1)
    job = CircuitJob(circuit, shots=shots, observables=["IXX", "IYY", "IZZ", "XII"], seed=0)
    assert Scheduler().run(job).expectations[0] == pytest.approx([0, 0, 1, 1], abs=0.06)


def test_an_array_lists_observables_and_a_frame_names_parameters():
    circuit = bell()
    circuit.ry(Parameter("other"), 1)
    frame = pd.DataFrame({"other": [0.3, 0.1], "angle": [1.0, 2.0]})
    result = Scheduler().run(CircuitJob(circuit, frame, observables=np.array(["IZ", "XX"])))
    expected = expectations(circuit, [[1.0, 0.3], [2.0, 0.1]], [Pauli("IZ"), Pauli("XX")])
    np.testing.assert_allclose(result.expectations, expected, atol=1e-12)


@pytest.mark.parametrize("adapted", [False, True])
def test_noise_finds_its_qubits_among_idle_ones(adapted):
    noise = NoiseModel()
    noise.add_quantum_error(pauli_error([("X", 1.0)]), "x", [2])
    noise.add_readout_error([[1, 0], [0.3, 0.7]], [4])
    circuit = QuantumCircuit(6, 2)
    circuit.x([2, 4])
    circuit.measure([2, 4], [0, 1])
    if adapted:
        scheduler = Scheduler(gate=AerSimulator(noise_model=noise))
    else:
        scheduler = Scheduler(gate="aer", options={"aer": {"noise_model": noise}})
    (counts,) = scheduler.run(CircuitJob(circuit, shots=4000, seed=0)).counts
    assert distance(counts, {"10": 0.7, "00": 0.3}) < 0.03
    job = CircuitJob(circuit, shots=4000, observables=["IIIZII", "IZIIII"], seed=0)
    assert scheduler.run(job).expectations[0] == pytest.approx([1, -1], abs=0.1)


def test_readout_is_mitigated_and_the_errors_are_honest():
    values, observables = np.full((60, 1), 0.4), [SparsePauliOp(["ZZ", "XX"], [1, 2]), "IZ"]
    scheduler = noisy_aer(flips=(0.04, 0.1))
    exact = [1 + 2 * np.sin(0.4), np.cos(0.4)]
    raw = scheduler.run(CircuitJob(bell(), values, 500, observables, 0, mitigation=False))
    assert (np.abs(raw.expectations.mean(axis=0) - exact) > 0.05).all()
    assert raw.expectations.std(axis=0) == pytest.approx(raw.standard_error.mean(axis=0), rel=0.25)
    assert raw.usage.executions == 60 * 2 * 500

    job = CircuitJob(bell(), [0.4], 500, observables)
    results = [scheduler.run(job.replace(seed=seed)) for seed in range(150)]
    scores = np.vstack([(one.expectations - exact) / one.standard_error for one in results])
    assert scores.mean(axis=0) == pytest.approx([0, 0], abs=0.3)
    assert scores.std(axis=0) == pytest.approx([1, 1], abs=0.18)
    assert results[0].usage.executions == scheduler.plan(job).executions == (2 + 2 * 4) * 500


def test_copies_share_the_shots_on_a_chip_and_the_plan_says_so():
    pytest.importorskip("qiskit_ibm_runtime")
    scheduler, job = (
        Scheduler(gate="ibm:fake_guadalupe"),
        CircuitJob(bell(), [np.pi / 2], 4000, seed=0),
    )
    plan, result = scheduler.plan(job), scheduler.run(job)
    assert plan.executions == result.usage.executions <= 4000 / 2
    assert "side by side" in str(plan.notes)
    assert distance(result.counts[0], {"00": 1, "11": 1}) < 0.06


def test_zz_rotations_go_through_the_swap_network():
    circuit, angle = QuantumCircuit(5), Parameter("angle")
    circuit.h(range(5))
    for first, second in zip(*np.triu_indices(5, 1), strict=True):
        circuit.rzz(angle * float(first - 0.4 * second), int(first), int(second))
    circuit.rx(0.7, range(5))
    device = gate_backend("chip")
    (counts,) = Scheduler(gate=device).run(CircuitJob(circuit, [0.5], 20_000, blocks=1)).counts
    assert (
        distance(counts, Statevector(circuit.assign_parameters([0.5])).probabilities_dict()) < 0.04
    )
    assert device.requests[0].circuit.num_nonlocal_gates() <= 3 * 10


def test_a_transpiled_circuit_stays_on_its_qubits():
    device = gate_backend("chip")
    placed = transpile(bell(), target=device.capabilities.target, initial_layout=[12, 7])
    for scheduler in (Scheduler(gate=device), Scheduler()):
        assert scheduler.run(CircuitJob(placed, [np.pi], 10)).counts == [{"11": 10}]
    assert device.requests[0].blocks == ((7, 12),)
    observable = SparsePauliOp(["XX", "IZ"])
    job = CircuitJob(
        placed, [1.0], observables=[observable, observable.apply_layout(placed.layout)]
    )
    assert job.qubits == 2
    assert Scheduler().run(job).expectations == pytest.approx(
        np.full((1, 2), np.sin(1) + np.cos(1))
    )


def test_a_seed_fixes_each_rows_shots_and_equal_rows_are_repeats():
    job = pickle.loads(pickle.dumps(CircuitJob(bell(), [1.0, 2.0, 1.0], 200, seed=3)))
    first, second, third = Scheduler().run(job).bits
    assert np.array_equal(Scheduler().run(CircuitJob(bell(), [2.0], 200, seed=3)).bits[0], second)
    assert not np.array_equal(first, third)


@pytest.mark.parametrize("shots", [None, 10])
def test_no_rows_and_constant_observables_cost_nothing(shots):
    scheduler, none = Scheduler(), np.empty((0, 1))
    assert scheduler.run(CircuitJob(bell(), none, shots)).counts == []
    assert scheduler.run(CircuitJob(bell(), none, shots, "ZZ")).expectations.shape == (0, 1)
    constants = [SparsePauliOp("II", 2.5), SparsePauliOp("ZZ", 0)]
    result = scheduler.run(CircuitJob(bell(), [1.0], shots, constants))
    assert result.expectations == pytest.approx(np.array([[2.5, 0]]))
    assert result.usage.executions == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"values": None}, "needs values"),
        ({"values": [[1, 2]]}, "a row of values has 2"),
        ({"values": [np.nan]}, "NaN"),
        ({"values": {"angle": 1}}, "not a dict"),
        ({"values": [{"angle": 1}]}, "not a dict"),
        ({"shots": 0}, "at least 1"),
        ({"observables": "ZZZ"}, "an observable has 3"),
        ({"observables": []}, "is empty"),
        ({"observables": "ZQ"}, "must be a SparsePauliOp"),
        ({"observables": ["ZZ", SparsePauliOp("XY", 1j)]}, "observable 1 is not Hermitian"),
        ({"mitigation": True}, "needs observables"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        CircuitJob(bell(), **{"values": [1.0]} | options)


def test_what_cannot_run_is_refused():
    circuit = QuantumCircuit(1, 1)
    with circuit.while_loop((0, 0)):
        circuit.h(0)
        circuit.measure(0, 0)
    with pytest.raises(ValueError, match="'while_loop' cannot be run"):
        CircuitJob(circuit)
    circuit = QuantumCircuit(1, 1)
    with circuit.for_loop(range(2)):
        circuit.break_loop()
    with pytest.raises(ValueError, match="'break_loop' cannot be run"):
        CircuitJob(circuit)
    circuit = QuantumCircuit(5)
    circuit.ry(ParameterVector("x", 1)[0].arcsin(), range(5))
    with pytest.raises(ValueError, match="outside the circuit's domain"):
        CircuitJob(circuit, [2.0])
    with pytest.raises(HybridError, match="at most 4 qubits, and the job has 5"):
        Scheduler(gate=Sampler(max_qubits=4)).run(CircuitJob(circuit, [0.5]))
