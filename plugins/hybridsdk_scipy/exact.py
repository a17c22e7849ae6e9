"""Proven optima: of a small QUBO by enumeration, and of all else by SciPy's MILP solver, HiGHS."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np
from scipy import optimize, sparse

from hybridsdk.plugin import Floats, IntegerProgram, QuboJob, Solution, spans

# The MILP solver is quick on sparse problems and very slow on dense ones, so those are enumerated
# up to a larger size.
_MAX_ENUMERATED, _MAX_ENUMERATED_DENSE = 26, 38
_TABULATED = 14  # the variables whose states are tabulated
_STATES_A_PRODUCT = 64
_LARGEST_EXPONENT = 30  # of a constraint's weights, as a power of 2
_SOLVED, _INFEASIBLE = 0, 2  # among the statuses of `milp`


def solve_qubo(job: QuboJob) -> Solution:
    """The minimum of x'Qx, or the best that the time limit allows."""
    size, began = job.shape[0], time.monotonic()
    limit = np.inf if job.time_limit is None else job.time_limit
    dense = (job.matrix != 0).sum() > size**2 / 3
    if size <= (_MAX_ENUMERATED_DENSE if dense else _MAX_ENUMERATED):
        return _enumerate(sparse.coo_array(job.matrix).toarray(), began + limit)
    program = IntegerProgram(job.as_model())
    solution = solve_program(program.replace(time_limit=limit - (time.monotonic() - began)))
    return Solution(solution.x[:size], solution.converged, solution.bound)


def solve_program(program: IntegerProgram) -> Solution:
    """The optimum, or the best point and bound that the time limit allows."""
    # HiGHS stops at an absolute gap of 1e-6, so the smallest cost that can matter is made 1.
    sizes = np.abs(program.cost[program.cost != 0])
    unit = max(sizes.min(), sizes.max() * 1e-9) if len(sizes) else 1.0
    constraints = _scaled_constraints(program)
    limit = np.inf if program.time_limit is None else max(program.time_limit, 0.0)
    outcome = _interruptible(
        lambda: optimize.milp(
            program.cost / unit,
            integrality=program.integrality,
            bounds=(program.lower, program.upper),
            constraints=constraints,
            options={"mip_rel_gap": 0.0, "time_limit": limit},
        )
    )
    if outcome.x is None:
        bound = np.inf if outcome.status == _INFEASIBLE else None
        return Solution(np.zeros(program.shape), False, bound)
    x = outcome.x.round()
    bound, cost = outcome.mip_dual_bound * unit, float(program.cost @ x)
    proven = outcome.status == _SOLVED and cost - bound <= 1e-5 * unit + 1e-10 * abs(cost)
    return Solution(x, proven, cost if proven else bound)


def _scaled_constraints(program: IntegerProgram) -> optimize.LinearConstraint:
    """The constraints, with the largest weight of each brought within the range that HiGHS takes.

    Its tolerance would forgive any violation of a tiny constraint. It refuses a huge one, and
    `milp` gives that refusal the status of an infeasible program.
    """
    # `abs` sorts a sparse matrix in place, and this one is shared.
    largest = abs(program.matrix.copy()).max(axis=1).toarray()
    exponents = np.frexp(largest)[1]
    factors = np.ldexp(1.0, exponents.clip(1, _LARGEST_EXPONENT) - exponents)  # which round nothing
    matrix = sparse.diags_array(factors) @ program.matrix
    return optimize.LinearConstraint(matrix, program.least * factors, program.most * factors)


def _interruptible(solve: Callable[[], Any]) -> Any:
    """HiGHS ignores Ctrl-C, so it runs on a thread that the caller can stop waiting for."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(solve())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future.result()


def _enumerate(Q: Floats, deadline: float) -> Solution:
    """Try each state of the last variables against a table of all states of the first ones."""
    split = min(len(Q), _TABULATED)
    table = _states(slice(0, 2**split), split)
    table_energies = np.vecdot(table @ Q[:split, :split], table)
    best, lowest = np.zeros(len(Q)), 0.0
    for span in spans(2 ** (len(Q) - split), 2**_TABULATED):
        states = _states(span, len(Q) - split)
        energies = np.vecdot(states @ Q[split:, split:], states)
        fields = 2 * states @ Q[split:, :split]
        # Most states cannot beat the best so far, even if every field were to help them.
        floors = energies + table_energies.min() + fields.clip(max=0).sum(axis=1)
        order = np.argsort(floors)
        for part in spans(len(order), _STATES_A_PRODUCT):
            rows = order[part]
            if floors[rows[0]] >= lowest:
                break
            sums = fields[rows] @ table.T
            sums += table_energies
            totals = sums.min(axis=1) + energies[rows]
            if totals[row := totals.argmin()] < lowest:
                best, lowest = np.append(table[sums[row].argmin()], states[rows[row]]), totals[row]
            if time.monotonic() > deadline:
                return Solution(best, False, float(Q.clip(max=0).sum()))
    return Solution(best, True, float(lowest))


def _states(numbers: slice, width: int) -> Floats:
    """The bits of consecutive numbers, a row each."""
    bits = np.arange(numbers.start, numbers.stop)[:, None] >> np.arange(width) & 1
    return bits.astype(np.float64)
