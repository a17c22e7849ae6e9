"""Embedding and unembedding, against Ocean's own."""

import itertools

import dimod
import numpy as np
import pytest
from scipy import sparse

from hybridsdk.plugin import QuboRequest, Unsuitable
from hybridsdk_leap import LeapBackend
from hybridsdk_leap.chains import default_strength, unembed
from tests.plugins.leap.qubos import dense, ring

embedding = pytest.importorskip("dwave.embedding", reason="needs the dwave extra")
graphs = pytest.importorskip("dwave.graphs", reason="needs the dwave extra")
minorminer = pytest.importorskip("minorminer", reason="needs the dwave extra")


@pytest.fixture(scope="module")
def pegasus():
    return graphs.pegasus_graph(16)


def chains_of(Q, **options):
    return LeapBackend("mock", **options).solver.chains(QuboRequest(Q, 1, 0))


@pytest.mark.parametrize(
    "Q",
    [
        dense(1),
        dense(3),
        dense(25),
        ring(31),
        sparse.block_diag([sparse.eye_array(3), dense(9)]).tocsr(),
    ],
    ids=["one", "three", "dense", "ring", "isolated"],
)
def test_physical_problem_equals_oceans(Q, pegasus):
    request, qpu = QuboRequest(Q, 1, 0), LeapBackend("mock", chain_strength=3).solver
    chains = qpu.chains(request)
    ising = qpu.physical(request, chains)
    expected = embedding.embed_bqm(
        request.to_bqm().spin, dict(enumerate(chains)), pegasus, chain_strength=3.0
    )
    spins = np.random.default_rng(0).choice([-1, 1], (50, len(ising.qubits)))
    ours = spins @ ising.h + ((spins @ ising.J) * spins).sum(1) / 2
    assert ours == pytest.approx(expected.energies((spins, ising.qubits)) - expected.offset)


def test_votes_and_breaks_equal_oceans():
    chains = [[0], [1, 2, 3], [4, 5, 6, 7, 8]]
    bits = np.random.default_rng(0).integers(2, size=(100, 9), dtype=np.uint8)
    reads = unembed(bits, chains)
    assert np.array_equal(reads.bits, embedding.majority_vote(dimod.as_samples(bits), chains)[0])
    assert reads.chain_breaks == pytest.approx(embedding.broken_chains(bits, chains).mean(1))


def test_a_tie_favours_neither_value():
    assert unembed(np.array([[0, 1], [1, 0]], np.uint8), [[4, 7]]).bits.tolist() == [[0], [1]]


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_default_strength_is_half_the_spectral_norm(scale):
    J = dense(80) - np.diag(dense(80).diagonal())
    expected = np.linalg.norm(J, 2) / 2
    assert default_strength(sparse.csr_array(J * scale)) / scale == pytest.approx(expected, 0.02)


def test_chains_are_stronger_than_any_coupler():
    assert default_strength(sparse.csr_array([[0, -4.0], [-4.0, 0]])) > 4


def test_a_sparse_qubo_gets_short_chains_found_once(monkeypatch):
    searches, search = [], minorminer.find_embedding

    def counted(*arguments, **options):
        searches.append(options["timeout"])
        return search(*arguments, **options)

    monkeypatch.setattr(minorminer, "find_embedding", counted)
    chains = chains_of(ring(302), embedding_seconds=30)
    assert sum(map(len, chains)) < 2 * 302
    assert chains_of(ring(302) * 7, embedding_seconds=30) == chains
    assert searches == [30]


def test_a_search_that_runs_out_of_time_is_refused_or_takes_a_clique():
    with pytest.raises(Unsuitable, match="leap:hybrid"):
        chains_of(ring(400), embedding_seconds=1e-6)
    assert len(chains_of(ring(150), embedding_seconds=1e-6)) == 150


@pytest.mark.parametrize("share", [1, 0.5])
@pytest.mark.parametrize("size", [181, 400])
def test_a_dense_qubo_is_refused_without_a_search(size, share, monkeypatch):
    monkeypatch.delattr(minorminer, "find_embedding")
    kept = np.triu(np.random.default_rng(0).random((size, size)) < share)
    with pytest.raises(Unsuitable, match=r"180 fully connected.*leap:hybrid"):
        chains_of(dense(size) * (kept | kept.T))


def test_variables_without_couplers_do_not_count_towards_the_clique():
    chains = chains_of(sparse.block_diag([dense(100), np.eye(300)]).tocsr())
    qubits = np.concatenate(chains)
    assert len(set(qubits)) == len(qubits)
    assert {len(chain) for chain in chains[100:]} == {1}


@pytest.mark.parametrize(("family", "size"), [("pegasus", 6), ("zephyr", 4)])
def test_cliques_avoid_dead_qubits_and_couplers(family, size, monkeypatch):
    from hybridsdk_leap.embedding import Embedder

    monkeypatch.delattr("homebase.user_data_dir")  # where Ocean would write them
    chip, rng = getattr(graphs, f"{family}_graph")(size), np.random.default_rng(0)
    chip.remove_nodes_from(rng.choice(list(chip), 5).tolist())
    chip.remove_edges_from(rng.choice(list(chip.edges), 10).tolist())
    topology = {"type": family, "shape": [size]}
    embedder = Embedder({"topology": topology, "qubits": list(chip), "couplers": chip.edges})
    assert embedder.largest_clique > 40
    for variables in (20, embedder.largest_clique):
        chains = dict(enumerate(embedder.chains(dense(variables), 1)))
        pairs = list(itertools.combinations(range(variables), 2))
        assert embedding.is_valid_embedding(chains, pairs, chip)
