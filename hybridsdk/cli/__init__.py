"""The command line. Commands import what they need when they run, so that help is immediate."""

from typing import Annotated

import typer

from hybridsdk.cli import backends, hhl, jobs, predict, qubo, train
from hybridsdk.cli.failures import Guarded
from hybridsdk.cli.options import with_groups

app = typer.Typer(cls=Guarded, no_args_is_help=True, add_completion=False)
for command in (train.train, predict.predict, qubo.qubo, hhl.hhl, backends.backends):
    app.command()(with_groups(command))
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
    app(prog_name="hybridsdk")
