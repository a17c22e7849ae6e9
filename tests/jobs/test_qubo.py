import itertools

import dimod
import numpy as np
import pytest
from scipy import sparse

from hybridsdk import HybridError, QuboJob, Scheduler
from hybridsdk.jobs.qubo import qubo_energies
from hybridsdk.plugin import AnnealCapabilities
from hybridsdk_native.anneal import NativeAnnealer

Q = np.array([[-1.0, 4, 0], [0, -2, -1], [2, 0, 3]])


def run(job):
    return Scheduler(anneal="native").run(job)


def as_array(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        np.ndarray.tolist,
        np.asfortranarray,
        lambda Q: Q.astype(np.int8),
        lambda Q: Q.astype(">f8"),
        lambda Q: Q.repeat(2, axis=1)[:, ::2],
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
        sparse.dok_array,
        lambda Q: sparse.lil_array(Q.astype(int)),
    ],
)
def test_every_kind_of_matrix_means_the_same(convert):
    job = QuboJob(convert(Q), seed=0)
    assert np.array_equal(as_array(job.matrix), (Q + Q.T) / 2)
    result = run(job)
    assert result.best.tolist() == [0, 1, 0]
    assert result.energy == -2


@pytest.mark.parametrize("size", [0, 1, 31, 33, 700])
def test_matrix_and_energies_match_numpy(size):
    random = np.random.default_rng(size)
    Q = random.normal(size=(size, size))
    bits = random.integers(2, size=(19, size), dtype=np.uint8)
    expected = ((bits @ Q) * bits).sum(axis=1)
    for given in (Q, sparse.csr_array(Q)):
        matrix = QuboJob(given).matrix
        assert np.array_equal(as_array(matrix), (Q + Q.T) / 2)
        np.testing.assert_allclose(qubo_energies(matrix, bits), expected, atol=1e-9)


def test_a_dict_keeps_its_labels_and_adds_both_orders():
    result = run(QuboJob({("a", "a"): 1, ("a", (2, 3)): -1, ((2, 3), "a"): -1, (7, 7): 5}))
    assert result.best == {"a": 1, (2, 3): 1, 7: 0}
    assert result.variables == ("a", (2, 3), 7)
    assert result.energy == -1


@pytest.mark.parametrize("dtype", [np.float64, np.float32, object])
@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_dimod_model_keeps_its_energies(vartype, dtype):
    linear, quadratic = {2: 1, "b": -2, 0: 0.1, "free": 0}, {(2, "b"): 3.3, (0, 2): -1}
    bqm = dimod.BQM(linear, quadratic, 7, vartype, dtype=dtype)
    job = QuboJob(bqm)
    bits = np.array(list(itertools.product((0, 1), repeat=4)))
    expected = bqm.energies((2 * bits - 1 if vartype == "SPIN" else bits, job.variables))
    found = qubo_energies(job.matrix, bits) + job.offset
    np.testing.assert_allclose(found, expected.astype(float), rtol=1e-6)
    assert run(job).energy == pytest.approx(expected.min())
    assert bqm.vartype.name == vartype


def test_a_spin_models_solution_holds_spins_and_can_be_started_from():
    bqm = dimod.generators.gnp_random_bqm(12, 0.5, "SPIN", random_state=0)
    result = run(QuboJob(bqm, seed=0))
    assert bqm.energy(result.solution) == pytest.approx(result.energy)
    assert set(result.best.values()) == {0, 1}
    assert np.array_equal(QuboJob(bqm, initial=result.solution).initial, result.samples[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tabu"}, "method must be"),
        ({"time_limit": -1}, "time_limit must be positive"),
        ({"target": np.nan}, "target contains NaN"),
        ({"initial": [0, 1]}, "initial must have 3 values"),
        ({"initial": [0, 1, -1]}, "initial must hold bits"),
        ({"decompose": "yes"}, "decompose must be"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        QuboJob(Q, **options)


def test_repeated_sparse_entries_add_and_zeros_are_dropped():
    given = sparse.csr_array(([1.0, 3, 0, 5, -5], [1, 1, 2, 2, 1], [0, 3, 4, 5]), shape=(3, 3))
    matrix = QuboJob(given).matrix
    assert matrix.nnz == 2
    assert matrix[0, 1] == 2
    assert given.data.tolist() == [1, 3, 0, 5, -5]


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_later_changes_to_the_input_do_not_reach_the_job(convert):
    given = convert(Q)
    job = QuboJob(given)
    given *= 0
    assert np.array_equal(as_array(job.matrix), (Q + Q.T) / 2)


@pytest.mark.parametrize(
    ("empty", "energy"), [({}, 0), (np.zeros((0, 0)), 0), (dimod.BQM({}, {}, 3, "SPIN"), 3)]
)
def test_a_model_without_variables_has_its_offset_as_energy(empty, energy):
    result = run(QuboJob(empty, reads=2))
    assert result.samples.shape == (2, 0)
    assert result.energies.tolist() == [energy, energy]


def test_reads_come_lowest_first_with_their_own_energies():
    Q = np.random.default_rng(0).normal(size=(80, 80))
    result = run(QuboJob(Q, reads=20, sweeps=1, seed=0))
    assert (np.diff(result.energies) >= 0).all()
    assert result.energies[0] < result.energies[-1]
    np.testing.assert_allclose(result.energies, ((result.samples @ Q) * result.samples).sum(axis=1))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.ones((2, 3)), r"square, got shape \(2, 3\)"),
        (sparse.csr_array((2, 3)), "square"),
        (np.ones(3), r"shape \(3,\)"),
        (np.ones((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (None, "2 dimensions"),
        ([[1, 2], [3]], "real numbers"),
        ([["a"]], "real numbers"),
        (np.eye(2) * 1j, "complex"),
        (sparse.csr_array(np.eye(2) * 1j), "complex"),
        (np.array([[0, np.nan], [0, 0]]), r"NaN or infinity, first at \[0, 1\]"),
        (np.array([[0, np.inf], [-np.inf, 0]]), "NaN or infinity"),
        (np.diag([*[0.0] * 699, np.inf]), r"first at \[699, 699\]"),
        (np.full((2, 2), 1.5e308), "overflows"),
        (sparse.csr_array([[np.inf]]), "NaN or infinity"),
        ({(0, 1): np.nan}, "NaN or infinity"),
        ({"ab": 1}, "tuple of variables, got 'ab'"),
        ({(0, 1, 2): np.inf}, "NaN or infinity"),
        ({tuple(range(17)): 1}, "16 variables, and one has 17"),
        (dimod.BQM({0: np.nan}, {}, 0, "SPIN"), "NaN or infinity"),
        (dimod.BQM({0: 1}, {}, np.inf, "BINARY"), "offset"),
    ],
)
def test_a_bad_model_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        QuboJob(given)


@pytest.mark.parametrize("setting", ["reads", "sweeps", "seed"])
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(ValueError, match=f"{setting} must be at least"):
        QuboJob(Q, **{setting: -1})
    with pytest.raises(TypeError, match=f"{setting} must be an integer"):
        QuboJob(Q, **{setting: 2.5})


def test_a_qubo_past_the_annealers_limits_is_refused():
    class Small(NativeAnnealer):
        capabilities = AnnealCapabilities(max_variables=8, max_dense_variables=4, advice="split it")

    scheduler = Scheduler(anneal=Small())
    with pytest.raises(HybridError, match="at most 8 variables, and the QUBO has 9; split it"):
        scheduler.run(QuboJob(np.eye(9), decompose=False))
    with pytest.raises(HybridError, match="at most 4 fully connected variables"):
        scheduler.run(QuboJob(np.ones((5, 5)), decompose=False))
    assert scheduler.run(QuboJob(-np.eye(8) - np.eye(8, k=1))).energy == -15
