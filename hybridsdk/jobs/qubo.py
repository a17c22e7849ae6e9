"""The QUBO job and its result."""

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from hybridsdk.arrays import Bits, Floats, frozen, positive_number, real_array, whole_number
from hybridsdk.jit import jit
from hybridsdk.jobs.base import Job, Result
from hybridsdk.threads import spans, thread_map

QuboMatrix: TypeAlias = Floats | sparse.csr_array
Labels: TypeAlias = tuple[Hashable, ...]

_SHARE = 2**18  # matrix entries that make it worth waking a thread
_TILE = 32


@dataclass(frozen=True)
class QAOA:
    """The quantum approximate optimisation algorithm, as the `method` of a `QuboJob`.

    Parameters
    ----------
    layers : int, optional
        How many times the circuit applies the cost and the mixer.
    """

    layers: int | None = None

    def __post_init__(self) -> None:
        if self.layers is not None:
            whole_number("layers", self.layers)


Method: TypeAlias = Literal["anneal", "exact"] | QAOA


@dataclass(frozen=True, eq=False)
class QuboResult(Result):
    """Every read, lowest energy first. Energies are computed from the caller's own model."""

    samples: Bits = field(repr=False)
    energies: Floats = field(repr=False)
    variables: Labels | None = field(default=None, repr=False)
    """The label of each column of `samples`, if the model had labels."""
    chain_breaks: Floats | None = field(default=None, repr=False)
    """The fraction of broken chains in each read, if the backend embeds."""
    _: KW_ONLY
    optimal: bool = False
    bound: float | None = None
    feasible: bool = True
    interrupted: bool = False
    note: str = ""
    spin: bool = field(default=False, repr=False)

    @property
    def energy(self) -> float:
        return float(self.energies[0])

    @property
    def best(self) -> Any:
        """The lowest read: a 0/1 vector, or a dict of bits by label if the model had labels."""
        if self.variables is None:
            return self.samples[0].astype(np.int64)
        return dict(zip(self.variables, self.samples[0].tolist(), strict=True))

    @property
    def solution(self) -> Any:
        """The lowest read in the model's own variables and values."""
        if self.spin:
            return {label: 2 * bit - 1 for label, bit in self.best.items()}
        return self.best


class QuboJob(Job[QuboResult]):
    """Minimise x'Qx over bits x.

    `Q` is a square array, a SciPy sparse matrix, a dict of `(u, v): weight`, or a dimod binary
    quadratic model; in a spin model, bit 1 stands for spin +1. `reads` and `sweeps` default to
    the backend's own. Only simulated annealers have sweeps.
    """

    kind = "anneal"
    task = "qubo"

    matrix: QuboMatrix
    offset: float
    variables: Labels | None
    reads: int | None
    sweeps: int | None
    # A job stores these only when they are set, so that older journals still know a plain job.
    method: Method = "anneal"
    time_limit: float | None = None
    target: float | None = None
    initial: Bits | None = None
    decompose: bool | None = None
    spin: bool = False

    def __init__(
        self,
        Q: Any,
        method: str | QAOA = "anneal",
        time_limit: float | None = None,
        target: float | None = None,
        initial: Any = None,
        decompose: bool | None = None,
        *,
        reads: int | None = None,
        sweeps: int | None = None,
        seed: int | None = None,
    ) -> None:
        offset, variables, spin = 0.0, None, False
        if hasattr(Q, "to_qubo"):
            variables, spin = tuple(Q.variables), Q.vartype.name == "SPIN"
            Q, offset = _from_bqm(Q)
        elif isinstance(Q, Mapping) and not sparse.issparse(Q):
            Q, variables = _from_weights(Q)
        matrix = _symmetric(Q)
        settings: dict[str, Any] = {}
        if method != "anneal":
            settings["method"] = _method(method)
        if time_limit is not None:
            settings["time_limit"] = positive_number("time_limit", time_limit)
        if target is not None:
            settings["target"] = float(real_array("target", target, 0))
        if initial is not None:
            settings["initial"] = _initial_bits(initial, variables, matrix.shape[0], spin)
        if decompose is not None:
            if not isinstance(decompose, bool | np.bool_):
                raise TypeError(f"decompose must be True, False or None, got {decompose!r}")
            settings["decompose"] = bool(decompose)
        if spin:
            settings["spin"] = True
        super().__init__(
            seed,
            matrix=matrix,
            offset=float(real_array("the offset of Q", offset, 0)),
            variables=variables,
            reads=reads if reads is None else whole_number("reads", reads),
            sweeps=sweeps if sweeps is None else whole_number("sweeps", sweeps),
            **settings,
        )

    def result(self, bits: Bits, chain_breaks: Floats | None = None, **fields: Any) -> QuboResult:
        """The result that holds these reads, with their energies and lowest first."""
        energies = qubo_energies(self.matrix, bits) + self.offset
        order = np.argsort(energies, kind="stable")
        breaks = None if chain_breaks is None else chain_breaks[order]
        return QuboResult(
            bits[order], energies[order], self.variables, breaks, spin=self.spin, **fields
        )


def _method(method: object) -> Method:
    if isinstance(method, QAOA):
        return method
    if method == "qaoa":
        return QAOA()
    if method == "exact":
        return "exact"
    raise ValueError(f"method must be 'anneal', 'exact', 'qaoa' or a QAOA, got {method!r}")


def _initial_bits(initial: Any, variables: Labels | None, size: int, spin: bool) -> Bits:
    """A starting point as bits in the order of the columns. A spin model's may hold spins."""
    if isinstance(initial, Mapping):
        labels = range(size) if variables is None else variables
        missing = [label for label in labels if label not in initial]
        if missing:
            raise ValueError(f"initial has no value for the variable {missing[0]!r}")
        initial = [initial[label] for label in labels]
    values = real_array("initial", initial, 1)
    if len(values) != size:
        raise ValueError(f"initial must have {size} values, got {len(values)}")
    wrong = values[~np.isin(values, (-1, 0, 1) if spin else (0, 1))]
    if len(wrong):
        raise ValueError(f"initial must hold {'spins' if spin else 'bits'}, got {wrong[0]:g}")
    return frozen((values > 0).astype(np.uint8))


def qubo_energies(matrix: QuboMatrix, bits: Bits) -> Floats:
    """x'Qx for each row x of `bits`, where Q is symmetric."""
    if not isinstance(matrix, np.ndarray):
        columns = np.ascontiguousarray(bits.T, dtype=np.float64)
        energies: Floats = np.einsum("ir,ir->r", matrix @ columns, columns)
        return energies
    # Not BLAS: its threads spin after a product, and would halve the speed of the next anneal.
    matrix = frozen(np.ascontiguousarray(matrix).view())
    parts = spans(len(bits), max(8 * _SHARE // max(matrix.size, 1), 8))
    return np.concatenate(
        thread_map(lambda part: _energies(matrix, bits[part].astype(np.float64, "C")), parts)
    )


def _from_bqm(bqm: Any) -> tuple[QuboMatrix, float]:
    """The Q and offset of a dimod model, over bits in the order of its variables."""
    import dimod

    binary: Any = dimod.BinaryQuadraticModel(bqm, dtype=np.float64)
    binary.change_vartype("BINARY")
    linear, (rows, columns, weights), offset = binary.to_numpy_vectors(bqm.variables)
    diagonal = np.arange(len(linear))
    ends = np.concatenate((diagonal, rows)), np.concatenate((diagonal, columns))
    values = real_array("Q", np.concatenate((linear, weights)), 1)
    return sparse.csr_array((values, ends), shape=(len(linear),) * 2), offset


def _from_weights(weights: Mapping[Any, Any]) -> tuple[Any, Labels]:
    index: dict[Hashable, int] = {}
    ends = []
    for key in weights:
        if not isinstance(key, tuple) or len(key) != 2:
            raise ValueError(f"each key of Q must be a pair of variables, got {key!r}")
        ends += [index.setdefault(label, len(index)) for label in key]
    rows, columns = np.array(ends, dtype=np.intp).reshape(-1, 2).T
    values = real_array("Q", list(weights.values()), 1)
    return sparse.coo_array((values, (rows, columns)), shape=(len(index),) * 2), tuple(index)


def _symmetric(Q: Any) -> QuboMatrix:
    """(Q + Q') / 2 in memory of its own, from a square matrix of finite numbers."""
    # An array of floats is checked as it is folded, which saves two passes over it.
    if not sparse.issparse(Q) and not (type(Q) is np.ndarray and Q.dtype == np.float64):
        Q = real_array("Q", Q, 2)
    if Q.ndim != 2 or Q.shape[0] != Q.shape[1]:
        raise ValueError(f"Q must be square, got shape {Q.shape}")
    # A sparse matrix this large and this full is faster as an array.
    if sparse.issparse(Q) and Q.nnz > max(Q.shape[0] ** 2 // 3, 1000):
        Q = real_array("Q", Q.toarray(), 2)
    if sparse.issparse(Q):
        half = sparse.csr_array(Q)
        half.data = real_array("Q", half.data, 1) / 2
        matrix = half + half.T  # which drops the zeros
        matrix.sum_duplicates()
        return matrix
    given, matrix = frozen(np.ascontiguousarray(Q).view()), np.empty(Q.shape)
    bands = spans(len(Q), max(_SHARE // max(len(Q), 1), _TILE))
    if not all(thread_map(lambda rows: _fold(given, matrix, rows.start, rows.stop), bands)):
        real_array("Q", Q, 2)  # raises the error that says where
        raise ValueError("Q has entries so large that their sum overflows")
    return frozen(matrix)


@jit
def _fold(given: Floats, matrix: Floats, start: int, stop: int) -> bool:
    """Fill rows `start` to `stop` up to the diagonal, and their mirror image. True if finite."""
    finite = True
    for left in range(0, stop, _TILE):
        for row in range(max(start, left), stop):
            # Unsigned indices spare Numba a test for wrapping round.
            i, right = np.uintp(row), min(left + _TILE, row + 1)
            for j in range(np.uintp(left), np.uintp(right)):
                matrix[i, j] = matrix[j, i] = entry = (given[i, j] + given[j, i]) / 2
                finite &= abs(entry) < np.inf
    return finite


@jit
def _energies(matrix: Floats, reads: Floats) -> Floats:
    # Rows are added up before the one dot product, since only that order vectorises.
    fields = np.zeros(reads.shape)
    for i in range(len(matrix)):
        for read in range(len(reads)):
            if reads[read, i]:
                fields[read, i] += matrix[i, i] / 2
                for j in range(i):
                    fields[read, j] += matrix[i, j]
    energies: Floats = 2 * (fields * reads).sum(axis=1)
    return energies
