import itertools

import numpy as np
import pytest
from scipy import sparse

from hybridsdk_native.anneal import backend
from hybridsdk_native.anneal.integer import IntegerRoute
from hybridsdk_native.anneal.reads import anneal
from hybridsdk_native.anneal.sparse import SparseRoute, sparse_rows
from hybridsdk_native.anneal.tables import common_unit


def integer_qubo(size, largest, density=1.0, linear=None, seed=0):
    """Couplers up to `largest`, and linear terms up to `linear`."""
    random, linear = np.random.default_rng(seed), linear or largest
    weights = random.integers(-largest, largest + 1, (size, size))
    upper = np.triu(weights * (random.random((size, size)) < density), 1) / 2
    return upper + upper.T + np.diag(random.integers(-linear, linear + 1, size))


def energies(Q, bits):
    return ((bits @ Q) * bits).sum(axis=1)


def route_of(Q):
    floats = SparseRoute(Q)
    return IntegerRoute(floats, common_unit(floats.rows), spare=0)


def star(leaves, weight):
    Q = np.zeros((leaves + 1, leaves + 1))
    Q[0, 1:] = Q[1:, 0] = weight / 2
    return Q - np.eye(leaves + 1)


@pytest.mark.parametrize("unit", [1, 3, 0.1, 1e-200, 7e200])
def test_the_unit_is_found_at_any_scale(unit):
    assert common_unit(sparse_rows(unit * integer_qubo(20, 31))) == pytest.approx(unit, abs=0)


def test_weights_that_bytes_cannot_hold_are_left_to_floats():
    mixed = integer_qubo(6, 2)
    mixed[:3] *= 1e-14
    mixed[3:, :3] *= 1e-14
    uneven = integer_qubo(6, 2) + np.diag([np.pi, 0, 0, 0, 0, 0])
    huge_linear = integer_qubo(6, 2) + np.diag([2**15, 0, 0, 0, 0, 0])
    for Q in (star(3, 32), star(1100, 31), integer_qubo(200, 31), mixed, uneven, huge_linear):
        assert common_unit(sparse_rows(Q)) == 0
    assert common_unit(sparse_rows(np.zeros((3, 3)))) == 0


@pytest.mark.parametrize(
    "Q",
    [
        integer_qubo(90, 1, density=0.05),
        integer_qubo(90, 2),
        3 * integer_qubo(40, 1) + np.eye(40),
        integer_qubo(50, 31),
        integer_qubo(30, 3, linear=5000),
        *(star(leaves, weight) for leaves in (127, 128, 129, 1000) for weight in (1, -1, 31, -31)),
    ],
)
def test_fields_never_overflow(Q):
    """A cold sweep must make exactly the flips that gain, however large a row's sum is."""
    route, random = route_of(Q), np.random.default_rng(0)
    bits = (random.random((32, len(Q))) < np.linspace(0, 1, 32)[:, None]).astype(np.uint8)
    np.testing.assert_array_equal(route.energies(bits), energies(Q, bits))
    expected = bits.copy()
    for i in route._order:
        costs = 2 * (1 - 2.0 * expected[:, i]) * (expected @ Q[i]) + Q[i, i]
        expected[:, i] ^= costs < 0
    route.sweep(bits, np.zeros(1), np.uint64(0), False)
    np.testing.assert_array_equal(bits, expected)


def test_sweeps_sample_the_boltzmann_distribution():
    Q, random = 0.25 * integer_qubo(4, 5, seed=1), np.random.default_rng(0)
    route = route_of(Q)
    bits = route.random_bits(8000, random)
    for group in route.groups(bits):
        route.sweep(group, np.full(40, 0.4), random.integers(2**64, dtype=np.uint64), False)
    states = np.array(list(itertools.product((0, 1), repeat=4)))
    weights = np.exp(-energies(Q, states) / 2 / route.scale / 0.4)
    found = np.bincount(bits @ [8, 4, 2, 1], minlength=16) / len(bits)
    np.testing.assert_allclose(found, weights / weights.sum(), atol=0.02)


@pytest.mark.parametrize("reads", [17, 32, 64, 100])
def test_no_flip_of_one_or_two_bits_improves_a_read(reads):
    Q = integer_qubo(260, 2, density=0.05)
    route = backend.pick_route(sparse.csr_array(Q), reads)
    assert isinstance(route, IntegerRoute)
    found = anneal(route, reads, 1, seed=0)
    assert found.shape == (reads, 260)
    for bits in found:
        signs = 1 - 2.0 * bits
        single = 2 * signs * (Q @ bits) + Q.diagonal()
        pair = single + single[:, None] + 2 * Q * np.outer(signs, signs)
        np.fill_diagonal(pair, single)
        assert pair.min() >= 0
