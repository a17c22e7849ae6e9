"""How `hybridsdk qubo` shows a result, in the terms of the file that it read."""

from typing import TYPE_CHECKING, Any

from hybridsdk.cli import output

if TYPE_CHECKING:
    from hybridsdk.datasets.qubo import QuboFile
    from hybridsdk.jobs.qubo import QuboResult

_SHOWN = 40  # the most variables whose values are printed


def solution_data(problem: "QuboFile", result: "QuboResult") -> dict[str, Any]:
    """The result as JSON data."""
    value = signed(problem, result.energy)
    return {
        "format": problem.format,
        "variables": len(result.solution),
        "energy": result.energy,
        "value": value,
        **({"cut": value} if problem.maxcut else {}),
        "best": result.samples[0],
        "solution": result.solution,
        "feasible": result.feasible,
        "violations": result.violations,
        "optimal": result.optimal,
        "bound": signed(problem, result.bound),
        "interrupted": result.interrupted,
        "note": result.note,
        "reads": len(result.energies),
        "best_reads": _best_reads(result),
        "chain_breaks": None if result.chain_breaks is None else result.chain_breaks.mean(),
        **output.result_data(result),
    }


def print_solution(title: str, problem: "QuboFile", result: "QuboResult") -> None:
    """The result in words. An infeasible one shows no values."""
    from hybridsdk.datasets.qubo import FORMATS

    solution, format = by_variable(result), problem.format
    output.say(f"{title}: {len(solution):,} variables, as {format}: {FORMATS[format]}")
    if result.feasible:
        output.say(_finding(problem, result))
        numbered = list(solution) == list(range(len(solution)))
        if numbered and result.model is None and not result.spin:
            output.say(f"Bits: {''.join(map(str, solution.values()))}")
        else:
            _print_values(solution)
    if result.note:
        output.say(result.note)
    if result.chain_breaks is not None:
        output.say(f"Broken chains: {result.chain_breaks.mean():.2%}")
    output.print_origin(result)


def _finding(problem: "QuboFile", result: "QuboResult") -> str:
    goal = "x'Qx" if result.variables is None else "objective"
    goal = f"Highest {goal}" if problem.maximized else f"Lowest {goal}"
    goal = "Largest cut" if problem.maxcut else goal
    found = f"{goal} found: {signed(problem, result.energy):.15g}"
    if result.optimal:
        return f"{found}, proven optimal"
    if result.bound is not None:
        return f"{found}, and none can be better than {signed(problem, result.bound):.15g}"
    if result.model is not None:
        return f"{found}, which is feasible but not proven optimal"
    return f"{found}, in {_best_reads(result):,} of {len(result.energies):,} reads"


def _print_values(solution: dict[Any, int]) -> None:
    values = [f"{label} = {value}" for label, value in solution.items() if value]
    output.say(f"Variables that are not 0: {', '.join(values[:_SHOWN]) or 'none'}")
    if len(values) > _SHOWN:
        output.say(f"There are {len(values) - _SHOWN:,} more, which --output writes")


def _best_reads(result: "QuboResult") -> int:
    return int((result.energies <= result.energy + 1e-12 * abs(result.energy)).sum())


def signed(problem: "QuboFile", value: float | None) -> float | None:
    """An energy as a value of the file's objective, or the reverse."""
    return 0.0 - value if problem.maximized and value is not None else value


def by_variable(result: "QuboResult") -> dict[Any, int]:
    """The solution as a dict, in which a matrix's variables are numbered from 0."""
    solution = result.solution
    return solution if isinstance(solution, dict) else dict(enumerate(solution.tolist()))
