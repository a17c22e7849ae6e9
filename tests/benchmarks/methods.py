"""The Gaussian process, the detector and the transformer beside their peers, on the same kernel.

Each call fits some rows and answers for a quarter as many, which no cache has seen.
"""

import itertools

import numpy as np
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from scipy import linalg
from sklearn.svm import OneClassSVM
from squlearn import Executor
from squlearn.encoding_circuit import QiskitEncodingCircuit
from squlearn.kernel import QGPR, FidelityKernel

from hybridsdk import HybridGPR, HybridOneClassSVM, QuantumFeatures
from tests.benchmarks.harness import Row, median_time

QUBITS, NOISE, NU = 6, 0.1, 0.1
QISKIT = "`FidelityStatevectorKernel`"


def rows(quick=False):
    count = 100 if quick else 500
    size, target = f"{count} rows, {QUBITS} qubits", None if quick else 50

    theirs, expected = timed(peer_process, count)
    for work, options in (
        ("at a given noise", {"amplitude": 1, "noise": NOISE}),
        ("with its noise fitted too", {}),
    ):
        model = HybridGPR("zz", tune=False, **options)
        ours, found = timed(lambda X, y, new, m=model: m.fit(X, y).predict(new, True), count)
        if options:  # sQUlearn leaves the noise out of its deviations.
            np.testing.assert_allclose(found[0], expected[0], atol=1e-6)
        yield Row(
            f"`HybridGPR` {work}, {size}", "sQUlearn's `QGPR` on Qulacs", ours, theirs, target
        )

    theirs, expected = timed(peer_detector, count)
    for method in ("classical", "anneal"):
        model = HybridOneClassSVM("zz", method, nu=NU, tune=False, random_state=0)
        ours, found = timed(lambda X, y, new, m=model: m.fit(X).decision_function(new), count)
        np.testing.assert_allclose(found, expected, atol=0.03 * expected.std())
        work = f"`HybridOneClassSVM`, {method}, {size}"
        yield Row(work, f"{QISKIT} in `OneClassSVM`", ours, theirs, target)

    for landmarks in (count // 5, count):
        model = QuantumFeatures("zz", landmarks=landmarks, tune=False, random_state=0)
        ours, found = timed(lambda X, y, new, m=model: both(m, X, new), count)
        theirs, expected = timed(
            lambda X, y, new, m=model: peer_features(X, new, m.support_), count
        )
        np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-6)
        work = f"`QuantumFeatures`, {landmarks} landmarks, {size}"
        yield Row(work, f"{QISKIT} in Nyström's method", ours, theirs, target)


def timed(function, count):
    """The median time of warm calls on fresh rows, and the answer for the first of them."""
    seeds, answers = itertools.count(), []
    seconds, _ = median_time(lambda: answers.append(function(*data(count, next(seeds)))), least=2)
    return seconds, answers[0]


def data(count, seed):
    rng = np.random.default_rng(seed)
    X = np.pi + rng.normal(size=(count + count // 4, QUBITS)) / 5
    y = np.sin(8 * X[:count, 0]) + 5 * X[:count, 1] + rng.normal(size=count) / 4
    return X[:count], y, X[count:]


def both(transformer, X, new):
    return np.vstack([transformer.fit_transform(X), transformer.transform(new)])


def peer_kernel():
    return FidelityStatevectorKernel(feature_map=zz_feature_map(QUBITS), enforce_psd=False).evaluate


def peer_process(X, y, new):
    kernel = FidelityKernel(QiskitEncodingCircuit(zz_feature_map(QUBITS)), Executor("qulacs"))
    model = QGPR(kernel, sigma=NOISE, normalize_y=True, full_regularization=False)
    return model.fit(X, y).predict(new, return_std=True)


def peer_detector(X, y, new):
    kernel = peer_kernel()
    machine = OneClassSVM(kernel="precomputed", nu=NU).fit(kernel(X))
    support = kernel(new, X[machine.support_])
    return support @ machine.dual_coef_[0] + machine.intercept_


def peer_features(X, new, landmarks):
    """`Nystroem` would call the kernel once for each pair. This is its arithmetic on matrices."""
    across = peer_kernel()(np.vstack([X, new]), X[landmarks])
    values, vectors = linalg.eigh(across[landmarks])
    return across @ (vectors / np.sqrt(values))
