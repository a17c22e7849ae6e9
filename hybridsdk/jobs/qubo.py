"""The QUBO job and its result."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from hybridsdk.arrays import Bits, Floats, frozen, real_array, whole_number
from hybridsdk.jobs.base import Job, Result

QuboMatrix: TypeAlias = Floats | sparse.csr_array
Labels: TypeAlias = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class QuboResult(Result):
    """Every read, lowest energy first. Energies are computed from the caller's own model."""

    samples: Bits = field(repr=False)
    energies: Floats = field(repr=False)
    variables: Labels | None = field(default=None, repr=False)
    """The label of each column of `samples`, if the model had labels."""
    chain_breaks: Floats | None = field(default=None, repr=False)
    """The fraction of broken chains in each read, if the backend embeds."""

    @property
    def energy(self) -> float:
        return float(self.energies[0])

    @property
    def best(self) -> Any:
        """The lowest read: a 0/1 vector, or a dict of bits by label if the model had labels."""
        if self.variables is None:
            return self.samples[0].astype(np.int64)
        return dict(zip(self.variables, self.samples[0].tolist(), strict=True))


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

    def __init__(
        self,
        Q: Any,
        *,
        reads: int | None = None,
        sweeps: int | None = None,
        seed: int | None = None,
    ) -> None:
        offset, variables = 0.0, None
        if hasattr(Q, "to_qubo"):
            weights, offset = Q.to_qubo()
            Q, variables = _from_weights(weights, tuple(Q.variables))
        elif isinstance(Q, Mapping) and not sparse.issparse(Q):
            Q, variables = _from_weights(Q, ())
        super().__init__(
            seed,
            matrix=_symmetric(Q),
            offset=float(real_array("the offset of Q", offset, 0)),
            variables=variables,
            reads=reads if reads is None else whole_number("reads", reads),
            sweeps=sweeps if sweeps is None else whole_number("sweeps", sweeps),
        )


def qubo_energies(matrix: QuboMatrix, bits: Bits) -> Floats:
    """x'Qx for each row x of `bits`."""
    columns = np.ascontiguousarray(bits.T, dtype=np.float64)
    energies: Floats = np.einsum("ir,ir->r", matrix @ columns, columns)
    return energies


def _from_weights(weights: Mapping[Any, Any], known: Labels) -> tuple[Any, Labels]:
    index = {label: i for i, label in enumerate(known)}
    ends = []
    for key in weights:
        if not isinstance(key, tuple) or len(key) != 2:
            raise ValueError(f"each key of Q must be a pair of variables, got {key!r}")
        ends += [index.setdefault(label, len(index)) for label in key]
    rows, columns = np.array(ends, dtype=np.intp).reshape(-1, 2).T
    values = real_array("Q", list(weights.values()), 1)
    return sparse.coo_array((values, (rows, columns)), shape=(len(index),) * 2), tuple(index)


def _symmetric(Q: Any) -> QuboMatrix:
    if sparse.issparse(Q):
        Q = sparse.csr_array(Q)
        Q.data = real_array("Q", Q.data, 1).copy()
    else:
        Q = real_array("Q", Q, 2)
    if Q.ndim != 2 or Q.shape[0] != Q.shape[1]:
        raise ValueError(f"Q must be square, got shape {Q.shape}")
    matrix: QuboMatrix = Q + Q.T
    matrix *= 0.5
    if isinstance(matrix, np.ndarray):
        return frozen(matrix)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
