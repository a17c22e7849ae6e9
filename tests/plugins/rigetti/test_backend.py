"""What `rigetti` and `rigetti:local` have in common, and the reference simulator."""

import pickle
import sys

import numpy as np
import pytest
from qiskit import QuantumCircuit

from hybridsdk import HHLJob, Scheduler
from hybridsdk.plugin import ConfigurationError, StateRequest, Template, Unavailable, Unsuitable
from hybridsdk_rigetti import RigettiBackend
from hybridsdk_rigetti.quil import to_quil
from tests.plugins.aer.circuits import (
    STANDARD_GATES,
    ZZ_FIDELITY,
    around,
    assert_drawn_from,
    chain,
    exact_states,
    flips,
    in_forked_child,
    packed,
    random_rows,
    request,
    zz_pair,
)

# Users would see pyQuil's deprecation warnings, which are of this class.
pytestmark = pytest.mark.filterwarnings("error::FutureWarning")


@pytest.fixture(params=[None, "local"], ids=["server", "local"])
def backend(request, qvm):
    yield RigettiBackend(request.param)
    assert bool(qvm.requests) == (request.param is None)


def test_quil_text():
    circuit = QuantumCircuit(2, 2)
    circuit.rx(-1e-20, 1)
    circuit.barrier()
    circuit.cx(1, 0)
    circuit.measure(0, 1)
    assert to_quil(circuit) == "DECLARE ro BIT[2]\nRX(-1e-20) 1\nCNOT 1 0\nMEASURE 0 ro[1]\n"
    circuit.sx(0)
    with pytest.raises(Unsuitable, match="sx"):
        to_quil(circuit)


def test_every_standard_gate_gives_qiskits_state():
    backend = RigettiBackend("local")
    for name in STANDARD_GATES:
        circuit = around(name)
        values = random_rows(circuit, 1)
        states = backend.states(StateRequest(Template(backend.compile(circuit, None)), values))
        np.testing.assert_allclose(states, exact_states(circuit, values), atol=1e-9, err_msg=name)


def test_clbit_order(backend):
    bits = backend.sample(request(flips(), [[0], [np.pi]], shots=2))
    assert bits.tolist() == [[[1, 0, 0]] * 2, [[1, 1, 0]] * 2]


def test_shots_follow_the_distribution_and_each_rows_seed(backend):
    whole = request(backend.compile(packed(chain(3)), None), shots=3000)
    bits = backend.sample(whole)
    assert_drawn_from(bits, abs(exact_states(chain(3), whole.values)) ** 2)
    twice = request(whole.circuit, whole.values[[2, 2]], shots=3000, seeds=whole.seeds[[2, 1]])
    same, reseeded = backend.sample(twice)
    np.testing.assert_array_equal(same, bits[2])
    assert (reseeded != same).any()


@pytest.mark.parametrize("blocks", [None, [(5, 6)]])
def test_the_zz_kernel_of_two_rows(backend, blocks):
    result = Scheduler(gate=backend).run(zz_pair(shots=40_000, seed=0, blocks=blocks))
    assert result.matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=0.01)
    assert (result.backend, result.source) == (backend.name, "simulated")


def test_the_local_kernel_is_exact():
    matrix = Scheduler(gate="rigetti:local").run(zz_pair()).matrix
    assert matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=1e-6)


@pytest.mark.parametrize(
    ("A", "b"), [([[1, 2], [2, 1]], [1, 0]), ([[2, 1, 0], [1, 2, 1], [0, 1, 2]], [1, 0, 1])]
)
def test_hhl(backend, A, b):
    result, x = Scheduler(gate=backend).run(HHLJob(A, b, seed=0)), np.linalg.solve(A, b)
    assert np.linalg.norm(result.x - x) <= (1e-3 if backend.target else 0.05) * np.linalg.norm(x)


def test_a_used_backend_pickles_and_survives_fork(backend):
    work = request(backend.compile(packed(chain(2)), None))
    bits = backend.sample(work)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(backend)).sample(work), bits)
    fresh = RigettiBackend(backend.target)
    np.testing.assert_array_equal(in_forked_child(lambda: fresh.sample(work)), bits)


def test_a_missing_extra_and_an_unknown_target_are_named(monkeypatch):
    with pytest.raises(ConfigurationError, match="rigetti:local"):
        Scheduler(gate="rigetti:Ankaa-3")
    monkeypatch.setitem(sys.modules, "pyquil", None)
    with pytest.raises(Unavailable, match=r"pip install '\.\[rigetti\]'"):
        RigettiBackend("local").check()
