"""The adjoint pass: a circuit run backwards on a state and on an objective's gradient by it.

That gradient, the costate, is the vector whose product with a small change in the state has the
change in the objective as its real part.
"""

import math

import numpy as np
from numpy import uintp

from hybridsdk.plugin import Complexes, Floats, jit
from hybridsdk_native.gate.states import passes
from hybridsdk_native.gate.states.passes import get, put
from hybridsdk_native.gate.states.program import DIAGONAL, LAYER, PERMUTATION, Program
from hybridsdk_native.vectors import LANES, load, spread, total


@jit
def differentiate(
    program: Program,
    undoing: Program,
    qubits: int,
    angles: Floats,
    states: Complexes,
    costates: Complexes,
    out: Floats,
) -> None:
    """Write to each row of `out` the objective's derivative by each term's angle.

    `undoing` is the program with its permutations and dense gates inverted.
    """
    steps, terms, factors, matrices, _ = program
    size = 1 << qubits
    state, costate, spare = np.empty((2, size)), np.empty((2, size)), np.empty((2, size))
    phases, pairs = np.empty((2, size)), np.empty((qubits, qubits))
    gates, touched = np.empty((qubits, 4), np.complex128), np.empty(qubits, np.bool_)
    turns, torques = np.empty(len(terms)), np.empty((qubits, 2), np.complex128)
    paired = qubits - qubits % 2 if qubits > passes.CACHED_QUBITS else 0
    for row in range(len(out)):
        for term in range(len(terms)):
            turns[term] = angles[terms[term, 2], row] * factors[term]
        for i in range(uintp(size)):
            put(state, i, states[row, i])
            put(costate, i, costates[row, i])
        for step in range(len(steps) - 1, -1, -1):
            kind, start, stop = steps[step, 0], steps[step, 1], steps[step, 2]
            if kind == LAYER:
                count = passes.fuse(terms, turns, matrices, start, stop, gates, touched)
                _invert(gates)
                if step == 0:
                    _undo_product_state(gates, state, costate, torques)
                elif 2 * count > qubits:
                    for qubit in range(0, paired, 2):
                        passes.turn_lowest_two(gates, qubit, state, spare)
                        passes.turn_lowest_two(gates, qubit, costate, state)
                        state, costate, spare = spare, state, costate
                        _torque(state, costate, size // 4, size, torques, qubit)
                        _torque(state, costate, size // 2, size, torques, qubit + 1)
                    for qubit in range(paired, qubits):
                        passes.turn_lowest(gates, qubit, state, spare)
                        passes.turn_lowest(gates, qubit, costate, state)
                        state, costate, spare = spare, state, costate
                        _torque(state, costate, size // 2, size, torques, qubit)
                else:
                    for qubit in range(qubits):
                        if touched[qubit]:
                            passes.turn(gates, qubit, state)
                            passes.turn(gates, qubit, costate)
                            _torque(state, costate, 1 << qubit, size, torques, qubit)
                _by_turns(program, turns, start, stop, torques, out[row])
            elif kind == DIAGONAL:
                _by_phases(program, start, stop, state, costate, spare, out[row])
                for term in range(start, stop):
                    turns[term] = -turns[term]
                for i in range(uintp(size)):
                    put(phases, i, 1 + 0j)
                passes.diagonal(terms, turns, start, stop, pairs, phases, spare)
                passes.multiply(state, 0, phases, size)
                passes.multiply(costate, 0, phases, size)
            else:
                if kind == PERMUTATION:
                    passes.permute(undoing.indices, start, 1 << (qubits + 1) // 2, state, spare)
                    passes.permute(undoing.indices, start, 1 << (qubits + 1) // 2, costate, state)
                else:
                    passes.dense(undoing, start, stop, state, spare)
                    passes.dense(undoing, start, stop, costate, state)
                state, costate, spare = spare, state, costate


@jit
def _invert(gates: Complexes) -> None:
    for q in range(len(gates)):
        gates[q, 0], gates[q, 3] = gates[q, 0].conjugate(), gates[q, 3].conjugate()
        gates[q, 1], gates[q, 2] = gates[q, 2].conjugate(), gates[q, 1].conjugate()


@jit
def _torque(
    state: Floats, costate: Floats, stride: int, length: int, torques: Complexes, qubit: int
) -> None:
    """Find what a turn of the bit at `stride` about each axis does to the objective.

    It is the 2 by 2 matrix `R - R^H`, less its trace, where R is `|state><costate|` traced over
    the other bits. Its first row says all of it.
    """
    along, across, size = 0.0, 0j, state.shape[1]
    if stride < LANES:
        for pair in range(length // 2):
            i = uintp(2 * pair - (pair & stride - 1))
            a, b = get(state, i), get(state, i + uintp(stride))
            c, d = get(costate, i), get(costate, i + uintp(stride))
            along += (a * c.conjugate()).imag - (b * d.conjugate()).imag
            across += a * d.conjugate() - b.conjugate() * c
    else:
        z = x = y = spread(0.0)
        for pair in range(0, length // 2, LANES):
            low = 2 * pair - (pair & stride - 1)
            high = low + stride
            ar, ai = load(state, low), load(state, size + low)
            br, bi = load(state, high), load(state, size + high)
            cr, ci = load(costate, low), load(costate, size + low)
            dr, di = load(costate, high), load(costate, size + high)
            z = z + ai * cr - ar * ci - bi * dr + br * di
            x = x + ar * dr + ai * di - br * cr - bi * ci
            y = y + ai * dr - ar * di - br * ci + bi * cr
        along, across = total(z), complex(total(x), total(y))
    torques[qubit, 0], torques[qubit, 1] = complex(0, along), across


@jit
def _undo_product_state(
    gates: Complexes, state: Floats, costate: Floats, torques: Complexes
) -> None:
    """Each qubit that is undone is back in 0, so only half of the amplitudes go on to the next."""
    for qubit in range(len(gates) - 1, -1, -1):
        a, b, c, d = gates[qubit, 0], gates[qubit, 1], gates[qubit, 2], gates[qubit, 3]
        _torque(state, costate, 1 << qubit, 2 << qubit, torques, qubit)
        _carry(torques, qubit, a, b, c, d)
        half = uintp(1 << qubit)
        for i in range(half):
            put(state, i, a * get(state, i) + b * get(state, half + i))
        for i in range(half):
            put(costate, i, a * get(costate, i) + b * get(costate, half + i))


@jit
def _carry(torques: Complexes, qubit: int, a: complex, b: complex, c: complex, d: complex) -> None:
    """Carry a qubit's torque through the gate [[a, b], [c, d]]."""
    along, across = torques[qubit, 0], torques[qubit, 1]
    left, right = a * along - b * across.conjugate(), a * across - b * along
    torques[qubit, 0] = left * a.conjugate() + right * b.conjugate()
    torques[qubit, 1] = left * c.conjugate() + right * d.conjugate()


@jit
def _by_turns(
    program: Program, turns: Floats, start: int, stop: int, torques: Complexes, out: Floats
) -> None:
    """The derivatives by a layer's angles, from the torques at its start."""
    matrices = program.matrices
    for term in range(start, stop):
        qubit, at, half = program.terms[term, 0], program.terms[term, 3], turns[term] / 2
        a, b, c, d = matrices[at], matrices[at + 1], matrices[at + 2], matrices[at + 3]
        e, f, g, h = matrices[at + 4], matrices[at + 5], matrices[at + 6], matrices[at + 7]
        # The gate's generator is its even part's inverse times its odd part.
        upper, lower = a.conjugate() * e + c.conjugate() * g, b.conjugate() * e + d.conjugate() * g
        out[term] = (upper * torques[qubit, 0] + lower * torques[qubit, 1]).real / 2
        cos, sin = (math.cos(half), math.sin(half)) if half else (1.0, 0.0)
        a, b, c, d = cos * a + sin * e, cos * b + sin * f, cos * c + sin * g, cos * d + sin * h
        _carry(torques, qubit, a, b, c, d)


@jit
def _by_phases(
    program: Program,
    start: int,
    stop: int,
    state: Floats,
    costate: Floats,
    spare: Floats,
    out: Floats,
) -> None:
    """The derivatives by a diagonal's angles. One Walsh transform sums over every parity."""
    for i in range(uintp(state.shape[1])):
        spare[0, i] = (get(state, i).conjugate() * get(costate, i)).imag
    sums = passes.walsh(spare)
    for term in range(start, stop):
        mask = passes.mask_of(program.terms, term)
        out[term] = (sums[0] - sums[mask]) / 2 if mask else sums[0]


@jit
def bloch_costates(states: Complexes, weights: Floats, out: Complexes) -> None:
    """Add to `out` the costates of the sum of the Bloch vectors times `weights`."""
    for row in range(len(states)):
        for qubit in range(weights.shape[1] // 3):
            lower = 2 * complex(weights[row, 3 * qubit], weights[row, 3 * qubit + 1])
            z, bit = 2 * weights[row, 3 * qubit + 2], 1 << qubit
            for pair in range(states.shape[1] // 2):
                i = uintp(2 * pair - (pair & bit - 1))
                zero, one = states[row, i], states[row, i + uintp(bit)]
                out[row, i] += complex(z * zero.real, z * zero.imag) + lower.conjugate() * one
                out[row, i + uintp(bit)] += lower * zero - complex(z * one.real, z * one.imag)
