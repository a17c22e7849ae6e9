import math
import pickle

import numpy as np
import pytest

from hybridsdk import HHLJob, HybridError, Scheduler, ToleranceMissed
from hybridsdk.algorithms.hhl import amplitudes
from hybridsdk.jobs.hhl import MAX_CONDITION
from hybridsdk_native.gate import NativeSimulator
from tests.algorithms.hhl.systems import (
    BASIS,
    KINDS,
    Reference,
    error_of,
    random_system,
    relative_error,
)


def solve(*system, gate="native", **options):
    return Scheduler(gate).run(HHLJob(*system, **options))


@pytest.mark.parametrize("gate", ["native", "aer", Reference()], ids=["native", "aer", "sampler"])
@pytest.mark.parametrize(
    ("A", "b", "x"),
    [
        ([[2, -0.7], [-0.7, 2]], (1, 0), (0.569801, 0.199430)),
        ([[1, 2], [2, 1]], (1, 0), (-1 / 3, 2 / 3)),
        ([[0, 1, 1], [1, 2, 0], [1, 0, 2]], (0, 1, -1), (0, 0.5, -0.5)),
        ([[1, 2], [0, 1]], (3, 1), (1, 1)),
        ([[2, 1, 0], [1, 2, 1], [0, 1, 2]], (1, 0, 1), (1, -1, 1)),
        ([[-4]], (2,), (-0.5,)),
    ],
)
def test_sign_and_norm_are_right(A, b, x, gate):
    result = solve(A, b, gate=gate, seed=0)
    assert result.tolerance == (1e-3 if isinstance(gate, str) else 0.05)
    assert relative_error(result.x, x) <= result.tolerance
    assert result.residual == pytest.approx(relative_error(A @ result.x, b), rel=1e-6)


@pytest.mark.parametrize("seed", range(64))
def test_random_systems_meet_the_tolerance(seed):
    rng = np.random.default_rng(seed)
    complex_, columns = bool(seed & 4), 3 if seed & 8 else None
    size, condition = rng.integers(1, 40), 10 ** rng.uniform(0, 4)
    A, b = random_system(size, condition, KINDS[seed % 4], complex_, columns, seed)
    tolerance = 10 ** rng.uniform(-8, -1)
    scale, units = 10 ** rng.uniform(-140, 140), 10 ** rng.uniform(-140, 140, columns)
    result = solve(A * scale, b * units, tolerance)
    assert (result.x.shape, result.x.dtype) == (b.shape, b.dtype)
    error = relative_error(result.x * scale / units, np.linalg.solve(A, b))
    assert error <= result.budget.total + 1e-13 * condition <= tolerance


@pytest.mark.parametrize(
    ("condition", "tolerance", "kind"),
    [(10_000, 1e-6, "general"), (MAX_CONDITION, 1e-3, "positive"), (3, 1e-12, "indefinite")],
)
def test_the_stated_limits_are_served_for_every_singular_vector(condition, tolerance, kind):
    A, _ = random_system(30, condition, kind)
    b = np.linalg.svd(A)[0]
    assert error_of(solve(A, b, tolerance), A, b) <= tolerance


@pytest.mark.parametrize("scale", [1, 1.04, 1.09, 1.15])
def test_condition_number_50_reaches_1e_6_with_9_clock_qubits(scale):
    A, b = np.diag(np.linspace(1, 50, 300) * scale), np.eye(300)
    result = solve(A, b, 1e-6)
    assert error_of(result, A, b) <= 1e-6
    assert result.clock_qubits <= 9


@pytest.mark.parametrize("complex_", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("options", "visibly_off"),
    [
        ({"tolerance": 1e-6}, False),
        ({"tolerance": math.inf, "clock_qubits": 2}, True),
        ({"tolerance": math.inf, "clock_qubits": 3, "textbook": True}, True),
        ({"tolerance": math.inf, "clock_qubits": 3, "evolution": "pauli", "steps": 1}, True),
    ],
)
def test_native_agrees_with_the_gates_on_aer(options, visibly_off, kind, complex_):
    A, b = random_system(3, 12, kind, complex_, columns=2)
    native, aer = (solve(A, b, gate=gate, **options) for gate in ("native", "aer"))
    assert relative_error(native.x, aer.x) < 1e-9
    assert native.success_probability == pytest.approx(aer.success_probability, rel=1e-9)
    assert (error_of(aer, A, b) > 0.01) == visibly_off


@pytest.mark.parametrize("kind", ["positive", "general"])
def test_exact_states_in_plain_gates_are_enough(kind, monkeypatch):
    monkeypatch.setattr(amplitudes, "_STATE_BYTES", 1)
    A, b = random_system(2, 3, kind, complex_=True, columns=2)
    scheduler, job = Scheduler(Reference(exact_qubits=16, basis_gates=BASIS)), HHLJob(A, b)
    result = scheduler.run(job)
    assert relative_error(result.x, solve(A, b).x) < 1e-9
    assert (result.shots, result.standard_error) == (None, None)
    assert scheduler.plan(job).submissions == result.usage.submissions == 2


def test_the_textbook_circuit_is_exact_where_eigenvalues_fall_on_readings():
    A, b = [[1, -1 / 3], [-1 / 3, 1]], [0, 1]
    result = solve(A, b, 1e-12, gate="aer", textbook=True, clock_qubits=2, time=3 * math.pi / 4)
    assert result.x == pytest.approx([3 / 8, 9 / 8], abs=1e-12)
    assert (result.qubits, result.time) == (4, pytest.approx(3 * math.pi / 4))


def test_the_textbook_circuit_needs_a_far_longer_clock():
    A, b = random_system(6, 10, "indefinite")
    fitted, textbook = solve(A, b), solve(A, b, textbook=True)
    assert error_of(textbook, A, b) <= 1e-3
    assert textbook.clock_qubits >= fitted.clock_qubits + 6
    with pytest.raises(ValueError, match="no textbook clock of up to 22 qubits"):
        solve(A, b, 1e-8, textbook=True)


def test_the_error_falls_with_each_clock_qubit():
    A, b = random_system(20, 10)
    results = [solve(A, b, math.inf, clock_qubits=count) for count in range(3, 8)]
    errors = [error_of(result, A, b) for result in results]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-9


def test_a_time_that_is_set_gets_a_clock_to_suit():
    A, b = random_system(4, 10)
    short, long = solve(A, b, time=0.01), solve(A, b, time=0.6)
    assert max(error_of(short, A, b), error_of(long, A, b)) <= 1e-3
    assert short.clock_qubits > long.clock_qubits


@pytest.mark.parametrize("gate", ["native", "aer"])
def test_zero_right_hand_sides_give_zero(gate):
    assert solve(np.eye(2), [0, 0], gate=gate).x.tolist() == [0, 0]
    x = solve(2 * np.eye(2), [[0, 1], [0, -2]], gate=gate).x
    np.testing.assert_allclose(x, [[0, 0.5], [0, -1]], rtol=1e-3)


def test_a_solution_past_the_range_of_floats_is_refused():
    with pytest.raises(ValueError, match="range of floats"):
        solve([[1e-200]], [1e200])


@pytest.mark.parametrize("kind", ["positive", "indefinite"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"clock_qubits": 1}, "1 clock qubits are too few"),
        ({"clock_qubits": 3}, "3 clock qubits are too few"),
        ({"clock_qubits": 6, "time": 1e-9}, "too few at this time"),
        ({"evolution": "pauli", "steps": 1}, "1 steps are too few"),
        ({"shots": 20, "seed": 0}, "20 shots are too few"),
    ],
)
def test_an_answer_that_misses_the_tolerance_is_raised_not_returned(options, cause, kind):
    A, b = random_system(4, 40, kind)
    with pytest.raises(ToleranceMissed, match=cause) as caught:
        solve(A, b, **options)
    kept = pickle.loads(pickle.dumps(caught.value)).result
    assert kept.x == pytest.approx(solve(A, b, math.inf, **options).x)
    assert error_of(kept, A, b) > kept.tolerance


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda answer: answer * 0.99, "not those of the circuit"),
        (lambda answer: answer[:1], "expected shape"),
        (lambda answer: answer * math.nan, "not finite"),
    ],
)
def test_a_faulty_shortcut_is_caught(spoil, message):
    class Faulty(NativeSimulator):
        def run(self, request):
            return spoil(super().run(request))

    with pytest.raises(HybridError, match=message):
        solve(*random_system(4, 5), gate=Faulty())
