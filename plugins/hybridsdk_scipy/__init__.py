"""SciPy as a classical solver: minimisation, linear systems, the SVM dual and exact QUBOs."""

from typing import Literal

from pydantic import Field
from scipy import linalg

from hybridsdk.plugin import (
    BackendOptions,
    ClassicalSolver,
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
from hybridsdk_scipy.minimize import minimize


class ScipySolver(ClassicalSolver):
    """Solves every kind of problem. Its SVM solver needs no N by N matrix for a factored kernel."""

    class Options(BackendOptions):
        method: Literal["COBYLA", "COBYQA"] = Field(
            "COBYLA", description="for minimisation without a gradient"
        )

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
            return minimize(problem, self.options.method)
        if isinstance(problem, LinearSystem):
            return Solution(linalg.solve(problem.A, problem.b, check_finite=False))
        assert isinstance(problem, SvmDual)
        return solve_dual(problem)
