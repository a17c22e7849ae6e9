"""Gradients of kernels: whole from a backend that can, or else by the parameter-shift rule."""

import functools
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector

from hybridsdk.algorithms.kernel import estimate_kernel, estimate_states
from hybridsdk.algorithms.kernel.limits import require_memory, require_qubits
from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.arrays import Floats, Indices
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.shortcuts import GradientShortcut, widest_exact
from hybridsdk.jobs.circuits.angles import AngleTable
from hybridsdk.jobs.circuits.expressions import is_symbolic
from hybridsdk.jobs.circuits.normal_form import STANDARD_GATES, Step, assembled, steps
from hybridsdk.jobs.feature_maps import CircuitMap
from hybridsdk.jobs.gradient import GradientJob, GradientResult
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.jobs.template import Template
from hybridsdk.jobs.tomography import TomographyJob

# Any expectation is a sinusoid of period 2 pi in each angle of these gates.
_SHIFTABLE = {"rx", "ry", "rz", "p", "u1", "u2", "u3", "u", "rxx", "ryy", "rzz", "rzx", "cp", "cu1"}


def estimate_gradient(
    job: GradientJob, capabilities: GateCapabilities
) -> Algorithm[GradientResult]:
    require_qubits(job, capabilities, job.reduced)
    values, pullback = job.linearized(job.X)
    exact = job.shots is None and job.qubits <= widest_exact(capabilities)
    shots = None
    if not values.size:
        by_values = np.zeros(values.shape)
    elif exact and GradientShortcut in capabilities.shortcuts:
        request = GradientShortcut(job.template, values, job.weights, job.reduced)
        (by_values,) = yield Batch([request])
    else:
        wanted = range(values.shape[1]) if job.by_features else _trained(values, pullback)
        by_values, shots = yield from _by_shifts(job, values, set(wanted), capabilities)
    by_features, by_angles = pullback(by_values)
    return GradientResult(by_angles, by_features if job.by_features else None, shots)


class _Shiftable(NamedTuple):
    """A circuit with a parameter for each angle of each gate, and where those angles come from."""

    feature_map: CircuitMap
    table: AngleTable
    rows: Indices
    factors: Floats
    columns: list[set[int]]
    """For each angle, the columns of the values that it depends on."""


def _by_shifts(
    job: GradientJob, values: Floats, wanted: set[int], capabilities: GateCapabilities
) -> Generator[Batch, list[Any], tuple[Floats, int | None]]:
    """The gradient by the `wanted` columns of the values, and the shots that a circuit took.

    The shifted rows make one ordinary job, which is packed, mitigated and priced like any other.
    """
    circuit = _shiftable(job.template)
    gates = [gate for gate, columns in enumerate(circuit.columns) if columns & wanted]
    table = circuit.table.evaluate(values)
    angles = table[circuit.rows].real.T * circuit.factors
    require_memory(2 * len(gates) * len(angles), angles.shape[1])
    shifts = np.multiply.outer([np.pi / 2, -np.pi / 2], np.eye(angles.shape[1])[gates])
    shifted = (shifts[:, :, None] + angles).reshape(-1, angles.shape[1])

    options = {name: getattr(job, name) for name in ("shots", "mitigation", "blocks", "seed")}
    if job.reduced:
        tomography = TomographyJob(circuit.feature_map, shifted, reduced=True, **options)
        states = yield from estimate_states(tomography, capabilities)
        found, shots, weights = states.expectations, states.shots, job.weights
    else:
        options |= {"estimator": job.estimator, "diagnosis": False}
        pairs = KernelJob(circuit.feature_map, shifted, angles, **options)
        kernel = yield from estimate_kernel(pairs, capabilities)
        found, shots, weights = kernel.matrix, kernel.shots, job.weights + job.weights.T
        np.fill_diagonal(weights, 0)  # a row's fidelity with itself is 1, whatever the angles
    above, below = found.reshape(2, len(gates), *weights.shape)
    by_gates = ((above - below) * weights).sum(axis=2) / 2 * circuit.factors[gates, None]
    return circuit.table.pull_back(table, circuit.rows[gates], by_gates), shots


def _trained(values: Floats, pullback: Callable[[Floats], tuple[Floats, Floats]]) -> Iterator[int]:
    """The columns of the values that depend on a trainable angle."""
    for column in range(values.shape[1]):
        probe = np.zeros(values.shape)
        probe[:, column] = np.sqrt(1 + np.arange(len(values)))  # so that no two rows cancel
        if pullback(probe)[1].any():
            yield column


@functools.lru_cache(maxsize=8)
def _shiftable(template: Template) -> _Shiftable:
    parts, parameters = list(_lowered(steps(template.circuit))), template.circuit.parameters
    given = [one for part in parts for one in part.operation.params if is_symbolic(one)]
    fresh: Iterator[Parameter] = iter(ParameterVector("angle", len(given)))
    for place, (gate, qubits, _) in enumerate(parts):
        if _varies(gate):
            angles = [next(fresh) if is_symbolic(one) else one for one in gate.params]
            parts[place] = Step(STANDARD_GATES[gate.name](*angles, label=gate.label), qubits)
    table, column = AngleTable(parameters), {one: place for place, one in enumerate(parameters)}
    rows, factors = map(np.array, zip(*map(table.add, given), strict=True))
    columns = [{column[one] for one in angle.parameters} for angle in given]
    circuit: QuantumCircuit = assembled(parts, template.circuit.num_qubits)
    return _Shiftable(CircuitMap(circuit), table, rows, factors, columns)


def _lowered(parts: Iterator[Step]) -> Iterator[Step]:
    """The same steps, with each gate that the rule does not hold for replaced by its definition."""
    for part in parts:
        gate = part.operation
        if not _varies(gate) or gate.name in _SHIFTABLE:
            yield part
        elif part.qubits:  # or else it is a global phase
            yield from _lowered(steps(gate.definition, part.qubits))


def _varies(gate: Gate) -> bool:
    """Qiskit's own `is_parameterized` is False for every controlled gate."""
    return any(map(is_symbolic, gate.params))
