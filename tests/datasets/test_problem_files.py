"""QUBOs, graphs, linear systems and feature maps."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

from hybridsdk.datasets import read_qubo, read_system

BANNER = "%%MatrixMarket matrix"


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def cut(a, b, c):
    return -(2 * (a != b) + 5 * (b != c))


@pytest.mark.parametrize(
    ("name", "text", "format", "energy"),
    [
        ("a", "c hi\np qubo 0 3 1 1\n0 0 -1\n0 2 3\n", None, lambda a, b, c: -a + 3 * a * c),
        ("a.sparse", "3 2\r\n1 1 -1\r\n1 3 3\r\n", None, lambda a, b, c: -a + 6 * a * c),
        ("a.txt", "3 2\n1 2 2\n3 2 5\n", "biqmac", lambda a, b, c: 4 * a * b + 10 * b * c),
        ("a.txt", "3 2\n1 2 2\n3 2 5\n", "gset", cut),
        (
            "a",
            f"{BANNER} coordinate real general\n3 3 2\n1 1 -1\n3 1 3\n",
            None,
            lambda a, b, c: -a + 3 * a * c,
        ),
        (
            "a",
            f"{BANNER} coordinate real symmetric\n% hi\n3 3 2\n1 1 -1\n3 1 3\n",
            None,
            lambda a, b, c: -a + 6 * a * c,
        ),
        ("a", f"{BANNER} coordinate integer symmetric\n3 3 2\n2 1 2\n3 2 5\n", "mtx-maxcut", cut),
        ("a", f"{BANNER} coordinate integer general\n3 3 2\n2 1 2\n3 2 5\n", "mtx-maxcut", cut),
    ],
)
def test_each_convention_gives_its_own_energies(name, text, format, energy):
    Q = read_qubo(written(name, text), format).Q.toarray()
    for bits in itertools.product((0, 1), repeat=3):
        assert bits @ Q @ bits == energy(*bits)


@pytest.mark.parametrize(
    ("text", "format", "cause"),
    [
        ("3 1\n1 2 2\n", None, "--format biqmac .* or --format gset"),
        ("3 2\n1 1 2\n1 2 2\n", None, "does not say how it is meant"),
        (f"{BANNER} coordinate pattern symmetric\n2 2 1\n2 1\n", None, "--format mtx-maxcut"),
        ("3 1\n1 1 2\n", "gset", "joins node 1 to itself"),
        ("3 1\n1 2 2\n", "qbsolv", "not in the format qbsolv"),
        ("3 2\n1 2 2\n2 1 2\n", "biqmac", "line 3: the pair 2 1 comes twice"),
        ("3 2\n1 2 2\n", "gset", "1 entries, but its header says 2"),
        ("3 1\n0 2 2\n", "gset", "line 2: an index is outside 1 to 3"),
        ("3 1\n1 2 2,5\n", "gset", "line 2: expected `i j weight`"),
        ("3 1\n1 2 nan\n", "gset", "not finite"),
        ("99999999999 1\n1 2 1\n", "gset", "may have 1 to 1,000,000"),
        ("1,2\n3,4\n", None, "line 1: expected"),
        (f"{BANNER} coordinate real general\n2 2 1\n1 1 1,5\n", None, "line 3"),
        (f"{BANNER} coordinate integer general\n2 2 1\n1 1 1.5\n", None, "line 3"),
        (f"{BANNER} array real symmetric\n2 2\n1\n2\n", None, "header says 3"),
        (f"{BANNER} array real general\n99999 99999\n1\n", None, "header says"),
        (f"{BANNER} coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "mtx", "one triangle"),
    ],
)
def test_an_unclear_or_broken_qubo_is_refused(text, format, cause):
    with pytest.raises(ValueError, match=cause):
        read_qubo(written("problem.txt", text), format)


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_a_system_reads_alike_from_every_kind_of_file(imaginary):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(3, 3)) + imaginary * rng.normal(size=(3, 3)), rng.normal(size=3)
    np.save("A.npy", A), np.save("b.npy", b)
    np.savetxt("A.csv", A, delimiter=","), np.savetxt("b.csv", b[None], delimiter=",")
    np.savetxt("A.txt", A), np.savetxt("b.txt", b)
    mmwrite("A.mtx", sparse.coo_array(A)), mmwrite("b.mtx", b[:, None])
    for suffix in ("npy", "csv", "txt", "mtx"):
        matrix, vector, _ = read_system(f"A.{suffix}", f"b.{suffix}")
        np.testing.assert_allclose(sparse.coo_array(matrix).toarray(), A, rtol=1e-15)
        np.testing.assert_allclose(vector, b, rtol=1e-15)


def test_a_vector_has_the_decimal_commas_of_its_matrix():
    A, b, _ = read_system(written("A.csv", "2,5;0\n0;1\n"), written("b.csv", "1,5\n2,5\n"))
    assert (A.tolist(), b.tolist()) == ([[2.5, 0], [0, 1]], [1.5, 2.5])


def test_a_system_with_a_hole_or_pickled_objects_is_refused():
    with pytest.raises(ValueError, match="line 2, column 1: no number"):
        read_system(written("A.csv", "1,2\n,4\n"), "A.csv")
    np.save("A.npy", np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="cannot be read as an array of numbers"):
        read_system("A.npy", "A.npy")
