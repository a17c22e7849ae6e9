"""The designs that a fit may take: all that decides its price, and nothing else."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeGuard

from sklearn.base import clone

from hybridsdk.algorithms.kernel.sampled import WIDEST_PAULI
from hybridsdk.arrays import whole_number
from hybridsdk.encoding.angles import angle_count
from hybridsdk.encoding.candidates import (
    NARROW,
    SHALLOW_MAP,
    Candidates,
    kernel_candidates,
    widest_features,
)
from hybridsdk.encoding.settings import Tuning
from hybridsdk.encoding.trial import Trial
from hybridsdk.jobs.feature_maps import PauliMap
from hybridsdk.jobs.kernel import MAX_PAULI_QUBITS
from hybridsdk.kernels.projected import ProjectedKernel
from hybridsdk.kernels.quantum import QuantumKernel

_SHOTS, _MIDDLING_SHOTS = tuple(2**power for power in range(4, 13)), 128
# One qubit entangles nothing, so it is taken only if the user or the data allow no more.
_NARROW_WIDTHS, _WIDE_WIDTHS = (2, 3, 4, 6, 8), (2, 4, 8, 16, 32, 64)
_WIDEST_SHALLOW_PAULI = 3  # Past this, the projected kernel does as well on far fewer circuits.
_LANDMARKS = 10, 20, 40, 80
# The small scales that suit exact Bloch vectors leave too little signal for a few shots.
_PROJECTED_SCALES = 0.4, 0.2


@dataclass(frozen=True)
class FitDesign:
    """How a fit measures its kernel. Tuning chooses the rest, which leaves the price alone.

    `map` is "shallow" or "zz" where `kernel="auto"` chose it, and empty for the user's own.
    `estimator` is "pauli", "overlap" or "projected".
    """

    map: str
    estimator: str
    qubits: int
    landmarks: int | None
    shots: int

    @property
    def name(self) -> str:
        """What `Tuning(design=...)` takes."""
        landmarks = f"{self.landmarks}landmarks" if self.landmarks else ""
        parts = self.map, self.estimator, f"{self.qubits}q", f"{self.shots}shots", landmarks
        return "-".join(filter(None, parts))

    def is_within(self, other: "FitDesign") -> bool:
        """Whether it takes no more circuits, qubits or shots, and so is no dearer anywhere."""
        if self.estimator == other.estimator:
            fewer = (self.landmarks or math.inf) <= (other.landmarks or math.inf)
        else:
            fewer = self.estimator == "pauli" and 3**self.qubits <= (other.landmarks or 0)
        return fewer and self.qubits <= other.qubits and self.shots <= other.shots


@dataclass(frozen=True)
class DesignSpace:
    """What the user gave, on data of this `shape`. All that they left open is the planner's."""

    given: QuantumKernel
    automatic: bool
    tuning: Tuning
    landmarks: int | str | None
    shape: tuple[int, int]
    classes: int
    labelled: bool

    def circuits(self) -> list[FitDesign]:
        """A middling design for each circuit, the small ones first."""
        designs = []
        for name, estimator, qubits in self._circuits():
            counts = self._landmark_counts(estimator)
            landmarks = counts[-2] if len(counts) == len(_LANDMARKS) else counts[-1]
            shots = self.given.shots or _MIDDLING_SHOTS
            designs.append(FitDesign(name, estimator, qubits, landmarks, shots))
        return designs

    def ladders(self, circuit: FitDesign) -> list[list[FitDesign]]:
        """All the designs of a circuit, in lists that differ only in their rising shots."""
        shots = _SHOTS if self.given.shots is None else (self.given.shots,)
        return [
            [replace(circuit, landmarks=landmarks, shots=one) for one in shots]
            for landmarks in self._landmark_counts(circuit.estimator)
        ]

    def named(self, name: str) -> FitDesign:
        """The design of that name, if it is among the `ladders`."""
        ladders = (ladder for circuit in self.circuits() for ladder in self.ladders(circuit))
        designs = {design.name: design for ladder in ladders for design in ladder}
        if name not in designs:
            raise ValueError(
                f"design {name!r} does not suit this kernel, these settings and these features. "
                f"`frontier` lists some that do, such as {next(iter(designs))!r}"
            )
        return designs[name]

    def kernel(self, design: FitDesign) -> QuantumKernel:
        """The kernel that measures as the design says."""
        kernel = self.given
        if design.map == "shallow" and design.estimator == "projected":
            kernel = ProjectedKernel(SHALLOW_MAP, scheduler=kernel.scheduler, seed=kernel.seed)
        elif design.map == "shallow":
            kernel = kernel.having(feature_map=SHALLOW_MAP)
        estimator = kernel.estimator if kernel.reduced else design.estimator
        # The forecast has judged these shots by their score, which says more than a diagnosis.
        return kernel.having(shots=design.shots, estimator=estimator, diagnosis=False)

    def width(self, design: FitDesign) -> int:
        """How many features the design's circuit takes."""
        return widest_features(self.kernel(design), design.qubits, *self._tuned_shape)

    def candidates(self, design: FitDesign) -> Candidates:
        """What tuning tries within the design. They all run the same circuit."""
        kernel = self.kernel(design)
        tuning = clone(self.tuning).set_params(max_qubits=design.qubits)
        candidates = kernel_candidates(kernel, tuning, self._tuned_shape, self.labelled)
        trials = candidates.trials
        if design.map:  # The ZZ map is for data that was made for it, and so comes ready scaled.
            trials = [one for one in trials if (one.scale is None) == (design.map == "zz")]
        if tuning.reductions is None and self.width(design) < min(self.shape[1], NARROW):
            # Tuning favours a plain trial as the safe one, but so few principal components are not.
            trials = [one for one in trials if not one.plain] or trials
        if isinstance(kernel, ProjectedKernel) and kernel.fits_gamma and tuning.scales is None:
            trials = list(dict.fromkeys(one for trial in trials for one in _rescaled(trial)))
        return replace(candidates, trials=trials)

    @property
    def _tuned_shape(self) -> tuple[int, int]:
        return min(self.shape[0], self.tuning.max_rows), self.shape[1]

    def _circuits(self) -> Iterator[tuple[str, str, int]]:
        """The map, the estimator and the qubits of each."""
        if not self.automatic or self.tuning.scales is not None:
            for qubits in self._widths(_NARROW_WIDTHS):
                yield from (("", estimator, qubits) for estimator in self._estimators(qubits))
            return
        features = self.shape[1]
        takes_raw = self.labelled and None in (self.tuning.reductions or [None])
        for qubits in self._widths(_NARROW_WIDTHS):
            if qubits <= _WIDEST_SHALLOW_PAULI:
                yield "shallow", "pauli", qubits
            if qubits == features <= NARROW and takes_raw:
                yield from (("zz", estimator, qubits) for estimator in self._estimators(qubits))
        yield from (("shallow", "projected", qubits) for qubits in self._widths(_WIDE_WIDTHS))

    def _widths(self, usual: tuple[int, ...]) -> list[int]:
        """Counts of qubits, up to that which the whole data would take."""
        feature_map = self.given.resolved_map()
        if feature_map.features is not None:
            return [feature_map.qubit_count(self.shape[1])]
        # A Pauli map needs a qubit for each letter of its shortest term.
        fewest = min(map(len, feature_map.paulis)) if isinstance(feature_map, PauliMap) else 1
        narrowest = feature_map.qubit_count(fewest)
        most = min(usual[-1], MAX_PAULI_QUBITS) if self.given.estimator == "pauli" else usual[-1]
        limit = max(self.tuning.max_qubits or most, narrowest)
        widest = feature_map.qubit_count(widest_features(self.given, limit, *self._tuned_shape))
        if self.tuning.max_qubits or None in (self.tuning.scales or ()):
            return [widest]
        # Only labels show which features can be spared, and angles are slow to train at each width.
        if not self.labelled or angle_count(self.given, fewest, self.tuning):
            return [widest]
        # One that is barely narrower than the whole would lose features and save little.
        return [
            *(one for one in usual if narrowest <= one <= min(0.8 * widest, self.shape[0])),
            widest,
        ]

    def _estimators(self, qubits: int) -> list[str]:
        if self.given.reduced:
            return ["projected"]
        if self.given.estimator != "auto":
            return [self.given.estimator]
        # On two qubits a row has fewer Pauli settings than there would be landmarks.
        return [
            name
            for name, serves in (("pauli", qubits <= WIDEST_PAULI), ("overlap", qubits > 2))
            if serves
        ]

    def _landmark_counts(self, estimator: str) -> list[int | None]:
        """Where rows are measured one by one, landmarks save nothing, and are not the design's."""
        if estimator != "overlap":
            return [None]
        if self.landmarks != "auto":
            return [None if self.landmarks is None else whole_number("landmarks", self.landmarks)]
        rows, each = self.shape[0], math.ceil(self.classes / _LANDMARKS[0])
        counts: list[int | None] = [each * one for one in _LANDMARKS if 2 * each * one < rows]
        return counts if len(counts) == len(_LANDMARKS) else [*counts, None]


class Planned(NamedTuple):
    """The design that a fit is to take, and the space that it is from."""

    space: DesignSpace
    design: FitDesign

    def candidates(self, given: Any) -> Candidates:
        """What the fit tunes among. `given` is the user's kernel, with the fit's own seed."""
        return replace(self.space, given=given).candidates(self.design)


def has_designs(kernel: object, tuning: Tuning) -> TypeGuard[QuantumKernel]:
    """Whether a fit can be planned. The paper's loop is left as the paper has it."""
    plannable = tuning.on == "simulator" and tuning.start != "random"
    if plannable and isinstance(kernel, QuantumKernel):
        return True
    if tuning.design is not None:
        raise ValueError("a design needs a quantum kernel, on='simulator' and start='zeros'")
    return False


def _rescaled(trial: Trial) -> list[Trial]:
    if trial.scale is None:
        return [trial]
    return [replace(trial, scale=scale) for scale in _PROJECTED_SCALES]
