"""The ZZ kernel with shots, against the kernel of qiskit-machine-learning that does the same work.

On `aer`, both run circuits. On `native`, both draw each pair's count from its exact fidelity.
"""

import math
import time

import numpy as np
from qiskit.circuit.library import zz_feature_map
from qiskit_aer.primitives import SamplerV2
from qiskit_machine_learning.kernels import FidelityQuantumKernel, FidelityStatevectorKernel
from qiskit_machine_learning.state_fidelities import ComputeUncompute

from hybridsdk import KernelJob, Scheduler
from tests.benchmarks.harness import Row, median_time
from tests.circuits import qiskit_kernel

SHOTS = 1024
PEER_ROWS = 40  # a circuit a pair for 100 rows on 8 qubits would take the peer minutes


def rows(quick=False):
    count = 20 if quick else 100
    for qubits in (2,) if quick else (2, 4, 8):
        X = np.random.default_rng(qubits).normal(np.pi, 0.2, (count, qubits))
        circuit = zz_feature_map(qubits)
        exact, fidelity = (
            qiskit_kernel(circuit, X),
            ComputeUncompute(SamplerV2(default_shots=SHOTS)),
        )
        # Its repair treats a drawn matrix as symmetric, which it is not, and so adds error.
        drawing = FidelityStatevectorKernel(feature_map=circuit, shots=SHOTS, enforce_psd=False)
        peers = {
            "aer": (FidelityQuantumKernel(feature_map=circuit, fidelity=fidelity), PEER_ROWS),
            "native": (drawing, count),
        }
        for gate, (peer, most) in peers.items():
            timed = min(count, most)
            seconds, matrix = _timed(peer, X[:timed])
            _check(matrix, exact[:timed, :timed])
            theirs = seconds * math.comb(count, 2) / math.comb(timed, 2)
            # With no seed, every call measures afresh, so the cache is of no help.
            scheduler, job = Scheduler(gate=gate), KernelJob("zz", X, shots=SHOTS)
            scheduler.run(KernelJob("zz", X[:2], shots=SHOTS))
            ours, result = median_time(lambda: scheduler.run(job))  # noqa: B023
            _check(result.matrix, exact)
            work = f"ZZ kernel with shots on {gate}, {qubits} qubits, {count} rows"
            note = "both draw binomials" if gate == "native" else f"{result.estimator} estimator"
            if timed < count:
                note += f"; the peer's time is scaled by pairs from {timed} rows"
            yield Row(work, type(peer).__name__, ours, theirs, None if quick else 10, note)


def _timed(kernel, X):
    kernel.evaluate(X[:2])
    start = time.perf_counter()
    matrix = kernel.evaluate(X)
    return time.perf_counter() - start, matrix


def _check(matrix, exact):
    """No overlap circuit has a standard error above 0.5 / sqrt(shots)."""
    error = np.sqrt(np.mean((matrix - exact) ** 2))
    assert 0 < error < 0.6 / np.sqrt(SHOTS), error
