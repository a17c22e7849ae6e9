"""Finds plugins by their entry points. One that is broken harms no other."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from typing import Any

from stevedore import NamedExtensionManager

from hybridsdk.backends.interfaces import AnnealBackend, Backend, ClassicalSolver, GateBackend
from hybridsdk.errors import ConfigurationError, HybridError, Unavailable
from hybridsdk.jobs.base import Kind

INTERFACES: Mapping[Kind, type[Backend]] = {
    "gate": GateBackend,
    "anneal": AnnealBackend,
    "classical": ClassicalSolver,
}


@dataclass(frozen=True)
class Listing:
    """An installed plugin and, if it cannot be used, why not."""

    name: str
    kind: Kind
    available: bool
    reason: str | None


def entry_points(group: str) -> list[EntryPoint]:
    # Naming no plugin lists the group without importing any of it.
    manager: Any = NamedExtensionManager(group, names=[])
    return list(manager.list_entry_points())


def load_entry_point(claimants: Sequence[EntryPoint]) -> Any:
    """What a name stands for, unless several packages claim it or its import fails."""
    first, paths = claimants[0], sorted({entry.value for entry in claimants})
    if len(paths) > 1:
        raise Unavailable(
            f"the name {first.name!r} is claimed by {' and '.join(paths)}; uninstall one"
        )
    try:
        return first.load()
    except (Exception, SystemExit) as error:
        reason = f"{type(error).__name__}: {error}"
        raise Unavailable(f"{first.value} failed to load: {reason}") from error


def plugin_names(kind: Kind) -> list[str]:
    """The names of the installed plugins of one kind."""
    return sorted({entry.name for entry in entry_points(f"hybridsdk.{kind}")})


def plugin_class(kind: Kind, plugin: str) -> type[Backend]:
    """Import one plugin."""
    claimants = [entry for entry in entry_points(f"hybridsdk.{kind}") if entry.name == plugin]
    if not claimants:
        raise ConfigurationError(
            f"unknown {kind} backend {plugin!r}; installed: {', '.join(plugin_names(kind))}"
        )
    loaded = load_entry_point(claimants)
    if not (isinstance(loaded, type) and issubclass(loaded, INTERFACES[kind])):
        raise Unavailable(f"{claimants[0].value} is not a subclass of {INTERFACES[kind].__name__}")
    return loaded


def plugin_of(backend: Backend) -> str:
    """The name of the installed plugin that this is an instance of, or "" if there is none."""
    for entry in entry_points(f"hybridsdk.{backend.kind}"):
        # A plugin that nobody has imported has no instances, so none is imported to find out.
        if getattr(sys.modules.get(entry.module), entry.attr or "", None) is type(backend):
            return entry.name
    return ""


def open_backend(kind: Kind, name: str, options: Mapping[str, Any] | None = None) -> Backend:
    """The backend called `plugin` or `plugin:target`. No connection is opened."""
    plugin, _, target = name.partition(":")
    cls = plugin_class(kind, plugin)
    try:
        backend = cls(*([target] if target else []), **(options or {}))
    except HybridError:
        raise
    except Exception as error:
        raise Unavailable(f"{name} failed to start: {type(error).__name__}: {error}") from error
    backend.plugin = plugin
    return backend


def list_backends() -> list[Listing]:
    """Every installed plugin, with the reason where one cannot be used. Nothing connects.

    Returns
    -------
    list of Listing
        Each plugin's `kind`, `name`, whether it is `available`, and the `reason` if it is
        not.

    Examples
    --------
    >>> from hybridsdk import list_backends
    >>> "native" in [one.name for one in list_backends() if one.available]
    True
    """
    return [_listing(kind, name) for kind in INTERFACES for name in plugin_names(kind)]


def _listing(kind: Kind, name: str) -> Listing:
    try:
        open_backend(kind, name).check()
    except Exception as error:
        return Listing(name, kind, available=False, reason=str(error) or type(error).__name__)
    return Listing(name, kind, available=True, reason=None)
