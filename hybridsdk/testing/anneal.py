"""The conformance suite of annealers."""

import itertools
from typing import Any

import dimod
import numpy as np
import pytest
from scipy import sparse

from hybridsdk.arrays import Bits, Floats
from hybridsdk.backends.capabilities import AnnealCapabilities
from hybridsdk.backends.interfaces import AnnealBackend
from hybridsdk.backends.requests import QuboRequest, SearchRequest
from hybridsdk.backends.search import clock
from hybridsdk.jobs.qubo import QuboJob
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.queue import QueueSuite

# More than ten variables, since as text "10" sorts before "2".
_PATTERN = np.array([1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 1, 0])
# Halving the first coupler, or doubling the second, moves the minimum.
_PAIRS = np.array([[-6, 2, 0, 0], [2, -3, 0, 0], [0, 0, -9, 1.5], [0, 0, 1.5, -5]])


class AnnealSuite(QueueSuite):
    """Checks an `AnnealBackend` on QUBOs whose one local minimum is the global one.

    Plain descent solves each from any start, so the best of the default reads must too. It checks
    limits up to 100 variables and 2,000 reads, or 200 on a metered backend.

    Examples
    --------
    >>> import pytest
    >>> from hybridsdk.testing import AnnealSuite
    >>> from hybridsdk_neal import NealBackend
    >>> class TestMine(AnnealSuite):
    ...     @pytest.fixture
    ...     def backend(self):
    ...         return NealBackend()
    """

    interface = AnnealBackend
    declares = AnnealCapabilities

    def _exercise(self, bench: Bench) -> None:
        _require_minimum(bench, _fields(_PATTERN[1:4]), _PATTERN[1:4], "three lone variables")

    def test_variable_order(self, bench: Bench) -> None:
        pattern = _PATTERN[: bench.backend.capabilities.max_variables]
        _require_minimum(bench, _fields(pattern), pattern, "lone variables, in the matrix's order")

    @pytest.mark.parametrize("storage", [np.array, sparse.csr_array], ids=["dense", "sparse"])
    def test_couplers(self, bench: Bench, storage: Any) -> None:
        what = "two pairs (a coupler's weight is twice its entry in the symmetric matrix)"
        _require_minimum(bench, storage(_PAIRS), [1, 0, 1, 1], what)

    @pytest.mark.parametrize("scale", [1e-6, 1e6])
    def test_scale_does_not_matter(self, bench: Bench, scale: float) -> None:
        what = f"lone variables of weight {scale:g} (scale them to the solver's range)"
        _require_minimum(bench, scale * _fields(_PATTERN), _PATTERN, what)

    def test_one_read_of_one_variable(self, bench: Bench) -> None:
        _reads(bench, -np.ones((1, 1)), 1)

    def test_variables_without_weight_keep_their_place(self, bench: Bench) -> None:
        matrix = np.diag([0.0, -1, 0, 1, 0])
        best = _best(matrix, _reads(bench, sparse.csr_array(matrix)))
        require(best[1] > best[3], f"with weights {matrix.diagonal()}, its best read is {best}")

    def test_all_weights_zero(self, bench: Bench) -> None:
        _reads(bench, np.zeros((3, 3)), 1)

    def test_seeds(self, bench: Bench) -> None:
        if not bench.backend.capabilities.seeded:
            pytest.skip("it declares seeded=False")
        # Each pair has two minima, so reads that ignore the seed hardly ever agree.
        matrix = np.kron(np.eye(6), [[-1, 1], [1, -1]])
        require(
            np.array_equal(_reads(bench, matrix), _reads(bench, matrix)),
            "equal seeds gave other reads: use request.seed, or declare seeded=False",
        )

    def test_read_limit(self, bench: Bench) -> None:
        # The scheduler splits what is over a declared limit, so a refusal means a wrong limit.
        limit = bench.backend.max_reads(QuboRequest(QuboJob(_PAIRS).matrix, 1, 0))
        most = 200 if bench.backend.billing.metered else 2000
        _reads(bench, _PAIRS, min(most, (limit or most) + 1))

    @pytest.mark.parametrize("coupled", [False, True], ids=["lone", "fully connected"])
    def test_variable_limit(self, bench: Bench, coupled: bool) -> None:
        declared = bench.backend.capabilities
        # With no limit declared, the size is within reach of a solver that tries every state.
        size = min(declared.max_variables or 16, 100)
        if coupled:
            size = min(size, declared.max_dense_variables or 12, 40)
        pattern = np.resize(_PATTERN, size)
        matrix = 2 * size * _fields(pattern) + coupled * (1 - np.eye(size)) / 4
        right = (_best(matrix, _reads(bench, matrix)) == pattern).sum()
        require(right > 0.8 * size, f"of {size} easy variables, its best read has {right} right")

    def test_search(self, bench: Bench) -> None:
        pattern = _PATTERN[: bench.backend.capabilities.max_variables]
        matrix, least = _fields(pattern), -int(pattern.sum())
        kept = bench.run(QuboJob(matrix, target=least, initial=pattern))
        require(kept.energy == least, "a search ended worse than its initial state")
        if bench.backend.capabilities.searches and not bench.backend.billing.priced:
            request = SearchRequest(matrix, 3, 0, time_limit=10, target=least + 5, offset=5)
            began, best = clock(), _best(matrix, bench.send(request).bits)
            require(np.array_equal(best, pattern), "a search ended short of its target and time")
            require(clock() - began < 9, "a search ran past its target, which counts the offset")

    def test_qubo_job(self, bench: Bench) -> None:
        labels: list[Any] = ["b", ("a", 1), 7, "a"]
        binary = dimod.BinaryQuadraticModel(_PAIRS, "BINARY")
        model: Any = binary.relabel_variables(dict(enumerate(labels))).spin  # type: ignore[no-untyped-call]
        model.offset += 2.5
        _require_room(bench, len(labels))
        result = bench.run(QuboJob(model))
        energies = model.energies((2 * result.samples.astype(int) - 1, result.variables))
        require(np.allclose(result.energies, energies), "the energies are not those of the reads")
        least = min(
            model.energy(dict(zip(labels, spins, strict=True)))
            for spins in itertools.product([-1, 1], repeat=len(labels))
        )
        require(
            np.isclose(result.energy, least),
            f"on a labelled spin model its best energy is {result.energy}, not {least}",
        )
        require(bench.run(QuboJob({})).energy == 0, "an empty QUBO has no energy of 0")


def _fields(minimum: Any) -> Floats:
    """A QUBO without couplers, whose minimum is given."""
    return np.diag(1.0 - 2 * minimum)


def _require_room(bench: Bench, variables: int) -> None:
    if (limit := bench.backend.capabilities.max_variables) is not None and limit < variables:
        pytest.skip(f"it declares max_variables={limit}, and this takes {variables}")


def _reads(bench: Bench, matrix: Any, reads: int | None = None) -> Bits:
    _require_room(bench, matrix.shape[0])
    reads = reads or bench.backend.capabilities.default_reads
    bits: Bits = bench.send(QuboRequest(QuboJob(matrix).matrix, reads, seed=0)).bits
    return bits


def _best(matrix: Any, bits: Bits) -> Bits:
    best: Bits = bits[((bits @ matrix) * bits).sum(axis=1).argmin()]
    return best


def _require_minimum(bench: Bench, matrix: Any, minimum: Any, what: str) -> None:
    best, minimum = _best(matrix, bits := _reads(bench, matrix)), np.asarray(minimum)
    guesses = {
        "Its variables look reversed": minimum[::-1],
        "It seems to maximise, or to take spin +1 for bit 0": 1 - minimum,
    }
    hints = [guess for guess, meant in guesses.items() if (bits == meant).all(axis=1).any()]
    fault = f"on {what}, the best of {len(bits)} reads is {best}, and the minimum is {minimum}"
    require(np.array_equal(best, minimum), ". ".join([fault, *hints]))
