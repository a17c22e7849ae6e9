"""The mixed-integer linear program, and how a polynomial model becomes one."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hybridsdk.arrays import Floats
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.classical import Problem
from hybridsdk.jobs.constrained import NO_BOUND, ConstrainedModel

Term = tuple[tuple[int, ...], int]  # a product of bits, and its weight

_MAX_FACTOR_RANGE = 2**18  # past this, a solver's tolerance on one bit is a whole unit of its sum
_TIGHTENING_PASSES = 5


class IntegerProgram(Problem):
    """Minimise `cost @ x` with `least <= matrix @ x <= most` and `lower <= x <= upper`.

    A classical solver that declares this problem runs `QuboJob(..., method="exact")`, with or
    without constraints. Its `Solution` holds the best `x` that it found, or zeros if it found
    none, and a `bound`: a proven lower bound on the cost, or infinity if nothing is feasible.

    Parameters
    ----------
    model : ConstrainedModel
        The model to linearise. Its variables are the first entries of `x`. Then come the bits of
        integers that are multiplied, and an unknown for each product of bits.
    time_limit : float, optional
        The most seconds that the solver may take.
    seed : int, optional
        For a solver that makes random choices.

    Attributes
    ----------
    cost, lower, upper : ndarray of shape (unknowns,)
        The cost and bounds of each unknown. A missing bound is infinite.
    offset : float
        What the model's objective adds to the cost. A solver can ignore it.
    integrality : ndarray of bool, of shape (unknowns,)
        Whether each unknown must be an integer.
    matrix : csr_array of shape (rows, unknowns)
        The left sides of the constraints.
    least, most : ndarray of shape (rows,)
        The bounds of each left side. A missing bound is infinite.

    Examples
    --------
    >>> from hybridsdk import QuboJob
    >>> from hybridsdk.plugin import IntegerProgram
    >>> IntegerProgram(QuboJob([[-1, 4], [0, -2]]).as_model()).cost.tolist()
    [-1.0, -2.0, 4.0]
    """

    task = "integer program"

    cost: Floats
    offset: float
    matrix: sparse.csr_array
    least: Floats
    most: Floats
    lower: Floats
    upper: Floats
    integrality: NDArray[np.bool_]
    time_limit: float | None

    def __init__(
        self, model: ConstrainedModel, time_limit: float | None = None, *, seed: int | None = None
    ) -> None:
        model = _tightened(model)
        unknowns = _Unknowns(model)
        linear = model.linear.copy()
        linear.resize(linear.shape[0], unknowns.count)
        rows = sparse.csr_array(linear + model.nonlinear @ unknowns.products)
        cost, constants = rows[[0]].toarray()[0], model.nonlinear @ unknowns.constants
        ties, least, most = unknowns.ties(cost, rows[1:].count_nonzero(axis=0) > 0)
        added = unknowns.count - len(model.variables)
        super().__init__(
            seed,
            cost=cost,
            offset=model.offset + float(constants[0]),
            matrix=sparse.vstack([rows[1:], ties], format="csr"),
            least=np.append(model.least - constants[1:], least),
            most=np.append(model.most - constants[1:], most),
            lower=np.append(np.where(model.lower < -NO_BOUND, -np.inf, model.lower), [0] * added),
            upper=np.append(np.where(model.upper > NO_BOUND, np.inf, model.upper), [1] * added),
            integrality=np.arange(unknowns.count) < unknowns.integers,
            time_limit=time_limit,
            shape=cost.shape,
        )


def _tightened(model: ConstrainedModel) -> ConstrainedModel:
    """The model with the bounds that its linear constraints imply for integers of wide range."""
    lower, upper = model.lower.astype(np.float64), model.upper.astype(np.float64)
    if not (wide := upper - lower > _MAX_FACTOR_RANGE).any():
        return model
    lower[lower < -NO_BOUND], upper[upper > NO_BOUND] = -np.inf, np.inf
    linear = np.flatnonzero(np.diff(model.nonlinear.indptr)[1:] == 0)
    # Every constraint becomes `terms @ x <= limit`.
    terms = sparse.vstack([model.linear[linear + 1], -model.linear[linear + 1]], format="coo")
    limits = np.append(model.most[linear], -model.least[linear]) + np.tile(
        model.tolerances[linear], 2
    )
    row, variable, rising = terms.row, terms.col, terms.data > 0
    for _ in range(_TIGHTENING_PASSES):
        least = terms.data * np.where(rising, lower[variable], upper[variable])
        infinite, finite = np.isinf(least), np.nan_to_num(least, neginf=0.0)
        others = np.bincount(row, finite)[row] - finite
        others[np.bincount(row, infinite)[row] > infinite] = -np.inf
        implied = (limits[row] - others) / terms.data
        np.minimum.at(upper, variable[rising], np.floor(implied[rising] + 1e-6))
        np.maximum.at(lower, variable[~rising], np.ceil(implied[~rising] - 1e-6))
    # Bounds that cross mean that nothing is feasible, which the solver finds from the constraints.
    lower = np.where(wide, lower, model.lower).clip(model.lower, model.upper)
    upper = np.where(wide, upper, model.upper).clip(lower, model.upper)
    return replace(model, lower=lower.astype(np.int64), upper=upper.astype(np.int64))


class _Unknowns:
    """The unknowns in which a model's products are `products @ x + constants`."""

    def __init__(self, model: ConstrainedModel) -> None:
        self._lower, self.integers = model.lower, len(model.variables)
        self._bits: dict[int, dict[int, int]] = {}  # the worth of each bit of each integer
        sums: dict[int, list[Term]] = {len(model.variables): [((), 1)]}
        for variable in np.setdiff1d(model.factors, list(sums)).tolist():
            sums[variable] = self._as_bits(model, variable)

        self._products: dict[tuple[int, ...], int] = {}
        self.constants = np.zeros(len(model.factors))
        rows, columns, weights = [], [], []
        for row, factors in enumerate(model.factors.tolist()):
            for terms in itertools.product(*map(sums.__getitem__, factors)):
                bits = tuple(sorted({bit for own, _ in terms for bit in own}))
                weight = float(math.prod(weight for _, weight in terms))
                if bits:
                    rows.append(row)
                    columns.append(self._column(bits))
                    weights.append(weight)
                else:
                    self.constants[row] += weight
        self.count = self.integers + len(self._products)
        self.products = sparse.csr_array(
            (weights, (rows, columns)), shape=(len(model.factors), self.count)
        )

    def ties(self, cost: Floats, constrained: NDArray[np.bool_]) -> tuple[Any, Floats, Floats]:
        """The constraints that make each new unknown what it stands for, with their bounds.

        A product that only the objective holds is tied from the side that its cost pulls it to.
        """
        ties: list[tuple[dict[int, int], float, float]] = []
        for variable, worths in self._bits.items():
            row = {variable: 1} | {bit: -worth for bit, worth in worths.items()}
            ties.append((row, self._lower[variable], self._lower[variable]))
        for bits, column in self._products.items():
            if cost[column] < 0 or constrained[column]:
                ties += [({column: 1, bit: -1}, -np.inf, 0) for bit in bits]
            if cost[column] > 0 or constrained[column]:
                ties.append(({column: 1} | dict.fromkeys(bits, -1), 1 - len(bits), np.inf))
        weights = np.array([weight for row, _, _ in ties for weight in row.values()], dtype=float)
        columns = [column for row, _, _ in ties for column in row]
        ends = np.cumsum([0, *(len(row) for row, _, _ in ties)])
        least, most = np.array([tie[1:] for tie in ties], dtype=float).reshape(-1, 2).T
        return sparse.csr_array((weights, columns, ends), (len(ties), self.count)), least, most

    def _as_bits(self, model: ConstrainedModel, variable: int) -> list[Term]:
        lower, upper = int(model.lower[variable]), int(model.upper[variable])
        if (lower, upper) == (0, 1):
            return [((variable,), 1)]
        if upper - lower > _MAX_FACTOR_RANGE:
            raise Unsuitable(
                f"cannot linearise the products of {model.variables[variable]!r}, which has more "
                f"than {_MAX_FACTOR_RANGE:,} values; give it closer bounds"
            )
        worths = dict(enumerate(model.expansion.places[[variable]].data.tolist(), self.integers))
        self._bits[variable] = worths
        self.integers += len(worths)
        return [((), lower), *(((bit,), worth) for bit, worth in worths.items())]

    def _column(self, bits: tuple[int, ...]) -> int:
        if len(bits) == 1:
            return bits[0]
        return self._products.setdefault(bits, self.integers + len(self._products))
