"""A job type of the plugin's own: how well does a gate backend prepare a GHZ state?"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from hybridsdk import plugin


@dataclass(frozen=True, kw_only=True, eq=False)
class GhzResult(plugin.Result):
    fidelity: float
    """A value above one half shows that all the qubits are entangled."""


class GhzJob(plugin.Job[GhzResult]):
    """Measures the fidelity of a GHZ state, from `qubits + 1` circuits of `shots` shots."""

    kind = "gate"
    task = "ghz"

    def __init__(self, qubits: int, shots: int = 1000, seed: int | None = None) -> None:
        if qubits < 2 or shots < 1:
            raise ValueError(f"needs at least 2 qubits and 1 shot, got {qubits} and {shots}")
        super().__init__(seed, qubits=qubits, shots=shots)


def measure_fidelity(
    job: GhzJob, capabilities: plugin.GateCapabilities
) -> Generator[plugin.Batch, list[plugin.Bits], GhzResult]:
    """The algorithm only yields requests. The scheduler prices, splits, journals and sends them."""
    n = job.qubits
    if n > capabilities.max_qubits:
        raise plugin.Unsuitable(f"has {capabilities.max_qubits} qubits, and the job needs {n}")
    circuit, (azimuth, tilt) = QuantumCircuit(n), ParameterVector("axis", 2)
    circuit.h(0)
    circuit.cx(range(n - 1), range(1, n))
    circuit.rz(-azimuth, range(n))
    circuit.ry(-tilt, range(n))
    circuit.measure_all()
    # The first row measures along Z, and the others along n axes in the XY plane.
    axes = np.array([[0, 0], *([k * np.pi / n, np.pi / 2] for k in range(n))])
    seeds = np.array([plugin.derive_seed(job.seed, row) for row in range(n + 1)], np.uint64)

    request = plugin.SampleRequest(plugin.Template(circuit), axes, job.shots, seeds)
    (bits,) = yield plugin.Batch([request])

    ones = bits.sum(axis=2, dtype=int)
    population = np.isin(ones[0], (0, n)).mean()
    parities = 1 - 2 * (ones[1:] % 2).mean(axis=1)
    coherence = np.mean(parities * (-1) ** np.arange(n))
    return GhzResult(fidelity=float(population + coherence) / 2)
