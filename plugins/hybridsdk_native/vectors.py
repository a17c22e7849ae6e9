"""Vectors of 16 floats, or of 32 integers, for compiled code.

LLVM maps them onto the processor's own registers, whatever their width. Its loop vectoriser cannot
find the first flip to accept, and on rows this short it spends longer on overlap checks than on
sums. Vectors combine with each other and with numbers by Python's operators. Integers wrap round.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model, type_callable
from numpy.typing import NDArray

from hybridsdk.plugin import jit

LANES = 16
INTEGER_LANES = 32
_MASK = ir.VectorType(ir.IntType(1), LANES)

# Typed for the checker: Numba declares no types for these.
intrinsic: Callable[[Any], Any] = extending.intrinsic
lower_builtin: Callable[..., Callable[[Any], Any]] = extending.lower_builtin


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = INTEGER_LANES if isinstance(dtype, types.Integer) else LANES
        super().__init__(f"Vector({dtype}, {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        number = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(number, vector.lanes))  # type: ignore[no-untyped-call]


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    """A vector as it is, or a number in every lane."""
    if isinstance(given, Vector):
        return value
    empty = context.get_value_type(vector)(None)
    number = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(empty, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, vector.lanes)(None))


def _define(operation: Any, on_integers: str, on_floats: str = "") -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _spread(context, builder, values[1], signature.args[1], signature.args[0])
        if isinstance(signature.args[0].dtype, types.Integer):
            return getattr(builder, on_integers)(values[0], right)
        return getattr(builder, on_floats)(values[0], right, flags=["contract"])


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.and_, "and_")
_define(operator.xor, "xor")


def _address(context: Any, builder: Any, array: Any, vector: Vector, values: Any) -> Any:
    data = context.make_array(array)(context, builder, values[0]).data
    pointer = context.get_value_type(vector).as_pointer()
    return builder.bitcast(builder.gep(data, [values[1]]), pointer)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """The vector at `array.flat[start]` of a contiguous array. Bounds are not checked."""
    vector = Vector(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, vector, values)
        return builder.load(address, align=1, typ=context.get_value_type(vector))

    return vector(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, vector, values), align=1)

    return types.none(array, types.intp, Vector(array.dtype)), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A float in each of `LANES` lanes."""
    vector = Vector(types.float64)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], types.float64, vector)

    return vector(types.float64), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector of floats, by adding its halves until one lane is left."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums, places = values[0], list(range(vector.lanes))
        while half := sums.type.count // 2:
            mask: Any = ir.VectorType(cgutils.int32_t, half)
            halves = places[:half], places[half : 2 * half]
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, mask(one)) for one in halves))
        return builder.extract_element(sums, cgutils.int32_t(0))

    return vector.dtype(vector), generate


@intrinsic
def below(_: Any, vector: Any, limit: Any) -> Any:
    """An integer with a bit set for each lane in which `vector < limit`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        right = _spread(context, builder, values[1], limit, vector)
        lanes = builder.bitcast(builder.fcmp_ordered("<", values[0], right), ir.IntType(LANES))
        return builder.zext(lanes, cgutils.intp_t)

    return types.intp(vector, limit), generate


@intrinsic
def only(_: Any, vector: Any, lanes: Any) -> Any:
    """The vector with zeros in the lanes whose bits are not set in `lanes`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        mask = builder.bitcast(builder.trunc(values[1], ir.IntType(LANES)), _MASK)
        return builder.select(mask, values[0], values[0].type(None))

    return vector(vector, types.intp), generate


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.intp(types.intp), generate


@intrinsic
def less(_: Any, left: Any, right: Any) -> Any:
    """For vectors of integers: -1 in each lane in which `left < right`, and 0 in the others."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sext(builder.icmp_signed("<", *values), values[0].type)

    return left(left, left), generate


@intrinsic
def widened(_: Any, vector: Any, dtype: Any) -> Any:
    """A vector of integers in a wider type."""
    wide = Vector(dtype.instance_type)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sext(values[0], context.get_value_type(wide))

    return wide(vector, dtype), generate


@intrinsic
def saturated(_: Any, vector: Any) -> Any:
    """A vector of integers as bytes, with those past 127 in size cut down to it."""
    narrow = Vector(types.int8)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        value = values[0]
        for beyond, limit in ((">", 127), ("<", -127)):
            bound = value.type([limit] * INTEGER_LANES)
            value = builder.select(builder.icmp_signed(beyond, value, bound), bound, value)
        return builder.trunc(value, context.get_value_type(narrow))

    return narrow(vector), generate


@intrinsic
def repeated(_: Any, word: Any) -> Any:
    """A vector of bytes that repeats the four in `word`. Loads do that faster than for one byte."""
    narrow = Vector(types.int8)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        empty = ir.VectorType(cgutils.int32_t, INTEGER_LANES // 4)(None)
        first = builder.insert_element(empty, values[0], cgutils.int32_t(0))
        words = builder.shuffle_vector(first, empty, empty)
        return builder.bitcast(words, context.get_value_type(narrow))

    return narrow(types.uint32), generate


@jit
def aligned(size: int, dtype: Any) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(size + 64, dtype)
    start = -np.intp(spare.ctypes.data) % 64 // spare.itemsize
    return spare[start : start + size]
