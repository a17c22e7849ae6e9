"""How a job's shots are taken on one backend: packed or not, calibrated or not, at what loss."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hybridsdk.algorithms.kernel.circuits import Copy, overlap_circuit, pauli_circuit, side_by_side
from hybridsdk.algorithms.kernel.placement import Chip, best_lines
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Bits, Floats, Seeds
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.requests import Blocks, SampleRequest, Tally
from hybridsdk.backends.shortcuts import widest_exact
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.circuit import CircuitJob
from hybridsdk.jobs.kernel import EncodingJob

CALIBRATION_SHOTS = 4
"""A calibration takes this many times a circuit's shots, since its error spreads to many."""
ECHO_SECONDS = 3600.0
"""For so long, what survived of a row's echo is taken to hold for new pairs with that row."""


@dataclass(frozen=True)
class Design:
    """Copies of a circuit share its shots, so every row meets the same mix of qubits."""

    job: EncodingJob[Any] | CircuitJob
    capabilities: GateCapabilities
    shots: int
    blocks: Blocks | None = None
    chip: Chip | None = None
    """The device, if the blocks are lines on it."""

    @classmethod
    def of(cls, job: EncodingJob[Any], capabilities: GateCapabilities) -> "Design | None":
        """None if the job takes no shots on this backend."""
        if job.shots is None and job.qubits <= widest_exact(capabilities):
            return None
        return cls.sampling(job, capabilities)

    @classmethod
    def sampling(
        cls, job: EncodingJob[Any] | CircuitJob, capabilities: GateCapabilities
    ) -> "Design":
        """The design for a job that is to take shots."""
        shots, chip = job.shots or capabilities.default_shots, Chip.of(capabilities.target)
        if capabilities.ideal:
            return cls(job, capabilities, shots)
        if job.blocks is not None and not isinstance(job.blocks, int):
            blocks = tuple(map(tuple, job.blocks))
            _require_usable(blocks, chip, capabilities)
        elif chip is not None:
            # Counted before routing, so that trainable angles cannot change the price of a fit.
            gates = 2 * job.template.circuit.num_nonlocal_gates()
            blocks = best_lines(chip, job.qubits, gates)[: min(job.blocks or shots, shots)]
        else:
            blocks = ()
        return cls(job, capabilities, shots, *((blocks, chip) if blocks else ()))

    @property
    def draws(self) -> bool:
        """Whether shots can be drawn from exact states, with no circuits to pay for."""
        return self.capabilities.ideal and self.job.qubits <= widest_exact(self.capabilities)

    @property
    def calibrates(self) -> bool:
        return self.capabilities.noisy if self.job.mitigation is None else self.job.mitigation

    @property
    def calibrates_readout(self) -> bool:
        """Not if the backend chooses the qubits, since it might choose others for this."""
        return self.calibrates and (self.blocks is not None or self.capabilities.target is None)

    @property
    def copies(self) -> int:
        return len(self.blocks or [()])

    @property
    def on_line(self) -> bool:
        """Whether circuits are routed for a line of qubits before they are sent."""
        return self.chip is not None

    @property
    def overlap(self) -> Copy:
        return overlap_circuit(self.job.template, self.on_line)

    @property
    def pauli(self) -> Copy:
        return pauli_circuit(self.job.template, self.on_line)

    def taken(self, shots: int) -> int:
        """The shots that a circuit gets when it asks for so many: the same on each copy."""
        return self.copies * math.ceil(shots / self.copies)

    def request(
        self,
        copy: Copy,
        values: Floats,
        shots: int,
        seeds: Seeds,
        tally: Tally | None,
        calibration: SampleRequest | None = None,
    ) -> SampleRequest:
        """`tally` sees the bits of one copy, and the shots of them all."""
        template = side_by_side(copy, self.copies)
        columns = [parameter.index for parameter in template.circuit.parameters]
        return SampleRequest(
            template,
            values[:, columns],
            self.taken(shots) // self.copies,
            seeds,
            self.blocks,
            None if tally is None else _Pooled(tally, self.copies),
            calibration,
        )

    def batch(
        self, requests: Iterable[SampleRequest], circuits: str, mitigated: bool, remark: str = ""
    ) -> Batch:
        """The requests, with a note for the plan, and the qubits for a rerun to keep."""
        notes = [circuits]
        if self.copies > 1:
            notes.append(f"{self.copies} copies side by side")
        if mitigated and not self.draws:
            notes.append("mitigated")
        settled = {"blocks": self.blocks} if self.on_line else None
        return Batch(requests, note=", ".join(notes) + remark, settled=settled)

    def survival(self, estimator: str) -> float:
        """The chance that a shot meets no error, as far as the device's calibration tells."""
        if self.chip is None or self.blocks is None:
            return 1.0
        gate, readout = self.chip.losses(tuple(filter(self.chip.joins, self.blocks)))
        gates = (self.overlap if estimator == "overlap" else self.pauli).two_qubit_gates
        return max(math.exp(-gates * gate - self.job.qubits * readout), 1e-9)


@dataclass(frozen=True)
class _Pooled:
    """A class and not a closure, since the scheduler's cache compares tallies."""

    tally: Callable[[Bits], NDArray[Any]]
    copies: int

    def __call__(self, bits: Bits) -> NDArray[Any]:
        rows, shots, clbits = bits.shape
        return self.tally(bits.reshape(rows, shots * self.copies, clbits // self.copies))


def _require_usable(blocks: Blocks, chip: Chip | None, capabilities: GateCapabilities) -> None:
    if (highest := max(map(max, blocks))) >= capabilities.max_qubits:
        raise Unsuitable(f"has no qubit {highest}")
    # One line is enough: a resumed run keeps its blocks, though some may have failed since.
    if chip is not None and not any(map(chip.joins, blocks)):
        raise Unsuitable(f"has no line of working, coupled qubits {list(blocks[0])}")
