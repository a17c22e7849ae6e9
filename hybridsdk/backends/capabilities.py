"""What a backend can do and what it charges, as data. The scheduler reads nothing else."""

from dataclasses import dataclass, field
from typing import Any

from hybridsdk.jobs.classical import Problem
from hybridsdk.jobs.qubo import QuboJob


@dataclass(frozen=True, kw_only=True)
class Billing:
    """What a backend's time is and costs. It is known without a connection.

    Prices are in the currency that the user's `max_cost` is in. A free plan or a prepaid quota is
    metered and has no prices.

    Parameters
    ----------
    metered : bool, optional
        Whether the work spends money or a quota, and so needs a budget. If it is left out, any
        time or price implies it. False with times or prices declares a rehearsal.
    seconds_per_submission, seconds_per_execution : float, default=0.0
        The QPU time of each submission, and of each shot or read in it.
    price_per_second, price_per_submission, price_per_execution : float, default=0.0
        The price of a second of QPU time, of a submission, and of a shot or read.
    price_per_circuit : float, default=0.0
        The price of each circuit in a submission, which is one row of parameter values.
    missing_price : str, default=""
        For a plan that bills by use at a price that is not known: what the user must set. Until
        then, the backend's work is refused. It may become known only once the backend connects.

    Examples
    --------
    >>> from hybridsdk import Billing
    >>> billing = Billing(price_per_circuit=0.30, price_per_execution=0.01)
    >>> billing.metered, billing.cost(executions=1000, seconds=0, circuits=10)
    (True, 13.0)
    """

    metered: bool | None = None
    seconds_per_submission: float = 0.0
    seconds_per_execution: float = 0.0
    price_per_second: float = 0.0
    price_per_submission: float = 0.0
    price_per_execution: float = 0.0
    price_per_circuit: float = 0.0
    missing_price: str = ""

    def __post_init__(self) -> None:
        if self.metered is None:
            object.__setattr__(self, "metered", self.priced)

    @property
    def figures(self) -> tuple[float, ...]:
        """Every time and price."""
        return (
            self.seconds_per_submission,
            self.seconds_per_execution,
            self.price_per_second,
            self.price_per_submission,
            self.price_per_execution,
            self.price_per_circuit,
        )

    @property
    def priced(self) -> bool:
        """Whether it is metered or a rehearsal. An algorithm should be frugal on either."""
        return bool(self.metered or self.missing_price or any(self.figures))

    @property
    def rehearsal(self) -> bool:
        """Whether it shows a real device's figures and charges nothing."""
        return self.priced and not self.metered

    def cost(self, executions: int, seconds: float, circuits: int = 1) -> float:
        """Price one submission.

        Parameters
        ----------
        executions : int
            Its shots or reads.
        seconds : float
            Its QPU time.
        circuits : int, default=1
            Its circuits.

        Returns
        -------
        float
            The price.
        """
        return (
            self.price_per_submission
            + self.price_per_circuit * circuits
            + self.price_per_execution * executions
            + self.price_per_second * seconds
        )


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What every kind of backend declares.

    Attributes
    ----------
    simulated : bool, default=True
        False if answers are measurements of a physical device.
    seeded : bool, default=True
        Whether equal seeds give equal answers.
    billing : Billing
        For algorithms: the backend's `billing`, which the scheduler fills in.
    """

    simulated: bool = True
    seeded: bool = True
    billing: Billing = field(default=Billing(), repr=False)


@dataclass(frozen=True, kw_only=True)
class GateCapabilities(Capabilities):
    """A gate backend's limits. Those on shots, rows and executions are for one submission.

    Attributes
    ----------
    max_qubits : int
        The widest circuit that it takes.
    exact_qubits : int, default=0
        The widest circuit whose exact state `states` returns, or 0 if it only samples.
    ideal : bool, default=False
        Whether its shots are plain draws from its exact states, which algorithms may then
        draw themselves.
    noisy : bool, default=False
        Whether its results need calibration and mitigation.
    default_shots : int, default=1024
        The shots of a job that names none.
    max_shots, max_rows, max_executions : int, optional
        The limits that the scheduler splits work to fit. Executions are rows times shots.
    basis_gates : tuple of str, optional
        Qiskit's names for the gates that it takes, if it has no `target`. By default it takes
        any gate.
    target : qiskit.transpiler.Target, optional
        Its gates, coupling and error rates, by which circuits are packed onto the best
        qubits.
    shortcuts : tuple of type, default=()
        The kinds of `Shortcut` that `run` answers whole.
    """

    max_qubits: int
    exact_qubits: int = 0
    ideal: bool = False
    noisy: bool = False
    default_shots: int = 1024
    max_shots: int | None = None
    max_rows: int | None = None
    max_executions: int | None = None
    basis_gates: tuple[str, ...] | None = None
    target: Any = None
    shortcuts: tuple[type, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AnnealCapabilities(Capabilities):
    """An annealer's limits. `max_reads` is for one submission.

    Attributes
    ----------
    max_variables : int, optional
        The largest QUBO that it takes.
    max_dense_variables : int, optional
        The largest fully connected QUBO, where that is less than `max_variables`.
    default_reads : int, default=100
        The reads of a job that names none.
    max_reads : int, optional
        The limit that the scheduler splits work to fit.
    reads_a_task : int, optional
        For a simulator that is safe in threads: the reads to run as one of several tasks at
        once.
    searches : bool, default=False
        Whether `sample` takes a `SearchRequest`. Other annealers, and all priced ones, are
        searched in rounds of plain requests.
    advice : str, default=""
        What to do about a QUBO that is too large, for the error that refuses it.
    """

    max_variables: int | None = None
    max_dense_variables: int | None = None
    default_reads: int = 100
    max_reads: int | None = None
    reads_a_task: int | None = None
    searches: bool = False
    advice: str = ""


@dataclass(frozen=True, kw_only=True)
class SolverCapabilities(Capabilities):
    """The kinds of problem that a classical solver takes.

    Attributes
    ----------
    problems : tuple of type
        Any of `LinearSystem`, `Minimization`, `SvmDual`, `IntegerProgram` and `QuboJob`.
    max_dense_rows : int, optional
        For a solver that needs a kernel matrix whole: the most rows that it expands a factor
        to.
    exact_only : bool, default=False
        Whether it takes a `QuboJob` only if the job's method is "exact", since proofs are
        slow.
    """

    problems: tuple[type[Problem | QuboJob], ...]
    max_dense_rows: int | None = None
    exact_only: bool = False
