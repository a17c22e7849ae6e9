"""Vectors of doubles for compiled code, which LLVM maps onto the processor's own registers.

Without `fastmath`, Numba neither fuses a product with a sum nor vectorises a sum over a loop.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 32
_VECTOR: Any = ir.VectorType(ir.DoubleType(), LANES)

intrinsic: Callable[[Any], Any] = extending.intrinsic  # Numba declares no type for it


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@extending.register_model(_Lanes)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)  # type: ignore[no-untyped-call]


_LANES = _Lanes()


def _address(context: Any, builder: Any, array: Any, values: Any) -> Any:
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, places: list[int]) -> Any:
    mask: Any = ir.VectorType(cgutils.int32_t, len(places))
    return builder.shuffle_vector(vector, vector, mask(places))


def _fused(builder: Any, *vectors: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    name = f"llvm.fmuladd.v{LANES}f64"
    function = cgutils.get_or_insert_function(builder.module, signature, name)  # type: ignore[no-untyped-call]
    return builder.call(function, vectors)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + LANES]` of a contiguous array. Bounds are not checked."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values), align=8, typ=_VECTOR)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values), align=8)

    return types.none(array, types.intp, _LANES), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A number in every lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], cgutils.int32_t(0))
        return _shuffled(builder, first, [0] * LANES)

    return _LANES(types.float64), generate


@intrinsic
def add_product(_: Any, start: Any, left: Any, right: Any) -> Any:
    """`start + left * right`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _fused(builder, values[1], values[2], values[0])

    return _LANES(_LANES, _LANES, _LANES), generate


@intrinsic
def subtract_product(_: Any, start: Any, left: Any, right: Any) -> Any:
    """`start - left * right`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _fused(builder, builder.fneg(values[1]), values[2], values[0])

    return _LANES(_LANES, _LANES, _LANES), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums, places = values[0], list(range(LANES))
        while (half := sums.type.count // 2) > 0:
            low, high = places[:half], places[half : 2 * half]
            sums = builder.fadd(_shuffled(builder, sums, low), _shuffled(builder, sums, high))
        return builder.extract_element(sums, cgutils.int32_t(0))

    return types.float64(_LANES), generate
