"""Names for the array types in use, and the checks that turn users' input into them."""

from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Indices = NDArray[np.intp]
Seeds = NDArray[np.uint64]
Bits = NDArray[np.uint8]

MAX_DENSE_BYTES = 2**31

AnyArray = TypeVar("AnyArray", bound=NDArray[Any])


def frozen(array: AnyArray) -> AnyArray:
    """Mark an array read-only, and return it."""
    array.flags.writeable = False
    return array


def dense(X: Any) -> Any:
    """A sparse matrix as an array, if that fits in memory. Anything else passes through."""
    if not hasattr(X, "toarray"):
        return X
    rows, columns = X.shape
    if 8 * rows * columns > MAX_DENSE_BYTES:
        raise ValueError(
            f"X is sparse, and its {rows:,} by {columns:,} entries would take more than the limit "
            f"of {MAX_DENSE_BYTES >> 30} GiB as an array; reduce it first, as TruncatedSVD does"
        )
    return X.toarray()


def real_array(name: str, value: ArrayLike, ndim: int) -> Floats:
    """A read-only copy of `value` as finite floats with `ndim` dimensions."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "c":
            raise ValueError("it is complex")
        array = np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimensions, got shape {array.shape}")
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name} contains NaN or infinity, first at {where}")
    return frozen(array)


def flag(name: str, value: object) -> bool:
    """`value`, which must be True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def whole_number(name: str, value: object, least: int = 1) -> int:
    """`value` as an int of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, got {value}")
    return int(value)


def positive_number(name: str, value: object) -> float:
    """`value` as a finite float above zero."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be positive and finite, got {value}")
    return float(value)
