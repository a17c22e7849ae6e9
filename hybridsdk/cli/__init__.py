"""The command line. Commands import what they need when they run, so that help is immediate."""

import atexit
import gc
from typing import Annotated

import typer

from hybridsdk.cli import backends, compare, hhl, jobs, predict, qubo, train
from hybridsdk.cli.failures import Guarded
from hybridsdk.cli.options import Sectioned, with_groups

# Plain help takes a third of the time of Rich's.
app = typer.Typer(cls=Guarded, no_args_is_help=True, add_completion=False, rich_markup_mode=None)
commands = train.train, predict.predict, compare.compare, qubo.qubo, hhl.hhl, backends.backends
for command in commands:
    app.command(cls=Sectioned)(with_groups(command))
app.add_typer(jobs.app, name="jobs")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"hybridsdk {version('hybridsdk')}")
        raise typer.Exit


@app.callback(epilog="Start with: hybridsdk train breast-cancer")
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Hybrid quantum machine learning on gate, annealing and classical backends."""


def main() -> None:
    # The libraries' imports make a great many objects that never die. Searching them for garbage,
    # as they load and again at exit, would take a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    app(prog_name="hybridsdk")
