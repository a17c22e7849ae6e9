"""A gradient by all the angles, beside the kernel itself and beside PennyLane under `jax.jit`.

PennyLane is given its fastest form: one batched circuit for all states, and one matrix product.
Its compiling is not timed.
"""

import jax
import numpy as np
import pennylane as qml

from hybridsdk import ProjectedKernel, QuantumKernel, ReuploadingMap, Scheduler
from tests.benchmarks.harness import Row, median_time

COSTS = [
    (QuantumKernel("zz"), 5, 300),
    (QuantumKernel("zz"), 11, 150),
    (QuantumKernel("reuploading", reps=6, entanglement="circular"), 9, 250),
    (QuantumKernel("hamiltonian"), 7, 600),
    (QuantumKernel("zz", entanglement="linear"), 45, 350),
    (QuantumKernel("reuploading", reps=3), 120, 150),
    (QuantumKernel("covariant"), 156, 500),
    (ProjectedKernel("reuploading", reps=4, entanglement="full"), 9, 250),
    (ProjectedKernel("zz", entanglement="linear"), 120, 700),
]


def rows(quick=False):
    for kernel, features, count in COSTS[::4] if quick else COSTS:
        yield cost_row(kernel, features, count)
    for qubits in (8,) if quick else (8, 10):
        yield pennylane_row(qubits, 200, layers=3)


def problem(kernel, features, count):
    rng, feature_map = np.random.default_rng(features), kernel.resolved_map()
    X = feature_map.centre + rng.normal(size=(count, features)) / np.sqrt(features)
    angles = rng.normal(size=feature_map.angle_count(features))
    kernel = kernel.having(angles=angles, scheduler=Scheduler("native"))
    return kernel, X, rng.normal(size=(count, count))


def cost_row(kernel, features, count):
    name = f"{type(kernel).__name__}({kernel.feature_map!r})"
    kernel, X, weights = problem(kernel, features, count)
    forward, _ = median_time(lambda: kernel(X), least=4)
    backward, gradient = median_time(lambda: kernel.gradient(X, weights), least=4)
    step = 1e-5 * gradient / np.linalg.norm(gradient)
    above, below = (kernel.having(angles=kernel.angles + one)(X) for one in (step, -step))
    np.testing.assert_allclose((weights * (above - below)).sum() / 2, gradient @ step, rtol=1e-6)
    work = f"Gradient of {name}, {features} features, {len(gradient)} angles, {count} rows"
    return Row(work, "The kernel itself", backward, forward, 1 / 5)


def pennylane_row(qubits, count, layers):
    jax.config.update("jax_enable_x64", True)
    kernel, X, weights = problem(QuantumKernel(ReuploadingMap(reps=layers)), qubits, count)

    @qml.qnode(qml.device("default.qubit", wires=qubits), interface="jax")
    def states(X, angles):
        for layer, pairs in enumerate(angles.reshape(layers, qubits, 2)):
            for qubit in range(qubits - 1) if layer else ():
                qml.CZ([qubit, qubit + 1])
            for qubit in range(qubits):
                qml.RY(pairs[qubit, 0], qubit)
                qml.RZ(pairs[qubit, 1], qubit)
                qml.RY(X[:, qubit], qubit)
        return qml.state()

    def objective(angles, X, weights):
        vectors = states(X, angles)
        overlaps = vectors.conj() @ vectors.T
        return (weights * (overlaps.real**2 + overlaps.imag**2)).sum()

    compiled = jax.jit(jax.grad(objective))
    theirs, expected = median_time(
        lambda: compiled(kernel.angles, X, weights).block_until_ready(), least=8
    )
    ours, gradient = median_time(lambda: kernel.gradient(X, weights), least=8)
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=1e-8)
    work = f"Gradient of re-uploading, {qubits} qubits, {len(gradient)} angles, {count} rows"
    return Row(work, "PennyLane under `jax.jit`", ours, theirs, 3)
