"""`hybridsdk jobs`: the journal of metered and remote work."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridsdk.cli.failures import FAILED
from hybridsdk.cli.options import AsJson
from hybridsdk.cli.output import complain, print_json, say
from hybridsdk.errors import Unavailable

if TYPE_CHECKING:
    from hybridsdk.backends.interfaces import Backend
    from hybridsdk.jobs.base import Kind
    from hybridsdk.journal.entries import Entry
    from hybridsdk.journal.maintenance import Maintenance

app = typer.Typer(help="List, export, cancel and prune metered and remote jobs.")


@app.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: AsJson = False) -> None:
    """List the journal's jobs as they were last seen. Nothing connects."""
    if context.invoked_subcommand is None:
        jobs = maintenance()
        states, entries = jobs.read()
        _print(entries, states, as_json, empty=f"No jobs in {jobs.journal.path}")


@app.command()
def export(
    ids: Annotated[list[str] | None, typer.Argument(help="Job ids; by default all.")] = None,
    run: Annotated[list[int] | None, typer.Option(help="Every job of this run.")] = None,
) -> None:
    """Print jobs with their raw counts or reads, as JSON. For the circuits, run with --record."""
    from hybridsdk.journal.record import plain_answer

    jobs = maintenance()
    states, entries = jobs.read()
    chosen = _chosen(entries, states, ids, run) if ids or run else entries
    print("[", end="")
    # Answers can be large, so each is printed before the next is read.
    for place, entry in enumerate(chosen):
        record = _record(entry, states[entry.run]) | {"memo": entry.memo}
        if entry.state == "done":
            with jobs.journal.transaction() as db:
                answer = db.answer(entry)
            record |= plain_answer(answer)
        print("," if place else "", json.dumps(record), sep="\n", end="")
    print("\n]")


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
    jobs = maintenance()
    states, entries = jobs.read()
    chosen = _chosen(entries, states, ids, run)
    chosen = entries if everything else chosen
    pending = [entry for entry in chosen if entry.pending]
    refusals = jobs.cancel(pending)
    _print(pending, states, as_json or _parent_wants_json(context), empty="No job was queued")
    for entry, reason in refusals.items():
        complain(f"job {entry.label} was not cancelled: {reason}")
    if refusals:
        raise typer.Exit(FAILED)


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
    pruned = maintenance().prune(set(run or ()), force)
    if as_json or _parent_wants_json(context):
        print_json({"pruned": pruned})
    else:
        say(f"Pruned {len(pruned)} run{'' if len(pruned) == 1 else 's'}")


def maintenance() -> "Maintenance":
    """The journal that the user's settings name."""
    from hybridsdk.journal.maintenance import Maintenance
    from hybridsdk.journal.store import Journal
    from hybridsdk.scheduler import candidates, config

    layers = config.read_layers({})

    def open_backend(kind: "Kind", name: str) -> "Backend":
        backend = candidates.open_listed(kind, name, layers)
        if isinstance(backend, candidates.Broken):
            raise Unavailable(backend.reason)
        return backend

    journal = Journal(config.journal_path(layers))
    return Maintenance(journal, open_backend, config.wait_limit(layers))


def _chosen(
    entries: Sequence["Entry"],
    states: Mapping[int, str],
    ids: list[str] | None,
    numbers: list[int] | None,
) -> list["Entry"]:
    """The jobs that are named by their id or by their run."""
    names, runs = set(ids or ()), set(numbers or ())
    if unknown := names - {entry.label for entry in entries}:
        raise ValueError(f"the journal has no job {min(unknown)!r}")
    if missing := runs - states.keys():
        raise ValueError(f"the journal has no run {min(missing)}")
    return [one for one in entries if one.label in names or one.run in runs]


def _parent_wants_json(context: typer.Context) -> bool:
    return bool(context.parent and context.parent.params.get("as_json"))


def _print(
    entries: Sequence["Entry"], states: Mapping[int, str], as_json: bool, empty: str
) -> None:
    records = [_record(entry, states[entry.run]) for entry in entries]
    if as_json:
        print_json(records)
    elif records:
        _print_lines(records)
    else:
        say(empty)


def _record(entry: "Entry", run_state: str) -> dict[str, Any]:
    def moment(time: float) -> str:
        return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")

    plain = "tag", "backend", "task", "state", "detail", "executions", "qpu_seconds", "cost"
    return {
        "id": entry.label,
        "run": entry.run,
        "run_state": run_state,
        **{name: getattr(entry, name) for name in plain},
        "submitted": moment(entry.submitted),
        "finished": entry.finished and moment(entry.finished),
    }


def _print_lines(records: Sequence[Mapping[str, Any]]) -> None:
    # Not a table, since an id that a narrow one folds cannot be copied.
    for record in records:
        when = record["submitted"][:16].replace("T", " ")
        say(
            f"{record['id']}  {record['state']:<9}  {record['backend']}  {when} UTC  "
            f"{record['qpu_seconds']:,.2f} QPU s  run {record['run']} ({record['run_state']})  "
            f"{record['detail']}".rstrip()
        )
