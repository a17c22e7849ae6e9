"""A QUBO or a constrained model on a classical solver, which may prove its answer."""

import time
from dataclasses import replace

import numpy as np

from hybridsdk.algorithms.constrained.local_search import LocalSearch
from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.arrays import Floats
from hybridsdk.backends.capabilities import SolverCapabilities
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.classical import Solution
from hybridsdk.jobs.integer_program import IntegerProgram
from hybridsdk.jobs.qubo import ConstrainedJob, QuboJob
from hybridsdk.jobs.qubo_result import QuboResult, warned


def solve_classically(job: QuboJob, capabilities: SolverCapabilities) -> Algorithm[QuboResult]:
    """Hand the solver the QUBO itself if it declares those, and else a linear program."""
    began = time.monotonic()
    whole = QuboJob in capabilities.problems and not isinstance(job, ConstrainedJob)
    if job.method != "exact" and (capabilities.exact_only or not whole):
        raise Unsuitable()
    if not whole and IntegerProgram not in capabilities.problems:
        raise Unsuitable(f"solves no {job.task}")
    if not job.shape[0]:
        result = job.result(np.zeros((1, 0), dtype=np.uint8))
        return warned(_judged(job, result, result.energy if result.feasible else np.inf))

    request: QuboJob | IntegerProgram
    if whole:
        # Without the offset, a solver need not wonder whether its bound should include it.
        offset, target = job.offset, None if job.target is None else job.target - job.offset
        request = job.replace(offset=0.0, target=target)
    else:
        request = IntegerProgram(job.as_model(), seed=job.seed)
        offset = request.offset
        if job.time_limit is not None:
            left = job.time_limit - (time.monotonic() - began)
            request = request.replace(time_limit=max(left, job.time_limit / 10))
    solution: Solution
    (solution,) = yield Batch([request])
    bound = None if solution.bound is None else solution.bound + offset
    return warned(_judged(job, _result(job, solution.x, solution.converged), bound))


def _result(job: QuboJob, x: Floats, converged: bool) -> QuboResult:
    """The better of a solver's point and the job's start, both improved if it is unfinished."""
    model = job.as_model()
    values = x[None, : len(model.variables)].round().clip(model.lower, model.upper).astype(np.int64)
    if job.initial is not None:
        values = np.vstack([values, model.expansion.values(job.initial[None])])
    # A solver forgives violations within its tolerance, and rounding its point can add more.
    if not converged or model.violations(model.evaluate(values[:1])[1]).any():
        improved = LocalSearch(model).improve(values, np.random.default_rng(job.seed))
        values = np.vstack([improved, values])
    return job.result(job.result(model.expansion.bits(values)).samples[:1])


def _judged(job: QuboJob, result: QuboResult, bound: float | None) -> QuboResult:
    """The result with its bound. Only a bound that meets a feasible energy makes it optimal."""
    if not result.feasible:
        return replace(result, bound=bound)
    if bound is None:
        return result
    model = job.as_model()
    values = np.abs(model.expansion.values(result.samples))
    terms = replace(model, linear=abs(model.linear), nonlinear=abs(model.nonlinear), offset=0.0)
    rounding = 1e-12 * float(terms.evaluate(values)[0][0] + abs(model.offset))
    if bound > result.energy + rounding:  # a bound that a known point beats proves nothing
        return result
    optimal = bound >= result.energy - rounding
    return replace(result, optimal=optimal, bound=result.energy if optimal else bound)
