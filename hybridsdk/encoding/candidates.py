"""Which kernels, reductions and scales tuning tries."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.shortcuts import BlochShortcut
from hybridsdk.encoding.settings import Tuning
from hybridsdk.encoding.trial import BANDWIDTHS, PROJECTION, Trial
from hybridsdk.jobs.feature_maps import MAX_QUBITS, PauliMap
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.classical import PrecomputedKernel
from hybridsdk.kernels.projected import ProjectedKernel
from hybridsdk.kernels.quantum import QuantumKernel

NARROW, WIDE = 8, 128
"""The default limits in qubits: for any map, and for a shallow one on a simulator that takes it."""
SHALLOW_MAP = PauliMap(reps=1, entanglement="linear")

_PROJECTED_WIDTH = 16  # Directions past these carry almost none of a projection's weight.
_NARROWNESSES = 0.5, 0.125, 2.0, 0.03125, 8.0
_SHALLOW_SCALE = 0.2  # Here the entangling phases are a fraction of the single-qubit ones.
_SHALLOW_BANDWIDTHS = 0.7, 0.35, 1.4  # over the root of the width
_COARSE_SCALES = 0.2, 0.4, 0.1, 0.8


@dataclass(frozen=True)
class Candidates:
    """Kernels by name, and trials that name them, with the default first.

    Tuning is `offline` unless the user asks otherwise or the simulator cannot afford the circuit.
    """

    kernels: dict[str, Kernel]
    trials: list[Trial]
    offline: bool
    adds_angles: bool = False
    """Whether a map with no angles of its own is to be tried with a trained layer in front."""


def automatic_candidates(
    zz: QuantumKernel, tuning: Tuning, shape: tuple[int, int], labelled: bool
) -> Candidates:
    """What `kernel="auto"` chooses among. `zz` is the ZZ kernel, with its scheduler and seed.

    Where shots are taken, every further qubit costs time and noise, so only `zz` is tried.
    """
    rows, features = shape
    papers_loop = tuning.on == "backends" or tuning.start == "random"
    exact = zz.forecast(np.zeros((1, min(features, tuning.max_qubits or NARROW, NARROW)))) is None
    if tuning.scales is not None or papers_loop or not exact:
        return kernel_candidates(zz, tuning, shape, labelled)

    fidelity = zz.having(feature_map=SHALLOW_MAP)
    projected = ProjectedKernel(SHALLOW_MAP, scheduler=zz.scheduler, seed=zz.seed)
    limit = tuning.max_qubits or (WIDE if _is_cheap_when_wide(projected) else NARROW)
    width = widest_features(fidelity, limit, rows, features)
    trials = []
    for form in _forms(tuning.reductions or (None, BANDWIDTHS, PROJECTION), width, labelled):
        if form.reduction == PROJECTION:
            form = replace(form, width=min(width, _PROJECTED_WIDTH))
        form = replace(form, scale=_SHALLOW_SCALE, squashed=True)
        trials += [replace(form, kernel="projected", narrowness=one) for one in _NARROWNESSES]
        if form.plain:
            scales = [one / math.sqrt(width) for one in _SHALLOW_BANDWIDTHS]
            trials += [replace(form, kernel="fidelity", scale=scale) for scale in scales]
    # Data that was made for the ZZ map comes ready scaled, which only labels can show.
    if labelled and features <= min(limit, NARROW):
        trials.append(Trial(None, kernel="zz", width=width))
    return Candidates({"projected": projected, "fidelity": fidelity, "zz": zz}, trials, True)


def kernel_candidates(
    kernel: Kernel, tuning: Tuning, shape: tuple[int, int], labelled: bool
) -> Candidates:
    """The trials for one kernel, which keeps its circuit."""
    rows, features = shape
    offline = tuning.on == "simulator"
    if isinstance(kernel, PrecomputedKernel):
        return Candidates({"given": kernel}, [Trial()], offline)

    quantum = isinstance(kernel, QuantumKernel)
    width, reductions = features, tuning.reductions or (None,)
    if isinstance(kernel, QuantumKernel):
        width = widest_features(kernel, tuning.max_qubits or NARROW, rows, features)
        offline = offline and math.isfinite(kernel.simulation_seconds(width, rows))
        if tuning.reductions is None and offline and (tuning.scales is None or width < features):
            fixed = kernel.resolved_map().features is not None  # Each feature has its own gates.
            reductions = (None, BANDWIDTHS) if fixed else (None, BANDWIDTHS, PROJECTION)
    elif tuning.reductions is not None:
        width = min(tuning.max_qubits or WIDE, features)

    squashed = quantum and tuning.scales is None
    fits_gamma = isinstance(kernel, ProjectedKernel) and kernel.fits_gamma
    narrownesses = _NARROWNESSES if fits_gamma else (None,)
    trials = []
    for form in _forms(reductions, width, labelled):
        plain = not (form.trained or form.evened)
        scales = _scales(kernel, tuning, plain, fits_gamma, labelled and width == features)
        for scale, narrowness in itertools.product(scales, narrownesses):
            bent = squashed and scale is not None
            trials.append(replace(form, scale=scale, squashed=bent, narrowness=narrowness))
    if not trials:
        raise ValueError("reductions apply to scaled features, so scales must have a number")
    adds_angles = offline and tuning.scales is None and _has_low_rank(kernel, width)
    return Candidates({"given": kernel}, trials, offline, adds_angles)


def _has_low_rank(kernel: Kernel, width: int) -> bool:
    """Whether it is an exact fidelity kernel on so few qubits that it spans few functions."""
    if not isinstance(kernel, QuantumKernel) or kernel.by_rows:
        return False
    return kernel.resolved_map().qubit_count(width) <= 2 and kernel.is_positive(width)


def _is_cheap_when_wide(kernel: ProjectedKernel) -> bool:
    """Whether the backend that would run it finds Bloch vectors without whole states."""
    assert kernel.scheduler is not None
    name = kernel.plan(np.zeros((0, 1))).backend
    return any(
        BlochShortcut in cast("GateCapabilities", backend.capabilities).shortcuts
        for backend in kernel.scheduler.backends("gate")
        if backend.name == name
    )


def _forms(reductions: Sequence[str | None], width: int, labelled: bool) -> list[Trial]:
    """Bandwidths are trained on evened features. A projection is not, so that planes stay flat."""
    forms = []
    if None in reductions or not labelled:
        forms.append(Trial(width=width))
        if BANDWIDTHS in reductions and labelled:
            forms.append(Trial(width=width, evened=True))
    if BANDWIDTHS in reductions and labelled:
        forms.append(Trial(width=width, reduction=BANDWIDTHS, evened=True))
    if PROJECTION in reductions and labelled:
        forms.append(Trial(width=width, reduction=PROJECTION))
    return forms


def _scales(
    kernel: Kernel, tuning: Tuning, plain: bool, fits_gamma: bool, raw: bool
) -> list[float | None]:
    if tuning.scales is not None:
        return [scale for scale in tuning.scales if plain or scale is not None]
    scales = kernel.scales
    if fits_gamma:  # It does most of what a scale would.
        scales = _COARSE_SCALES[: 2 if plain else 1]
    elif isinstance(kernel, QuantumKernel) and not plain:
        scales = _COARSE_SCALES
    return [*scales, None] if plain and raw and kernel.takes_raw_features else [*scales]


def widest_features(kernel: QuantumKernel, qubits: int, rows: int, features: int) -> int:
    """The most features that the map takes on so many qubits, unless it cannot be reduced."""
    feature_map = kernel.resolved_map()
    if feature_map.features is not None:
        return features
    qubits, width = max(qubits, feature_map.qubit_count(1)), 1
    while width < min(features, MAX_QUBITS - 1) and feature_map.qubit_count(width + 1) <= qubits:
        width += 1
    return width if width == features else min(width, rows)  # Each row adds one axis at most.
