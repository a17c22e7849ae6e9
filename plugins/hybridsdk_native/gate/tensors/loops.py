"""The one compiled loop behind every tensor network."""

from typing import Any

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from hybridsdk.plugin import Floats, Indices, jit
from hybridsdk_native.vectors import LANES, load, spread, store, total

SCALAR_LEFT, SCALAR_OUT, ADDS, CONJUGATES = 1, 2, 4, 8


@jit
def repeat(
    steps: Indices,
    offsets: NDArray[np.uint32],
    memory: Floats,
    places: Indices,
    first: Floats,
    second: Floats,
    outputs: Floats,
) -> None:
    """Run the steps on each row of `first` and `second`, and add the results to `outputs`.

    `places` says where those three stand in `memory`. A step is a row of seven numbers: the places
    of its result and its two operands, its start in `offsets`, the entries of its result, the
    products in each entry, and its flags. An entry is a real part and then an imaginary part, and
    a part is `LANES` numbers, or one if the tensor is the same in every lane.
    """
    for row in range(len(outputs)):
        for i in range(uintp(first.shape[1])):
            memory[uintp(places[0]) + i] = first[row, i]
        for i in range(uintp(second.shape[1])):
            memory[uintp(places[1]) + i] = second[row, i]
        for step in range(uintp(len(steps))):
            out, left, right, at = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
            terms, flags = steps[step, 5], steps[step, 6]
            if terms == 2 and flags <= SCALAR_LEFT:  # most steps, so they get a loop of their own
                for _ in range(steps[step, 4]):
                    a, b = left + offsets[uintp(at)], right + offsets[uintp(at + 1)]
                    c, d = left + offsets[uintp(at + 2)], right + offsets[uintp(at + 3)]
                    real = imag = spread(0.0)
                    if flags:
                        real, imag = _add_scaled(real, imag, memory, a, b)
                        real, imag = _add_scaled(real, imag, memory, c, d)
                    else:
                        real, imag = _add_product(real, imag, memory, a, b)
                        real, imag = _add_product(real, imag, memory, c, d)
                    store(memory, out, real)
                    store(memory, out + LANES, imag)
                    at, out = at + 4, out + 2 * LANES
                continue
            for _ in range(steps[step, 4]):
                real = imag = spread(0.0)
                for _ in range(terms):
                    a, b = left + offsets[uintp(at)], right + offsets[uintp(at + 1)]
                    at += 2
                    if flags & SCALAR_LEFT:
                        real, imag = _add_scaled(real, imag, memory, a, b)
                    else:
                        real, imag = _add_product(real, imag, memory, a, b)
                if flags & CONJUGATES:
                    imag = imag * -1.0
                if flags & SCALAR_OUT:
                    if not flags & ADDS:
                        memory[uintp(out)] = memory[uintp(out + 1)] = 0.0
                    memory[uintp(out)] += total(real)
                    memory[uintp(out + 1)] += total(imag)
                    out += 2
                else:
                    if flags & ADDS:
                        real = real + load(memory, out)
                        imag = imag + load(memory, out + LANES)
                    store(memory, out, real)
                    store(memory, out + LANES, imag)
                    out += 2 * LANES
        for i in range(uintp(outputs.shape[1])):
            outputs[row, i] += memory[uintp(places[2]) + i]


@jit
def _add_product(real: Any, imag: Any, memory: Floats, a: int, b: int) -> tuple[Any, Any]:
    a_real, a_imag = load(memory, a), load(memory, a + LANES)
    b_real, b_imag = load(memory, b), load(memory, b + LANES)
    return real + a_real * b_real - a_imag * b_imag, imag + a_real * b_imag + a_imag * b_real


@jit
def _add_scaled(real: Any, imag: Any, memory: Floats, a: int, b: int) -> tuple[Any, Any]:
    """As `_add_product`, for an entry `a` that is the same in every lane."""
    a_real, a_imag = memory[uintp(a)], memory[uintp(a + 1)]
    b_real, b_imag = load(memory, b), load(memory, b + LANES)
    return real + b_real * a_real - b_imag * a_imag, imag + b_imag * a_real + b_real * a_imag
