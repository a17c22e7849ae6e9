"""Whole fits through the estimator, beside the same work from qiskit-machine-learning and neal."""

import neal
import numpy as np
from dimod import BinaryQuadraticModel
from qiskit import QuantumCircuit
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from scipy.optimize import minimize
from sklearn.datasets import make_moons

from hybridsdk import Anneal, HybridSVC, Tuning
from tests.benchmarks.harness import Row, median_time


def rows(quick=False):
    count = 100 if quick else 500
    X, y = make_moons(count + count // 5, noise=0.25, random_state=7)
    X, y = np.pi + X / 2, 2 * y - 1

    def peer_matrix_and_anneal():
        return peer_anneal(peer_kernel(np.zeros(2)).evaluate(X[:count]), y[:count])

    ours, model = median_time(
        lambda: HybridSVC(random_state=0).fit(X[:count], y[:count]), 3, least=4
    )
    assert model.score(X[count:], y[count:]) > 0.85
    work = f"Default fit with tuning, {count} rows by 2"
    yield Row(work, "one kernel and one neal call", ours, median_time(peer_matrix_and_anneal)[0], 1)

    theirs, their_score = median_time(lambda: peer_loop(X, y, count))
    ours, score = median_time(lambda: our_loop(X, y, count), 3, least=4)
    assert score >= their_score
    work, note = (
        f"The paper's loop, 10 iterations, {count} rows",
        f"accuracy {score:.2f} to {their_score:.2f}",
    )
    yield Row(work, "qiskit-machine-learning and neal", ours, theirs, None if quick else 100, note)


def our_loop(X, y, count):
    """The kernel and the annealer in every iteration; then a last fit, which the peer is spared."""
    tuning = Tuning(scales=[None], max_iter=10, start="random", target=np.inf, on="backends")
    split = [(np.arange(count), np.arange(count, len(y)))]
    model = HybridSVC(method=Anneal(), C=1, tune=tuning, cv=split, random_state=0).fit(X, y)
    assert len(model.history_) == 10
    return model.best_trial_.score


def peer_loop(X, y, count):
    scores = []

    def error(angles):
        kernel = peer_kernel(angles)
        K = kernel.evaluate(X[:count])
        x = peer_anneal(K, y[:count])
        outputs = kernel.evaluate(X[count:], X[:count]) @ x + np.mean(y[:count] - K @ x)
        scores.append(np.mean(np.sign(outputs) == y[count:]))
        return 1 - scores[-1]

    start = np.random.default_rng(0).uniform(-2 * np.pi, 2 * np.pi, 2)
    # Accuracy is flat in places, where the usual tolerance would end the loop early.
    minimize(error, start, method="COBYLA", tol=1e-12, options={"maxiter": 10})
    assert len(scores) == 10
    return max(scores)


def peer_kernel(angles):
    circuit = QuantumCircuit(2)
    for qubit, angle in enumerate(angles):
        circuit.ry(angle, qubit)
    return FidelityStatevectorKernel(
        feature_map=circuit.compose(zz_feature_map(2)), enforce_psd=False
    )


def peer_anneal(K, y):
    """The dual at C = 1 in one QUBO of two bits a multiplier (Willsch et al.), by 10 reads."""
    weights = np.array([1, 2]) / 3
    Q = np.kron((K + 1) * np.outer(y, y), np.outer(weights, weights)) / 2
    Q -= np.diag(np.tile(weights, len(y)))
    model = BinaryQuadraticModel(Q, "BINARY")
    best = neal.SimulatedAnnealingSampler().sample(model, num_reads=10, seed=0).first.sample
    return np.array([best[bit] for bit in range(len(Q))]).reshape(-1, 2) @ weights * y
