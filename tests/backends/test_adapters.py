import pickle

import dimod
import numpy as np
import pytest
from dwave import samplers
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import StatePreparation
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import SamplerV2 as AerSampler

from hybridsdk import BudgetExceeded, HybridError, HybridSVC, KernelJob, QuboJob, Scheduler
from hybridsdk.plugin import Billing, ConfigurationError, adapt
from hybridsdk.testing import AnnealSuite, GateSuite
from hybridsdk_native.anneal import NativeSampler

X = np.array([[0.3, 2.1], [0.35, 2.18], [2.9, 1.0]])
Q = np.array([[-1.0, 2], [0, -2]])
PRICED = Billing(price_per_execution=1e-5)


class TheirSampler(BaseSamplerV2):
    """Someone's service, with Aer behind it."""

    shots = 0

    def run(self, pubs, *, shots=None):
        self.shots += shots * len(pubs[0][1])
        return AerSampler().run(pubs, shots=shots)


class TheirBackend(AerSimulator):
    pass


class TheirAnnealer(dimod.Sampler):
    """Like Leap's hybrid solver, it takes no `num_reads`."""

    parameters, properties, calls = {}, {}, 0

    def sample(self, bqm):
        self.calls += 1
        return samplers.SteepestDescentSolver().sample(bqm)


def runtime():
    return pytest.importorskip("qiskit_ibm_runtime", reason="needs the ibm extra")


def manila():
    return runtime().fake_provider.FakeManilaV2()


def ocean(module="dwave.system"):
    return pytest.importorskip(module, reason="needs the dwave extra")


def mock_chip():
    return ocean("dwave.system.testing").MockDWaveSampler(
        topology_type="pegasus", topology_shape=[3], parameter_warnings=False
    )


GATES = {
    "AerSimulator": lambda: adapt(AerSimulator()),
    "StatevectorSampler": lambda: adapt(StatevectorSampler(seed=1)),
    "unknown sampler": lambda: adapt(TheirSampler(), Billing()),
    "metered device": lambda: adapt(
        type("Device", (GenericBackendV2,), {"max_circuits": 100})(
            5, coupling_map=[[0, 1], [1, 2], [2, 3], [3, 4]], seed=0
        ),
        PRICED,
    ),
}
ANNEALERS = {
    "neal": lambda: adapt(samplers.SimulatedAnnealingSampler()),
    "ExactSolver": lambda: adapt(dimod.ExactSolver()),
    "NativeSampler": lambda: adapt(NativeSampler()),
    "OpenJij": lambda: adapt(pytest.importorskip("openjij").SASampler()),
    "fixed graph": lambda: adapt(mock_chip()),
    "metered": lambda: adapt(TheirAnnealer(), Billing(seconds_per_submission=3)),
}


class TestQiskit(GateSuite):
    @pytest.fixture(params=GATES)
    def backend(self, request):
        return GATES[request.param]()


@pytest.mark.filterwarnings("ignore:All bqm biases are zero")
class TestDimod(AnnealSuite):
    @pytest.fixture(params=ANNEALERS)
    def backend(self, request):
        return ANNEALERS[request.param]()


@pytest.mark.parametrize(
    ("engine", "seeded", "noisy"),
    [
        (BasicSimulator, True, False),
        (lambda: AerSampler(seed=1), True, False),
        (lambda: BackendSamplerV2(backend=BasicSimulator()), True, False),
        (manila, True, True),
        (lambda: AerSampler.from_backend(manila()), True, True),
        (lambda: runtime().SamplerV2(mode=manila()), False, True),
        (lambda: runtime().SamplerV2(mode=AerSimulator()), False, False),
    ],
)
def test_local_simulators_serve_bare_and_free(engine, seeded, noisy):
    scheduler, job = Scheduler(gate=engine(), cache_bytes=0), KernelJob("zz", X[:1], X[1:2], seed=0)
    (backend,), result = scheduler.backends("gate"), scheduler.run(job)
    assert (backend.capabilities.seeded, backend.capabilities.noisy) == (seeded, noisy)
    assert (backend.billing, result.source) == (Billing(), "simulated")
    assert result.matrix == pytest.approx(Scheduler().run(job).matrix, abs=0.15)
    assert not seeded or scheduler.run(job).matrix == result.matrix


def test_engines_and_names_mix_in_a_list():
    scheduler = Scheduler(
        gate=[GenericBackendV2(2), "native"], anneal=[dimod.ExactSolver(), "neal"]
    )
    assert scheduler.plan(KernelJob("zz", X)).backend == "qiskit:generic_backend_2q"
    assert scheduler.plan(KernelJob("zz", X.T)).backend == "native"
    assert scheduler.run(QuboJob(Q)).backend == "dimod:ExactSolver"


def test_a_model_trains_on_engines():
    rows = np.random.default_rng(0).normal(size=(10, 1)) / 10 + np.arange(10)[:, None] % 2
    labels = np.arange(10) % 2
    scheduler = Scheduler(gate=AerSimulator(), anneal=samplers.SimulatedAnnealingSampler())
    model = HybridSVC(kernel="z", tune=False, scheduler=scheduler, random_state=0).fit(rows, labels)
    assert model.score(rows, labels) == 1
    assert {"qiskit:aer_simulator", "dimod:SimulatedAnnealingSampler"} <= {*model.usage_.backends}


@pytest.mark.parametrize(
    ("kind", "engine"),
    [
        ("gate", TheirSampler),
        ("gate", TheirBackend),
        ("gate", lambda: BackendSamplerV2(backend=TheirBackend())),
        ("anneal", TheirAnnealer),
        ("anneal", lambda: dimod.TruncateComposite(dimod.TrackingComposite(TheirAnnealer()), 1)),
    ],
)
def test_an_engine_of_unknown_cost_is_refused(kind, engine):
    with pytest.raises(ConfigurationError, match=r"may cost money.*adapt\(it, Billing"):
        Scheduler(**{kind: ["native", engine()]})


def test_a_stated_price_is_metered_and_budgeted():
    sampler, job = TheirSampler(), KernelJob("zz", X, shots=100, mitigation=False)
    scheduler = Scheduler(gate=adapt(sampler, Billing(price_per_execution=0.01)), max_cost=7)
    result = scheduler.run(job)  # three pairs, and each row against itself
    assert (result.usage.cost, result.source) == (pytest.approx(6), "measured")
    with pytest.raises(BudgetExceeded):
        scheduler.run(job)
    assert sampler.shots == 600


def test_each_call_of_a_sampler_without_reads_is_paid_for():
    annealer = TheirAnnealer()
    scheduler = Scheduler(anneal=adapt(annealer, Billing(price_per_submission=1)))
    assert scheduler.run(QuboJob(Q, reads=3)).usage.cost == annealer.calls == 3


def test_too_few_reads_are_made_up_only_where_that_is_free():
    tracked = dimod.TrackingComposite(samplers.SimulatedAnnealingSampler())
    few, job = dimod.TruncateComposite(tracked, 2), QuboJob(Q, reads=5)
    with pytest.raises(HybridError, match="bad answer"):
        Scheduler(anneal=adapt(few, PRICED)).run(job)
    assert len(tracked.inputs) == 1
    assert Scheduler(anneal=few).run(job).samples.tolist() == [[0, 1]] * 5


@pytest.mark.parametrize(
    "billing",
    [Billing(metered=True), Billing(price_per_second=1), Billing(price_per_execution=-1.0)],
)
def test_a_billing_that_no_budget_could_limit_is_refused(billing):
    with pytest.raises(ConfigurationError, match=r"no budget could|at least 0"):
        adapt(TheirAnnealer(), billing)


def test_keywords_reach_the_engine():
    tracked = dimod.TrackingComposite(samplers.SimulatedAnnealingSampler())
    backend = adapt(tracked, name="cold", beta_range=(5, 9), num_sweeps=7)
    assert Scheduler(anneal=backend).run(QuboJob(Q, sweeps=3)).backend == "dimod:cold"
    assert (tracked.input["beta_range"], tracked.input["num_sweeps"]) == ((5, 9), 3)
    with pytest.raises(ConfigurationError, match="num_reads comes from each job"):
        adapt(tracked, num_reads=1000)


def test_openjijs_reads_differ_under_one_seed():
    sampler = pytest.importorskip("openjij").SQASampler()
    job = QuboJob(np.kron(np.eye(8), [[-1, 1], [1, -1]]), reads=4, sweeps=20, seed=0)
    assert len(np.unique(Scheduler(anneal=sampler).run(job).samples, axis=0)) > 1


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="expected an instance"):
        adapt(AerSimulator)
    with pytest.raises(TypeError, match="gate= takes"):
        Scheduler(gate=dimod.ExactSolver())


@pytest.mark.parametrize("place", ["backend_options", "run_options"])
def test_a_samplers_noise_model_is_kept(place):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(1, 2), "cx")
    circuit, x = QuantumCircuit(2), ParameterVector("x", 2)
    circuit.rzz(x[0] + x[1], 0, 1)  # which Aer has, and would run without noise
    scheduler = Scheduler(gate=AerSampler(options={place: {"noise_model": model}}))
    job = KernelJob(circuit, X[:1], X[2:], mitigation=False, seed=0)
    assert scheduler.run(job).matrix.item() == pytest.approx(1 / 4, abs=0.06)


def test_aer_survives_an_inverted_state_preparation():
    circuit, x = QuantumCircuit(2), ParameterVector("x", 2)
    circuit.append(StatePreparation([0.1, 0.7, 0.5, 0.5]), [0, 1])
    circuit.cry(x[0] + x[1], 0, 1)
    job = KernelJob(circuit, X[:1], X[2:], seed=0)
    result = Scheduler(gate=AerSimulator(coupling_map=[[0, 1], [1, 0]])).run(job)
    assert result.matrix == pytest.approx(Scheduler().run(job).matrix, abs=0.06)


def test_ibms_own_objects_run_once_priced_and_are_never_pickled(monkeypatch):
    client = runtime()
    from tests.standins.ibm import IbmStandIn

    with IbmStandIn() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        device = client.QiskitRuntimeService().backend("ibm_ideal")
        for engine in (device, client.SamplerV2(mode=device)):
            with pytest.raises(ConfigurationError, match="may cost money"):
                Scheduler(gate=engine)
        assert server.executions == 0
        scheduler = Scheduler(gate=adapt(device, Billing(seconds_per_submission=2)))
        job = KernelJob("zz", X[:1], X[1:2], mitigation=False)
        result = scheduler.run(job)
        assert result.usage.executions == server.executions
    assert result.matrix == pytest.approx(Scheduler().run(job).matrix, abs=0.1)
    with pytest.raises(HybridError, match="may hold credentials"):
        pickle.dumps(scheduler)


def test_copies_that_fill_a_simulated_chip_are_simulated_apart():
    chip = GenericBackendV2(80, coupling_map=CouplingMap.from_line(80), noise_info=False)
    job = KernelJob("zz", [[0.5, 1.0]], [[1.5, 0.2]], shots=20_000, mitigation=False, seed=0)
    result = Scheduler(gate=adapt(chip)).run(job)
    assert "27 copies" in result.usage.notes[0]
    assert result.matrix[0, 0] == pytest.approx(0.459156, abs=0.015)
