"""The SVM dual on an annealer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hybridsdk.encoding.basis import MAX_DENSE_ROWS
from hybridsdk.estimators.methods.base import Fit, Method, coefficients_of
from hybridsdk.estimators.methods.classical import Classical
from hybridsdk.jobs.annealed_dual import AnnealedDualJob, QaoaDualJob, Round
from hybridsdk.jobs.base import Job
from hybridsdk.jobs.classical import SvmDual
from hybridsdk.jobs.qubo import QuboJob, QuboResult
from hybridsdk.seeds import derive_seed

# Each solver's job, and the bits in a round by default. QAOA takes a qubit for each.
_SOLVERS = {"anneal": (AnnealedDualJob, 192), "qaoa": (QaoaDualJob, 12)}
_JOB_OPTIONS = "bits", "tolerance", "max_rounds", "reads", "sweeps", "keep_qubos"


class Anneal(Method):
    """Anneals the dual in rounds, until its relative duality gap is within `tolerance`.

    Parameters
    ----------
    bits : int, default=2
        The bits that a round spends on each step, at most 8.
    variables : int, optional
        The most bits in a round: by default 192 on an annealer and 12 for QAOA, and never more
        than the backend holds.
    tolerance : float, default=0.005
        The relative duality gap at which training ends.
    max_rounds : int, optional
        The most rounds for each pair of classes. The default is a few hundred, and grows with the
        number of rows.
    reads : int, optional
        The anneals, or the shots of QAOA, in each round. The default depends on the backend.
    sweeps : int, default=50
        The length of an anneal, on simulated annealers.
    keep_qubos : bool, default=False
        Whether the model's `rounds_` keep each QUBO and its samples.
    formulation : {"dual", "published"}, default="dual"
        "published" is the triple-hybrid paper's Algorithm 1: one bit a row, in one QUBO. It has no
        positive entry, so all ones is optimal and the annealer decides nothing.
    solver : {"anneal", "qaoa"}, default="anneal"
        With "qaoa" the rounds go to the gate backend, and no annealer is needed.

    Examples
    --------
    >>> from hybridsdk import Anneal, HybridSVC
    >>> model = HybridSVC("linear", Anneal(solver="qaoa"), tune=False, random_state=0)
    >>> model.fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[0.5], [4.5]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        bits: int = 2,
        *,
        variables: int | None = None,
        tolerance: float = 0.005,
        max_rounds: int | None = None,
        reads: int | None = None,
        sweeps: int = 50,
        keep_qubos: bool = False,
        formulation: str = "dual",
        solver: str = "anneal",
    ) -> None:
        self.bits = bits
        self.variables = variables
        self.tolerance = tolerance
        self.max_rounds = max_rounds
        self.reads = reads
        self.sweeps = sweeps
        self.keep_qubos = keep_qubos
        self.formulation = formulation
        self.solver = solver

    def jobs(self, problems: Sequence[SvmDual], seed: int) -> Sequence[Job[Any]]:
        if self.solver not in _SOLVERS:
            raise ValueError(f"solver is 'anneal' or 'qaoa', got {self.solver!r}")
        if self.formulation == "dual":
            job_type, variables = _SOLVERS[self.solver]
            options = {name: getattr(self, name) for name in _JOB_OPTIONS}
            variables = variables if self.variables is None else self.variables
            return [job_type(problems, variables=variables, seed=seed, **options)]
        if self.formulation != "published":
            raise ValueError(f"formulation is 'dual' or 'published', got {self.formulation!r}")
        return [
            QuboJob(
                _published_qubo(one),
                self.solver,
                reads=self.reads,
                sweeps=self.sweeps,
                seed=derive_seed(seed, i),
            )
            for i, one in enumerate(problems)
        ]

    def fits(self, problems: Sequence[SvmDual], results: Sequence[Any]) -> list[Fit]:
        if self.formulation == "published":
            return [self._published_fit(*pair) for pair in zip(problems, results, strict=True)]
        return [
            Fit.of_dual(problem, dual.x, dual.converged, dual.rounds)
            for problem, dual in zip(problems, results[0].duals, strict=True)
        ]

    def surrogate(self) -> Method:
        return self if self.formulation == "published" else Classical()

    def _published_fit(self, problem: SvmDual, result: QuboResult) -> Fit:
        x = result.best * problem.targets
        bias = float(np.mean(problem.targets - problem.gram.times(x)))
        kept = (_published_qubo(problem), result.samples) if self.keep_qubos else (None, None)
        only = Round(len(x), True, -result.energy, np.nan, *kept)
        return Fit(coefficients_of(problem, x), bias, rounds=(only,))


def _published_qubo(problem: SvmDual) -> Any:
    if problem.epsilon is not None:
        raise ValueError("the published formulation is for classification only")
    if len(problem.gram) > MAX_DENSE_ROWS:
        raise ValueError(f"the published formulation takes at most {MAX_DENSE_ROWS} rows")
    qubo = problem.gram.dense() * np.outer(problem.targets, -problem.targets / 2) - 0.5
    np.fill_diagonal(qubo, 0)
    return qubo
