"""The job of minimising a QUBO or a constrained model."""

import os
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from hybridsdk.arrays import Bits, Floats, frozen, positive_number, real_array, whole_number
from hybridsdk.jobs.base import Job, Kind
from hybridsdk.jobs.constrained import ConstrainedModel
from hybridsdk.jobs.constrained_input import constrained_model, is_constrained
from hybridsdk.jobs.qaoa import QAOA
from hybridsdk.jobs.qubo_matrix import (
    Labels,
    QuboMatrix,
    from_bqm,
    from_weights,
    qubo_energies,
    symmetric,
)
from hybridsdk.jobs.qubo_result import QuboResult

__all__ = ["ConstrainedJob", "QuboJob", "QuboMatrix", "QuboResult", "qubo_energies"]

Method: TypeAlias = Literal["anneal", "exact"] | QAOA


class QuboJob(Job[QuboResult]):
    """Minimise x'Qx over bits x, or a polynomial of bits, spins and integers under constraints.

    Parameters
    ----------
    Q : array, sparse matrix, dict or dimod model
        A square matrix, in which `Q[i, j]` and `Q[j, i]` add; a dict of weights by tuple of
        variables, where a tuple may have up to 16 of them; or a dimod `BinaryQuadraticModel`,
        `BinaryPolynomial`, `QuadraticModel` or `ConstrainedQuadraticModel`. Continuous variables
        and soft constraints are refused. The job keeps a copy.
    method : {"anneal", "qaoa", "exact"} or QAOA, default="anneal"
        "anneal" samples on an annealer, or on a listed classical solver that takes QUBOs.
        "qaoa" samples on a gate backend. "exact" asks a classical solver for a proven optimum.
        Ctrl-C keeps no answer from "exact", since HiGHS gives none until it stops by itself, so
        use `time_limit` to end it early.
    time_limit : float, optional
        Seconds to search for. It makes a seeded result depend on the machine's speed.
    target : float, optional
        An energy that is good enough. The search stops once a feasible read reaches it.
        "exact" goes on to the proof.
    initial : array or dict, optional
        A solution to start from, in the form of a result's `solution`. The result is no worse.
    decompose : bool, optional
        Whether a problem that no annealer takes whole is solved in parts. By default, free
        annealers do so, and those that charge refuse the problem.
    reads : int, optional
        How many samples to draw: anneals, or shots of QAOA. For a constrained model it is the
        number in each round. The default is the backend's own.
    sweeps : int, optional
        How often a simulated anneal visits each variable. The default is the backend's own.
    seed : int, optional
        Fixes an offline result, on any number of threads.

    Attributes
    ----------
    matrix : ndarray or csr_array
        The symmetric Q. A job that needs more than a matrix has `model` in its place.
    offset : float
        The constant that the energy adds to x'Qx.
    variables : tuple or None
        The label of each bit, or None if `Q` was a matrix.

    Examples
    --------
    >>> from hybridsdk import QuboJob, Scheduler
    >>> result = Scheduler().run(QuboJob([[-1, 4], [0, -2]]))
    >>> result.solution.tolist(), result.energy
    ([0, 1], -2.0)
    """

    task = "qubo"

    matrix: QuboMatrix
    offset: float
    variables: Labels | None
    reads: int | None
    sweeps: int | None
    # A job stores these only when they are set, so that older journals still know a plain job.
    method: Method = "anneal"
    time_limit: float | None = None
    target: float | None = None
    initial: Bits | None = None
    decompose: bool | None = None
    spin: bool = False

    def __init__(
        self,
        Q: Any,
        method: str | QAOA = "anneal",
        time_limit: float | None = None,
        target: float | None = None,
        initial: Any = None,
        decompose: bool | None = None,
        *,
        reads: int | None = None,
        sweeps: int | None = None,
        seed: int | None = None,
    ) -> None:
        if is_constrained(Q):
            # Algorithms are registered by a job's type, and a constrained model has its own.
            object.__setattr__(self, "__class__", ConstrainedJob)
        super().__init__(
            seed,
            reads=reads if reads is None else whole_number("reads", reads),
            sweeps=sweeps if sweeps is None else whole_number("sweeps", sweeps),
            **self._problem(Q),
        )
        settings = vars(self)
        if method != "anneal":
            settings["method"] = _method(method)
        if time_limit is not None:
            settings["time_limit"] = positive_number("time_limit", time_limit)
        if target is not None:
            settings["target"] = float(real_array("target", target, 0))
        if initial is not None:
            settings["initial"] = frozen(self._bits(initial))
        if decompose is not None:
            if not isinstance(decompose, bool | np.bool_):
                raise TypeError(f"decompose must be True, False or None, got {decompose!r}")
            settings["decompose"] = bool(decompose)

    @property
    def kind(self) -> Kind:  # type: ignore[override]
        """The kind of backend that the method needs."""
        if isinstance(self.method, QAOA):
            return "gate"
        return "classical" if self.method == "exact" else "anneal"

    @property
    def other_kinds(self) -> tuple[Kind, ...]:  # type: ignore[override]
        """The kinds of backend that may take the job too, if the user lists them."""
        return ("classical",) if self.method == "anneal" else ()

    @property
    def shape(self) -> tuple[int]:
        """The shape of one read, and so of a classical solver's `Solution.x`."""
        return (self.matrix.shape[0] if self.variables is None else len(self.variables),)

    def result(self, bits: Bits, chain_breaks: Floats | None = None, **fields: Any) -> QuboResult:
        """Rank reads by the job's own model.

        Parameters
        ----------
        bits : ndarray of shape (reads, bits)
            The reads, in any order.
        chain_breaks : ndarray of shape (reads,), optional
            The fraction of broken chains in each read.
        **fields
            Further attributes of the result.

        Returns
        -------
        QuboResult
            The reads with their energies, best first.
        """
        energies = qubo_energies(self.matrix, bits) + self.offset
        order = np.argsort(energies, kind="stable")
        breaks = None if chain_breaks is None else chain_breaks[order]
        return QuboResult(
            bits[order], energies[order], self.variables, breaks, spin=self.spin, **fields
        )

    def as_model(self) -> ConstrainedModel:
        """The problem in the form that covers constraints too.

        Returns
        -------
        ConstrainedModel
            The objective and the constraints, of which a plain QUBO has none.
        """
        return ConstrainedModel.of_qubo(self.matrix, self.offset)

    def _problem(self, Q: Any) -> dict[str, Any]:
        """The attributes that say what is to be minimised."""
        problem: dict[str, Any] = {"offset": 0.0, "variables": None}
        if hasattr(Q, "to_qubo"):
            problem["variables"] = tuple(Q.variables)
            if Q.vartype.name == "SPIN":
                problem["spin"] = True
            Q, offset = from_bqm(Q)
            problem["offset"] = float(real_array("the offset of Q", offset, 0))
        elif isinstance(Q, Mapping) and not sparse.issparse(Q):
            Q, problem["variables"] = from_weights(Q)
        elif isinstance(Q, str | os.PathLike):
            raise TypeError("Q must be a model, not a path; use datasets.read_qubo(path).Q")
        return {**problem, "matrix": symmetric(Q)}

    def _bits(self, initial: Any) -> Bits:
        """A solution as bits in the order of the columns."""
        values = _in_order(initial, self.variables or range(self.shape[0]))
        wrong = values[~np.isin(values, (-1, 0, 1) if self.spin else (0, 1))]
        if len(wrong):
            raise ValueError(f"initial must hold {'spins' if self.spin else 'bits'}: {wrong[0]:g}")
        return (values > 0).astype(np.uint8)


class ConstrainedJob(QuboJob):
    """What `QuboJob` makes of a model with constraints, integers or terms of higher order."""

    task = "constrained model"

    model: ConstrainedModel

    def result(self, bits: Bits, chain_breaks: Floats | None = None, **fields: Any) -> QuboResult:
        """Rank reads as `QuboJob` does, but keep only the feasible ones, or else the nearest."""
        energies, sides = self.model.evaluate(self.model.expansion.values(bits))
        violations = self.model.violations(sides).sum(axis=1)
        kept = np.flatnonzero(violations == violations.min())
        order = kept[np.argsort(energies[kept], kind="stable")]
        return QuboResult(
            bits[order],
            energies[order],
            self.variables,
            None if chain_breaks is None else chain_breaks[order],
            feasible=not violations.min(),
            model=self.model,
            **fields,
        )

    def as_model(self) -> ConstrainedModel:
        return self.model

    def _problem(self, Q: Any) -> dict[str, Any]:
        model = constrained_model(Q)
        return {"model": model, "variables": model.bit_labels}

    def _bits(self, initial: Any) -> Bits:
        model = self.model
        values = _in_order(initial, model.variables)
        values = np.where((np.array(model.vartypes) == "SPIN") & (values == -1), 0, values)
        wrong = np.flatnonzero(values != values.round().clip(model.lower, model.upper))
        if len(wrong):
            label, value = model.variables[wrong[0]], values[wrong[0]]
            raise ValueError(f"initial gives {label!r} the value {value:g}, which it cannot take")
        bits: Bits = model.expansion.bits(values.astype(np.int64)[None])[0]
        return bits


def _method(method: object) -> Method:
    if isinstance(method, QAOA):
        return method
    if method == "qaoa":
        return QAOA()
    if method == "exact":
        return "exact"
    raise ValueError(f"method must be 'anneal', 'exact', 'qaoa' or a QAOA, got {method!r}")


def _in_order(initial: Any, labels: Labels | range) -> Floats:
    """The values of a solution, which is a dict by label or is in the order of `labels`."""
    if isinstance(initial, Mapping):
        for label in labels:
            if label not in initial:
                raise ValueError(f"initial has no value for the variable {label!r}")
        initial = [initial[label] for label in labels]
    values = real_array("initial", initial, 1)
    if len(values) != len(labels):
        raise ValueError(f"initial must have {len(labels)} values, got {len(values)}")
    return values
