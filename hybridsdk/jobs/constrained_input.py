"""Turns dimod's constrained models and higher-order polynomials into a `ConstrainedModel`."""

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from hybridsdk.arrays import real_array
from hybridsdk.jobs.constrained import ConstrainedModel
from hybridsdk.jobs.qubo_matrix import Labels

Terms = Iterable[tuple[Sequence[Hashable], Any]]

MAX_DEGREE = 16
_MAX_SPIN_TERMS = 2**22  # a product of k spins is 2**k products of bits


def is_constrained(Q: Any) -> bool:
    """Whether `Q` needs more than a matrix: it has constraints, integers or other degrees."""
    if isinstance(Q, Mapping) and not sparse.issparse(Q):
        return hasattr(Q, "vartype") or not all(
            isinstance(term, tuple) and len(term) == 2 for term in Q
        )
    # dimod's quadratic and constrained models have the first, and its discrete ones the second.
    return hasattr(Q, "lower_bound") or hasattr(Q, "num_cases")


def constrained_model(Q: Any) -> ConstrainedModel:
    """The model in a dimod CQM, quadratic model or polynomial, or in a dict of weights by term."""
    import dimod

    if isinstance(Q, Mapping):
        return _from_polynomial(Q)
    if isinstance(Q, dimod.DiscreteQuadraticModel):
        raise TypeError(
            "a discrete model needs a bit for each case; pass "
            "dimod.CQM.from_discrete_quadratic_model(model)"
        )
    if not isinstance(Q, dimod.ConstrainedQuadraticModel):
        objective = dimod.QuadraticModel()  # since dimod takes no view of another model's objective
        objective.update(Q)
        Q = dimod.CQM()  # type: ignore[no-untyped-call]
        Q.set_objective(objective)
    return _from_cqm(Q)


def _from_cqm(cqm: Any) -> ConstrainedModel:
    vartypes = {label: cqm.vartype(label).name for label in cqm.variables}
    for label, vartype in vartypes.items():
        if vartype == "REAL":
            raise ValueError(
                f"the variable {label!r} is continuous, and a QUBO has none such; make it an "
                "integer in some small unit, or give the model to a MILP solver"
            )
    if "SPIN" in vartypes.values():
        cqm = cqm.spin_to_binary()
    rows, limits = [_terms(cqm.objective)], {}
    for label, constraint in cqm.constraints.items():
        left, sense = constraint.lhs, constraint.sense.value
        if left.is_soft():
            raise ValueError(
                f"the constraint {label!r} is soft, and only hard ones are supported; remove its "
                "weight, or write its penalty into the objective"
            )
        right = float(constraint.rhs - left.offset)
        if not math.isfinite(right):
            raise ValueError(f"the right side of the constraint {label!r} is {right}")
        rows.append(_terms(left))
        limits[label] = -math.inf if sense == "<=" else right, math.inf if sense == ">=" else right
    bounds = [
        (math.ceil(cqm.lower_bound(label)), math.floor(cqm.upper_bound(label)))
        for label in vartypes
    ]
    return _assemble(vartypes, bounds, rows, cqm.objective.offset, limits)


def _terms(expression: Any) -> Iterator[tuple[Labels, float]]:
    yield from (((label,), weight) for label, weight in expression.iter_linear())
    yield from (((u, v), weight) for u, v, weight in expression.iter_quadratic())


def _from_polynomial(polynomial: Mapping[Any, Any]) -> ConstrainedModel:
    terms: list[tuple[Labels, float]] = []
    weights = real_array("Q", list(polynomial.values()), 1)
    ranks = _ranks(polynomial)
    for term, weight in zip(polynomial, weights.tolist(), strict=True):
        ordered = term if isinstance(term, tuple) else sorted(term, key=ranks.__getitem__)
        labels = tuple(dict.fromkeys(ordered))
        if len(labels) > MAX_DEGREE:
            raise ValueError(f"a term may have {MAX_DEGREE} variables, and one has {len(labels)}")
        terms.append((labels, weight))
    vartype = getattr(getattr(polynomial, "vartype", None), "name", "BINARY")
    vartypes = {label: vartype for labels, _ in terms for label in labels}
    if vartype == "SPIN":
        terms = _over_bits(terms, list(vartypes))
    offset = sum(weight for labels, weight in terms if not labels)
    objective = [term for term in terms if term[0]]
    return _assemble(vartypes, [(0, 1)] * len(vartypes), [objective], offset, {})


def _ranks(terms: Iterable[Any]) -> dict[Hashable, int]:
    """Variables by the terms that hold them, since sets and drawn labels sort anew in each run."""
    places: dict[Hashable, list[int]] = {}
    for place, term in enumerate(terms):
        if not isinstance(term, tuple | frozenset):
            raise ValueError(f"each key of Q must be a tuple of variables, got {term!r}")
        for label in term:
            places.setdefault(label, []).append(place)
    ordered = sorted(places, key=lambda label: (places[label], repr(label)))
    return {label: rank for rank, label in enumerate(ordered)}


def _over_bits(
    terms: list[tuple[Labels, float]], variables: list[Hashable]
) -> list[tuple[Labels, float]]:
    """A polynomial of spins s, multiplied out with s = 2x - 1."""
    if (count := sum(2 ** len(labels) for labels, _ in terms)) > _MAX_SPIN_TERMS:
        raise ValueError(
            f"over bits this polynomial of spins has up to {count:,} terms, and the limit is "
            f"{_MAX_SPIN_TERMS:,}"
        )
    order = {label: index for index, label in enumerate(variables)}
    expanded: dict[Labels, float] = {}
    for labels, weight in terms:
        for size in range(len(labels) + 1):
            share = weight * 2**size * (-1) ** (len(labels) - size)
            for subset in itertools.combinations(sorted(labels, key=order.__getitem__), size):
                expanded[subset] = expanded.get(subset, 0.0) + share
    return list(expanded.items())


def _assemble(
    vartypes: dict[Hashable, str],
    bounds: list[tuple[int, int]],
    rows: Sequence[Terms],
    offset: float,
    limits: dict[Hashable, tuple[float, float]],
) -> ConstrainedModel:
    size, index = len(vartypes), {label: i for i, label in enumerate(vartypes)}
    products: dict[tuple[int, ...], int] = {}
    columns, weights, ends = [], [], [0]
    for terms in rows:
        for labels, weight in terms:
            if not weight:
                continue
            if len(labels) == 1:
                columns.append(index[labels[0]])
            else:
                product = tuple(sorted(map(index.__getitem__, labels)))
                columns.append(size + products.setdefault(product, len(products)))
            weights.append(weight)
        ends.append(len(columns))
    matrix = sparse.csr_array(
        (np.array(real_array("the model's coefficients", weights, 1)), columns, ends),
        shape=(len(rows), size + len(products)),
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    degree = max(map(len, products), default=2)
    factors = [product + (size,) * (degree - len(product)) for product in products]
    lower, upper = np.array(bounds, dtype=np.int64).reshape(-1, 2).T.copy()
    least, most = np.array(list(limits.values())).reshape(-1, 2).T.copy()
    return ConstrainedModel(
        variables=tuple(vartypes),
        vartypes=tuple(vartypes.values()),
        lower=lower,
        upper=upper,
        linear=matrix[:, :size],
        nonlinear=matrix[:, size:],
        factors=np.array(factors, dtype=np.intp).reshape(-1, degree),
        offset=float(real_array("the offset of Q", offset, 0)),
        constraints=tuple(limits),
        least=least,
        most=most,
    )
