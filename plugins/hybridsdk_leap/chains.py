"""Spreads a QUBO over chains of qubits, and reads the variables back from them.

Ocean's `embed_bqm` does the same a coupler at a time, which would be most of a round's time.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from hybridsdk.plugin import Bits, Floats, Indices, QuboMatrix, Reads

Chains: TypeAlias = list[list[int]]


@dataclass(frozen=True, eq=False)
class Ising:
    """Minimise h's + s'Js/2 over the spins s of `qubits`, which are listed chain by chain."""

    qubits: Indices
    h: Floats
    J: sparse.csr_array


def default_strength(couplings: sparse.csr_array) -> float:
    """Half the spectral norm of the Ising couplings, and more than any one of them.

    For random signs this is near Ocean's torque compensation. That rule misses couplers that pull
    together, as a kernel matrix's do, and then most chains break.
    """
    largest = float(abs(couplings).max())
    if not largest:
        return 1.0
    (extreme,) = eigsh(couplings / largest, 1, tol=1e-3, return_eigenvectors=False, rng=0)
    return largest * max(abs(float(extreme)) / 2, 1.5)


def embed(
    matrix: QuboMatrix, chains: Chains, couplers: sparse.csr_array, strength: float | None
) -> Ising:
    """The physical problem. With its chains whole, its energy is x'Qx plus a constant.

    `couplers` is the chip's symmetric adjacency matrix.
    """
    qubits = np.concatenate(chains)
    lengths = np.array([len(chain) for chain in chains])
    owners = np.repeat(np.arange(len(chains)), lengths)
    rows, columns = couplers[qubits][:, qubits].nonzero()
    u, v = owners[rows], owners[columns]

    # With x = (s + 1) / 2, J is Q / 2 without its diagonal, and h is the row sums of Q / 2.
    logical = sparse.csr_array(matrix) / 2
    h = (logical.sum(axis=1) / lengths)[owners]
    logical = logical - sparse.diags_array(logical.diagonal())
    _, pair, shared = np.unique(u * len(chains) + v, return_inverse=True, return_counts=True)
    weights = logical[u, v] / shared[pair] if len(u) else np.zeros(0)
    if len(qubits) > len(chains):
        weights[u == v] = -(strength or default_strength(logical))
    J = sparse.csr_array((weights, (rows, columns)), shape=(len(qubits),) * 2)
    J.eliminate_zeros()
    return Ising(qubits, h, J)


def unembed(bits: Bits, chains: Chains) -> Reads:
    """Majority votes, from bits whose columns go chain by chain. The first qubit breaks a tie."""
    lengths = np.array([len(chain) for chain in chains])
    starts = lengths.cumsum() - lengths
    ones = np.add.reduceat(bits, starts, axis=1, dtype=np.int32)
    votes = 2 * ones + bits[:, starts] > lengths
    broken = (ones > 0) & (ones < lengths)
    return Reads(votes.astype(np.uint8), broken.mean(axis=1))
