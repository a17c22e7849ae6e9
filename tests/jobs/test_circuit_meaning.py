"""A user's circuit means the same on every route, and what Qiskit's Statevector says."""

import inspect
import json

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import Gate, Parameter, ParameterVector, library
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, zz_feature_map
from qiskit.primitives import StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, SparsePauliOp
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator

from hybridsdk import CircuitMap, HybridSVC, KernelJob, QuantumKernel, Scheduler, TomographyJob
from hybridsdk.datasets import read_feature_map
from hybridsdk.jobs.circuits.normal_form import STANDARD_GATES, inverse, unitary_form
from hybridsdk.storage.circuit_data import circuit_from_data, circuit_to_data
from hybridsdk.storage.plain_data import from_plain, to_plain
from tests import gates
from tests.algorithms.kernel.devices import Sampler, grid_target
from tests.circuits import qiskit_kernel

SEED, SHARES = 0, 10
SHOTS = 20_000
SAMPLED = 0.02  # over five standard errors of an overlap circuit

x = Parameter("x")
pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")


def backends():
    return {
        "native": "native",
        "aer": "aer",
        "adapted backend": AerSimulator(),
        "adapted sampler": StatevectorSampler(),
        "chip": Sampler(target=grid_target(1, 5), max_qubits=5),
    }


def kernel_on(backend, circuit, X, estimator="exact"):
    shots = {} if estimator == "exact" else {"shots": SHOTS, "estimator": estimator, "seed": 0}
    return Scheduler(gate=backend).run(KernelJob(circuit, X, **shots)).matrix


def saved_and_loaded(circuit):
    blobs = {}
    return from_plain(json.loads(json.dumps(to_plain(CircuitMap(circuit), blobs))), blobs)


def require_on_every_route(circuit, X, value):
    for backend in ("native", "aer"):
        assert kernel_on(backend, circuit, X)[0, 1] == pytest.approx(value, abs=1e-6)
    assert kernel_on("native", saved_and_loaded(circuit), X)[0, 1] == pytest.approx(value, abs=1e-6)
    for name, backend in backends().items():
        for estimator in ("overlap", "pauli"):
            measured = kernel_on(backend, circuit, X, estimator)[0, 1]
            assert measured == pytest.approx(value, abs=SAMPLED), (name, estimator)


def test_the_random_circuits_draw_on_every_gate_in_qiskits_library():
    rng = np.random.default_rng(0)
    made = [make(rng, rng.normal) for make in gates.makers()]
    classes = [one for one in vars(library).values() if inspect.isclass(one)]
    missing = {
        one.__name__
        for one in classes
        if issubclass(one, Gate) and not any(isinstance(gate, one) for gate in made)
    }
    # Statevector cannot run the first, which needs spare qubits, and the others are deprecated.
    assert missing <= {"WeightedSumGate", "MCXGrayCode", "MCXRecursive", "MCXVChain"}


@pytest.mark.parametrize("share", range(SHARES))
def test_every_route_agrees_with_statevector(share, tmp_path):
    circuit = gates.random_library_circuit(SEED, share, SHARES)
    rng = np.random.default_rng([SEED, share])
    X = rng.normal(size=2) + rng.normal(size=(3, 2)) * [[0], [0.05], [0.5]]
    expected = qiskit_kernel(circuit, X)

    normal = CircuitMap(circuit).circuit
    assert normal.count_ops().keys() <= {*STANDARD_GATES, "unitary"}
    (tmp_path / "map.qasm").write_text(qasm3.dumps(normal), encoding="utf-8")
    for feature_map in (
        circuit,
        saved_and_loaded(circuit),
        read_feature_map(tmp_path / "map.qasm"),
    ):
        assert kernel_on("native", feature_map, X) == pytest.approx(expected, abs=1e-9)
    assert kernel_on("aer", circuit, X) == pytest.approx(expected, abs=1e-9)
    paulis = Scheduler().run(TomographyJob(circuit, X)).expectations
    assert paulis @ paulis.T / 2**gates.QUBITS == pytest.approx(expected, abs=1e-9)

    # The samplers take turns, since each takes far longer than an exact route.
    samplers = list(backends().values())[1:]
    measured = kernel_on(samplers[share % len(samplers)], circuit, X[:2], "overlap")
    assert measured == pytest.approx(expected[:2, :2], abs=SAMPLED)
    if share % 5 == 0:
        assert kernel_on("native", circuit, X, "pauli") == pytest.approx(expected, abs=SAMPLED)


def test_each_gate_keeps_its_matrix_and_its_inverse_undoes_it():
    rng = np.random.default_rng(SEED)
    for make in gates.makers():
        gate = make(rng, lambda: x * float(rng.normal()) + 0.3)
        circuit = QuantumCircuit(max(gate.num_qubits, 1))
        circuit.append(gate, range(gate.num_qubits))
        normal = unitary_form(circuit)
        expected, forwards, backwards = (
            Operator(one.assign_parameters({x: 0.8}, strict=False)).data
            for one in (circuit, normal, inverse(normal))
        )
        assert forwards == pytest.approx(expected, abs=1e-9), gate.name
        assert backwards == pytest.approx(expected.conj().T, abs=1e-9), gate.name


def test_an_evolution_gate_is_its_product_formula():
    gate = PauliEvolutionGate(SparsePauliOp(["X", "Z"]), 0.8)
    circuit, formula = QuantumCircuit(1), QuantumCircuit(1)
    circuit.append(gate, [0])
    formula.rx(1.6, 0)
    formula.rz(1.6, 0)
    circuit.ry(x, 0)
    formula.ry(x, 0)
    require_on_every_route(circuit, [[0.5], [0.501]], 1.0)
    require_on_every_route(circuit, [[0.5], [2.0]], qiskit_kernel(formula, [[0.5], [2.0]])[0, 1])


@pytest.mark.parametrize("for_a_device", [False, True])
def test_a_transpiled_zz_map(for_a_device):
    device = GenericBackendV2(40, coupling_map=CouplingMap.from_line(40), seed=0)
    options = {"backend": device} if for_a_device else {"basis_gates": ["rz", "sx", "x", "cx"]}
    circuit = transpile(zz_feature_map(2), seed_transpiler=0, **options)
    assert circuit.global_phase.parameters
    assert CircuitMap(circuit).qubit_count(2) == 2
    require_on_every_route(circuit, [[0.5, 1.0], [1.5, 0.2]], 0.459156)


def test_a_transpiled_map_has_the_qubits_of_the_original_in_their_order():
    circuit, X = zz_feature_map(3), [[0.3, 1.0, 2.0]]
    device = GenericBackendV2(9, coupling_map=CouplingMap.from_line(9), seed=0)
    placed = transpile(circuit, device, initial_layout=[5, 3, 4], seed_transpiler=0)
    jobs = (TomographyJob(one, X, reduced=True) for one in (circuit, placed))
    original, transpiled = (Scheduler().run(job).expectations for job in jobs)
    assert transpiled == pytest.approx(original, abs=1e-9)


@pytest.mark.parametrize("layout", [[2, 0, 1], [5, 0, 3]])
def test_trainable_angles_mean_the_same_after_routing(layout):
    circuit, X, angles = zz_feature_map(3), [[0.3, 1.0, 2.0], [0.5, 1.1, 1.7]], [0.4, -0.9, 1.3]
    line = CouplingMap.from_line(max(layout) + 1)
    routed = transpile(circuit, coupling_map=line, initial_layout=layout, seed_transpiler=0)
    blobs = {}
    for feature_map in (routed, from_plain(to_plain(routed, blobs), blobs)):
        matrix = QuantumKernel(feature_map, angles=angles)(X)
        assert matrix == pytest.approx(QuantumKernel(circuit, angles=angles)(X), abs=1e-9)
    with pytest.raises(ValueError, match="some of the map's 3 qubits"):
        CircuitMap(circuit, angle_qubits=[3])


def test_raw_feature_vector():
    machine_learning = pytest.importorskip("qiskit_machine_learning.circuit.library")
    require_on_every_route(machine_learning.raw_feature_vector(2), [[0.6, 0.8], [1, 0]], 0.36)
    circuit, X = (
        machine_learning.raw_feature_vector(4),
        np.random.default_rng(0).normal(size=(9, 4)),
    )
    circuit.rxx(circuit.parameters[0], 0, 1)
    assert QuantumKernel(circuit)(X) == pytest.approx(qiskit_kernel(circuit, X), abs=1e-9)
    assert HybridSVC(circuit, "classical", tune=False).fit(X, X[:, 0] > 0).predict(X).shape == (9,)


def test_a_hamiltonian_gate_whose_time_is_a_feature():
    circuit = QuantumCircuit(1)
    circuit.append(HamiltonianGate(np.array([[0, 1], [1, 0]]), x), [0])
    require_on_every_route(circuit, [[0.5], [1.5]], 0.291927)


def test_a_leading_initialize_and_a_delay():
    initialised, delayed = QuantumCircuit(1), QuantumCircuit(1)
    initialised.initialize([0.6, 0.8])
    initialised.ry(x, 0)
    delayed.ry(x, 0)
    delayed.delay(100, 0)
    for circuit in (initialised, delayed):
        require_on_every_route(circuit, [[0.5], [1.5]], 0.770151)
    delayed.initialize([0.6, 0.8])
    with pytest.raises(ValueError, match="must be unitary, but this has a 'reset'"):
        CircuitMap(delayed)


@pytest.mark.parametrize("build", ["to_gate", "to_instruction"])
def test_a_custom_gate_with_a_standard_name_is_its_own_definition(build):
    inner, circuit = QuantumCircuit(2, name="rzz"), QuantumCircuit(2)
    inner.ry(x, 0)
    inner.cx(0, 1)
    circuit.append(getattr(inner, build)(), [0, 1])
    require_on_every_route(circuit, [[0.5], [1.5]], 0.770151)


def test_loops_and_boxes_are_unrolled():
    circuit = QuantumCircuit(1)
    with circuit.for_loop(range(5)) as turn, circuit.box():
        circuit.ry(x * turn / 10, 0)
    assert kernel_on("native", circuit, [[0.5], [1.5]])[0, 1] == pytest.approx(0.770151, abs=1e-6)


def test_an_angle_whose_parameter_cancels():
    circuit = QuantumCircuit(1)
    circuit.ry(x - x - 1, 0)
    circuit.ry(x, 0)
    assert kernel_on("native", circuit, [[0.5], [1.5]])[0, 1] == pytest.approx(0.770151, abs=1e-6)


def test_parameters_that_no_gate_uses_keep_their_columns(tmp_path):
    a, b, c = ParameterVector("v", 3)
    circuit, hollow = QuantumCircuit(1, global_phase=a), Gate("hollow", 1, [c])
    hollow.definition = QuantumCircuit(1)
    circuit.ry(b, 0)
    circuit.append(hollow, [0])
    require_on_every_route(circuit, [[7, 0.5, 1], [-2, 1.5, 3]], 0.770151)
    assert circuit_from_data(circuit_to_data(circuit)).num_parameters == 3


def test_a_gate_without_a_meaning_is_refused_by_name():
    circuit = QuantumCircuit(2)
    circuit.append(Gate("rzz", 2, [x]), [0, 1])
    with pytest.raises(ValueError, match="'rzz' has no definition"):
        KernelJob(circuit, [[0.5]])
    circuit = QuantumCircuit(4)
    circuit.ry(x, 0)
    circuit.append(library.WeightedSumGate(2, [1, 1]), range(4))
    with pytest.raises(ValueError, match="cannot define the gate 'WeightedSum'"):
        KernelJob(circuit, [[0.5]])
