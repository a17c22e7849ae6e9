"""The backends that the user listed, in order of preference."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hybridsdk.backends.adapters import adapt, adaptable
from hybridsdk.backends.discovery import INTERFACES, open_backend, plugin_names, plugin_of
from hybridsdk.backends.interfaces import Backend
from hybridsdk.errors import ConfigurationError, HybridError, Unavailable
from hybridsdk.jobs.base import Kind
from hybridsdk.journal.budget import provider_of
from hybridsdk.scheduler.config import DEFAULT_LIMITS, OFFLINE, Layer, strongest, untrusted


@dataclass(frozen=True)
class Broken:
    """A listed plugin that would not load. Routing passes over it, and says why."""

    name: str
    reason: str
    metered = journalled = False

    @property
    def key(self) -> str:
        return self.name


Candidate = Backend | Broken


def list_candidates(kind: Kind, layers: Sequence[Layer]) -> tuple[Candidate, ...]:
    """The backends of one kind, from the strongest layer that chooses any."""
    hardware = next((one for one in layers if one.settings.hardware is not None), None)
    offline = False  # once a stronger layer has turned hardware off
    for layer in layers:
        listed = getattr(layer.settings, kind)
        if listed is not None:
            found = (_candidate(kind, item, layer, layers) for item in _items(kind, listed))
            if kept := tuple(one for one in found if not (offline and _is_metered(one))):
                return kept
        if layer is hardware and layer.settings.hardware:
            if not layer.trusted:
                raise untrusted(layer, "turn hardware on")
            if providers := tuple(_providers(kind, layers)):
                return providers
        offline |= layer is hardware and not layer.settings.hardware
    return tuple(open_listed(kind, name, layers) for name in OFFLINE[kind])


def _is_metered(candidate: Candidate) -> bool:
    return isinstance(candidate, Backend) and bool(candidate.billing.metered)


def _items(kind: Kind, listed: Any) -> list[Any]:
    if isinstance(listed, str):
        return [name.strip() for name in listed.split(",")]
    items = list(listed) if isinstance(listed, list | tuple) else [listed]
    if not items:
        raise ConfigurationError(f"{kind}= lists no backend")
    return items


def _candidate(kind: Kind, item: Any, layer: Layer, layers: Sequence[Layer]) -> Candidate:
    if isinstance(item, INTERFACES[kind]):
        item.plugin = item.plugin or plugin_of(item)
        return item
    if not isinstance(item, str):
        if adaptable(kind, item):
            return adapt(item)
        interface = INTERFACES[kind].__name__
        raise TypeError(f"{kind}= takes a name, a {interface} or a list of them, got {item!r}")
    candidate = open_listed(kind, item, layers)
    if not layer.trusted and _is_metered(candidate):
        raise untrusted(layer, f"select {item!r}, which is metered")
    return candidate


def open_listed(kind: Kind, name: str, layers: Sequence[Layer]) -> Candidate:
    """Open a backend with the options filed under `plugin`, `kind.plugin` or its full name."""
    plugin = name.partition(":")[0]
    options: dict[str, Any] = {}
    doubtful = None
    for layer in reversed(layers):
        for key in (plugin, f"{kind}.{plugin}", name):
            if given := (layer.settings.options or {}).get(key):
                options |= given
                doubtful = doubtful if layer.trusted else layer
    try:
        backend = open_backend(kind, name, options)
        # An option can redirect credentials or lengthen paid time, or hide that a backend is paid.
        if doubtful and (backend.billing.metered or open_backend(kind, name).billing.metered):
            raise untrusted(doubtful, f"set options of {name!r}, which is metered")
    except Unavailable as error:
        return Broken(name, str(error))
    return backend


def _providers(kind: Kind, layers: Sequence[Layer]) -> Iterator[Backend]:
    """The metered backends that have credentials."""
    for name in plugin_names(kind):
        backend = open_listed(kind, name, layers)
        if isinstance(backend, Backend) and backend.billing.metered:
            try:
                backend.check()
            except HybridError:
                continue
            yield backend


def require_known_options(layers: Sequence[Layer]) -> None:
    """Refuse options filed under a name that no installed plugin has."""
    for layer in layers:
        for key in layer.settings.options or ():
            known = {
                form
                for kind in INTERFACES
                for plugin in plugin_names(kind)
                for form in (plugin, f"{kind}.{plugin}")
            }
            if key.partition(":")[0] not in known:
                raise ConfigurationError(f"{layer.origin}: options for unknown backend {key!r}")


def require_listed(layers: Sequence[Layer], is_metered: Mapping[str, bool]) -> None:
    """Refuse `hardware` that found none, and a limit that limits nothing.

    A file may name any installed plugin. An argument must name something that is listed, and may
    name other plugins too only if it names every metered backend.
    """
    listed = set(map(provider_of, is_metered))
    metered = {provider_of(name) for name in is_metered if is_metered[name]}
    if strongest(layers, "hardware") and not metered:
        raise Unavailable(
            "hardware was asked for, but no provider with credentials is in use; "
            "`hybridsdk backends` says what each one lacks"
        )
    for layer, name in itertools.product(layers, DEFAULT_LIMITS):
        if not isinstance(given := getattr(layer.settings, name), dict):
            continue
        known = {*listed, *(plugin for kind in INTERFACES for plugin in plugin_names(kind))}
        if unknown := given.keys() - known:
            raise ConfigurationError(
                f"in {layer.origin}, {name}: unknown provider {min(unknown)!r}; "
                f"known: {', '.join(sorted(known))}"
            )
        idle = given.keys() - listed
        if layer is layers[0] and idle and (idle == given.keys() or metered - given.keys()):
            raise ConfigurationError(
                f"{name} names {min(idle)!r}, which is not listed, so it would limit nothing; "
                f"listed: {', '.join(sorted(listed)) or 'only the offline defaults'}"
            )
