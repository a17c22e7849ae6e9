"""A QAOA circuit described by its cost, for simulators that need no gates to run it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hybridsdk.arrays import Bits, Floats
from hybridsdk.backends.requests import Shortcut


@dataclass(frozen=True, eq=False)
class QaoaShortcut(Shortcut):
    """Asks for the shots of a QAOA circuit, as bits shaped (shots, qubits).

    The circuit starts from the uniform superposition. Layer k applies exp(-i gammas[k] C), and
    then RX(2 betas[k]) to every qubit. A backend that declares this shortcut is sent circuits of
    up to its `exact_qubits`.

    Attributes
    ----------
    fields : ndarray of shape (qubits,)
        The weight of each Z in the cost C.
    couplings : ndarray of shape (qubits, qubits)
        The weight of each ZZ in the cost, above the diagonal.
    gammas, betas : ndarray of shape (layers,)
        The angles.
    shots : int
        How many shots to draw.
    seed : int
        Fixes the shots.
    """

    fields: Floats
    couplings: Floats
    gammas: Floats
    betas: Floats
    shots: int
    seed: int

    @property
    def executions(self) -> int:
        """The number of shots."""
        return self.shots

    def check(self, answer: Any) -> Bits:
        bits, shape = np.asarray(answer), (self.shots, len(self.fields))
        if bits.shape != shape:
            raise ValueError(f"expected shape {shape} (shots, qubits), got {bits.shape}")
        if not ((bits == 0) | (bits == 1)).all():
            raise ValueError("its bits are not all 0 or 1")
        return bits.astype(np.uint8, copy=False)
