"""The exact kernel of a wide, shallow map, from a backend's matrix product state for each row."""

import functools
from collections.abc import Generator
from typing import Any

import numpy as np

from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Complexes, Floats, Indices
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.shortcuts import ChainShortcut
from hybridsdk.jit import jit
from hybridsdk.jobs.feature_maps import FeatureMap, encoding
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.threads import thread_map

_DENSE_QUBITS = 20  # up to here, whole states are quicker
MAX_CROSSINGS = 8
"""The most CNOTs that may cross a cut in the line of qubits. Each can double the bond."""


def serves(job: KernelJob, capabilities: GateCapabilities) -> bool:
    """Whether a map is wide and shallow, and the backend has matrix product states."""
    able = job.qubits > _DENSE_QUBITS and ChainShortcut in capabilities.shortcuts
    return able and _is_shallow(job.feature_map, job.X.shape[1])


@functools.lru_cache(maxsize=32)
def _is_shallow(feature_map: FeatureMap, features: int) -> bool:
    if feature_map.all_to_all_layers:  # such a map is slow even to build when it is wide
        return False
    circuit = encoding(feature_map, features, angles=False).circuit
    crossings = np.zeros(circuit.num_qubits, dtype=int)
    for instruction in circuit.data:
        ends = [circuit.find_bit(qubit).index for qubit in instruction.qubits] or [0]
        simple = instruction.is_controlled_gate() or instruction.name in ("rzz", "rxx", "ryy")
        crossings[min(ends) : max(ends)] += 1 if simple and len(ends) == 2 else len(ends)
    return bool(crossings.max() <= MAX_CROSSINGS)


def matrix_product_kernel(job: KernelJob) -> Generator[Batch, list[Any], Floats]:
    sides = [job.X] if job.Y is None else [job.X, job.Y]
    requests = [ChainShortcut(job.template, job.values(rows)) for rows in sides]
    products = yield Batch(requests, note="matrix product states")
    left, right = products[0], products[-1]
    # Bonds are short at the ends of the line, and there is no need to multiply the padding.
    bonds = [(side != 0).any(axis=(0, 2, 3)).cumsum(axis=1).argmax(axis=1) + 1 for side in products]
    matrix = np.empty(job.shape)

    def fill(row: int) -> None:
        first = row if job.Y is None else 0
        matrix[row, first:] = _fidelities(left[row], right[first:], bonds[0], bonds[-1])
        if job.Y is None:
            matrix[row:, row] = matrix[row, row:]

    thread_map(fill, range(len(left)))
    return matrix


@jit
def _fidelities(one: Complexes, others: Complexes, bonds: Indices, their_bonds: Indices) -> Floats:
    """Zip two states together from the left, a qubit at a time."""
    out = np.empty(len(others))
    zipped = np.empty((one.shape[-1], others.shape[-1]), np.complex128)
    half = np.empty((one.shape[-1], 2, others.shape[-1]), np.complex128)
    for row in range(len(others)):
        zipped[0, 0], height, width = 1, 1, 1
        for qubit in range(len(one)):
            half[:height] = 0
            for a, b, bit in np.ndindex(height, width, 2):
                for d in range(their_bonds[qubit]):
                    half[a, bit, d] += zipped[a, b] * others[row, qubit, b, bit, d]
            zipped[:] = 0
            for a, bit, c in np.ndindex(height, 2, bonds[qubit]):
                for d in range(their_bonds[qubit]):
                    zipped[c, d] += one[qubit, a, bit, c].conjugate() * half[a, bit, d]
            height, width = bonds[qubit], their_bonds[qubit]
        out[row] = min(abs(zipped[0, 0]) ** 2, 1.0)
    return out
