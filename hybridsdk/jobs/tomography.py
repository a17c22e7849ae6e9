"""The tomography job and its result."""

from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, flag
from hybridsdk.jobs.base import Result
from hybridsdk.jobs.feature_maps import FeatureMapLike
from hybridsdk.jobs.kernel import BlocksLike, EncodingJob


@dataclass(frozen=True, eq=False)
class TomographyResult(Result):
    """Pauli expectations of each row's state.

    Attributes
    ----------
    expectations : ndarray of shape (rows, 4**qubits) or (rows, 3 * qubits)
        Column k is the string whose letter on qubit q is digit q of k in base 4, in the order I,
        X, Y, Z. For a reduced job, the columns are X, Y and Z of each qubit in turn.
    shots : int or None
        The shots that were asked for, or None if the expectations are exact.
    standard_error : ndarray or None
        Of each expectation as measured, before its state is made pure; None if they are exact.
    """

    expectations: Floats
    shots: int | None = None
    standard_error: Floats | None = field(default=None, repr=False)


class TomographyJob(EncodingJob[TomographyResult]):
    """The state of each row of `X` or, if `reduced`, of each of its qubits alone.

    Parameters
    ----------
    feature_map : str, FeatureMap or QuantumCircuit
        A map, or one of the names `"zz"`, `"z"`, `"reuploading"`, `"covariant"`, `"hamiltonian"`
        and `"amplitude"`.
    X : array-like of shape (rows, features)
        The rows, which are used as given.
    reduced : bool, default=False
        False gives all 4**n Pauli strings, on up to 6 qubits. True gives each qubit's X, Y and Z,
        at any width.
    angles, shots, mitigation, blocks, seed : optional
        As in `KernelJob`.

    Examples
    --------
    >>> from hybridsdk import Scheduler, TomographyJob
    >>> Scheduler().run(TomographyJob("zz", [[0.5, 1.0]], reduced=True)).expectations.shape
    (1, 6)
    """

    reduced: bool

    def __init__(
        self,
        feature_map: FeatureMapLike,
        X: ArrayLike,
        *,
        reduced: bool = False,
        angles: ArrayLike | None = None,
        shots: int | None = None,
        mitigation: bool | None = None,
        blocks: BlocksLike = None,
        seed: int | None = None,
    ) -> None:
        reduced = flag("reduced", reduced)
        super().__init__(feature_map, X, angles, shots, mitigation, blocks, seed, reduced=reduced)
        if not reduced:
            self._require_narrow()
