"""`hybridsdk hhl`: solve a linear system from files with the HHL circuit."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hybridsdk.cli import output
from hybridsdk.cli.data import FileOptions
from hybridsdk.cli.options import AsJson, BackendOptions, DryRun, Seed, panel

if TYPE_CHECKING:
    from hybridsdk.jobs.hhl import HHLResult

_circuit = panel("Circuit")
_FIGURES = (
    *("x", "standard_error", "residual", "tolerance", "success_probability", "shots"),
    *("qubits", "clock_qubits", "time", "steps", "gates", "two_qubit_gates"),
)


@dataclass(frozen=True)
class CircuitOptions:
    """The parameters of an `HHLJob`."""

    tolerance: Annotated[
        float | None,
        _circuit(metavar="ERROR", help="Of x, relative: 1e-3, or 0.05 if sampled. inf takes any."),
    ] = None
    shots: Annotated[
        int | None, _circuit(min=1, metavar="N", help="Shots a circuit; else exact where possible.")
    ] = None
    evolution: Annotated[
        Literal["exact", "pauli"], _circuit(help="Exact (default), or by a product formula.")
    ] = "exact"
    clock_qubits: Annotated[
        int | None, _circuit(min=1, metavar="N", help="As the tolerance needs, if unset.")
    ] = None
    textbook: Annotated[
        bool, _circuit("--textbook", help="A uniform clock and plain reciprocals.")
    ] = False


def hhl(
    matrix: Annotated[Path, typer.Argument(metavar="MATRIX", help="A, as .npy, .mtx or CSV.")],
    vector: Annotated[
        Path, typer.Argument(metavar="VECTOR", help="b; or a column for each right-hand side.")
    ],
    circuit: CircuitOptions,
    backends: BackendOptions,
    file: FileOptions,
    seed: Seed = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Solve Ax = b with the HHL circuit. An answer that misses the tolerance is refused."""
    with output.progress("Solving"), backends.scheduler() as scheduler:
        from hybridsdk.datasets.matrices import read_system
        from hybridsdk.jobs.hhl import HHLJob

        A, b, notes = read_system(matrix, vector, **file.arguments())
        output.remark(notes)
        job = HHLJob(A, b, seed=seed, **vars(circuit))
        if dry_run:
            plan = scheduler.plan(job)
        else:
            result = scheduler.run(job)
    if dry_run:
        output.print_plan(plan, as_json)
    elif as_json:
        output.print_json(
            {
                **{name: getattr(result, name) for name in _FIGURES},
                "budget": {**asdict(result.budget), "total": result.budget.total},
                "condition": job.spectrum.condition,
                **output.result_data(result),
            }
        )
    else:
        output.say(f"{len(job.A):,} unknowns, condition number {job.spectrum.condition:.4g}")
        _print(result)


def _print(result: "HHLResult") -> None:
    solutions = result.x.reshape(len(result.x), -1).T
    columns = {}
    for k, x in enumerate(solutions):
        side = f" for b{k + 1}" if len(solutions) > 1 else ""
        columns[f"x{side}"] = [f"{value:.8g}" for value in x]
        if result.standard_error is not None:
            spreads = result.standard_error.reshape(solutions.T.shape)[:, k]
            columns[f"standard error{side}"] = [f"{spread:.2g}" for spread in spreads]
    numbers = map(str, range(1, len(result.x) + 1))
    output.print_table(["Row", *columns], zip(numbers, *columns.values(), strict=True))

    errors = {
        **{name.replace("_", " "): bound for name, bound in asdict(result.budget).items()},
        "total of these bounds": result.budget.total,
        "tolerance": result.tolerance,
        "measured residual": result.residual,
    }
    output.print_table(["Error budget", "Relative"], ([k, f"{v:.2g}"] for k, v in errors.items()))
    output.say()
    output.say(
        f"{result.qubits} qubits, {result.clock_qubits} of them the clock; {result.gates:,} gates, "
        f"at most {result.two_qubit_gates:,} CX; success probability "
        f"{result.success_probability:.3g}"
    )
    output.print_origin(result)
