"""Flips in one read of a sparse QUBO, in the signs and fields that `route` describes."""

import numpy as np

from hybridsdk.plugin import Bits, Floats, jit
from hybridsdk_native.anneal.sparse import Rows


@jit
def fields_and_signs(rows: Rows, bits: Bits) -> tuple[Floats, Floats]:
    starts, columns, weights = rows
    fields, signs = np.empty(len(bits)), np.empty(len(bits))
    for i in range(len(bits)):
        field = 0.0
        for k in range(starts[i], starts[i + 1]):
            field += weights[k] * (0.5 if columns[k] == i else bits[columns[k]])
        fields[i], signs[i] = field, 1 - 2.0 * bits[i]
    return fields, signs


@jit
def flip(rows: Rows, fields: Floats, signs: Floats, i: int) -> float:
    """Flip one variable, and return what that cost."""
    starts, columns, weights = rows
    sign, field = signs[i], fields[i]
    for k in range(starts[i], starts[i + 1]):
        fields[columns[k]] += sign * weights[k]
    signs[i], fields[i] = -sign, field
    return float(sign * field)
