import signal
import threading
import time

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from hybridsdk import HybridSVC, Scheduler, threads
from hybridsdk.estimators.smo import DualPath
from hybridsdk.plugin import ClassicalSolver, Solution, SolverCapabilities, SvmDual


def noisy(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4))
    return X, X[:, 0] + 0.7 * rng.normal(size=rows) > 0


def fitted(K, y, C, classical=None):
    scheduler = Scheduler(classical=classical)
    return HybridSVC("precomputed", "classical", C, tune=False, scheduler=scheduler).fit(K, y)


@pytest.mark.parametrize("solver", [None, "libsvm", "scipy"])
def test_a_nearly_constant_kernel_at_a_huge_penalty(solver):
    X, y = noisy(150)
    K = rbf_kernel(X, gamma=1e-7)
    model = fitted(K, y, 1e7, solver)
    assert model.converged_
    assert model.duality_gap_ < 1e-4
    # To first order the kernel is 2e-7 times the linear one.
    expected = SVC(kernel="linear", C=2, tol=1e-6).fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(K), expected, atol=0.02)


@pytest.mark.parametrize("C", [1e5, 1e8])
def test_a_penalty_that_stalls_libsvm_is_solved(C):
    X, y = noisy(150)
    assert fitted(rbf_kernel(X, gamma=0.1), y, C).duality_gap_ < 5e-3


@pytest.mark.parametrize("answer", [lambda p: p.targets / 1000, lambda p: p.upper / 100])
def test_a_solver_that_claims_convergence_is_not_believed(answer):
    class Boastful(ClassicalSolver):
        capabilities = SolverCapabilities(problems=(SvmDual,))

        def solve(self, problem):
            return Solution(answer(problem), converged=True)

    X, y = noisy(40)
    with pytest.warns(ConvergenceWarning):
        assert not fitted(X @ X.T, y, 1.0, Boastful()).converged_


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of CPU time")
def test_ctrl_c_is_heard_throughout_a_hard_fit():
    X, y = noisy(600)
    heard = [time.process_time()]
    before = signal.signal(signal.SIGPROF, lambda *_: heard.append(time.process_time()))
    signal.setitimer(signal.ITIMER_PROF, 0.02, 0.02)
    try:
        HybridSVC("rbf", "classical", C=1e5, tune=False).fit(X, y)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    # Python runs a signal's handler only between calls into C, as it does that of Ctrl-C.
    assert np.diff([*heard, time.process_time()]).max() < 1


def test_an_interrupt_ends_the_tuning_on_other_threads(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    X, y = noisy(40)
    duals = np.arange(40), np.where(y, 1.0, -1.0), np.array([0, 40])
    path = DualPath(X @ X.T, duals, np.ones(40), None, 1.0)
    began, finished = threading.Event(), []

    def item(_):
        if threading.current_thread() is threading.main_thread():
            began.wait()
            raise KeyboardInterrupt
        began.set()
        for _ in range(2000):
            path.outputs(1.0, np.arange(40))
            time.sleep(0.01)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        threads.thread_map(item, [0, 1])
    assert not finished
