"""Problems for the leap tests, and their answers by enumeration."""

import itertools

import numpy as np
from scipy import sparse

from hybridsdk.plugin import QuboRequest


def dense(size, seed=0):
    Q = np.random.default_rng(seed).normal(size=(size, size))
    return Q + Q.T


def ring(size):
    """The maximum cut of a cycle, whose least energy is -size if the size is even."""
    ends = np.arange(size), (np.arange(size) + 1) % size
    Q = sparse.csr_array((np.ones(size), ends))
    return sparse.csr_array(Q + Q.T - 2 * sparse.eye_array(size))


def request(size=10, reads=20, seed=0):
    return QuboRequest(dense(size), reads, seed)


def energies(Q, bits):
    return ((bits @ Q) * bits).sum(axis=1)


def optimum(Q):
    return energies(Q, np.array(list(itertools.product((0, 1), repeat=len(Q))))).min()
