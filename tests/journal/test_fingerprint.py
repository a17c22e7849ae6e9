import argparse
import functools
import itertools
import os
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import UnitaryGate, zz_feature_map
from scipy import sparse
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold
from sklearn.svm import SVC

from hybridsdk import KernelJob, PauliMap, QuboJob
from hybridsdk.journal.fingerprint import fingerprint, request_fingerprint
from hybridsdk.plugin import Minimization, QuboRequest, SampleRequest, Template


class Knot:
    def __init__(self, value):
        self.value, self.me, self.lock = value, self, threading.Lock()


def distinct_values():
    X = np.arange(6.0).reshape(3, 2)
    return [
        *(None, 0, 0.0, False, "0", b"0", [], {}, set(), [[]], ["a", "b"], ["ab"], {"a", "b", "c"}),
        *({"a": 1, 2: "b"}, {"a": 2, 1: "b"}, range(3), range(4)),
        *(X, X.T, X + 1e-15, X.astype(np.float32), X.ravel(), X[:0], sparse.csr_array(X)),
        *(np.array(["cat", "dog"]), np.array(["dog", "cat"], dtype=object), np.array([3], "M8[D]")),
        *(pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(X, columns=["b", "a"]), pd.Series([1])),
        *(
            zz_feature_map(2),
            Template(zz_feature_map(3)),
            Parameter("a"),
            PauliMap(),
            PauliMap("Z"),
        ),
        *(KernelJob("zz", X), KernelJob("zz", X, seed=0), QuboJob({("a", "b"): 1}), QuboJob([[1]])),
        *(np.sin, np.cos, len, SVC, f1_score, lambda x: x + 1, lambda x: x + 2, SVC().fit),
        *(functools.partial(f1_score, average="macro"), functools.partial(f1_score, average=None)),
        *(SVC(C=1), SVC(C=2), KFold(3), KFold(4), make_scorer(f1_score), Knot(1), Knot(2)),
        *(np.random.RandomState(0), np.random.RandomState(1), np.random.default_rng(0)),
        np.random.default_rng(1),
    ]


def test_different_values_have_different_fingerprints():
    values = distinct_values()
    for first, second in itertools.combinations(
        zip(map(fingerprint, values), values, strict=True), 2
    ):
        assert first[0] != second[0], (first[1], second[1])


def test_form_does_not_matter():
    X = np.arange(6.0).reshape(3, 2)
    assert fingerprint((np.asfortranarray(X), np.int64(1))) == fingerprint([X, 1])
    assert fingerprint({"a": 1, "b": zz_feature_map(2)}) == fingerprint(
        {"b": Template(zz_feature_map(2)), "a": 1}
    )
    assert fingerprint(SVC().fit(X, [0, 1, 0])) == fingerprint(SVC())


@pytest.mark.parametrize(
    ("setting", "use"),
    [
        ("GAMMA = {}", "GAMMA"),
        ("SETTINGS = dict(gamma={})", "SETTINGS['gamma']"),
        ("args = Namespace(gamma={}, budget=object())", "args.gamma"),
        ("def helper(): return {}", "helper()"),
    ],
)
def test_a_scripts_function_is_known_by_the_settings_that_it_reads(setting, use):
    def script(gamma):
        scope = {"__name__": "__main__", "Namespace": argparse.Namespace}
        exec(f"{setting.format(gamma)}\ndef kernel(A, B): return {use} * A @ B.T", scope)
        return fingerprint(scope["kernel"])

    assert script(1) == script(1) != script(500)


def test_another_process_gets_the_same_fingerprints(pytestconfig):
    script = (
        "from tests.journal.test_fingerprint import *; print(*map(fingerprint, distinct_values()))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": str(pytestconfig.rootpath)}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.split() == list(map(fingerprint, distinct_values()))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_requests_fingerprint_ignores_rounding_and_nothing_else(form):
    random = np.random.default_rng(0)
    Q = random.normal(size=(170, 170))
    request = QuboRequest(form(Q), reads=10, seed=1)
    original = request_fingerprint(request)

    def matches(**changes):
        return original.matches(request_fingerprint(replace(request, **changes)))

    for i, j in random.integers(170, size=(20, 2)):
        assert matches(matrix=form(Q * (1 + 1e-13 * random.normal(size=Q.shape))))
        nudged = Q.copy()
        nudged[i, j] += 1e-4
        assert not matches(matrix=form(nudged))
    for other in (-Q, Q.T, Q[::-1], Q[1:, 1:]):
        assert not matches(matrix=form(other))
    assert not matches(reads=11)
    assert not matches(seed=2)


def sampled(scale=0.3, angle=0.7, phase=0.2, wire=0, value=1.0, **changes):
    inner = QuantumCircuit(1)
    inner.ry(angle, 0)
    circuit = QuantumCircuit(2)
    circuit.rx(scale * Parameter("x"), wire)
    circuit.append(inner.to_gate().control(annotated=False), [0, 1])
    circuit.append(UnitaryGate(np.diag([1, np.exp(1j * phase)])), [1])
    circuit.measure_all()
    request = SampleRequest(Template(circuit), np.array([[value]]), 5, np.ones(1, np.uint64))
    return request_fingerprint(replace(request, **changes))


def test_a_requests_fingerprint_reads_the_numbers_in_a_circuit():
    for name, value in {"scale": 0.3, "angle": 0.7, "phase": 0.2, "value": 1.0}.items():
        assert sampled().matches(sampled(**{name: value + 1e-14})), name
        assert not sampled().matches(sampled(**{name: value + 1e-6})), name
        assert not sampled().matches(sampled(**{name: -value})), name
    assert sampled().matches(sampled(blocks=((5, 6),)))
    assert not sampled().matches(sampled(wire=1))
    assert not sampled().matches(sampled(shots=6))


def test_a_requests_fingerprint_tells_closures_apart():
    def problem(centre):
        return request_fingerprint(Minimization(lambda x: (x[0] - centre) ** 2, [0.0], seed=0))

    assert problem(1.0).matches(problem(1.0))
    assert not problem(1.0).matches(problem(2.0))
