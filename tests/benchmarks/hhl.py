"""HHL on `native`, beside Aer on the same circuit and beside one eigendecomposition."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from qiskit_aer import AerSimulator

from hybridsdk import HHLJob, Scheduler, hhl_circuit
from tests.algorithms.hhl.systems import error_of, random_system, relative_error
from tests.benchmarks.harness import Row, median_time

CONDITION, TOLERANCE = 50, 1e-6


def rows(quick=False):
    for size in (32,) if quick else (32, 64, 128):
        yield _beside_aer(size)
    yield _beside_eigh(256 if quick else 2048, quick)


def _solve(A, b, scheduler):
    return scheduler.run(HHLJob(A, b, TOLERANCE))


def _beside_aer(size):
    """Our time includes checking the system. Aer's leaves out building the circuit."""
    A, b = random_system(size, CONDITION)
    scheduler, simulator = Scheduler("native"), AerSimulator(method="statevector")
    circuit = hhl_circuit(HHLJob(A, b, TOLERANCE))
    circuit.save_statevector()
    ours, result = median_time(lambda: _solve(A, b, scheduler), most=200)
    theirs, state = median_time(lambda: simulator.run(circuit).result().get_statevector(), 3)
    x = state.data[circuit.metadata["indices"]] * circuit.metadata["scale"]
    assert relative_error(result.x, x) < 1e-9
    assert error_of(result, A, b) <= TOLERANCE
    work = f"HHL, {size} unknowns, condition number {CONDITION}"
    return Row(work, "Aer, same circuit", ours, theirs, 100, f"{result.qubits} qubits")


def _beside_eigh(size, quick):
    A, b = random_system(size, 10_000)
    scheduler = Scheduler("native")
    _solve(A[:2, :2], b[:2], scheduler)  # loads the code
    ours, result = median_time(lambda: _solve(A, b, scheduler), 8)
    theirs, _ = median_time(lambda: np.linalg.eigh(A), 5)
    assert error_of(result, A, b) <= TOLERANCE
    note = f"{result.qubits} qubits"
    if not quick:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            peak = pool.submit(_peak_bytes, A, b).result()
        assert peak < 2e9
        note += f"; the whole process peaks at {peak / 1e6:.0f} MB"
    work = f"HHL, {size:,} unknowns, condition number 10,000"
    return Row(work, "numpy.linalg.eigh", ours, theirs, 1 / 3, note)


def _peak_bytes(A, b):
    _solve(A, b, Scheduler("native"))
    # Unlike getrusage, this does not inherit the parent's peak.
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
