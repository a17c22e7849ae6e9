import math
import pickle

import numpy as np
import pytest
from scipy import sparse

from hybridsdk import HHLJob, Scheduler
from hybridsdk.jobs.hhl import MAX_UNKNOWNS
from tests.algorithms.hhl.systems import KINDS, random_system

A, B = [[2, -0.7], [-0.7, 2]], [1, 0]


@pytest.mark.parametrize(
    ("matrix", "b", "cause"),
    [
        ([[1, 1], [1, 1]], B, "singular"),
        ([[1, 2, 3], [4, 5, 6], [7, 8, 9]], [1, 0, 0], "singular"),
        (np.zeros((2, 2)), B, "singular"),
        ([[1, 0], [math.nan, 1]], B, r"A contains NaN or infinity, first at \[1, 0\]"),
        (A, [1, complex(0, math.inf)], r"b contains NaN or infinity, first at \[1\]"),
        (A, [1, None], "b contains NaN"),
        (A, np.ma.array(B, mask=[0, 1]), "b has masked entries"),
        (np.eye(2) * 1e305, B, "largest entry"),
        (np.ones((2, 3)), B, "square"),
        (np.ones((0, 0)), [], "square"),
        (3, [1], "square"),
        (A, [1, 2, 3], r"b must have shape \(2,\) or \(2, k\)"),
        (A, np.ones((2, 0)), "b must have shape"),
        ([[1, 2], [3]], B, "A cannot be read"),
        (A, ["one", "two"], "b cannot be read"),
        (sparse.eye_array(MAX_UNKNOWNS + 1), B, "past the limit"),
    ],
)
def test_a_bad_system_is_refused_with_its_cause(matrix, b, cause):
    with pytest.raises(ValueError, match=cause):
        HHLJob(matrix, b)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tolerance": 0}, "tolerance must be positive"),
        ({"tolerance": math.nan}, "tolerance must be positive"),
        ({"tolerance": "1e-3"}, "tolerance must be a number"),
        ({"tolerance": 1e-15}, "beyond double precision"),
        ({"shots": 0}, "shots must be at least 1"),
        ({"evolution": "trotter"}, "'exact' or 'pauli'"),
        ({"evolution": "pauli", "order": 3}, "1, 2 or 4"),
        ({"steps": 3}, "evolution='pauli'"),
        ({"clock_qubits": 23}, "at most 22"),
        ({"clock_qubits": 2.5}, "must be an integer"),
        ({"time": 2.4}, "under 2.327"),
        ({"bounds": 3}, "a pair"),
        ({"bounds": (0, 3)}, "positive"),
        ({"bounds": (3, 1)}, r"\(smallest, largest\)"),
        ({"bounds": (1.31, 3)}, "do not hold.*1.3 to 2.7"),
        ({"bounds": (1, 2.69)}, "do not hold"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        HHLJob(A, B, **options)


@pytest.mark.parametrize("complex_", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_spectrum_is_found_or_taken_from_the_bounds(kind, complex_):
    matrix, b = random_system(9, 30, kind, complex_)
    found, given = HHLJob(matrix, b).spectrum, HHLJob(matrix, b, bounds=(0.5, 40)).spectrum
    assert (found.smallest, found.largest) == pytest.approx((1, 30))
    assert (given.smallest, given.largest) == (0.5, 40)
    for spectrum in (found, given):
        assert spectrum.hermitian == (kind != "general")
        assert spectrum.sign == {"positive": 1, "negative": -1}.get(kind, 0)


def test_true_bounds_of_a_positive_matrix_spare_its_eigenvalues(monkeypatch):
    X = np.random.default_rng(0).normal(size=(40, 3))
    matrix = X @ X.T + np.eye(40) / 10  # the lower bound is an eigenvalue, 37 times over
    monkeypatch.delattr(np.linalg, "eigvalsh")
    assert HHLJob(matrix, X, bounds=(0.1, np.trace(matrix))).spectrum.sign == 1


def test_a_job_keeps_a_plain_frozen_copy_of_its_input():
    matrix = np.array(A, dtype=complex)
    job = HHLJob(matrix, sparse.csr_array([[1], [0]]))
    matrix[0, 0] = 9
    for one in (job, pickle.loads(pickle.dumps(job))):
        assert one.A.tolist() == A
        assert one.A.dtype == one.b.dtype == float
    with pytest.raises(ValueError, match="read-only"):
        job.A[0, 0] = 9


def test_a_replaced_matrix_gets_its_own_spectrum():
    other = [[1, 9], [0, 3]]
    job = HHLJob(A, B, 1e-6, bounds=(1, 3)).replace(A=other)
    assert job.spectrum == HHLJob(other, B).spectrum
    assert Scheduler().run(job).x == pytest.approx(np.linalg.solve(other, B), abs=1e-5)
    assert Scheduler().run(job.replace(b=[0, 3])).x == pytest.approx([-9, 1], rel=1e-5)
    with pytest.raises(ValueError, match="b must have shape"):
        job.replace(A=np.eye(3))
