import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from hybridsdk import (
    Billing,
    BudgetExceeded,
    CircuitMap,
    GradientJob,
    ProjectedKernel,
    QuantumKernel,
    Scheduler,
)
from tests.circuits import random_feature_circuit
from tests.scheduler.toys import Sampler

either_kernel = pytest.mark.parametrize("kind", [QuantumKernel, ProjectedKernel])


def problem(kernel, rows, features, spread=0.5):
    rng, feature_map = np.random.default_rng(features), kernel.resolved_map()
    X = feature_map.centre + spread * rng.normal(size=(rows, features))
    angles = spread * rng.normal(size=feature_map.angle_count(features))
    return kernel.having(angles=angles), X, rng.normal(size=(rows, rows))


def assert_matches_differences(kernel, X, weights):
    by_features, by_angles = kernel.gradients(X, weights)
    np.testing.assert_allclose(kernel.gradient(X, weights), by_angles, rtol=0, atol=1e-12)
    rng, step = np.random.default_rng(0), 1e-6
    for along_rows, along_angles in np.eye(2):
        rows = along_rows * rng.normal(size=X.shape)
        angles = along_angles * rng.normal(size=by_angles.shape)
        above, below = (
            (weights * kernel.having(angles=kernel.angles + h * angles)(X + h * rows)).sum()
            for h in (step, -step)
        )
        slope = (by_features * rows).sum() + by_angles @ angles
        assert slope == pytest.approx((above - below) / (2 * step), rel=1e-6, abs=1e-7)


@either_kernel
@pytest.mark.parametrize("name", ["zz", "amplitude", "reuploading", "covariant", "hamiltonian"])
def test_named_maps(kind, name):
    assert_matches_differences(*problem(kind(name), 7, 4))


@either_kernel
@pytest.mark.parametrize("name", ["zz", "reuploading", "covariant"])
def test_wide_maps(kind, name):
    assert_matches_differences(*problem(kind(name, entanglement="linear"), 40, 60, spread=0.05))


def test_every_function_of_a_parameter():
    a, b, t = ParameterVector("p", 3)
    circuit = QuantumCircuit(2)
    angles = [a.sin() * t, (a * b).cos(), (t / 3).tan(), (a / 9).arcsin(), (b / 9).arccos()]
    angles += [(a - t).arctan(), (t - b / 4).exp(), (9 + a).log(), abs(a - t) * b.sign(), 2**t]
    angles += [(5 + t) ** (a / 9), t / (7 - b), 1 / (a + 6), (t + a) ** 2, abs(a + 1j * t)]
    for place, angle in enumerate(angles):
        circuit.r(angle, place, place % 2)
        circuit.cx(0, 1)
    assert_matches_differences(*problem(QuantumKernel(CircuitMap(circuit, [t])), 4, 2))


def test_zero_angles_have_a_slope_and_absent_ones_are_not_paid_for():
    X, weights = np.array([[0.5, 1.0], [1.5, 0.2]]), np.ones((2, 2))
    nearly = QuantumKernel(angles=[1e-9, 0]).gradient(X, weights)
    assert np.abs(nearly).min() > 0.01
    np.testing.assert_allclose(QuantumKernel().gradient(X, weights), nearly, atol=1e-7)
    np.testing.assert_allclose(QuantumKernel(angles=[0, 0]).gradients(X, weights)[1], nearly, 1e-6)
    assert QuantumKernel().gradients(X, weights)[1].shape == (0,)


@either_kernel
@pytest.mark.parametrize("seed", range(4))
def test_the_shift_rule_on_exact_states_agrees_with_the_adjoint_pass(kind, seed):
    circuit = random_feature_circuit(2, seed, features=4)
    theta = circuit.parameters[-1]
    for gate in (circuit.crx, circuit.cp, circuit.rzx):
        gate(theta * circuit.parameters[0], 0, 1)
    kernel, X, weights = problem(kind(CircuitMap(circuit, [theta])), 3, 3)
    by_features, by_angles = kernel.gradients(X, weights)
    shifting = kernel.having(scheduler=Scheduler("aer"))
    np.testing.assert_allclose(shifting.gradient(X, weights), by_angles, rtol=0, atol=1e-9)
    np.testing.assert_allclose(shifting.gradients(X, weights)[0], by_features, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(QuantumKernel, {"estimator": name}) for name in ("overlap", "pauli")]
    + [(ProjectedKernel, {})],
)
def test_the_shift_rule_on_a_backend_that_only_samples(kind, options):
    kernel, X, weights = problem(kind("zz", **options), 3, 2)
    sampled = kernel.having(scheduler=Scheduler(Sampler()), shots=20_000, seed=0)
    exact = kernel.gradient(X, weights)
    assert np.abs(exact).max() > 0.15
    np.testing.assert_allclose(sampled.gradient(X, weights), exact, rtol=0, atol=0.03)


def test_the_shift_rule_is_priced_and_kept_to_the_budget():
    _, X, weights = problem(QuantumKernel(), 3, 2)
    job = GradientJob("zz", X, weights, shots=100, estimator="overlap", seed=0)
    scheduler = Scheduler(Sampler(billing=Billing(metered=True, price_per_execution=1e-3)))
    plan, usage = scheduler.plan(job), scheduler.run(job).usage
    assert plan.executions == usage.executions == 2 * 2 * 3 * 3 * 100
    assert plan.cost == pytest.approx(usage.cost) == pytest.approx(3.6)
    with pytest.raises(BudgetExceeded):
        scheduler.run(job.replace(shots=1000))


@either_kernel
def test_weights_must_be_square(kind):
    with pytest.raises(ValueError, match=r"weights must have shape \(3, 3\), got \(3, 2\)"):
        kind().gradient(np.ones((3, 2)), np.ones((3, 2)))
