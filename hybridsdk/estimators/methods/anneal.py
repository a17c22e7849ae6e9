"""The SVM dual on an annealer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hybridsdk.encoding.basis import MAX_DENSE_ROWS
from hybridsdk.estimators.methods.base import Fit, Method, coefficients_of
from hybridsdk.estimators.methods.classical import Classical
from hybridsdk.jobs.annealed_dual import AnnealedDualJob, Round
from hybridsdk.jobs.base import Job
from hybridsdk.jobs.classical import SvmDual
from hybridsdk.jobs.qubo import QuboJob, QuboResult
from hybridsdk.seeds import derive_seed


class Anneal(Method):
    """Anneals the dual in rounds, until its relative duality gap is within `tolerance`.

    A round has at most `variables` bits, or what the annealer holds, and spends `bits` of them on
    each step. `max_rounds` defaults to a few hundred, and `reads` to the backend's own. `sweeps`
    is for simulated annealers. `keep_qubos` keeps each QUBO and its samples in `rounds_`.

    `formulation="published"` is the triple-hybrid paper's Algorithm 1: one bit a row, in one
    QUBO. It has no positive entry, so all ones is optimal and the annealer decides nothing.
    """

    def __init__(
        self,
        bits: int = 2,
        *,
        variables: int = 192,
        tolerance: float = 0.005,
        max_rounds: int | None = None,
        reads: int | None = None,
        sweeps: int = 50,
        keep_qubos: bool = False,
        formulation: str = "dual",
    ) -> None:
        self.bits = bits
        self.variables = variables
        self.tolerance = tolerance
        self.max_rounds = max_rounds
        self.reads = reads
        self.sweeps = sweeps
        self.keep_qubos = keep_qubos
        self.formulation = formulation

    def jobs(self, problems: Sequence[SvmDual], seed: int) -> Sequence[Job[Any]]:
        options = {name: value for name, value in vars(self).items() if name != "formulation"}
        if self.formulation == "dual":
            return [AnnealedDualJob(problems, seed=seed, **options)]
        if self.formulation != "published":
            raise ValueError(f"formulation is 'dual' or 'published', got {self.formulation!r}")
        return [
            QuboJob(
                _published_qubo(one),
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
