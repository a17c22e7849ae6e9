"""The job that measures one observable of a linear system's solution, and its result."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray
from qiskit.quantum_info import Operator, Pauli, SparsePauliOp

from hybridsdk.jobs.base import Job, Result
from hybridsdk.jobs.hhl import HHLJob, dense_numbers
from hybridsdk.jobs.spectrum import is_hermitian


@dataclass(frozen=True, eq=False, kw_only=True)
class HHLObservableResult(Result):
    """The answer of an `HHLObservableJob`.

    Attributes
    ----------
    expectation : float
        The value of x'Mx, for the solution x at its true size.
    standard_error : float or None
        The standard error of `expectation`, or None if it was read from amplitudes.
    norm : float
        The norm of x. The expectation in the normalised state is `expectation / norm**2`.
    shots : int or None
        The shots over all rounds.
    qubits, clock_qubits : int
        The width of the circuit, and the part of it that is the clock.
    success_probability : float
        The chance that a run of the circuit ends with flag 1 and clock 0.
    """

    expectation: float
    standard_error: float | None
    norm: float
    shots: int | None
    qubits: int
    clock_qubits: int
    success_probability: float


class HHLObservableJob(Job[HHLObservableResult]):
    """Measure x'Mx for the solution of Ax = b, without reading out all of x.

    The HHL circuit is measured in the eigenbasis of M, so the shots that it needs do not grow with
    the number of unknowns.

    Parameters
    ----------
    A : array-like of shape (n, n)
        Any invertible matrix.
    b : array-like of shape (n,)
        The right-hand side, which must not be zero.
    observable : array-like of shape (n, n), SparsePauliOp, Pauli or Operator
        The Hermitian matrix M.
    tolerance : float, optional
        The largest error, as a share of the largest that x'Mx could be: the spectral norm of M
        times the squared norm of x. The defaults are those of `HHLJob`.
    shots : int, optional
        The shots to take. By default the job is exact where the backend can be, and otherwise
        takes what the tolerance needs.
    seed : int, optional
        Fixes a simulator's shots.
    **options
        The other options of `HHLJob`, such as `bounds` or `evolution`.

    Examples
    --------
    >>> from qiskit.quantum_info import SparsePauliOp
    >>> from hybridsdk import HHLObservableJob, Scheduler
    >>> job = HHLObservableJob([[1, 2], [2, 1]], [1, 0], SparsePauliOp("Z"), tolerance=1e-6)
    >>> round(Scheduler().run(job).expectation, 4)
    -0.3333
    """

    kind = "gate"
    task = "hhl"

    system: HHLJob
    observable: NDArray[Any]

    def __init__(
        self,
        A: ArrayLike,
        b: ArrayLike,
        observable: Any,
        tolerance: float | None = None,
        shots: int | None = None,
        *,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        system = HHLJob(A, b, tolerance, shots, **options)
        if system.b.ndim != 1 or not system.b.any():
            raise ValueError("b must be one vector, and not zero, for a state to encode it")
        super().__init__(seed, system=system, observable=_hermitian(observable, len(system.A)))


def _hermitian(observable: Any, unknowns: int) -> NDArray[Any]:
    if isinstance(observable, SparsePauliOp | Pauli | Operator):
        if observable.dim != (unknowns, unknowns):
            raise ValueError(
                f"the observable acts on {observable.dim[0]} amplitudes, and x has {unknowns}"
            )
        observable = observable.to_matrix()
    matrix = dense_numbers("observable", observable)
    if matrix.shape != (unknowns, unknowns):
        raise ValueError(f"observable must have shape {(unknowns, unknowns)}, got {matrix.shape}")
    if not matrix.any() or not is_hermitian(matrix / abs(matrix).max()):
        raise ValueError("observable must be a Hermitian matrix that is not zero")
    return matrix
