"""A classical problem is its own request."""

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.backends.capabilities import SolverCapabilities
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.classical import Problem, Solution, SvmDual
from hybridsdk.jobs.gram import FactoredGram


def solve_problem(problem: Problem, capabilities: SolverCapabilities) -> Algorithm[Solution]:
    if not isinstance(problem, capabilities.problems):
        raise Unsuitable(f"solves no {problem.task}")
    limit = capabilities.max_dense_rows
    factored = isinstance(problem, SvmDual) and isinstance(problem.gram, FactoredGram)
    if factored and limit is not None and problem.shape[0] > limit:
        raise Unsuitable(f"would need the whole kernel matrix of {problem.shape[0]} rows")
    solutions: list[Solution] = yield Batch([problem])
    return solutions[0]
