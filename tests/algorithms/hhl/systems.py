"""Random linear systems, and backends with as few abilities as a plugin may have."""

import numpy as np
from qiskit.quantum_info import Statevector

from hybridsdk.plugin import GateBackend, GateCapabilities, draw_bits, split_measurements

KINDS = ("positive", "negative", "indefinite", "general")
BASIS = ("rx", "ry", "rz", "h", "cx", "cz")


def random_system(size, condition, kind="positive", complex_=False, columns=None, seed=0):
    """A with exactly this condition number, and b."""
    rng = np.random.default_rng(seed)

    def normal(*shape):
        return rng.normal(size=shape) + (1j * rng.normal(size=shape) if complex_ else 0)

    values = condition ** np.r_[0, 1, rng.random(size)][:size]
    signs = {"negative": -1, "indefinite": (-1) ** np.arange(size)}.get(kind, 1)
    left = np.linalg.qr(normal(size, size))[0]
    right = np.linalg.qr(normal(size, size))[0] if kind == "general" else left
    return (left * values * signs) @ right.conj().T, normal(size, *[columns] * bool(columns))


def relative_error(x, expected):
    """That of the worst column."""
    return np.max(np.linalg.norm(x - expected, axis=0) / np.linalg.norm(expected, axis=0))


def error_of(result, A, b):
    return relative_error(result.x, np.linalg.solve(A, b))


class Reference(GateBackend):
    """Qiskit's `Statevector`. It only samples, unless it is given `exact_qubits`."""

    def __init__(self, **capabilities):
        super().__init__()
        self._capabilities = GateCapabilities(**{"max_qubits": 16} | capabilities)
        self.requests = []

    @property
    def capabilities(self):
        return self._capabilities

    def states(self, request):
        self.requests.append(request)
        return _states(request.circuit, request.values)

    def sample(self, request):
        self.requests.append(request)
        body, readout = split_measurements(request.circuit)
        chances = np.abs(_states(body, request.values)) ** 2
        return draw_bits(chances, readout, body.num_clbits, request.shots, request.seeds)


def _states(circuit, values):
    return np.array([Statevector(circuit.assign_parameters(row)).data for row in values])
