"""What a backend can do and what it charges, as data. The scheduler reads nothing else."""

from dataclasses import dataclass
from typing import Any

from hybridsdk.jobs.classical import Problem
from hybridsdk.jobs.qubo import QuboJob


@dataclass(frozen=True, kw_only=True)
class Billing:
    """What a backend's time is and costs. It is known without a connection.

    A rehearsal gives the real device's figures with `metered=False`. Prices are in the currency
    that the user's `max_cost` is in.
    """

    metered: bool = False
    seconds_per_submission: float = 0.0
    seconds_per_execution: float = 0.0
    price_per_second: float = 0.0
    price_per_submission: float = 0.0
    price_per_execution: float = 0.0

    def cost(self, executions: int, seconds: float) -> float:
        """The price of one submission."""
        return (
            self.price_per_submission
            + self.price_per_execution * executions
            + self.price_per_second * seconds
        )


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What every kind of backend declares."""

    simulated: bool = True
    """False if answers are measurements of a physical device."""
    seeded: bool = True
    """Whether equal seeds give equal answers."""


@dataclass(frozen=True, kw_only=True)
class GateCapabilities(Capabilities):
    """A gate backend's limits. Those on shots, rows and executions are for one submission."""

    max_qubits: int
    exact_qubits: int = 0
    """The widest circuit whose exact state `states` returns; 0 if it only samples."""
    ideal: bool = False
    """Its shots are plain draws from its exact states, which algorithms may draw themselves."""
    noisy: bool = False
    default_shots: int = 1024
    max_shots: int | None = None
    max_rows: int | None = None
    max_executions: int | None = None
    basis_gates: tuple[str, ...] | None = None
    """Qiskit's names for the gates that it takes, if it has no `target`; None for any gate."""
    target: Any = None
    """A Qiskit `Target`: gates, coupling and error rates."""
    shortcuts: tuple[type, ...] = ()
    """The kinds of `Shortcut` that `run` answers whole."""


@dataclass(frozen=True, kw_only=True)
class AnnealCapabilities(Capabilities):
    """An annealer's limits. `max_reads` is for one submission."""

    max_variables: int | None = None
    max_dense_variables: int | None = None
    """The largest fully connected problem, where that is less than `max_variables`."""
    default_reads: int = 100
    max_reads: int | None = None
    reads_a_task: int | None = None
    """For a simulator that is safe in threads: the reads to run as one of several tasks at once."""
    searches: bool = False
    """Whether `sample` takes a `SearchRequest`. Other annealers are searched in plain rounds."""
    advice: str = ""
    """What to do about a QUBO that is too large, for the error that refuses it."""


@dataclass(frozen=True, kw_only=True)
class SolverCapabilities(Capabilities):
    """The kinds of problem that a classical solver takes."""

    problems: tuple[type[Problem | QuboJob], ...]
    max_dense_rows: int | None = None
    """For a solver that needs a kernel matrix whole: the most rows it expands a factor to."""
    exact_only: bool = False
    """Whether it takes a `QuboJob` only if the job's method is "exact", since proofs are slow."""
