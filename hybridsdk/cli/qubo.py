"""`hybridsdk qubo`: solve a QUBO, a Max-Cut graph or a constrained model from a file."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridsdk.cli import output
from hybridsdk.cli.options import AsJson, BackendOptions, DryRun, Seed, panel
from hybridsdk.cli.qubo_output import by_variable, print_solution, signed, solution_data
from hybridsdk.errors import HybridError

if TYPE_CHECKING:
    from hybridsdk.datasets.qubo import QuboFile
    from hybridsdk.jobs.qubo import QuboJob, QuboResult
    from hybridsdk.scheduler.scheduler import Scheduler

_search = panel("Search")


@dataclass(frozen=True)
class SearchOptions:
    """How the problem is solved, and when the search ends."""

    method: Annotated[
        str | None, _search(metavar="NAME", help="anneal (the default), qaoa or exact.")
    ] = None
    layers: Annotated[int | None, _search(min=1, metavar="N", help="The layers of QAOA.")] = None
    time_limit: Annotated[float | None, _search(metavar="S", help="Seconds to search for.")] = None
    target: Annotated[
        float | None, _search(metavar="VALUE", help="Stop at this value of the objective or cut.")
    ] = None
    initial: Annotated[
        Path | None, _search(metavar="FILE", help="Start from a solution that --output wrote.")
    ] = None
    decompose: Annotated[
        bool | None,
        _search("--decompose/--no-decompose", help="Solve in parts what no annealer takes whole."),
    ] = None
    reads: Annotated[
        int | None, _search(min=1, metavar="N", help="Anneals to run, or shots of QAOA.")
    ] = None
    sweeps: Annotated[
        int | None, _search(min=1, metavar="N", help="The length of a simulated anneal.")
    ] = None

    def job(self, problem: "QuboFile", seed: int | None) -> "QuboJob":
        from hybridsdk.jobs.qaoa import QAOA
        from hybridsdk.jobs.qubo import QuboJob

        if self.layers is not None and self.method != "qaoa":
            raise ValueError("--layers is for --method qaoa")
        initial = None
        if self.initial is not None:
            from hybridsdk.cli.solution_file import read_solution

            initial = read_solution(self.initial, _variables(problem))
        return QuboJob(
            problem.Q,
            QAOA(self.layers) if self.method == "qaoa" else self.method or "anneal",
            self.time_limit,
            signed(problem, self.target),
            initial,
            self.decompose,
            reads=self.reads,
            sweeps=self.sweeps,
            seed=seed,
        )


def qubo(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="An LP, dimod, qbsolv, OR-Library, Biq Mac, Gset or Matrix Market file.",
        ),
    ],
    search: SearchOptions,
    backends: BackendOptions,
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The file's format. If it is needed, an error names it."),
    ] = None,
    instance: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Solve one of a file's instances.")
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Maximise the objective.")] = False,
    out: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the solution as CSV or JSON."),
    ] = None,
    seed: Seed = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Solve a QUBO, a constrained model or a graph's largest cut."""
    output.require_writable([out], [path])
    with output.progress("Solving"), backends.scheduler() as scheduler:
        from hybridsdk.jobs.usage import Usage

        problems = _read(path, format, instance, maximize)
        if len(problems) > 1 and (out or search.initial or search.target is not None):
            raise ValueError(
                f"{path.name} has {len(problems)} instances, and --output, --initial and --target "
                "are for one; choose it with --instance"
            )
        if out is not None:
            from hybridsdk.cli.solution_file import names, write_solution

            names(out, _variables(problems[0]))
        jobs = [search.job(problem, seed) for problem in problems]
        plan = sum(map(scheduler.plan, jobs), Usage()) if dry_run else None
        results = [] if dry_run else _run(scheduler, jobs)
    if plan is not None:
        output.print_plan(plan, as_json)
        return

    solved = list(zip(problems, results, strict=False))
    if as_json:
        data = [solution_data(problem, result) for problem, result in solved]
        output.print_json(data[0] if len(problems) == 1 else {"instances": data})
    else:
        for number, (problem, result) in enumerate(solved, 1):
            title = path.name if len(problems) == 1 else f"{path.name}, instance {number}"
            print_solution(title, problem, result)
    if not results[0].feasible:
        raise HybridError(results[0].infeasibility)
    if out is not None:
        write_solution(out, by_variable(results[0]))
        output.remark([f"Wrote the solution to {out}"])


def _read(path: Path, format: str | None, instance: int | None, maximize: bool) -> "list[QuboFile]":
    from hybridsdk.datasets.qubo import read_instances, read_qubo

    problems = [read_qubo(path, format, instance)] if instance else read_instances(path, format)
    if not maximize:
        return problems
    first, Q = problems[0], problems[0].Q
    if first.maxcut:
        raise ValueError("--maximize is for QUBOs; a graph's cut is maximised in any case")
    if first.maximized:
        return problems
    if first.format == "lp":
        raise ValueError(f"{path.name} says Minimize; change that line instead of using --maximize")
    if hasattr(Q, "constraints"):
        import dimod

        objective = dimod.QuadraticModel()
        objective.update(Q.objective)
        Q.set_objective(-objective)
    else:
        Q = -Q
    return [replace(first, Q=Q, maximized=True)]


def _run(scheduler: "Scheduler", jobs: "list[QuboJob]") -> "list[QuboResult]":
    """The results, up to the first one that Ctrl-C interrupted."""
    from hybridsdk.jobs.qubo_result import InfeasibleWarning

    results: list[QuboResult] = []
    # The command ends in an error that says the same.
    with (
        warnings.catch_warnings(action="ignore", category=InfeasibleWarning),
        _stdout_closed_to_libraries(),
    ):
        for job in jobs:
            results.append(scheduler.run(job))
            if results[-1].interrupted:
                break
    return results


@contextmanager
def _stdout_closed_to_libraries() -> Iterator[None]:
    """HiGHS sometimes prints a line of its own, which must not end up among the results."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _variables(problem: "QuboFile") -> list[Any]:
    Q = problem.Q
    return list(Q.variables if hasattr(Q, "variables") else range(Q.shape[0]))
