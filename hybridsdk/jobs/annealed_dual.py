"""The job of solving SVM duals on an annealer, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hybridsdk.arrays import Bits, Floats, positive_number, whole_number
from hybridsdk.jobs.base import Job, Kind, Result
from hybridsdk.jobs.classical import SvmDual

MAX_BITS = 8


@dataclass(frozen=True, eq=False)
class Round:
    """One anneal, and where the dual stood after it. `objective` is the one that is maximised."""

    variables: int
    accepted: bool
    objective: float
    gap: float
    qubo: Floats | None = field(default=None, repr=False)
    """If kept: the energy x'Qx of a sample is the change that it makes to minus the objective."""
    samples: Bits | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class AnnealedDual:
    """One dual's solution. `gap` bounds its distance from the optimum, as a fraction."""

    x: Floats
    gap: float
    converged: bool
    rounds: tuple[Round, ...]


@dataclass(frozen=True, eq=False)
class AnnealedDualResult(Result):
    duals: tuple[AnnealedDual, ...]


class AnnealedDualJob(Job[AnnealedDualResult]):
    """Anneal each dual in rounds until its gap is within `tolerance`. Their rounds queue together.

    `hybridsdk.Anneal` describes the options.
    """

    kind: Kind = "anneal"
    task = "annealed dual"

    problems: tuple[SvmDual, ...]
    bits: int
    variables: int
    tolerance: float
    max_rounds: int | None
    reads: int | None
    sweeps: int
    keep_qubos: bool

    def __init__(
        self,
        problems: Sequence[SvmDual],
        *,
        bits: int,
        variables: int,
        tolerance: float,
        max_rounds: int | None,
        reads: int | None,
        sweeps: int,
        keep_qubos: bool,
        seed: int | None = None,
    ) -> None:
        if whole_number("bits", bits) > MAX_BITS:
            raise ValueError(f"bits must be at most {MAX_BITS}, got {bits}")
        super().__init__(
            seed,
            problems=tuple(problems),
            bits=int(bits),
            variables=whole_number("variables", variables, bits),
            tolerance=positive_number("tolerance", tolerance),
            max_rounds=max_rounds if max_rounds is None else whole_number("max_rounds", max_rounds),
            reads=reads if reads is None else whole_number("reads", reads),
            sweeps=whole_number("sweeps", sweeps),
            keep_qubos=keep_qubos,
        )


class QaoaDualJob(AnnealedDualJob):
    """The same rounds, each sampled by QAOA on a gate backend."""

    kind = "gate"
    task = "dual by QAOA"
