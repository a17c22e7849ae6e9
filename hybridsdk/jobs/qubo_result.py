"""The result of a QUBO job."""

import warnings
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from hybridsdk.arrays import Bits, Floats
from hybridsdk.jobs.base import Result
from hybridsdk.jobs.constrained import NO_BOUND, ConstrainedModel
from hybridsdk.jobs.qubo_matrix import Labels


class InfeasibleWarning(UserWarning):
    """No solution of a constrained model was found, so the result breaks a constraint.

    Examples
    --------
    >>> import warnings
    >>> from hybridsdk import InfeasibleWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", InfeasibleWarning)
    """


@dataclass(frozen=True, eq=False)
class QuboResult(Result):
    """The reads of a `QuboJob`, best first.

    Attributes
    ----------
    samples : ndarray of shape (reads, bits)
        Every read as bits. A constrained model's reads are distinct, and all feasible if one is.
    energies : ndarray of shape (reads,)
        The objective at each read, computed from the caller's own model.
    variables : tuple or None
        The label of each column of `samples`, or None if the model was a matrix. Bit `k` of an
        integer variable has the label `(variable, k)`.
    chain_breaks : ndarray of shape (reads,) or None
        The fraction of broken chains in each read, if the backend embeds.
    optimal : bool
        Whether a solver proved that no feasible solution has a lower energy.
    bound : float or None
        A proven lower bound on the energy, if a solver gave one. It is infinite if the solver
        proved that no solution is feasible.
    feasible : bool
        Whether `solution` meets every constraint. If not, it is the nearest miss that was found.
    interrupted : bool
        Whether Ctrl-C ended the search, so that the reads are the best until then.
    note : str
        How the answer was reached, where the backend did only a part of the work.
    spin : bool
        Whether the model was a binary quadratic model over spins.
    model : ConstrainedModel or None
        The constrained model, if the job had one, by which `samples` are decoded.

    Examples
    --------
    >>> import dimod
    >>> from hybridsdk import QuboJob, Scheduler
    >>> spins = dimod.BQM({"a": 1}, {("a", "b"): 2}, 0, "SPIN")
    >>> result = Scheduler().run(QuboJob(spins))
    >>> sorted(result.solution.items()), sorted(result.best.items()), result.energy
    ([('a', -1), ('b', 1)], [('a', 0), ('b', 1)], -3.0)
    """

    samples: Bits = field(repr=False)
    energies: Floats = field(repr=False)
    variables: Labels | None = field(default=None, repr=False)
    chain_breaks: Floats | None = field(default=None, repr=False)
    _: KW_ONLY
    optimal: bool = False
    bound: float | None = None
    feasible: bool = True
    interrupted: bool = False
    note: str = ""
    spin: bool = field(default=False, repr=False)
    model: ConstrainedModel | None = field(default=None, repr=False)

    @property
    def energy(self) -> float:
        """The objective at the best read."""
        return float(self.energies[0])

    @property
    def best(self) -> Any:
        """The best read as bits: a vector, or a dict by label if the model had labels."""
        if self.variables is None:
            return self.samples[0].astype(np.int64)
        return dict(zip(self.variables, self.samples[0].tolist(), strict=True))

    @property
    def solution(self) -> Any:
        """The best read in the model's own variables, with spins as spins and integers whole."""
        if self.model is not None:
            return self.model.solution(self.model.expansion.values(self.samples[:1])[0])
        if self.spin:
            return {label: 2 * bit - 1 for label, bit in self.best.items()}
        return self.best

    @property
    def violations(self) -> dict[Hashable, float]:
        """The constraints that `solution` breaks, by label, and how far it is from each."""
        if self.model is None:
            return {}
        _, sides = self.model.evaluate(self.model.expansion.values(self.samples[:1]))
        distances = zip(self.model.constraints, self.model.violations(sides)[0], strict=True)
        return {label: float(distance) for label, distance in distances if distance}

    @property
    def infeasibility(self) -> str:
        """A sentence on what an infeasible result breaks, or an empty string."""
        if self.feasible:
            return ""
        proven = self.bound == np.inf
        finding = "the constraints cannot all hold" if proven else "no feasible solution was found"
        label, *others = self.violations
        more = f" and {len(others):,} more" if others else ""
        return f"{finding}: the nearest miss breaks the constraint {label!r}{more}"

    def _figures(self) -> dict[str, object]:
        return {
            "energy": f"{self.energy:.12g}",
            "solution": self.solution,
            "feasible": None if self.model is None else self.feasible,
            "optimal": "proven" if self.optimal else "not proven",
            "bound": self.bound,
            "reads": len(self.samples),
            "interrupted": self.interrupted or None,
            "note": self.note or None,
        }


def warned(result: QuboResult) -> QuboResult:
    """The result, after an `InfeasibleWarning`, or a warning that its model is unbounded."""
    if not result.feasible:
        warnings.warn(result.infeasibility, InfeasibleWarning, stacklevel=2)
    elif result.model is not None:
        runaways = [label for label, value in result.solution.items() if abs(value) > NO_BOUND]
        if runaways:
            message = f"the model seems unbounded, since {runaways[0]!r} ran to dimod's limit"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    return result
