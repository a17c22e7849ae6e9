"""A fitted model's account of what was chosen, and of how much was learned classically."""

from dataclasses import dataclass

import numpy as np

from hybridsdk.encoding.scaling import Scaling
from hybridsdk.jobs.feature_maps import CircuitMap, FeatureMap, PauliMap
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.classical import LinearKernel, RbfKernel
from hybridsdk.kernels.projected import ProjectedKernel
from hybridsdk.kernels.quantum import QuantumKernel


@dataclass(frozen=True)
class Summary:
    """What a fit chose, as `model.summary()` gives it. It prints as a few sentences.

    Attributes
    ----------
    kernel : str
        The kernel, with its feature map.
    qubits : int
        The width of its circuit; 0 for a classical kernel.
    features : str
        What was done to the features before the kernel.
    scoring : str or None
        What tuning maximised; None if the model was not tuned.
    score : float or None
        That score for the chosen trial. It is the best of many, and so a little optimistic.
    trials : int
        How many settings tuning tried.
    classical_parameters : int
        How many bandwidths or weights of a projection were trained on the labels, with no circuit.
    circuit_parameters : int
        How many of the circuit's angles were trained.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets
    >>> HybridSVC("zz", "classical", tune=False).fit(*datasets.iris()).summary().qubits
    4
    """

    kernel: str
    qubits: int
    features: str
    scoring: str | None
    score: float | None
    trials: int
    classical_parameters: int
    circuit_parameters: int

    def lines(self) -> list[str]:
        """The account in words.

        Returns
        -------
        list of str
            A sentence each for the kernel, the features, the tuning and what was trained.
        """
        width = f", on {_count(self.qubits, 'qubit')}" if self.qubits else ""
        lines = [f"The kernel is {self.kernel}{width}.", f"The features are {self.features}."]
        if self.scoring is None:
            return [*lines, "Nothing was tuned."]
        lines.append(
            f"Tuning tried {_count(self.trials, 'setting')} for {self.scoring}, and the chosen "
            f"one scored {self.score:.3f}."
        )
        if not (self.classical_parameters or self.circuit_parameters):
            return [*lines, "No weights or angles were trained."]
        classical = _count(self.classical_parameters, "weight")
        trained = f"The labels trained {classical} classically, before the kernel"
        if self.qubits:
            trained += f", and {_count(self.circuit_parameters, 'angle')} of the circuit"
        return [*lines, f"{trained}."]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def describe_kernel(kernel: Kernel | None) -> str:
    """The kernel in words. None is a precomputed one."""
    if isinstance(kernel, ProjectedKernel):
        return f"the projected kernel of {_describe_map(kernel.resolved_map())}"
    if isinstance(kernel, QuantumKernel):
        return f"the fidelity kernel of {_describe_map(kernel.resolved_map())}"
    if isinstance(kernel, RbfKernel):
        return "the classical RBF kernel"
    if isinstance(kernel, LinearKernel):
        return "the classical linear kernel"
    return "precomputed" if kernel is None else "your own"


def classical_parameters(scaling: Scaling) -> int:
    """How many numbers of the scaling were trained on the labels."""
    if scaling.components is None or not scaling.trained:
        return 0
    return int(np.count_nonzero(scaling.components))


def _describe_map(feature_map: FeatureMap) -> str:
    if isinstance(feature_map, CircuitMap):
        return "your circuit"
    if not isinstance(feature_map, PauliMap):
        return f"the {type(feature_map).__name__.removesuffix('Map').lower()} map"
    name = {("Z",): "Z", ("Z", "ZZ"): "ZZ"}.get(feature_map.paulis, "/".join(feature_map.paulis))
    layers = _count(feature_map.reps, "layer")
    if max(map(len, feature_map.paulis)) == 1:
        return f"the {name} map ({layers}, no entanglement)"
    return f"the {name} map ({layers}, {feature_map.entanglement} entanglement)"


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
