"""Options that several commands share. A dataclass stands for a group of them."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from hybridsdk.scheduler.scheduler import Scheduler

AsJson = Annotated[bool, typer.Option("--json", help="Print the results alone, as JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the most it would use; run nothing.")]
Seed = Annotated[int | None, typer.Option(min=0, metavar="N", help="Fixes every offline result.")]


def panel(title: str) -> Callable[..., Any]:
    """`typer.Option`, for options that the help lists under a title."""
    return functools.partial(typer.Option, rich_help_panel=title, show_default=False)


class Sectioned(TyperCommand):
    """A command whose plain help lists its options under their titles."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            usual = f"{parameter.param_type_name.capitalize()}s"
            if record := parameter.get_help_record(ctx):
                title = getattr(parameter, "rich_help_panel", None) or usual
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


_backend = panel("Backends")


@dataclass(frozen=True)
class BackendOptions:
    """Where the work runs, and what it may spend."""

    gate: Annotated[
        str | None,
        _backend(metavar="NAMES", help="Gate backends in order, such as aer or ibm:fake_fez."),
    ] = None
    anneal: Annotated[
        str | None, _backend(metavar="NAMES", help="Annealers in order, such as neal or leap:mock.")
    ] = None
    classical: Annotated[
        str | None, _backend(metavar="NAMES", help="Classical solvers in order.")
    ] = None
    hardware: Annotated[
        bool, _backend("--hardware", help="Use the providers that have credentials. This spends.")
    ] = False
    max_qpu_seconds: Annotated[
        float | None, _backend(min=0, metavar="S", help="QPU time for each provider; 60 if unset.")
    ] = None
    max_cost: Annotated[
        float | None, _backend(min=0, metavar="SUM", help="Money for each provider; 10 if unset.")
    ] = None
    timeout: Annotated[
        float | None, _backend(metavar="S", help="How long to wait on a queue that stands still.")
    ] = None
    fresh: Annotated[
        bool, _backend("--fresh", help="Measure anew; replay nothing that was paid for before.")
    ] = False
    record: Annotated[
        str | None, _backend(metavar="FOLDER", help="Write down all that is sent and received.")
    ] = None
    option: Annotated[
        list[str] | None,
        _backend(metavar="P.K=V", help="A plugin's option, such as aer.method=statevector."),
    ] = None

    def scheduler(self) -> "Scheduler":
        from hybridsdk.scheduler.scheduler import Scheduler

        given: dict[str, Any] = {**vars(self), "hardware": self.hardware or None}
        given["fresh"] = self.fresh or None
        given["options"] = _plugin_options(given.pop("option") or []) or None
        return Scheduler(**given)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer takes it: each dataclass parameter is spread into its fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: one.annotation
        for name, one in parameters.items()
        if dataclasses.is_dataclass(one.annotation)
    }

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        for name, group in groups.items():
            fields = dataclasses.fields(group)
            values[name] = group(**{field.name: values.pop(field.name) for field in fields})
        command(**values)

    flat = [
        one.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in parameters.items()
        for one in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [own]
        )
    ]
    spread.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    spread.__annotations__ = {one.name: one.annotation for one in flat}
    return spread


def _plugin_options(settings: list[str]) -> dict[str, dict[str, Any]]:
    options: dict[str, dict[str, Any]] = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        plugin, _, key = name.rpartition(".")
        if not (plugin and equals):
            # The value is not shown, since it may be a credential.
            raise ValueError("--option takes PLUGIN.KEY=VALUE, such as aer.method=statevector")
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        options.setdefault(plugin, {})[key] = value
    return options
