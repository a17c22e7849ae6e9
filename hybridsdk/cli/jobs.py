"""`hybridsdk jobs`: the journal of metered and remote work."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridsdk.errors import HybridError

if TYPE_CHECKING:
    from hybridsdk.scheduler.entries import Entry
    from hybridsdk.scheduler.upkeep import Upkeep

app = typer.Typer(help="List, cancel and prune metered and remote jobs.")

AsJson = Annotated[bool, typer.Option("--json", help="Print the results alone, as JSON.")]


@app.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: AsJson = False) -> None:
    """List the journal's jobs as they were last seen. Nothing connects."""
    if context.invoked_subcommand is None:
        with _upkeep() as upkeep:
            progress, entries = upkeep.read()
        _print(entries, progress, as_json, empty=f"No jobs in {upkeep.journal.path}")


@app.command()
def cancel(
    context: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(help="Job ids, as listed.")] = None,
    run: Annotated[list[int] | None, typer.Option(help="Every queued job of this run.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every queued job.")] = False,
    as_json: AsJson = False,
) -> None:
    """Cancel queued jobs. Finished answers are kept, and a rerun sends the rest again."""
    if not (ids or run or everything):
        raise typer.BadParameter("give job ids, --run or --all")
    names, runs = set(ids or ()), set(run or ())
    with _upkeep() as upkeep:
        progress, entries = upkeep.read()
        if unknown := names - {entry.label for entry in entries}:
            raise ValueError(f"the journal has no job {min(unknown)!r}")
        if missing := runs - progress.keys():
            raise ValueError(f"the journal has no run {min(missing)}")
        chosen = [one for one in entries if everything or one.label in names or one.run in runs]
        pending = [entry for entry in chosen if entry.pending]
        refusals = upkeep.cancel(pending)
    _print(pending, progress, as_json or _parent_wants_json(context), empty="No job was queued")
    for entry, reason in refusals.items():
        _complain(f"job {entry.label} was not cancelled: {reason}")
    if refusals:
        raise typer.Exit(1)


@app.command()
def prune(
    context: typer.Context,
    run: Annotated[
        list[int] | None, typer.Option(help="Forget this run, even if it is unfinished.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if its jobs may be queued.")] = False,
    as_json: AsJson = False,
) -> None:
    """Forget finished runs. Whatever a rerun could pick up is kept, unless --run names it."""
    with _upkeep() as upkeep:
        pruned = upkeep.prune(set(run or ()), force)
    if as_json or _parent_wants_json(context):
        typer.echo(json.dumps({"pruned": pruned}))
    else:
        typer.echo(f"Pruned {len(pruned)} run{'' if len(pruned) == 1 else 's'}")


@contextmanager
def _upkeep() -> Iterator["Upkeep"]:
    from hybridsdk.scheduler.upkeep import Upkeep

    try:
        yield Upkeep()
    except (HybridError, ValueError) as error:
        _complain(str(error))
        raise typer.Exit(1) from None


def _parent_wants_json(context: typer.Context) -> bool:
    return bool(context.parent and context.parent.params.get("as_json"))


def _complain(message: str) -> None:
    from hybridsdk.scheduler.waiting import tell

    tell(message)


def _print(
    entries: Sequence["Entry"], progress: Mapping[int, str], as_json: bool, empty: str
) -> None:
    records = [_record(entry, progress[entry.run]) for entry in entries]
    if as_json:
        typer.echo(json.dumps(records, indent=2))
    elif records:
        _print_table(records)
    else:
        typer.echo(empty)


def _record(entry: "Entry", progress: str) -> dict[str, Any]:
    def moment(time: float) -> str:
        return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")

    plain = "tag", "backend", "task", "state", "detail", "executions", "qpu_seconds", "cost"
    return {
        "id": entry.label,
        "run": entry.run,
        "run_state": progress,
        **{name: getattr(entry, name) for name in plain},
        "submitted": moment(entry.submitted),
        "finished": entry.finished and moment(entry.finished),
    }


def _print_table(records: Sequence[Mapping[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from hybridsdk.scheduler.waiting import printable

    table = Table("run", "job", "backend", "state", "submitted (UTC)", "QPU s", "detail", box=None)
    for record in records:
        cells = (
            f"{record['run']} {record['run_state']}",
            record["id"],
            record["backend"],
            record["state"],
            record["submitted"][:16].replace("T", " "),
            f"{record['qpu_seconds']:.2f}",
            record["detail"],
        )
        table.add_row(*(Text(printable(cell)) for cell in cells))
    # Wide enough for any row, since an id that is cut or folded cannot be copied.
    Console(width=1000).print(table)
