import itertools

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate
from qiskit.quantum_info import Statevector
from sklearn.datasets import load_iris

from hybridsdk import QAOA, Anneal, HybridError, HybridSVC, QuboJob, Scheduler
from hybridsdk.plugin import QaoaShortcut
from hybridsdk_native.qaoa import qaoa_chances


def energies(Q):
    """Of every basis state, with qubit 0 as the lowest bit of the index."""
    states = np.arange(2 ** len(Q))[:, None] >> np.arange(len(Q)) & 1
    return ((states @ Q) * states).sum(axis=1)


@pytest.mark.parametrize("qubits", [1, 4, 6, 16])
def test_the_cost_diagonal_gives_the_probabilities_of_the_gates(qubits):
    random = np.random.default_rng(qubits)
    fields, (gammas, betas) = random.normal(size=qubits), random.normal(size=(2, 2))
    couplings = np.triu(random.normal(size=(qubits, qubits)), 1)
    circuit = QuantumCircuit(qubits)
    circuit.h(range(qubits))
    for gamma, beta in zip(gammas, betas, strict=True):
        for qubit, field in enumerate(fields):
            circuit.rz(2 * gamma * field, qubit)
        for pair in itertools.combinations(range(qubits), 2):
            circuit.rzz(2 * gamma * couplings[pair], *pair)
        circuit.rx(2 * beta, range(qubits))
    chances = qaoa_chances(QaoaShortcut(fields, couplings, gammas, betas, 1, 0))
    assert np.abs(chances - Statevector(circuit).probabilities()).sum() < 1e-4


@pytest.mark.parametrize("gate", ["native", "aer"])
def test_given_angles_mean_what_the_docstring_says(gate):
    Q, gammas, betas = np.random.default_rng(0).normal(size=(4, 4)), [0.4, -0.9], [0.7, 0.2]
    circuit = QuantumCircuit(4)
    circuit.h(range(4))
    for gamma, beta in zip(gammas, betas, strict=True):
        circuit.append(DiagonalGate(np.exp(-1j * gamma * energies(Q)).tolist()), range(4))
        circuit.rx(2 * beta, range(4))
    job = QuboJob(Q, QAOA(gammas=gammas, betas=betas), reads=20_000, seed=0)
    samples = Scheduler(gate=gate).run(job).samples
    shares = np.bincount(samples @ 2 ** np.arange(4), minlength=16) / len(samples)
    np.testing.assert_allclose(shares, Statevector(circuit).probabilities(), atol=0.015)


@pytest.mark.parametrize(("gate", "problems"), [("native", 40), ("aer", 2)])
def test_raw_shots_hold_the_optimum_of_random_problems(gate, problems):
    random, scheduler, hits = np.random.default_rng(7), Scheduler(gate=gate), 0
    for seed in range(problems):
        density, scale = random.uniform(0.2, 1), 10.0 ** random.integers(-3, 4)
        Q = scale * random.uniform(-1, 1, (16, 16)) * (random.random((16, 16)) < density)
        result = scheduler.run(QuboJob(Q, "qaoa", reads=1024, seed=seed))
        assert (result.backend, result.samples.shape) == (gate, (1024, 16))
        hits += result.energy <= energies(Q).min() + 1e-9 * scale
    assert hits >= 0.95 * problems


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_scale_of_a_problem_does_not_change_its_shots(scale):
    Q = np.random.default_rng(0).normal(size=(8, 8))
    plain, scaled = (Scheduler().run(QuboJob(one, "qaoa", seed=0)) for one in (Q, scale * Q))
    assert (scaled.energies / scale).mean() == pytest.approx(plain.energies.mean(), rel=0.01)


def test_a_noisy_device_runs_one_circuit_that_lowers_the_energy():
    pytest.importorskip("qiskit_ibm_runtime")
    Q, scheduler = np.random.default_rng(0).normal(size=(4, 4)), Scheduler(gate="ibm:fake_manila")
    job = QuboJob(Q, QAOA(2), reads=512, seed=0)
    plan, result = scheduler.plan(job), scheduler.run(job)
    assert len(result.samples) == 512
    assert result.usage.executions == plan.executions == 512
    assert result.usage.submissions == 1
    assert result.energy == pytest.approx(energies(Q).min())
    assert result.energies.mean() < energies(Q).mean() - energies(Q).std() / 2


def test_a_target_draws_rounds_until_it_is_met_and_a_start_is_kept():
    Q = np.random.default_rng(1).normal(size=(10, 10))
    minimum = energies(Q).min()
    result = Scheduler().run(QuboJob(Q, QAOA(1), target=minimum + 1e-9, reads=4, seed=0))
    assert result.energy == pytest.approx(minimum)
    assert result.usage.submissions > 1
    again = Scheduler().run(QuboJob(Q, QAOA(1), initial=result.solution, reads=4, seed=0))
    assert again.energy == result.energy


def test_iris_trained_by_qaoa_scores_as_the_annealers_does():
    X, y = load_iris(return_X_y=True)
    scores = {}
    for solver in ("anneal", "qaoa"):
        model = HybridSVC(method=Anneal(solver=solver), random_state=0).fit(X[::2], y[::2])
        scores[solver] = model.score(X[1::2], y[1::2])
    assert scores["qaoa"] >= scores["anneal"] - 0.02
    assert "annealed dual" not in [stage.task for stage in model.usage_.stages]


def test_a_backend_that_takes_only_circuits_trains_an_svm():
    X, y = load_iris(return_X_y=True)
    method, scheduler = Anneal(solver="qaoa", variables=6), Scheduler(gate="aer")
    model = HybridSVC("linear", method, scheduler=scheduler, tune=False, random_state=0)
    assert model.fit(X[:100:10], y[:100:10]).score(X[:100], y[:100]) == 1
    assert model.usage_.backends == ("aer",)


@pytest.mark.parametrize("Q", [np.zeros((0, 0)), np.zeros((3, 3))])
def test_a_problem_with_no_terms_is_solved(Q):
    assert Scheduler().run(QuboJob(Q, "qaoa")).energy == 0


def test_a_problem_too_wide_for_the_backend_is_refused():
    with pytest.raises(HybridError, match="native"):
        Scheduler(gate="native").run(QuboJob(np.ones((400, 400)), "qaoa"))


@pytest.mark.parametrize(
    "options",
    [{"layers": 0}, {"gammas": [1]}, {"gammas": [1], "betas": [1, 2]}, {"layers": 10**6}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(ValueError, match=r"layer|together"):
        QAOA(**options)
