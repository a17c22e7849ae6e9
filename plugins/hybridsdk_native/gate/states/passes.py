"""The compiled passes over a state.

A state is held as two rows, real parts then imaginary, so that its loops vectorise. Offsets are
unsigned, which spares each access Numba's test for a negative index.
"""

import math

import numpy as np
from numpy import uintp

from hybridsdk.plugin import Complexes, Floats, Indices, jit
from hybridsdk_native.gate.states.program import DIAGONAL, LAYER, PERMUTATION, Program

_FEW_PARITIES = 6  # of three or more bits, which are quicker one at a time
CACHED_QUBITS = 12  # past this a pass is bound by memory, so it pays to do two qubits in one


@jit
def simulate(program: Program, qubits: int, angles: Floats, out: Complexes) -> None:
    """Write to each row of `out` the state for the same column of `angles`."""
    passes, terms, factors, matrices, indices = program
    state, spare = np.empty((2, 1 << qubits)), np.empty((2, 1 << qubits))
    gates, touched = np.empty((qubits, 4), np.complex128), np.empty(qubits, np.bool_)
    pairs, turns = np.empty((qubits, qubits)), np.empty(len(terms))
    paired = qubits - qubits % 2 if qubits > CACHED_QUBITS else 0
    for row in range(len(out)):
        for term in range(len(terms)):
            turns[term] = angles[terms[term, 2], row] * factors[term]
        for step in range(len(passes)):
            kind, start, stop = passes[step, 0], passes[step, 1], passes[step, 2]
            if kind == LAYER:
                count = fuse(terms, turns, matrices, start, stop, gates, touched)
                if step == 0:
                    _product_state(gates, state)
                elif 2 * count > qubits:
                    for qubit in range(0, paired, 2):
                        turn_lowest_two(gates, qubit, state, spare)
                        state, spare = spare, state
                    for qubit in range(paired, qubits):
                        turn_lowest(gates, qubit, state, spare)
                        state, spare = spare, state
                else:
                    for qubit in range(qubits):
                        if touched[qubit]:
                            turn(gates, qubit, state)
            elif kind == DIAGONAL:
                diagonal(terms, turns, start, stop, pairs, state, spare)
            elif kind == PERMUTATION:
                permute(indices, start, 1 << (qubits + 1) // 2, state, spare)
                state, spare = spare, state
            else:
                dense(program, start, stop, state, spare)
                state, spare = spare, state
        for i in range(state.shape[1]):
            out[row, i] = complex(state[0, i], state[1, i])


@jit
def fuse(
    terms: Indices,
    turns: Floats,
    matrices: Complexes,
    start: int,
    stop: int,
    gates: Complexes,
    touched: np.ndarray,
) -> int:
    """Multiply a layer's gates into one matrix a qubit. Returns how many qubits have any."""
    for qubit in range(len(gates)):
        gates[qubit, 0], gates[qubit, 1], gates[qubit, 2], gates[qubit, 3] = 1, 0, 0, 1
        touched[qubit] = False
    count = 0
    for term in range(start, stop):
        q, at, half = terms[term, 0], terms[term, 3], turns[term] / 2
        cos, sin = (math.cos(half), math.sin(half)) if half else (1.0, 0.0)
        a = cos * matrices[at] + sin * matrices[at + 4]
        b = cos * matrices[at + 1] + sin * matrices[at + 5]
        c = cos * matrices[at + 2] + sin * matrices[at + 6]
        d = cos * matrices[at + 3] + sin * matrices[at + 7]
        for column in range(2):
            top, bottom = gates[q, column], gates[q, column + 2]
            gates[q, column], gates[q, column + 2] = a * top + b * bottom, c * top + d * bottom
        count += not touched[q]
        touched[q] = True
    return count


@jit
def _scale(state: Floats, source: int, target: int, length: int, factor: complex) -> None:
    """`state[target:][:length] = factor * state[source:][:length]`."""
    for i in range(uintp(length)):
        put(state, uintp(target) + i, factor * get(state, uintp(source) + i))


@jit
def _product_state(gates: Complexes, state: Floats) -> None:
    """A layer applied to all zeros, built by doubling."""
    state[0, 0], state[1, 0] = 1, 0
    for qubit in range(len(gates)):
        zero, one, length = gates[qubit, 0], gates[qubit, 2], uintp(1 << qubit)
        for i in range(length):
            value = get(state, i)
            put(state, i, zero * value)
            put(state, length + i, one * value)


@jit
def turn_lowest(gates: Complexes, qubit: int, state: Floats, out: Floats) -> None:
    """Apply a gate to the lowest bit, and move that bit to the top.

    A whole layer done so restores the order, and every qubit gets the same long loop.
    """
    a, b, c, d = gates[qubit, 0], gates[qubit, 1], gates[qubit, 2], gates[qubit, 3]
    half, one, two = uintp(state.shape[1] // 2), uintp(1), uintp(2)
    for i in range(half):
        zero, unit = get(state, two * i), get(state, two * i + one)
        put(out, i, a * zero + b * unit)
        put(out, half + i, c * zero + d * unit)


@jit
def turn_lowest_two(gates: Complexes, qubit: int, state: Floats, out: Floats) -> None:
    """`turn_lowest` for a qubit and the next, in one pass through memory."""
    a, b, c, d = gates[qubit, 0], gates[qubit, 1], gates[qubit, 2], gates[qubit, 3]
    e, f, g, h = gates[qubit + 1, 0], gates[qubit + 1, 1], gates[qubit + 1, 2], gates[qubit + 1, 3]
    quarter = uintp(state.shape[1] // 4)
    for i in range(quarter):
        at = uintp(4) * i
        v0, v1 = get(state, at), get(state, at + uintp(1))
        v2, v3 = get(state, at + uintp(2)), get(state, at + uintp(3))
        v0, v1, v2, v3 = a * v0 + b * v1, c * v0 + d * v1, a * v2 + b * v3, c * v2 + d * v3
        put(out, i, e * v0 + f * v2)
        put(out, i + quarter, e * v1 + f * v3)
        put(out, i + uintp(2) * quarter, g * v0 + h * v2)
        put(out, i + uintp(3) * quarter, g * v1 + h * v3)


@jit
def get(state: Floats, at: int | uintp) -> complex:
    return complex(state[0, at], state[1, at])


@jit
def put(state: Floats, at: int | uintp, value: complex) -> None:
    state[0, at], state[1, at] = value.real, value.imag


@jit
def turn(gates: Complexes, qubit: int, state: Floats) -> None:
    """Apply one qubit's gate in place."""
    a, b, c, d = gates[qubit, 0], gates[qubit, 1], gates[qubit, 2], gates[qubit, 3]
    stride = uintp(1 << qubit)
    for block in range(0, state.shape[1], 2 << qubit):
        for i in range(uintp(block), uintp(block) + stride):
            zero, unit = get(state, i), get(state, i + stride)
            put(state, i, a * zero + b * unit)
            put(state, i + stride, c * zero + d * unit)


@jit
def diagonal(
    terms: Indices,
    turns: Floats,
    start: int,
    stop: int,
    pairs: Floats,
    state: Floats,
    phases: Floats,
) -> None:
    """Apply phases on parities. Those on one or two bits take no `exp` an amplitude."""
    wide = 0
    for term in range(start, stop):
        wide += terms[term, 0] < 0 and terms[term, 1] != 0
    if wide > _FEW_PARITIES:
        _many_parities(terms, turns, start, stop, state, phases)
        return
    pairs[:] = 0
    constant = 0.0
    for term in range(start, stop):
        low, high, angle = terms[term, 0], terms[term, 1], turns[term]
        if low < 0 and high == 0:
            constant += angle
        elif low < 0:
            _parity_phase(high, _unit(angle), state)
        elif low == high:
            pairs[low, low] += angle
        else:  # x XOR y = x + y - 2xy
            pairs[low, low] += angle
            pairs[high, high] += angle
            pairs[low, high] -= 2 * angle
    first = _unit(constant)
    phases[0, 0], phases[1, 0] = first.real, first.imag
    for high in range(len(pairs)):
        # What setting this bit multiplies by, for each setting of the bits below it.
        base, alone = 1 << high, _unit(pairs[high, high])
        phases[0, base], phases[1, base] = alone.real, alone.imag
        for low in range(high):
            _scale(phases, base, base + (1 << low), 1 << low, _unit(pairs[low, high]))
        multiply(phases, base, phases, base)
    multiply(state, 0, phases, state.shape[1])


@jit
def _many_parities(
    terms: Indices, turns: Floats, start: int, stop: int, state: Floats, spare: Floats
) -> None:
    """One Walsh transform of the angles gives every amplitude's phase."""
    spare[0] = 0
    constant = 0.0
    for term in range(start, stop):
        mask = mask_of(terms, term)
        constant += turns[term] / 2 if mask else turns[term]
        spare[0, mask] -= turns[term] / 2 if mask else 0.0
    angles = walsh(spare)
    for i in range(uintp(len(angles))):
        put(state, i, get(state, i) * _unit(constant + angles[i]))


@jit
def mask_of(terms: Indices, term: int) -> int:
    """The bits on whose parity a diagonal's term depends."""
    low, high = terms[term, 0], terms[term, 1]
    return int(high if low < 0 else 1 << low | 1 << high)


@jit
def walsh(rows: Floats) -> Floats:
    """The Walsh transform of the first of two rows. It is left in one of them."""
    sums: Floats = rows[0]
    other, half, bit = rows[1], uintp(len(sums) // 2), 1
    while bit < len(sums):
        for i in range(half):
            zero, one = sums[uintp(2) * i], sums[uintp(2) * i + uintp(1)]
            other[i], other[half + i] = zero + one, zero - one
        sums, other, bit = other, sums, 2 * bit
    return sums


@jit
def _unit(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle)) if angle else 1 + 0j


@jit
def multiply(state: Floats, start: int, factors: Floats, length: int) -> None:
    """`state[start:][:length] *= factors[:length]`."""
    for i in range(uintp(length)):
        at = uintp(start) + i
        put(state, at, get(state, at) * get(factors, i))


@jit
def _parity_phase(mask: int, phase: complex, state: Floats) -> None:
    for i in range(state.shape[1]):
        parity = i & mask
        for shift in (32, 16, 8, 4, 2, 1):
            parity ^= parity >> shift
        put(state, i, get(state, i) * (phase if parity & 1 else 1 + 0j))


@jit
def permute(tables: Indices, start: int, width: int, state: Floats, out: Floats) -> None:
    for block in range(state.shape[1] // width):
        high, first = tables[start + width + block], uintp(block * width)
        for i in range(uintp(width)):
            target = uintp(high ^ tables[uintp(start) + i])
            out[0, target], out[1, target] = state[0, first + i], state[1, first + i]


@jit
def dense(program: Program, start: int, stop: int, state: Floats, out: Floats) -> None:
    matrix, offsets = program.matrices[program.indices[start] :], program.indices[start + 1 : stop]
    size = len(offsets)
    vector = np.empty(size, np.complex128)
    for base in range(state.shape[1]):
        if not base & offsets[-1]:
            for j in range(size):
                vector[j] = get(state, base + offsets[j])
            for i in range(size):
                total = 0j
                for j in range(size):
                    total += matrix[uintp(i * size + j)] * vector[j]
                put(out, base + offsets[i], total)
