"""QUBOs with known minima, and annealers that have only the one required method."""

import itertools

import numpy as np
from scipy import sparse

from hybridsdk.plugin import AnnealBackend, AnnealCapabilities, Billing, Reads
from hybridsdk_native.anneal import NativeAnnealer


def energies(Q, bits):
    return ((bits @ Q) * bits).sum(axis=1)


def lowest_energy(Q):
    return energies(Q, np.arange(2 ** len(Q))[:, None] >> np.arange(len(Q)) & 1).min()


def gaussian(size, seed=0):
    Q = np.triu(np.random.default_rng(seed).normal(size=(size, size)))
    return Q + Q.T


def cut(edges):
    """The Q whose energy is minus the weight of the cut."""
    both = sparse.csr_array(edges + edges.T)
    return sparse.csr_array(both - sparse.diags_array(both.sum(axis=1)))


def strip(width, length, seed=0, integer=True):
    """A spin glass on a long narrow grid, and its minimum by dynamic programming along it."""
    random = np.random.default_rng(seed)
    across, along = (sparse.eye_array(size, k=1) for size in (width, length))
    edges = sparse.csr_array(sparse.kronsum(across, along))
    edges.data = random.normal(size=edges.nnz)
    Q = cut(edges.sign() if integer else edges)
    states = np.array(list(itertools.product((0.0, 1.0), repeat=width)))
    lowest = np.zeros(len(states))
    for start in range(0, width * length, width):
        here = slice(start, start + width)
        if start:
            between = 2 * states @ Q[start - width : start, here].toarray() @ states.T
            lowest = (lowest[:, None] + between).min(axis=0)
        lowest += energies(Q[here, here].toarray(), states)
    return Q, lowest.min()


def assignment(costs, penalty):
    """Each row and column must hold one bit. Each of those constraints then adds `-penalty`."""
    same, anything = np.eye(len(costs)), np.ones(costs.shape)
    one_hot = np.kron(same, anything) + np.kron(anything, same) - 4 * np.eye(costs.size)
    return penalty * one_hot + np.diag(costs.ravel())


class Plain(AnnealBackend):
    """Answers plain requests with `answer`, or else by annealing, and remembers them."""

    def __init__(self, answer=None, billing=None, **limits):
        super().__init__()
        self.requests, self._answer, self._billing = [], answer, billing or Billing()
        self._capabilities = AnnealCapabilities(default_reads=16, **limits)

    @property
    def capabilities(self):
        return self._capabilities

    @property
    def billing(self):
        return self._billing

    def sample(self, request):
        self.requests.append(request)
        return (self._answer or NativeAnnealer().sample)(request)


def guess(request):
    shape = request.reads, request.variables
    return Reads(np.random.default_rng(request.seed).integers(2, size=shape))
