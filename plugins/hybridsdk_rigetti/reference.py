"""Runs Quil in this process, on pyQuil's reference simulator."""

import warnings

import numpy as np

from hybridsdk.plugin import Complexes


def final_state(quil: str, qubits: int) -> Complexes:
    """The state after a program without measurements. Qubit 0 is the lowest bit of an index.

    The simulator expands each gate to a dense matrix on all its qubits. So it is given only the
    one or two that the gate acts on, with a column for each state of the others.
    """
    from pyquil import Program
    from pyquil.quilatom import Qubit
    from pyquil.quilbase import Gate
    from pyquil.simulation import ReferenceWavefunctionSimulator

    with warnings.catch_warnings():
        # pyQuil 4 announces a successor that it does not yet offer, and advises to stay.
        warnings.simplefilter("ignore", FutureWarning)
        simulators = {size: ReferenceWavefunctionSimulator(size) for size in (1, 2)}

    state = np.zeros((2,) * qubits, dtype=complex)
    state.flat[0] = 1
    for gate in (one for one in Program(quil).instructions if isinstance(one, Gate)):
        axes = [qubits - 1 - qubit for qubit in gate.get_qubit_indices()]
        front, simulator = range(len(axes)), simulators[len(axes)]
        simulator.wf = np.moveaxis(state, axes, front).reshape(2 ** len(axes), -1)
        simulator.do_gate(Gate(gate.name, gate.params, [Qubit(q) for q in reversed(front)]))
        state = np.moveaxis(simulator.wf.reshape(state.shape), front, axes)
    return state.reshape(-1)
