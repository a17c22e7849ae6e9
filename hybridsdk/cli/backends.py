"""`hybridsdk backends`: the installed plugins, and what each can do."""

import dataclasses
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

import typer

from hybridsdk.cli import output
from hybridsdk.cli.options import AsJson

if TYPE_CHECKING:
    from hybridsdk.jobs.base import Kind


def backends(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="One to show in full, such as aer or ibm:fake_fez."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the backends, and why any cannot be used. Nothing metered is connected to."""
    from hybridsdk.backends.discovery import INTERFACES, list_backends, plugin_names

    if name is None:
        records = [dataclasses.asdict(listing) for listing in list_backends()]
    else:
        kinds = [kind for kind in INTERFACES if name.partition(":")[0] in plugin_names(kind)]
        if not kinds:
            known = sorted({plugin for kind in INTERFACES for plugin in plugin_names(kind)})
            raise ValueError(f"unknown backend {name!r}; installed: {', '.join(known)}")
        records = [_details(kind, name) for kind in kinds]

    if as_json:
        output.print_json(records)
    elif name is None:
        rows = [[one["name"], one["kind"], _availability(one)] for one in records]
        output.print_table(["Backend", "Kind", "Available"], rows, left=3)
        output.say()
        output.say("`hybridsdk backends NAME` shows one's options, billing and capabilities.")
    else:
        for number, record in enumerate(records):
            if number:
                output.say()
            _print_details(record)


def _details(kind: "Kind", name: str) -> dict[str, Any]:
    from hybridsdk.backends.discovery import open_backend
    from hybridsdk.errors import Unavailable

    record: dict[str, Any] = {"name": name, "kind": kind, "available": True, "reason": None}
    record |= {"options": [], "billing": None, "capabilities": None}
    try:
        backend = open_backend(kind, name)
        record["options"] = [_option(*field) for field in backend.Options.model_fields.items()]
        record["billing"] = dataclasses.asdict(backend.billing)
        backend.check()
        if not backend.billing.metered:
            declared = vars(backend.capabilities).items()
            record["capabilities"] = {k: _shown(v) for k, v in declared if k != "billing"}
            backend.close()
    except Unavailable as error:
        record |= {"available": False, "reason": str(error)}
    return record


def _option(name: str, field: Any) -> dict[str, Any]:
    text = _type_name(field.annotation)
    default = "required" if field.is_required() else field.get_default(call_default_factory=True)
    return {"name": name, "type": text, "default": _shown(default), "help": field.description}


def _type_name(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _type_name(parts[0])
    if origin is Literal:
        return " | ".join(map(str, parts))
    if origin in (Union, UnionType):
        return " | ".join(_type_name(part) for part in parts if part is not NoneType)
    return getattr(origin or kind, "__name__", str(kind))


def _shown(value: Any) -> Any:
    """A value as JSON can hold it: a class or a complex object by its name."""
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, tuple | list):
        return [_shown(item) for item in value]
    if isinstance(value, dict):
        return {key: _shown(item) for key, item in value.items()}
    return value.__name__ if isinstance(value, type) else type(value).__name__


def _availability(record: dict[str, Any]) -> str:
    return "yes" if record["available"] else f"no: {record['reason']}"


def _print_details(record: dict[str, Any]) -> None:
    output.say(f"{record['name']}, {record['kind']} backend. Available: {_availability(record)}")
    if options := record["options"]:
        rows = [[o["name"], o["type"], str(o["default"]), o["help"] or ""] for o in options]
        titles = ["Option", "Type", "Default", "Meaning"][: 3 + any(row[3] for row in rows)]
        output.print_table(titles, [row[: len(titles)] for row in rows], left=4)
    for title, name in (("Billing", "billing"), ("Capability", "capabilities")):
        facts = [
            [key, ", ".join(map(str, value)) if isinstance(value, list) else str(value)]
            for key, value in (record[name] or {}).items()
            if value or value is False
        ]
        if facts:
            output.print_table([title, "Value"], facts, left=2)
    if record["billing"] and record["billing"]["metered"]:
        output.say()
        output.say(
            "Its capabilities come from the provider, so they are read when a job is planned."
        )
