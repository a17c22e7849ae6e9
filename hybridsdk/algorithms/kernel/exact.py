"""Exact kernels and expectations: whole from a backend that can, or else from tiles of states."""

import itertools
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from hybridsdk.algorithms.kernel import paulis
from hybridsdk.algorithms.kernel.limits import require_affordable_states
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Floats
from hybridsdk.backends.bloch import bloch_vectors
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.fidelities import fidelities
from hybridsdk.backends.requests import StateRequest
from hybridsdk.backends.shortcuts import BlochShortcut, KernelShortcut
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.jobs.tomography import TomographyJob
from hybridsdk.threads import spans

TILE_BYTES = 2**30
"""The most that the states of one tile take. Two tiles are in memory at a time."""


def exact_kernel(
    job: KernelJob, capabilities: GateCapabilities, drawn: int = 0
) -> Generator[Batch, list[Any], Floats]:
    """The exact matrix. `drawn` is the number of shots that the caller will draw from it."""
    if KernelShortcut not in capabilities.shortcuts:
        return (yield from _kernel_of_states(job, drawn))
    split = None if job.Y is None else len(job.X)
    request = KernelShortcut(job.template, job.values(job.rows), split)
    matrices: list[Floats] = yield Batch([request], drawn=drawn)
    return matrices[0]


def exact_expectations(
    job: TomographyJob, capabilities: GateCapabilities
) -> Generator[Batch, list[Any], Floats]:
    if job.reduced and BlochShortcut in capabilities.shortcuts:
        vectors: list[Floats] = yield Batch([BlochShortcut(job.template, job.values(job.X))])
        return vectors[0]
    require_affordable_states(job.template, len(job.X))
    describe = bloch_vectors if job.reduced else paulis.expectations_of
    numbers = 2**job.qubits if job.reduced else 4**job.qubits
    tiles = spans(len(job.X), max(TILE_BYTES // (64 * numbers), 1))
    requests = [StateRequest(job.template, job.values(job.X[tile])) for tile in tiles]
    parts: list[Floats] = []
    for request in requests:
        (states,) = yield Batch([request], () if parts else requests[1:])
        parts.append(describe(states))
    return np.concatenate(parts)


def _kernel_of_states(job: KernelJob, drawn: int) -> Generator[Batch, list[Any], Floats]:
    template, size = job.template, max(TILE_BYTES // (16 << job.qubits), 1)
    X, Y = job.values(job.X), None if job.Y is None else job.values(job.Y)
    # States that do not fit in memory together are found again for each tile that they meet.
    require_affordable_states(template, len(X) + len(X) * job.shape[1] // (2 * size))
    if max(job.shape) <= size:
        requests = [StateRequest(template, values) for values in (X, Y) if values is not None]
        return fidelities(*(yield Batch(requests, drawn=drawn)))

    left = [(span, StateRequest(template, X[span])) for span in spans(len(X), size)]
    right = left if Y is None else [(s, StateRequest(template, Y[s])) for s in spans(len(Y), size)]
    # A symmetric matrix needs only the tiles beyond its diagonal.
    partners = [right[i + 1 :] if Y is None else right for i in range(len(left))]
    later = (request for _, request in itertools.chain(left[1:], *partners))
    opening = Batch((), later, drawn)
    matrix = np.empty(job.shape)
    for (rows, request), others in zip(left, partners, strict=True):
        (states,) = yield replace(opening, requests=[request])
        opening = Batch(())
        if Y is None:
            matrix[rows, rows] = fidelities(states)
        for columns, other in others:
            matrix[rows, columns] = fidelities(states, *(yield Batch([other])))
            if Y is None:
                matrix[columns, rows] = matrix[rows, columns].T
        del states
    return matrix
