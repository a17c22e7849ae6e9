"""Exact kernels of wide, shallow maps, beside state vectors and Aer's matrix product states."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hybridsdk import PauliMap, ProjectedKernel, QuantumKernel, Scheduler
from hybridsdk_native.gate import NativeSimulator
from tests.benchmarks.harness import Row, median_time
from tests.benchmarks.scale import apart

LINEAR = PauliMap(entanglement="linear")
WIDTHS = 2, 5, 7, 8, 9, 10, 11, 13, 15, 18, 20, 22, 23, 27, 30, 45


class StatesOnly(NativeSimulator):
    capabilities = replace(NativeSimulator().capabilities, shortcuts=())


def rows(quick=False):
    yield peer_row("State vectors", StatesOnly(), 20, 40 if quick else 100, 200)
    for qubits, count in [(30, 60)] if quick else [(30, 200), (65, 150), (127, 100), (165, 100)]:
        yield peer_row("Aer's matrix product states", "aer", qubits, count, 10)
    maps = {"z": "z", "linear ZZ": LINEAR, "circular re-uploading": "reuploading"}
    for name, feature_map in maps.items():
        entanglement = "circular" if "circular" in name else None
        yield widths_row(name, QuantumKernel(feature_map, entanglement=entanglement), 200)
    X = features(1000, 100)
    projected, fidelity = (seconds(kind(LINEAR), X)[0] for kind in (ProjectedKernel, QuantumKernel))
    work = "Projected kernel of linear ZZ, 100 qubits, 1,000 rows"
    yield Row(work, "Its fidelity kernel", projected, fidelity, 1)
    if not quick:
        yield large_row()


def features(count, qubits):
    return np.pi + np.random.default_rng(qubits).normal(size=(count, qubits)) / np.sqrt(qubits)


def seconds(kernel, X, gate="native", least=4):
    kernel = kernel.having(scheduler=Scheduler(gate))
    kernel(X[:2])
    return median_time(lambda: kernel(X), budget=0.3, least=least)


def peer_row(name, gate, qubits, count, target):
    X, kernel = features(count, qubits), QuantumKernel(LINEAR)
    (ours, matrix), (theirs, expected) = seconds(kernel, X), seconds(kernel, X, gate, least=1)
    # Aer drops Schmidt values under 1e-8 at every gate.
    np.testing.assert_allclose(matrix, expected, rtol=0, atol=1e-5 if gate == "aer" else 1e-10)
    return Row(f"Linear ZZ, {qubits} qubits, {count} rows", name, ours, theirs, target)


def widths_row(name, kernel, count):
    """The width that is slowest beside a wider one."""
    times = {width: seconds(kernel, features(count, width))[0] for width in WIDTHS}
    pairs = [(narrow, wide) for narrow in WIDTHS for wide in WIDTHS if narrow < wide]
    narrow, wide = max(pairs, key=lambda pair: times[pair[0]] / times[pair[1]])
    work = f"{name}, {narrow} qubits, {count} rows"
    return Row(work, f"The same on {wide} qubits", times[narrow], times[wide], 1 / 1.5)


def peak_gigabytes():
    """Of this process alone: `getrusage` would count its parent's peak too."""
    QuantumKernel(LINEAR)(features(2000, 100))
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9


def large_row():
    gigabytes = apart(peak_gigabytes)
    assert gigabytes < 2
    ours, half = (seconds(QuantumKernel(LINEAR), features(count, 100))[0] for count in (2000, 1000))
    note = f"{gigabytes:.2f} GB for the whole process"
    return Row("Linear ZZ, 100 qubits, 2,000 rows", "Half the rows", ours, half, 1 / 5, note)
