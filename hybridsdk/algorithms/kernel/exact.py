"""The exact kernel: one state a row, then their products, in tiles that bound the memory."""

import itertools
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from hybridsdk.algorithms.kernel.fidelities import fidelities
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Floats
from hybridsdk.backends.requests import StateRequest
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.threads import spans

TILE_BYTES = 2**30
"""The most that the states of one tile take. Two tiles are in memory at a time."""


def exact_kernel(job: KernelJob, drawn: int = 0) -> Generator[Batch, list[Any], Floats]:
    """The exact matrix. `drawn` is the number of shots that the caller will draw from it."""
    template, size = job.template, max(TILE_BYTES // (16 << job.qubits), 1)
    X, Y = job.values(job.X), None if job.Y is None else job.values(job.Y)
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
