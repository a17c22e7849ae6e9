"""Jobs that are refused before their circuits are built."""

from typing import Any

import psutil

from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.shortcuts import widest_exact
from hybridsdk.errors import HybridError, Unsuitable
from hybridsdk.jobs.kernel import EncodingJob
from hybridsdk.jobs.template import Template

_MEMORY = psutil.virtual_memory().total
_MOST_UPDATES = 2e14  # amplitudes times gates: over a day at two billion a second
_WIDEST_ENTANGLED = 20  # the most qubits, all entangled with each other, that a network might take


def require_memory(rows: int, columns: int) -> None:
    if 8 * rows * columns > _MEMORY / 2:
        raise HybridError(
            f"a {rows} by {columns} kernel matrix takes {8 * rows * columns / 2**30:.1f} GiB, over "
            f"half of this machine's {_MEMORY / 2**30:.1f} GiB of memory"
        )


def require_affordable_states(template: Template, states: int) -> None:
    """For a backend that gives whole states, and no estimate of its time."""
    qubits, gates = template.circuit.num_qubits, template.circuit.size()
    if states * gates * 2**qubits > _MOST_UPDATES:
        raise Unsuitable(
            f"it would simulate {gates:,} gates on {qubits} qubits {states:,} times, which takes "
            "days. Use fewer rows or fewer qubits"
        )


def require_qubits(job: EncodingJob[Any], capabilities: GateCapabilities, reduced: bool) -> None:
    """`reduced` says that only each qubit's own state is wanted."""
    qubits = job.qubits
    if qubits <= capabilities.exact_qubits:
        return
    size = f"one state would take {2.0 ** min(qubits - 26, 1000):.3g} GiB of memory"
    if qubits > capabilities.max_qubits:
        reason = f"takes at most {capabilities.max_qubits} qubits, and the job has {qubits}"
        only_states = capabilities.exact_qubits == capabilities.max_qubits
        raise Unsuitable(f"{reason} ({size})" if only_states else reason)
    # The backend would find this out itself, but such a circuit takes seconds to build.
    by_structure = _WIDEST_ENTANGLED < qubits <= widest_exact(capabilities)
    affordable = 1 if reduced and job.shots is None else 0  # light cones take one such layer
    if by_structure and job.feature_map.all_to_all_layers > affordable:
        raise Unsuitable(
            f"the map entangles every pair of its {qubits} qubits, which only state vectors can "
            f"simulate, and those stop at {capabilities.exact_qubits} qubits ({size}). Use fewer "
            "features, or entangle only neighbours, as entanglement='linear' does"
        )
