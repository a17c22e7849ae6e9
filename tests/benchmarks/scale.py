"""Large inputs, each in a process of its own so that its peak memory can be read."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from qiskit.circuit.library import zz_feature_map
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from hybridsdk import HybridSVC, KernelJob, Scheduler
from tests.benchmarks.harness import Row
from tests.circuits import qiskit_kernel

GB = 1e9


def rows(quick=False):
    count = 10_000 if quick else 100_000
    theirs, their_score, _ = apart(fit_and_predict, None, count)
    for method, target in (("classical", 2), ("anneal", 1 / 3), ("hhl", 1 / 3)):
        ours, score, peak = apart(fit_and_predict, method, count)
        assert peak < 4 * GB
        assert score >= their_score - 0.01
        work = f"Fit and predict {count:,} rows by 4, `{method}`"
        note = f"{peak / GB:.1f} GB; accuracy {score:.3f} to {their_score:.3f}"
        yield Row(work, "RBF `SVC`", ours, theirs, None if quick else target, note)
        tenth, _, _ = apart(fit_and_predict, method, count // 10)
        yield Row(work, "15 times a tenth of the rows", ours, 15 * tenth, 1)

    if not quick:
        ours, score, peak = apart(fit_and_predict, "anneal", 1_000_000, 8)
        theirs, their_score, _ = apart(fit_and_predict, None, 1_000_000, 8, 50_000)
        assert peak < 4 * GB
        assert score >= their_score - 0.01
        note = f"{peak / GB:.1f} GB; accuracy {score:.3f} to {their_score:.3f}"
        work = "Fit and predict 1,000,000 rows by 8, `anneal`"
        yield Row(work, "RBF `SVC` on 50,000 of the rows", ours, theirs, note=note)

    qubits, count = (16, 50) if quick else (20, 500)
    ours, one_state, peak = apart(wide_kernel, qubits, count)
    work = f"ZZ kernel, {qubits} qubits, {count} rows"
    note = f"{peak / GB:.1f} GB; theirs is one state's time, times the rows"
    yield Row(work, "Qiskit's `Statevector`", ours, count * one_state, note=note)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def fit_and_predict(method, count, features=4, most=None):
    """Default settings, with tuning; a fifth as many rows again are held out.

    Only the first `most` rows are trained on. The data's distribution changes with `count`.
    """
    shape = {"n_features": features, "n_informative": features, "n_redundant": 0}
    X, y = make_classification(count * 6 // 5, **shape, random_state=11)
    model = SVC() if method is None else HybridSVC(method=method, random_state=0)
    model.fit(X[:50], y[:50])  # loads compiled code
    start = time.perf_counter()
    score = model.fit(X[: most or count], y[: most or count]).score(X[count:], y[count:])
    return time.perf_counter() - start, score, peak_bytes()


def wide_kernel(qubits, count):
    X = np.pi + np.random.default_rng(0).normal(size=(count, qubits)) / 50
    start = time.perf_counter()
    matrix = Scheduler().run(KernelJob("zz", X)).matrix
    ours, peak, start = time.perf_counter() - start, peak_bytes(), time.perf_counter()
    assert abs(matrix[0, -1] - qiskit_kernel(zz_feature_map(qubits), X[:1], X[-1:])[0, 0]) < 1e-9
    return ours, (time.perf_counter() - start) / 2, peak
