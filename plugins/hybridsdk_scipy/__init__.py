"""SciPy as a classical solver: minimisation, linear systems, the SVM dual and exact QUBOs."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy import linalg, optimize

from hybridsdk.plugin import (
    BackendOptions,
    ClassicalSolver,
    Floats,
    IntegerProgram,
    LinearSystem,
    Minimization,
    Problem,
    QuboJob,
    Solution,
    SolverCapabilities,
    SvmDual,
    solve_dual,
)
from hybridsdk_scipy.exact import solve_program, solve_qubo


class ScipySolver(ClassicalSolver):
    """Solves every kind of problem. Its SVM solver needs no N by N matrix for a factored kernel."""

    class Options(BackendOptions):
        method: Literal["COBYLA", "COBYQA"] = Field("COBYLA", description="for minimisation")

    options: Options
    capabilities = SolverCapabilities(
        problems=(Minimization, LinearSystem, SvmDual, QuboJob, IntegerProgram), exact_only=True
    )

    def solve(self, problem: Problem | QuboJob) -> Solution:
        if isinstance(problem, QuboJob):
            return solve_qubo(problem)
        if isinstance(problem, IntegerProgram):
            return solve_program(problem)
        if isinstance(problem, Minimization):
            return _minimize(problem, self.options.method)
        if isinstance(problem, LinearSystem):
            return Solution(linalg.solve(problem.A, problem.b, check_finite=False))
        assert isinstance(problem, SvmDual)
        return solve_dual(problem)


class _Enough(Exception):
    """Ends a search from inside. COBYLA raises a limit that is under its dimension plus two."""


def _minimize(problem: Minimization, method: str) -> Solution:
    seen: list[tuple[float, Floats]] = []

    def watched(point: Floats) -> float:
        value = float(problem.function(point.copy()))
        seen.append((value, point.copy()))
        if value <= problem.target or len(seen) == problem.max_evaluations:
            raise _Enough
        return value

    options = {"rhobeg" if method == "COBYLA" else "initial_tr_radius": problem.step}
    options["maxiter"] = max(problem.max_evaluations, len(problem.start) + 2)
    try:
        outcome = optimize.minimize(
            watched, np.array(problem.start), method=method, options=options
        )
        converged = bool(outcome.success)
    except _Enough:
        converged = seen[-1][0] <= problem.target
    return Solution(min(seen, key=lambda pair: pair[0])[1], converged)
