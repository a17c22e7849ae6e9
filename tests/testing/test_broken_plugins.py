"""Each plugin here has one fault, which one check must catch and explain."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import RYGate
from qiskit.providers.fake_provider import GenericBackendV2
from scipy import sparse

from hybridsdk import HybridError, plugin, testing
from hybridsdk.backends.discovery import open_backend
from hybridsdk.testing.bench import Bench
from hybridsdk_aer import AerBackend
from hybridsdk_neal import NealBackend
from hybridsdk_scipy import ScipySolver
from tests.testing.plugins import JOBS, Gates, Jobs, Remote, declaring

SUITES = {
    "gate": testing.GateSuite,
    "anneal": testing.AnnealSuite,
    "classical": testing.SolverSuite,
}
BROKEN = []


def caught_by(check, message, *arguments):
    def register(backend):
        BROKEN.append(pytest.param(backend, check, arguments, message, id=backend.__name__))
        return backend

    return register


@caught_by("test_bit_order", "bits look reversed")
class ReversedBits(Gates):
    def sample(self, request):
        return super().sample(request)[:, :, ::-1]


@caught_by("test_bit_order", "bits look reversed")
class ReversedBitsUnderNoise(plugin.GateBackend):
    @property
    def capabilities(self):
        pytest.importorskip("qiskit_ibm_runtime")
        return open_backend("gate", "ibm:fake_manila").capabilities

    def sample(self, request):
        return open_backend("gate", "ibm:fake_manila").sample(request)[:, :, ::-1]


@caught_by("test_bit_order", "rows look reversed")
class ReversedRows(Gates):
    def sample(self, request):
        return super().sample(request)[::-1]


@caught_by("test_measurements_go_to_their_clbits", "measuring qubit 2 into clbit 0")
class ReadsQubitsInOrder(Gates):
    def sample(self, request):
        body, readout = plugin.split_measurements(request.circuit)
        body.measure(sorted(readout.values()), range(len(readout)))
        return super().sample(replace(request, template=plugin.Template(body)))


@caught_by("test_parameter_order", "order of circuit.parameters")
class SortsParametersAsText(Gates):
    def sample(self, request):
        ranks = np.argsort(np.argsort([one.name for one in request.circuit.parameters]))
        return super().sample(replace(request, values=request.values[:, ranks]))


@caught_by("test_gates", "check signs")
class TurnsTheWrongWay(Gates):
    def sample(self, request):
        circuit = request.circuit.copy_empty_like()
        for one in request.circuit.data:
            wrong = one.name == "ry"
            circuit.append(one.replace(operation=RYGate(-one.params[0])) if wrong else one)
        return super().sample(replace(request, template=plugin.Template(circuit)))


@caught_by("test_bit_order", "0% allowed for declared noise")
class UndeclaredNoise(Gates):
    def sample(self, request):
        bits = super().sample(request)
        return bits ^ (np.random.default_rng(0).random(bits.shape) < 0.03)


@caught_by("test_bit_order", r"'LosesAShot' gave a bad answer: expected shape \(3, 128, 3\)")
class LosesAShot(Gates):
    def sample(self, request):
        return super().sample(request)[:, 1:]


@caught_by("test_rows_are_independent", "each row's own seed")
class OneSeedForAllRows(Gates):
    def sample(self, request):
        return super().sample(replace(request, seeds=request.seeds * 0 + request.seeds[0]))


@caught_by("test_seeds", "equal seeds gave other shots")
class IgnoresSeeds(Gates):
    def sample(self, request):
        return super().sample(
            replace(request, seeds=plugin.mix(request.seeds, plugin.fresh_seed()))
        )


@caught_by("test_seeds", "a row's place sets its shots")
class SeedsByPlace(Gates):
    def sample(self, request):
        places = np.arange(len(request.seeds), dtype=np.uint64)
        return super().sample(replace(request, seeds=plugin.mix(places, request.seeds.max())))


@caught_by("test_shot_limit", "at most 8192 shots")
class OverstatesItsShots(Gates):
    capabilities = declaring(Gates, max_shots=10_000)

    def sample(self, request):
        if request.shots > 8192:
            raise RuntimeError("at most 8192 shots")
        return super().sample(request)


@caught_by("test_qubit_limit", r"of 10 qubits, \[9\] read wrongly")
class KeepsOneByte(Gates):
    def sample(self, request):
        bits = super().sample(request)
        bits[:, :, 8:] = 0
        return bits


@caught_by("test_bit_order", "changed the request")
class ChangesTheCircuit(Gates):
    def sample(self, request):
        bits = super().sample(request)
        request.circuit.remove_final_measurements()
        return bits


@caught_by("test_states", "global phase")
class LosesTheGlobalPhase(Gates):
    def states(self, request):
        return super().states(request) * np.exp(-0.4j * request.circuit.num_parameters)


@caught_by("test_hhl_shortcut", "the circuit that it stands for")
class ShortcutOfAnotherTime(Gates):
    def run(self, request):
        return super().run(replace(request, time=request.time * 0.99))


@caught_by("test_matrix_product_shortcut", "qubits are reversed")
class ChainFromTheOtherEnd(AerBackend):
    def run(self, request):
        return super().run(request)[:, ::-1].swapaxes(2, 4)


@caught_by("test_compile_keeps_the_meaning", "other outcomes")
class CompilesSwapsAway(Gates):
    def compile(self, circuit, qubits):
        return QuantumCircuit.from_instructions(
            (one for one in circuit.data if one.name != "swap"),
            qubits=circuit.qubits,
            clbits=circuit.clbits,
        )


@caught_by("test_compile_gives_declared_gates", "left h on qubits")
class CompilesNothing(Gates):
    capabilities = declaring(Gates, basis_gates=("u", "cx"))

    def compile(self, circuit, qubits):
        return circuit


@caught_by("test_blocks_run_on_their_qubits", "was given the qubits")
class IgnoresBlocks(Gates):
    capabilities = declaring(Gates, target=GenericBackendV2(5, noise_info=False).target)

    def compile(self, circuit, qubits):
        layout = list(range(4, 4 - circuit.num_qubits, -1))
        return transpile(circuit, target=self.capabilities.target, initial_layout=layout)


@caught_by("test_can_be_sent_to_a_worker_after_use", "cannot be pickled")
class KeepsALock(Gates):
    def sample(self, request):
        self.lock = threading.Lock()
        return super().sample(request)


@caught_by("test_serves_several_threads", "expected an array of bits")
class KeepsItsAnswerOnItself(Gates):
    together = threading.Barrier(4, timeout=60)

    def sample(self, request):
        self.answers = [super().sample(request)]
        self.together.wait()
        return self.answers.pop() if self.answers else None


@caught_by("test_billing", "metered=True")
class ChargesUnmetered(Remote):
    billing = plugin.Billing(metered=False, price_per_execution=0.001)


@caught_by("test_queue_knows_its_jobs_in_a_later_process", "paid for twice")
class KeepsTagsInMemory(Remote):
    class queue_class(Jobs):
        def __init__(self):
            self.ids = {}

        def submit(self, request, tag, memo):
            return self.ids.setdefault(tag, super().submit(request, tag, memo))

        def find(self, tag):
            return self.ids.get(tag)


@caught_by("test_queue_knows_its_jobs_in_a_later_process", "never submitted")
class FindsAnyJob(Remote):
    class queue_class(Jobs):
        def find(self, tag):
            return list(JOBS)[-1]


@caught_by("test_queue_ends_a_cancelled_job", "bad job status.*'ABORTED'")
class PassesOnTheVendorsStates(Remote):
    class queue_class(Jobs):
        def status(self, job_id):
            return plugin.Status("ABORTED")


@caught_by("test_sample_answers_without_the_queue", "bits look reversed")
class SampleDisagreesWithTheQueue(Remote):
    def sample(self, request):
        return super().sample(request)[:, :, ::-1]


@caught_by("test_variable_order", "seems to maximise")
class Maximises(NealBackend):
    def sample(self, request):
        return super().sample(replace(request, matrix=-request.matrix))


@caught_by("test_variable_order", "in the matrix's order")
class SortsVariablesAsText(NealBackend):
    def sample(self, request):
        return plugin.Reads(super().sample(request).bits[:, sorted(range(12), key=str)])


@caught_by("test_couplers", "twice its entry", sparse.csr_array)
class HalvesCouplers(NealBackend):
    def sample(self, request):
        halved = (request.matrix + sparse.diags_array(request.matrix.diagonal())) / 2
        return super().sample(replace(request, matrix=halved))


@caught_by("test_variables_without_weight_keep_their_place", r"expected shape \(\d+, 5\)")
class DropsUnusedVariables(NealBackend):
    def sample(self, request):
        return plugin.Reads(super().sample(request).bits[:, request.matrix.diagonal() != 0])


@caught_by("test_qubo_job", "not all 0 or 1")
class ReturnsSpins(NealBackend):
    def sample(self, request):
        return plugin.Reads(2 * super().sample(request).bits.astype(int) - 1)


@caught_by("test_search", "worse than its initial state")
class ForgetsTheInitialState(plugin.AnnealBackend):
    capabilities = plugin.AnnealCapabilities(searches=True)

    def sample(self, request):
        return plugin.Reads(np.zeros((request.reads, request.variables)))


@caught_by("test_seeds", "equal seeds gave other reads")
class AnnealsUnseeded(NealBackend):
    def sample(self, request):
        return super().sample(replace(request, seed=plugin.fresh_seed()))


@caught_by("test_linear_system", "need not be symmetric", (6,))
class Transposes(ScipySolver):
    def solve(self, problem):
        return super().solve(problem.replace(A=problem.A.T))


@caught_by("test_evaluation_limit", "with max_evaluations=7", 7)
class EvaluatesOn(ScipySolver):
    def solve(self, problem):
        return super().solve(problem.replace(max_evaluations=20))


@caught_by("test_svm_dual", "its own penalty", "dense", None)
class OnePenaltyForAllRows(ScipySolver):
    def solve(self, problem):
        return super().solve(plugin.SvmDual(problem.gram, problem.targets, problem.penalties.max()))


@caught_by("test_svm_dual", "not optimal", "factored", 0.1)
class WidensTheTube(ScipySolver):
    def solve(self, problem):
        return super().solve(problem.replace(epsilon=4 * problem.epsilon))


@caught_by("test_qubo", "twice its entry", "dense")
class ReadsOneTriangle(ScipySolver):
    def solve(self, problem):
        return plugin.Solution(super().solve(plugin.QuboJob(np.triu(problem.matrix))).x)


@caught_by("test_qubo", "no lower bound", "sparse")
class OverstatesItsBound(ScipySolver):
    def solve(self, problem):
        return replace(super().solve(problem), bound=0.0)


@caught_by("test_integer_program", "may be negative")
class KeepsUnknownsPositive(ScipySolver):
    def solve(self, problem):
        return super().solve(problem.replace(lower=problem.lower.clip(0)))


@pytest.mark.parametrize(("backend", "check", "arguments", "message"), BROKEN)
def test_the_fault_is_caught(backend, check, arguments, message):
    with pytest.raises((pytest.fail.Exception, HybridError), match=message):
        getattr(SUITES[backend.kind](), check)(Bench(backend(), {}), *arguments)


class TestTheirSoundBases(testing.GateSuite):
    @pytest.fixture(params=[Gates, Remote])
    def backend(self, request):
        return request.param()

    @pytest.fixture
    def settings(self):
        return {"max_cost": 100}
