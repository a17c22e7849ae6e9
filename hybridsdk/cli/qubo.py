"""`hybridsdk qubo`: anneal a QUBO or a Max-Cut graph from a file."""

from pathlib import Path
from typing import Annotated

import typer

from hybridsdk.cli import output
from hybridsdk.cli.options import AsJson, BackendOptions, DryRun, Seed


def qubo(
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="A qbsolv, Biq Mac, Gset or Matrix Market file.")
    ],
    backends: BackendOptions,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="qbsolv, biqmac, gset, mtx or mtx-maxcut, if the file is unclear."
        ),
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Maximise x'Qx.")] = False,
    reads: Annotated[int | None, typer.Option(min=1, metavar="N", help="Anneals to run.")] = None,
    sweeps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The length of a simulated anneal.")
    ] = None,
    seed: Seed = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Minimise a QUBO, or maximise a graph's cut, on an annealer."""
    with output.progress("Annealing"), backends.scheduler() as scheduler:
        from hybridsdk.datasets.qubo import FORMATS, read_qubo
        from hybridsdk.jobs.qubo import QuboJob

        problem = read_qubo(path, format)
        if maximize and problem.maxcut:
            raise ValueError("--maximize is for QUBOs; a graph's cut is maximised in any case")
        job = QuboJob(-problem.Q if maximize else problem.Q, reads=reads, sweeps=sweeps, seed=seed)
        if dry_run:
            plan = scheduler.plan(job)
        else:
            result = scheduler.run(job)
    if dry_run:
        output.print_plan(plan, as_json)
        return

    value = 0.0 + (-result.energy if maximize or problem.maxcut else result.energy)
    hits = int((result.energies <= result.energy + 1e-12 * abs(result.energy)).sum())
    breaks = None if result.chain_breaks is None else float(result.chain_breaks.mean())
    if as_json:
        output.print_json(
            {
                "format": problem.format,
                "variables": len(result.best),
                "energy": result.energy,
                "value": value,
                **({"cut": value} if problem.maxcut else {}),
                "best": result.best,
                "reads": len(result.energies),
                "best_reads": hits,
                "chain_breaks": breaks,
                **output.result_data(result),
            }
        )
        return
    goal = "Largest cut" if problem.maxcut else "Highest x'Qx" if maximize else "Lowest x'Qx"
    size = len(result.best)
    output.say(f"{path.name}: {size:,} variables, as {problem.format}: {FORMATS[problem.format]}")
    output.say(f"{goal} found: {value:.15g}, in {hits:,} of {len(result.energies):,} reads")
    output.say(f"Bits: {''.join(map(str, result.best.tolist()))}")
    if breaks is not None:
        output.say(f"Broken chains: {breaks:.2%}")
    output.print_origin(result)
