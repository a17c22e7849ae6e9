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

    Column k of `expectations` is the string whose letter on qubit q is digit q of k in base 4, in
    the order I, X, Y, Z. For a reduced job, the columns are X, Y and Z of each qubit in turn.
    """

    expectations: Floats
    shots: int | None = None
    """The shots that were asked for, or None if the expectations are exact."""
    standard_error: Floats | None = field(default=None, repr=False)
    """Of each expectation as measured, before its state is made pure; None if they are exact."""


class TomographyJob(EncodingJob[TomographyResult]):
    """The state of each row of `X` or, if `reduced`, of each of its qubits alone.

    The other options are those of `KernelJob`.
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
