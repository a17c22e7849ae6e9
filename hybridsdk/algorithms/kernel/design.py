"""How a job's shots are taken on one backend: packed or not, calibrated or not, at what loss."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from hybridsdk.algorithms.kernel.circuits import Copy, overlap_circuit, pauli_circuit
from hybridsdk.algorithms.kernel.packing import Packing
from hybridsdk.algorithms.kernel.placement import Chip, best_lines
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Floats, Seeds
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.requests import Blocks, SampleRequest, Tally
from hybridsdk.backends.shortcuts import widest_exact
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.circuit import CircuitJob
from hybridsdk.jobs.kernel import EncodingJob
from hybridsdk.threads import spans

ROWS_A_REQUEST = 2**18
_MOST_UNMAPPED = 256  # past this, a width with no coupling map is only an upper bound
CALIBRATION_SHOTS = 4
"""A calibration takes this many times a circuit's shots, since its error spreads to many."""
ECHO_SECONDS = 3600.0
"""For so long, what survived of a row's echo is taken to hold for new pairs with that row."""


@dataclass(frozen=True)
class Design:
    """A job's shots on one backend, and the physical qubits of each copy of its circuit."""

    job: EncodingJob[Any] | CircuitJob
    capabilities: GateCapabilities
    shots: int
    blocks: Blocks | None = None
    chip: Chip | None = None
    """The device, if the blocks are lines on it."""
    separate: bool = False
    """Whether the copies run different rows."""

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
        else:
            blocks = _free_blocks(job, chip, capabilities)[: job.blocks]
            if not capabilities.billing.price_per_circuit:
                blocks = blocks[:shots]  # or some copies would only add to the shots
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
        """False if the backend picks the qubits, since it might calibrate other ones."""
        return self.calibrates and (self.blocks is not None or self.capabilities.target is None)

    @property
    def copies(self) -> int:
        return len(self.blocks or [()])

    @property
    def packing(self) -> Packing:
        return Packing(self.copies, self.separate)

    @functools.cached_property
    def on_line(self) -> bool:
        """Whether circuits are routed for a line of qubits before they are sent."""
        if self.chip is None or self.blocks is None:
            return False
        coupled = not self.chip.lattice and all(map(self.chip.all_joined, self.blocks))
        return self.job.qubits <= 2 or not coupled  # two need no swaps, and routing merges gates

    @property
    def overlap(self) -> Copy:
        return overlap_circuit(self.job.template, self.on_line)

    @property
    def pauli(self) -> Copy:
        return pauli_circuit(self.job.template, self.on_line)

    def taken(self, shots: int) -> int:
        """The requested shots, rounded up so that every copy gets the same number."""
        return self.copies * math.ceil(shots / self.copies)

    def for_rows(self, count: int, shots: int) -> "Design":
        """The design that runs so many parameter rows for the least money."""
        billing, taken = self.capabilities.billing, self.taken(shots)
        if not billing.price_per_circuit or self.copies == 1:
            return self

        def cost(circuits: int, executions: int) -> float:
            return billing.cost(executions, executions * billing.seconds_per_execution, circuits)

        circuits = math.ceil(count / self.copies)
        separate = cost(circuits, circuits * taken) < cost(count, count * taken // self.copies)
        return replace(self, separate=separate)

    def spans(self, count: int, rows_each: int = 1) -> list[slice]:
        """Items of so many parameter rows each, by request. Only the last has copies to spare."""
        together = self.packing.rows
        return spans(count, max(ROWS_A_REQUEST // (rows_each * together), 1) * together)

    def request(
        self,
        copy: Copy,
        values: Floats,
        shots: int,
        seeds: Seeds,
        tally: Tally | None,
        calibration: SampleRequest | None = None,
    ) -> SampleRequest:
        """`tally` sees the bits of one copy, and all the shots of a row."""
        packing = self.packing
        return SampleRequest(
            packing.template(copy),
            packing.values(copy, values),
            self.taken(shots) * packing.rows // self.copies,
            packing.seeds(seeds),
            self.blocks,
            None if tally is None else packing.tally(tally),
            calibration,
        )

    def batch(
        self, requests: Iterable[SampleRequest], circuits: str, mitigated: bool, remark: str = ""
    ) -> Batch:
        """The requests, with a note for the plan, and the qubits for a rerun to keep."""
        notes = [circuits]
        if self.copies > 1:
            notes.append(f"{self.copies} {'rows' if self.separate else 'copies'} side by side")
        if mitigated and not self.draws:
            notes.append("mitigated")
        settled = None if self.chip is None else {"blocks": self.blocks}
        return Batch(requests, note=", ".join(notes) + remark, settled=settled)

    def survival(self, estimator: str) -> float:
        """The chance that a shot meets no error, as far as the device's calibration tells."""
        if self.chip is None or self.blocks is None:
            return 1.0
        gate, readout = self.chip.losses(tuple(filter(self.chip.joins, self.blocks)))
        gates = (self.overlap if estimator == "overlap" else self.pauli).two_qubit_gates
        return max(math.exp(-gates * gate - self.job.qubits * readout), 1e-9)


def _free_blocks(
    job: EncodingJob[Any] | CircuitJob, chip: Chip | None, capabilities: GateCapabilities
) -> Blocks:
    """The qubits of as many copies as fit, the best first."""
    billing, width = capabilities.billing, job.qubits
    if chip is not None:
        # Counted before routing, so that trainable angles cannot change the price of a fit.
        lines = best_lines(chip, width, 2 * job.template.circuit.num_nonlocal_gates())
        # A free simulator gains nothing from filling every qubit, and may not have the memory.
        return lines if chip.lattice or billing.priced else lines[:1]
    # With no couplers declared, any qubits will do, if the backend is sure to have them all.
    device = capabilities.target is not None and not capabilities.simulated
    if capabilities.max_qubits <= _MOST_UNMAPPED and (billing.price_per_circuit or device):
        firsts = range(0, capabilities.max_qubits - width + 1, width)
        return tuple(tuple(range(first, first + width)) for first in firsts)
    return ()


def _require_usable(blocks: Blocks, chip: Chip | None, capabilities: GateCapabilities) -> None:
    if (highest := max(map(max, blocks))) >= capabilities.max_qubits:
        raise Unsuitable(f"has no qubit {highest}")
    # One line is enough: a resumed run keeps its blocks, though some may have failed since.
    if chip is not None and not any(map(chip.joins, blocks)):
        raise Unsuitable(f"has no line of working, coupled qubits {list(blocks[0])}")
