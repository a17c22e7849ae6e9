"""Lets a gate backend stand in for an annealer: each `QuboRequest` becomes one QAOA circuit."""

import contextlib
import functools
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from scipy import linalg, sparse

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.algorithms.qubo.dual import anneal_duals
from hybridsdk.algorithms.qubo.sampling import sample_qubo
from hybridsdk.arrays import Floats
from hybridsdk.backends.capabilities import AnnealCapabilities, GateCapabilities
from hybridsdk.backends.qaoa import QaoaShortcut
from hybridsdk.backends.requests import QuboRequest, Reads
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.annealed_dual import AnnealedDualJob, AnnealedDualResult
from hybridsdk.jobs.base import AnyResult
from hybridsdk.jobs.circuit import CircuitJob
from hybridsdk.jobs.qaoa import QAOA
from hybridsdk.jobs.qubo import QuboJob, QuboResult
from hybridsdk.jobs.qubo_matrix import ising_form

# The ends of the ramp, for a cost whose local fields have a root mean square of 1. Over ten
# families of random problems they were close to the best at every depth from 1 to 20 layers.
_LAST_GAMMA, _FIRST_BETA = 1.3, -0.75
_LAYERS = 8
# At an error rate of 0.3%, a shot of this many two-qubit gates meets one error. Routed along a
# line of qubits, a coupling takes three of them.
_NOISY_GATES, _GATES_A_COUPLING = 330, 3
_MAX_ROTATIONS = 100_000
_DUAL_SHOTS = 128  # a round of the dual needs only a gain, and not the optimum


def sample_by_qaoa(job: QuboJob, capabilities: GateCapabilities) -> Algorithm[QuboResult]:
    """Sample a QUBO on a gate backend."""
    assert isinstance(job.method, QAOA)
    annealer = _as_annealer(capabilities)
    return (yield from _translated(sample_qubo(job, annealer), job.method, capabilities))


def duals_by_qaoa(
    job: AnnealedDualJob, capabilities: GateCapabilities
) -> Algorithm[AnnealedDualResult]:
    """Solve SVM duals on a gate backend."""
    job, annealer = job.replace(reads=job.reads or _DUAL_SHOTS), _as_annealer(capabilities)
    return (yield from _translated(anneal_duals(job, annealer), QAOA(), capabilities))


def _as_annealer(gate: GateCapabilities) -> AnnealCapabilities:
    return AnnealCapabilities(
        max_variables=gate.max_qubits, default_reads=gate.default_shots, billing=gate.billing
    )


def _translated(
    algorithm: Algorithm[AnyResult], method: QAOA, capabilities: GateCapabilities
) -> Algorithm[AnyResult]:
    """An algorithm for annealers, whose requests are answered by QAOA."""
    with contextlib.closing(algorithm):
        try:
            batch = next(algorithm)
            while True:
                try:
                    answers = yield _gate_batch(batch, method, capabilities)
                except KeyboardInterrupt as interrupt:
                    batch = algorithm.throw(interrupt)
                else:
                    bits = [one if isinstance(one, np.ndarray) else one.bits[0] for one in answers]
                    batch = algorithm.send(list(map(Reads, bits)))
        except StopIteration as stop:
            result: AnyResult = stop.value
    return result


def _gate_batch(batch: Batch, method: QAOA, capabilities: GateCapabilities) -> Batch:
    requests: list[Any] = list(batch.requests)
    widest = max(request.variables for request in requests)
    direct = QaoaShortcut in capabilities.shortcuts and widest <= capabilities.exact_qubits
    # A plan repeats one request many times, and it is translated once.
    translate = functools.partial(_shortcut if direct else _circuit_job, method, capabilities.noisy)
    cached: Any = functools.cache(translate)
    now, later = list(map(cached, requests)), map(cached, batch.later)
    if direct:
        return replace(batch, requests=now, later=later)
    return replace(batch, requests=(), later=(), jobs=now, later_jobs=later)


def _shortcut(method: QAOA, noisy: bool, request: QuboRequest) -> QaoaShortcut:
    fields, couplings = ising_form(request.matrix)
    gammas, betas = _angles(method, noisy, fields, couplings)
    return QaoaShortcut(fields, couplings.toarray(), gammas, betas, request.reads, request.seed)


def _circuit_job(method: QAOA, noisy: bool, request: QuboRequest) -> CircuitJob:
    fields, couplings = ising_form(request.matrix)
    gammas, betas = _angles(method, noisy, fields, couplings)
    if (rotations := len(gammas) * (couplings.nnz + 2 * len(fields))) > _MAX_ROTATIONS:
        raise Unsuitable(
            f"QAOA would need {rotations:,} gates, over the limit of {_MAX_ROTATIONS:,}"
        )
    pairs = tuple(zip(couplings.row.tolist(), couplings.col.tolist(), strict=True))
    weights = np.concatenate([fields, couplings.data])
    values = 2 * np.column_stack([np.outer(gammas, weights), betas]).reshape(1, -1)
    job = _unbound_job(len(fields), pairs, len(gammas))
    return job.replace(values=values, shots=request.reads, seed=request.seed)


def _angles(
    method: QAOA, noisy: bool, fields: Floats, couplings: sparse.coo_array
) -> tuple[Floats, Floats]:
    """The user's angles, or else a linear ramp from the mixer to the cost."""
    if method.gammas is not None:
        return np.array(method.gammas), np.array(method.betas)
    affordable = _NOISY_GATES // max(_GATES_A_COUPLING * couplings.nnz, 1) if noisy else _LAYERS
    layers = method.layers or min(max(affordable, 1), _LAYERS)
    weights = np.concatenate([fields, couplings.data, couplings.data])
    scale = linalg.norm(weights) / np.sqrt(len(fields)) or 1.0  # SciPy's cannot overflow
    times = (np.arange(layers) + 0.5) / layers
    return _LAST_GAMMA / scale * times, _FIRST_BETA * (1 - times)


@functools.lru_cache(maxsize=16)
def _unbound_job(qubits: int, pairs: tuple[tuple[int, int], ...], layers: int) -> CircuitJob:
    """Every angle is a parameter, so problems with the same couplings are compiled once."""
    circuit = QuantumCircuit(qubits)
    angles = iter(ParameterVector("angle", layers * (qubits + len(pairs) + 1)))
    circuit.h(range(qubits))
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.rz(next(angles), qubit)
        for pair in pairs:
            circuit.rzz(next(angles), *pair)
        circuit.rx(next(angles), range(qubits))
    return CircuitJob(circuit, np.zeros((1, circuit.num_parameters)))
