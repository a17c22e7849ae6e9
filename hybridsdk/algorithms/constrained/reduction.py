"""Makes a polynomial of bits quadratic, with a further bit for each product that it needs."""

import collections
import itertools
from dataclasses import replace

import numpy as np
from scipy import sparse

from hybridsdk.jobs.constrained import ConstrainedModel


def quadratic_model(model: ConstrainedModel) -> ConstrainedModel:
    """A model of degree two with the same minimum, whose first variables are those of `model`.

    A new bit z stands for a product xy. Rosenberg's constraint xy - 2xz - 2yz + 3z <= 0 ties
    them together: its left side is zero where z = xy, and positive everywhere else.
    """
    if model.factors.shape[1] == 2:
        return model
    size = len(model.variables)
    terms = [tuple(factor for factor in term if factor < size) for term in model.factors.tolist()]
    shortened, pairs = _substitute(terms, size)
    count = len(pairs)
    (x, y), z = np.array(pairs).T, size + np.arange(count)
    new_products = np.column_stack([x, y, x, z, y, z]).reshape(-1, 2)
    identity = sparse.eye_array(count)
    return replace(
        model,
        variables=model.variables + tuple(pairs),
        vartypes=model.vartypes + ("BINARY",) * count,
        lower=np.append(model.lower, np.zeros(count, dtype=np.int64)),
        upper=np.append(model.upper, np.ones(count, dtype=np.int64)),
        linear=sparse.block_diag([model.linear, 3 * identity], format="csr"),
        nonlinear=sparse.block_diag(
            [model.nonlinear, sparse.kron(identity, [[1, -2, -2]], format="csr")], format="csr"
        ),
        factors=np.vstack([shortened, new_products]),
        constraints=model.constraints + tuple(pairs),
        least=np.append(model.least, np.full(count, -np.inf)),
        most=np.append(model.most, np.zeros(count)),
    )


def _substitute(
    terms: list[tuple[int, ...]], size: int
) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]]]:
    """The terms cut to two factors, and the pair that each new variable from `size` on replaces.

    Each pass replaces one pair in every long term, and prefers pairs that many terms share.
    """
    substitutes: dict[tuple[int, ...], int] = {}
    while long := [index for index, term in enumerate(terms) if len(term) > 2]:
        uses = collections.Counter(
            pair for index in long for pair in itertools.combinations(terms[index], 2)
        )
        for index in long:
            pairs = itertools.combinations(terms[index], 2)
            pair = max(pairs, key=lambda pair: (pair in substitutes, uses[pair]))
            new = substitutes.setdefault(pair, size + len(substitutes))
            terms[index] = tuple(sorted({*terms[index], new} - {*pair}))
    return terms, list(substitutes)
