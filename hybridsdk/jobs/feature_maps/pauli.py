"""The Pauli feature maps of Havlíček et al. (2019), among them `"z"` and `"zz"`."""

from collections.abc import Sequence
from dataclasses import dataclass

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import pauli_feature_map

from hybridsdk.arrays import whole_number
from hybridsdk.jobs.feature_maps.base import FeatureMap, angle_layer, require_entanglement


@dataclass(frozen=True)
class PauliMap(FeatureMap):
    """Qiskit's `pauli_feature_map`, on one qubit a feature.

    Its trainable angles are one RY on each qubit, in front of the map.

    Parameters
    ----------
    paulis : str or sequence of str, default=("Z", "ZZ")
        The terms that the features rotate about. Terms wider than the data are left out, so
        `"zz"` also serves a single feature.
    reps : int, default=2
        The number of layers.
    entanglement : str, default="full"
        Which qubits the wider terms join: `"full"`, `"linear"`, `"reverse_linear"`, `"pairwise"`,
        `"circular"` or `"sca"`.

    Examples
    --------
    >>> from hybridsdk import PauliMap, QuantumKernel
    >>> QuantumKernel(PauliMap(("Z", "ZZ")))([[0.5, 1.0]], [[1.5, 0.2]]).round(4)
    array([[0.4592]])
    """

    paulis: tuple[str, ...] = ("Z", "ZZ")
    reps: int = 2
    entanglement: str = "full"

    def __post_init__(self) -> None:
        paulis = (self.paulis,) if isinstance(self.paulis, str) else tuple(self.paulis)
        if not paulis or not all(term.strip("I") and set(term) <= set("IXYZ") for term in paulis):
            raise ValueError(f"paulis must be strings such as 'Z' or 'XY', got {self.paulis!r}")
        require_entanglement(self.entanglement)
        vars(self).update(paulis=paulis, reps=whole_number("reps", self.reps))

    @property
    def all_to_all_layers(self) -> int:
        entangles = any(len(term.replace("I", "")) > 1 for term in self.paulis)
        return self.reps if entangles and self.entanglement == "full" else 0

    def build(self, x: Sequence[Parameter], angles: Sequence[Parameter]) -> QuantumCircuit:
        paulis = [term for term in self.paulis if len(term) <= len(x)]
        if not paulis:
            raise ValueError(f"every term of {self.paulis} needs more than {len(x)} features")
        body = pauli_feature_map(len(x), self.reps, self.entanglement, paulis=paulis)
        return angle_layer(len(x), angles).compose(body.assign_parameters(x))
