"""What algorithms ask of backends. One request, once split to the limits, is one submission."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from scipy import sparse

from hybridsdk.arrays import Bits, Floats, Seeds
from hybridsdk.jobs.classical import Problem
from hybridsdk.jobs.qubo import QuboJob, QuboMatrix
from hybridsdk.jobs.template import Template

Blocks: TypeAlias = tuple[tuple[int, ...], ...]
Tally: TypeAlias = Callable[[Bits], NDArray[Any]]


@dataclass(frozen=True, eq=False)
class GateRequest:
    """One circuit at many parameter rows. Columns of `values` follow `circuit.parameters`."""

    template: Template
    values: Floats

    @property
    def circuit(self) -> QuantumCircuit:
        """The circuit, which is shared between requests: copy it before changing it."""
        return self.template.circuit


@dataclass(frozen=True, eq=False)
class StateRequest(GateRequest):
    """Asks for exact states: complex, shaped (rows, 2**qubits), global phase included.

    Qubit 0 is the lowest bit of a state's index.

    Attributes
    ----------
    template : Template
        The circuit as a hashable value, for caching work that is done on it.
    values : ndarray of shape (rows, parameters)
        The parameter values, in the order of `circuit.parameters`.
    executions : int
        Always 0.
    """

    executions = 0


@dataclass(frozen=True, eq=False)
class SampleRequest(GateRequest):
    """Asks for bits shaped (rows, shots, clbits), clbit 0 first.

    The circuit ends in its measurements. On a seeded backend, a row's shots depend on its own
    seed and values alone.

    Attributes
    ----------
    template : Template
        The circuit as a hashable value, for caching work that is done on it.
    values : ndarray of shape (rows, parameters)
        The parameter values, in the order of `circuit.parameters`.
    shots : int
        The shots of each row.
    seeds : ndarray of uint64
        A seed for each row.
    blocks : tuple of tuple of int, optional
        Physical qubits for the circuit's qubits, in order, in groups that no gate crosses.
    tally : callable, optional
        For the scheduler, which keeps only `tally(bits)`: counts by row that add up over
        shots. With None, the algorithm gets the bits themselves.
    calibration : SampleRequest, optional
        For the scheduler: the circuits that correct these rows. The answer is then
        `Calibrated`.
    executions : int
        Rows times shots.
    """

    shots: int
    seeds: Seeds
    blocks: Blocks | None = None
    tally: Tally | None = None
    calibration: "SampleRequest | None" = None

    @property
    def executions(self) -> int:
        return len(self.values) * self.shots


@dataclass(frozen=True, eq=False)
class Calibrated:
    """Sampled rows, each with the calibration that was measured beside it.

    Attributes
    ----------
    counts : ndarray
        The request's tally, by row.
    calibration : ndarray
        For each row, the tally of the calibration request.
    """

    counts: NDArray[Any]
    calibration: NDArray[Any]


class Shortcut:
    """Work that a backend may declare it can do whole, without being handed circuits."""

    @property
    def executions(self) -> int:
        """The shots that the work stands for, by which it is priced."""
        return 0

    def check(self, answer: Any) -> Any:
        """Judge an answer, and raise a `ValueError` that says what is wrong with a bad one.

        Parameters
        ----------
        answer : object
            What the backend returned.

        Returns
        -------
        object
            The answer.
        """
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class QuboRequest:
    """Asks for low-energy samples of x'Qx, as `Reads`.

    Attributes
    ----------
    matrix : ndarray or scipy.sparse.csr_array
        Q. It is symmetric, so a coupler's weight is twice its entry.
    reads : int
        The number of samples.
    seed : int
        A 63-bit seed.
    sweeps : int, optional
        For a simulator: the length of an anneal.
    """

    matrix: QuboMatrix
    reads: int
    seed: int
    sweeps: int | None = None

    @property
    def variables(self) -> int:
        """The size of Q."""
        return int(self.matrix.shape[0])

    @property
    def executions(self) -> int:
        """The same as `reads`."""
        return self.reads

    def to_bqm(self) -> Any:
        """Convert the problem for a dimod sampler.

        Returns
        -------
        dimod.BinaryQuadraticModel
            A model on variables 0 to n - 1, with no zero couplers.
        """
        import dimod

        upper = sparse.triu(sparse.coo_array(self.matrix), 1)
        return dimod.BinaryQuadraticModel.from_numpy_vectors(
            self.matrix.diagonal().copy(), (upper.row, upper.col, 2 * upper.data), 0.0, dimod.BINARY
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchRequest(QuboRequest):
    """Asks an annealer that declares `searches` for the best `reads` samples that it can find.

    Attributes
    ----------
    time_limit : float or None
        The seconds to search for. Without them, the annealer makes one round of reads.
    target : float or None
        A value of x'Qx + `offset` at which to stop early.
    offset : float
        The constant term of the user's model.
    initial : ndarray of shape (variables,) or None
        Bits to start from. The best read must be no worse.

    Examples
    --------
    >>> import numpy as np
    >>> from hybridsdk.plugin import SearchRequest
    >>> SearchRequest(np.eye(3), reads=10, seed=0, time_limit=2.0).variables
    3
    """

    time_limit: float | None = None
    target: float | None = None
    offset: float = 0.0
    initial: Bits | None = None


@dataclass(frozen=True, eq=False)
class Reads:
    """An annealer's answer.

    Attributes
    ----------
    bits : ndarray of shape (reads, variables)
        The samples, with variables in the request's order.
    chain_breaks : ndarray of shape (reads,), optional
        The fraction of broken chains in each read, if the backend embeds.
    interrupted : bool, default=False
        Whether Ctrl-C cut a search short.
    """

    bits: Bits
    chain_breaks: Floats | None = None
    interrupted: bool = False

    @classmethod
    def from_sampleset(cls, sampleset: Any) -> "Reads":
        """Convert a dimod sampler's answer.

        Parameters
        ----------
        sampleset : dimod.SampleSet
            Samples of `QuboRequest.to_bqm()`.

        Returns
        -------
        Reads
            One read for each occurrence of each sample.
        """
        record = np.repeat(sampleset.record, sampleset.record.num_occurrences)
        bits = record["sample"][:, np.argsort(list(sampleset.variables))]
        embedded = "chain_break_fraction" in sampleset.record.dtype.names
        return cls(bits.astype(np.uint8), record["chain_break_fraction"] if embedded else None)


Request: TypeAlias = StateRequest | SampleRequest | Shortcut | QuboRequest | Problem | QuboJob
