"""Finds plugins by their entry points. One that is broken harms no other."""

from collections.abc import Mapping
from dataclasses import dataclass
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


def _entry_points(kind: Kind) -> list[Any]:
    # Naming no plugin lists the group without importing any of it.
    manager: Any = NamedExtensionManager(f"hybridsdk.{kind}", names=[])
    return list(manager.list_entry_points())


def plugin_names(kind: Kind) -> list[str]:
    """The names of the installed plugins of one kind."""
    return sorted({entry.name for entry in _entry_points(kind)})


def plugin_class(kind: Kind, plugin: str) -> type[Backend]:
    """Import one plugin."""
    entries = {entry.value: entry for entry in _entry_points(kind) if entry.name == plugin}
    if not entries:
        raise ConfigurationError(
            f"unknown {kind} backend {plugin!r}; installed: {', '.join(plugin_names(kind))}"
        )
    if len(entries) > 1:
        raise Unavailable(
            f"the name {plugin!r} is claimed by {' and '.join(sorted(entries))}; uninstall one"
        )
    ((path, entry),) = entries.items()
    try:
        loaded = entry.load()
    except (Exception, SystemExit) as error:
        raise Unavailable(f"{path} failed to load: {type(error).__name__}: {error}") from error
    if not (isinstance(loaded, type) and issubclass(loaded, INTERFACES[kind])):
        raise Unavailable(f"{path} is not a subclass of {INTERFACES[kind].__name__}")
    return loaded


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
    """Every installed plugin, with the reason where one cannot be used. Nothing connects."""
    return [_listing(kind, name) for kind in INTERFACES for name in plugin_names(kind)]


def _listing(kind: Kind, name: str) -> Listing:
    try:
        open_backend(kind, name).check()
    except Exception as error:
        return Listing(name, kind, available=False, reason=str(error) or type(error).__name__)
    return Listing(name, kind, available=True, reason=None)
